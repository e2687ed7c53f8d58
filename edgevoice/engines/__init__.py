"""Engines turn utterances into scores. Each is imported only when it is used, and only from here."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from edgevoice.adapters import speaker_model
from edgevoice.engines.protocol import Appraisal, DigitChecker, Engine
from edgevoice.errors import SpeakerModelError
from edgevoice.settings import Settings
from edgevoice.values import Floats, Samples, Utterance

if TYPE_CHECKING:
    from edgevoice.engines.fused.scoring import Scoring


def load_engine(settings: Settings) -> Engine:
    if settings.engine == "fused":
        return load_default_engine(settings)
    engine: Engine = import_module(f"{__name__}.{settings.engine}").build(settings)
    return engine


def load_default_engine(settings: Settings) -> Engine:
    """It is the best judge of takes and digits, whichever engine guards the door."""
    from edgevoice.engines.fused import FusedEngine

    return FusedEngine(_scoring(speaker_model.chosen_path(settings)), settings.security)


def load_digit_checker(settings: Settings) -> DigitChecker:
    from edgevoice.engines.fused.digits import FusedDigitChecker

    return FusedDigitChecker(_scoring(speaker_model.chosen_path(settings)))


def appraise(settings: Settings, takes: Sequence[Utterance]) -> Appraisal:
    from edgevoice.engines.fused import advice

    return advice.appraise(_scoring(speaker_model.chosen_path(settings)), takes)


def most_redundant(takes: Sequence[Utterance]) -> int:
    from edgevoice.engines.fused import advice

    return advice.most_redundant(_scoring(None), takes)


def speaker_embedding(settings: Settings, samples: Samples) -> Floats:
    return _scoring(speaker_model.chosen_path(settings)).scorer.embed("wide", samples)


def one_recording() -> AbstractContextManager[None]:
    """For putting one recording to many rosters: they share its speaker embedding, as users of one do."""
    from edgevoice.engines.fused.excerpts import shared_excerpts

    return shared_excerpts()


@cache
def _scoring(model: Path | None) -> "Scoring":
    from edgevoice.engines.fused import shipped_scoring

    try:
        return shipped_scoring(speaker_model.load_network(model) if model else None)
    except SpeakerModelError as error:
        cure = "`edgevoice model fetch` installs the right one"
        raise SpeakerModelError(f"cannot use the speaker model {model}: {error}; {cure}") from error
