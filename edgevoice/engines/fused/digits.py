"""Checks the answer to a challenge: these digits, in this order, in this voice, and nothing else."""

from collections.abc import Sequence

import numpy as np

from edgevoice.dsp.frames import FRAME
from edgevoice.engines.fused import FusedEngine
from edgevoice.engines.fused.encoder import DELAY, FLUSH, SPEECH, unit
from edgevoice.engines.fused.phrase.search import WORTH_JUDGING, Search
from edgevoice.engines.fused.phrase.spotter import DtwSpotter
from edgevoice.engines.fused.phrase.streaming_dtw import Templates
from edgevoice.engines.fused.trial import Enrolled, Trial
from edgevoice.engines.protocol import Model
from edgevoice.settings import SecurityLevel
from edgevoice.values import Floats, Samples, Utterance

STRAY_ROWS = 15
"""Speech allowed around the answer: a breath or a cough, but less than a digit."""
DIGIT_COST, OVERLAP = 0.4, 0.3
ALLOWANCE = 2.8
"""Digits are enrolled one at a time and said in a row, which lowers every voice score."""


class FusedDigitChecker:
    def __init__(self, engine: FusedEngine) -> None:
        self._engine = engine

    @property
    def version(self) -> str:
        return self._engine.version

    def enroll(self, digits: Sequence[Sequence[Utterance]]) -> Model:
        models = map(self._engine.enroll, digits)
        return {
            f"{digit}{name}": array for digit, model in enumerate(models) for name, array in model.items()
        }

    def check(self, model: Model, digits: Sequence[int], audio: Samples, security: SecurityLevel) -> bool:
        engine = self._engine
        every = [{name[1:]: model[name] for name in model if name[0] == digit} for digit in "0123456789"]
        threshold = engine.calibration.voice["builtin"].threshold(security) - ALLOWANCE
        asked = {"": _joined([every[digit] for digit in digits])}
        enrolled = Enrolled(engine.encoder, engine.scorer, engine.calibration, asked, threshold)
        spotter = DtwSpotter(enrolled.phrases, 0)
        endings = spotter.push(np.concatenate((audio, FLUSH)))
        candidates = (spotter.candidate(0, ending) for ending in endings if ending.best_peak < WORTH_JUDGING)
        trials = (Trial(enrolled, candidate) for candidate in candidates if candidate)
        best, rows = (
            max(trials, key=lambda trial: trial.match.score, default=None),
            engine.encoder.encode(audio),
        )
        if not best or not best.match.passed or _stray_rows(rows, best) > STRAY_ROWS:
            return False
        return _transcribed(
            Templates([each["phrase"] for each in every], engine.encoder.phrase), rows
        ) == list(digits)


def _joined(parts: Sequence[Model]) -> Model:
    """The model of one part said after another."""
    whole = {"voiceprint": unit(np.sum([part["voiceprint"] for part in parts], axis=0))}
    whole |= {name: np.mean([part[name] for part in parts], axis=0) for name in ("family", "consistency")}
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0].keys() - whole} | whole


def _stray_rows(rows: Floats, trial: Trial) -> int:
    """The longest run of speech that no digit accounts for."""
    stray, candidate = rows[:, SPEECH] > 0.5, trial.candidate
    stray[candidate.end // FRAME + DELAY - len(candidate.rows) + candidate.path] = False
    breaks = np.flatnonzero(~np.pad(stray, 1))
    return int(np.diff(breaks).max()) - 1


def _transcribed(templates: Templates, rows: Floats) -> list[int]:
    """The digits heard, whatever was asked: the closest matches that do not overlap, in the order said."""
    matches = sorted(
        (float(ending.peaks[digit]), int(ending.starts[digit]), ending.row + 1, digit)
        for ending in Search(templates).push(rows)
        for digit in np.flatnonzero(ending.peaks < DIGIT_COST).tolist()
    )
    taken, heard = np.zeros(len(rows), bool), []
    for _, first, stop, digit in matches:
        if taken[first:stop].mean() < OVERLAP:
            taken[first:stop] = True
            heard.append((first, digit))
    return [digit for _, digit in sorted(heard)]
