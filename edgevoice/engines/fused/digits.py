"""Checks the answer to a challenge: these digits, in this order, in this voice, and nothing else."""

from collections.abc import Sequence

import numpy as np

from edgevoice.engines.fused import MODEL_FORMAT
from edgevoice.engines.fused.calibration import shipped_calibration
from edgevoice.engines.fused.encoder import SPEECH, shipped_encoder, unit
from edgevoice.engines.fused.judging import Finding, Panel
from edgevoice.engines.fused.rows import Frames
from edgevoice.engines.fused.search import Search, worth_judging
from edgevoice.engines.fused.spotter import Spotter, Templates
from edgevoice.engines.fused.template import Template, as_model, average, from_model
from edgevoice.engines.protocol import Model
from edgevoice.settings import SecurityLevel
from edgevoice.values import Floats, Samples, Utterance

STRAY_ROWS = 15
"""Speech allowed around the answer: a breath or a cough, but less than a digit."""
EDGE_ROWS = 3


def digits_version() -> str:
    return f"{MODEL_FORMAT}-{shipped_encoder().checksum:08x}"


def digit_model(digits: Sequence[Sequence[Utterance]]) -> Model:
    """From the takes of each digit, zero first."""
    encoder = shipped_encoder()
    templates = (average(encoder, [encoder.encode(take.samples) for take in takes]) for takes in digits)
    return {
        f"{name}{digit}": array
        for digit, template in enumerate(templates)
        for name, array in as_model(template).items()
    }


def check_answer(model: Model, digits: Sequence[int], audio: Samples, security: SecurityLevel) -> bool:
    encoder, calibration = shipped_encoder(), shipped_calibration()
    every = [from_model({name: model[f"{name}{digit}"] for name in Template._fields}) for digit in range(10)]
    asked = [every[digit] for digit in digits]
    panel = Panel(encoder, calibration, {"": _joined(asked)}, calibration.threshold(security))
    frames = Frames(0, encoder.encode(audio))
    finding = panel.best(0, frames, worth_judging(Search(panel.phrases).push(frames.rows), 0))
    if not finding or not finding.match.passed or _stray_rows(frames.rows, finding) > STRAY_ROWS:
        return False
    rivals = Templates([template.phrase for template in every], encoder.phrase)
    parts = np.split(finding.path, np.cumsum([len(template.phrase) for template in asked[:-1]]))
    heard = (
        _nearest(rivals, frames.rows[max(part[0] - EDGE_ROWS, 0) : part[-1] + EDGE_ROWS]) for part in parts
    )
    return list(heard) == list(digits)


def _joined(templates: Sequence[Template]) -> Template:
    phrases, fits, voices, weights, voiceprints, consistencies = zip(*templates, strict=True)
    return Template(
        np.concatenate(phrases),
        np.concatenate(fits),
        np.concatenate(voices),
        np.concatenate(weights),
        unit(np.sum(voiceprints, axis=0)),
        float(np.mean(consistencies)),
    )


def _stray_rows(rows: Floats, finding: Finding) -> int:
    """The longest run of speech that no digit accounts for."""
    stray = rows[:, SPEECH] > 0.5
    stray[finding.path] = False
    breaks = np.flatnonzero(~np.pad(stray, 1))
    return int(np.diff(breaks).max()) - 1


def _nearest(templates: Templates, rows: Floats) -> int:
    costs, _ = Spotter(templates).push(rows)
    return int(costs.min(axis=0).argmin())
