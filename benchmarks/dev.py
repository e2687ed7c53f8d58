"""Reads the trials that make_trials.py wrote."""

import csv
from pathlib import Path

import numpy as np
import soundfile

from edgevoice.engines.protocol import Engine, Model
from edgevoice.enrollment import choose_take
from edgevoice.pipeline import utterances_in
from edgevoice.settings import Endpoints
from edgevoice.values import RATE_HZ, Utterance

CORPUS = Path(__file__).resolve().parents[2] / "shared" / "corpus"


def read(path: Path) -> np.ndarray:
    return soundfile.read(path, dtype="float32")[0]


def takes_in(folder: Path) -> list[Utterance]:
    recordings = (read(path)[:, None] for path in sorted(folder.iterdir()))
    return [choose_take(utterances_in(Endpoints(), audio, RATE_HZ)) for audio in recordings]


def model_of(engine: Engine, folder: Path) -> Model:
    return engine.enroll(takes_in(folder))


def models_of(engine: Engine, trials: Path) -> dict[Path, Model]:
    return {folder: model_of(engine, folder) for folder in sorted(trials.glob("enroll/*/*"))}


def spans_s(trials: Path) -> dict[Path, tuple[float, float]]:
    """Where the speech truly starts and ends in each file."""
    with (trials / "spans.csv").open() as table:
        return {
            trials / row["file"]: (float(row["start_s"]), float(row["end_s"]))
            for row in csv.DictReader(table)
        }
