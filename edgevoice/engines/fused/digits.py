"""Checks the answer to a challenge: these digits, in this order, in this voice, and nothing else."""

from collections.abc import Sequence

import numpy as np

from edgevoice.engines.fused import MODEL_FORMAT
from edgevoice.engines.fused.calibration import shipped_calibration
from edgevoice.engines.fused.encoder import SPEECH, shipped_encoder
from edgevoice.engines.fused.judging import Finding, Panel
from edgevoice.engines.fused.recording import Recording
from edgevoice.engines.fused.rows import Frames
from edgevoice.engines.fused.search import Search
from edgevoice.engines.fused.spotter import Templates
from edgevoice.engines.fused.template import as_model, average, from_model, joined
from edgevoice.engines.protocol import Model
from edgevoice.settings import SecurityLevel
from edgevoice.values import Floats, Samples, Utterance

STRAY_ROWS = 15
"""Speech allowed around the answer: a breath or a cough, but less than a digit."""
DIGIT_COST, OVERLAP = 0.4, 0.3
ALLOWANCE = 2.8
"""Digits are enrolled one at a time and said in a row, which lowers every voice score."""


def digits_version() -> str:
    return f"{MODEL_FORMAT}-{shipped_encoder().checksum:08x}"


def digit_model(digits: Sequence[Sequence[Utterance]]) -> Model:
    """From the takes of each digit, zero first."""
    encoder = shipped_encoder()
    templates = (average(encoder, [Recording(encoder, take) for take in takes]) for takes in digits)
    return {
        f"{name}{digit}": array
        for digit, template in enumerate(templates)
        for name, array in as_model(template).items()
    }


def check_answer(model: Model, digits: Sequence[int], audio: Samples, security: SecurityLevel) -> bool:
    encoder, calibration = shipped_encoder(), shipped_calibration()
    every = [from_model(model, str(digit)) for digit in range(10)]
    asked = [every[digit] for digit in digits]
    panel = Panel(encoder, calibration, {"": joined(asked)}, calibration.threshold(security) - ALLOWANCE)
    frames = Frames(0, encoder.encode(audio))
    finding = panel.best(0, frames)
    if not finding or not finding.match.passed or _stray_rows(frames.rows, finding) > STRAY_ROWS:
        return False
    return _transcribed(Templates([t.phrase for t in every], encoder.phrase), frames.rows) == list(digits)


class FusedDigitChecker:
    version = property(lambda _: digits_version())
    enroll = staticmethod(digit_model)
    check = staticmethod(check_answer)


def _stray_rows(rows: Floats, finding: Finding) -> int:
    """The longest run of speech that no digit accounts for."""
    stray = rows[:, SPEECH] > 0.5
    stray[finding.path] = False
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
