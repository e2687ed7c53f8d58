"""The error rates of CAM++ alone on the trials that score.py scores: the cosine to the takes' mean embedding.

usage: python -m benchmarks.accuracy CAMPPLUS TRIALS...

It is given the true endpoints and Kaldi's own filterbank. It has no threshold, so each row gets the
one that admits 0.1% of its impostors, and then all rows get the highest of those.
"""

import sys
from functools import partial
from pathlib import Path

import kaldi_native_fbank
import numpy as np

from benchmarks.dev import read, spans_s
from edgevoice.adapters.speaker_model import load_network
from edgevoice.adapters.workers import on_all_cores
from edgevoice.engines.fused.encoder import unit
from edgevoice.evaluation.metrics import Sweep
from edgevoice.values import RATE_HZ

MARGIN_S = 0.1


def embedding(network, job: tuple[Path, tuple[float, float]]) -> np.ndarray:
    path, (start_s, end_s) = job
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.mel_opts.num_bins = 0, 80
    bank = kaldi_native_fbank.OnlineFbank(options)
    bank.accept_waveform(
        RATE_HZ, read(path)[int((start_s - MARGIN_S) * RATE_HZ) : int((end_s + MARGIN_S) * RATE_HZ)]
    )
    frames = np.array([bank.get_frame(frame) for frame in range(bank.num_frames_ready)], np.float32)
    return unit(network(frames - frames.mean(axis=0)))


def scores(network, trials: Path) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each condition: the owners' and the impostors', sorted."""
    spans = spans_s(trials)
    embeddings = np.array(list(on_all_cores(partial(embedding, network), list(spans.items()))))
    kind, speaker, phrase = np.array([path.parts[-4:-1] for path in spans]).T
    rows: dict[str, tuple[list, list]] = {name: ([], []) for name in sorted({*kind} - {"enroll"})}
    for owner, words in sorted({*zip(speaker, phrase, strict=True)}):
        own, said = speaker == owner, (phrase == words) & np.char.startswith(speaker, owner[:2])
        cosines = embeddings @ unit(embeddings[own & said & (kind == "enroll")].sum(axis=0))
        for name, (owners, impostors) in rows.items():
            owners.extend(cosines[said & own & (kind == name)])
            impostors.extend(cosines[said & ~own & (kind == name)])
    return {f"{trials.name}, {name}": (np.sort(good), np.sort(bad)) for name, (good, bad) in rows.items()}


if __name__ == "__main__":
    if len(sys.argv) < 3:
        raise SystemExit(__doc__)
    network = load_network(Path(sys.argv[1]))
    rows = {name: row for folder in sys.argv[2:] for name, row in scores(network, Path(folder)).items()}
    edges = {name: bad[-1 - len(bad) // 1000] for name, (_, bad) in rows.items()}
    for name, (good, bad) in rows.items():
        own, shared = (np.mean(good <= edge) for edge in (edges[name], max(edges.values())))
        eer = Sweep(good, bad).eer()
        print(f"{name}: EER {eer:.2f}%; refused at its own threshold {own:.1%}, at the highest {shared:.1%}")
