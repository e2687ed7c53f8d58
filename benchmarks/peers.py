"""What people would use instead, each called as its own README shows, on one thread."""

import time
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import soxr


@cache
def _voice_encoder():
    import torch
    from resemblyzer import VoiceEncoder

    torch.set_num_threads(1)
    return VoiceEncoder("cpu", verbose=False)


def resemblyzer_embedding(audio: np.ndarray) -> np.ndarray:
    """Of mono audio at 16 kHz."""
    from resemblyzer import preprocess_wav

    return _voice_encoder().embed_utterance(preprocess_wav(audio))


def silero_core_percent(audio: np.ndarray, rate_hz: int) -> float:
    """Silero VAD's ONNX model on (frames, channels), with the mixing and resampling that it needs."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.inter_op_num_threads = options.intra_op_num_threads = 1
    model = Path(find_spec("silero_vad").origin).parent / "data" / "silero_vad.onnx"
    session = onnxruntime.InferenceSession(model, options)
    state, rate = np.zeros((2, 1, 128), np.float32), np.array(16_000)
    began_s = time.process_time()
    mono = np.pad(soxr.resample(audio.mean(axis=1), rate_hz, 16_000), (64, 0))
    for window in np.lib.stride_tricks.sliding_window_view(mono, 64 + 512)[::512]:
        _, state = session.run(None, {"input": window[None], "state": state, "sr": rate})
    return 100 * (time.process_time() - began_s) * rate_hz / len(audio)
