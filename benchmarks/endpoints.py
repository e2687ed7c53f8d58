"""How often the endpointer gives exactly one utterance that covers the phrase, and how tightly.

usage: python benchmarks/endpoints.py TRIALS
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile

from edgevoice.pipeline import utterances_in
from edgevoice.settings import Endpoints
from edgevoice.values import RATE_HZ


def measure(trials: Path) -> dict[str, dict[str, float]]:
    """Figures for each set of files. Slack is how far an utterance reaches beyond the phrase."""
    slacks_ms = defaultdict(list)
    with (trials / "spans.csv").open() as spans:
        for span in csv.DictReader(spans):
            audio, rate_hz = soundfile.read(trials / span["file"], dtype="float32", always_2d=True)
            found = utterances_in(Endpoints(), audio, rate_hz)
            slack_s = (np.nan, np.nan)
            if len(found) == 1:
                start_s, end_s = found[0].start / RATE_HZ, found[0].end / RATE_HZ
                slack_s = (float(span["start_s"]) - start_s, end_s - float(span["end_s"]))
            slacks_ms[Path(span["file"]).parts[0]].append(1000 * np.array(slack_s))
    return {name: _figures(np.array(rows)) for name, rows in slacks_ms.items()}


def _figures(slacks_ms: np.ndarray) -> dict[str, float]:
    lead_ms, tail_ms = np.nanmedian(slacks_ms, axis=0)
    return {
        "files": len(slacks_ms),
        "one_utterance_%": 100 * np.isfinite(slacks_ms[:, 0]).mean(),
        "one_covering_%": 100 * (slacks_ms >= 0).all(axis=1).mean(),
        "median_lead_ms": lead_ms,
        "median_tail_ms": tail_ms,
    }


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for name, figures in measure(Path(sys.argv[1])).items():
        print(f"{name:7}", "  ".join(f"{label} {value:.4g}" for label, value in figures.items()))
