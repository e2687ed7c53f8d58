"""What people would use instead: sherpa-onnx with Silero VAD and CAM++, at its defaults, on one thread."""

import time
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import sherpa_onnx

from edgevoice.values import RATE_HZ

SILERO = Path(find_spec("silero_vad").origin).parent / "data" / "silero_vad.onnx"
THRESHOLD = 0.6


class Peer:
    """It embeds each segment that the detector gives, and searches the users for it."""

    def __init__(self, campplus: Path, users: Mapping[str, Sequence[np.ndarray]]) -> None:
        config = sherpa_onnx.SpeakerEmbeddingExtractorConfig(model=str(campplus), num_threads=1)
        self._extractor = sherpa_onnx.SpeakerEmbeddingExtractor(config)
        self._users = sherpa_onnx.SpeakerEmbeddingManager(self._extractor.dim)
        for name, takes in users.items():
            self._users.add(name, list(map(self._embedding, takes)))
        silero = sherpa_onnx.SileroVadModelConfig(model=str(SILERO))
        self._window = silero.window_size
        self._detector = sherpa_onnx.VoiceActivityDetector(
            sherpa_onnx.VadModelConfig(silero_vad=silero, sample_rate=RATE_HZ, num_threads=1)
        )

    def decisions(self, audio: np.ndarray) -> Iterator[str]:
        """For each segment, a name or nothing."""
        self._detector.reset()
        for first in range(0, len(audio), self._window):
            self._detector.accept_waveform(audio[first : first + self._window])
            while not self._detector.empty():
                yield self._users.search(self._embedding(self._detector.front.samples), THRESHOLD)
                self._detector.pop()

    def decide(self, audio: np.ndarray) -> tuple[float, str | None]:
        """CPU seconds from the first sample to the first decision."""
        began_s = time.process_time()
        name = next(self.decisions(audio), None)
        return time.process_time() - began_s, name

    def _embedding(self, samples) -> list[float]:
        stream = self._extractor.create_stream()
        stream.accept_waveform(RATE_HZ, samples)
        stream.input_finished()
        return self._extractor.compute(stream)
