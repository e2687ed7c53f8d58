"""Engines turn utterances into scores. Each is imported only when it is used."""

from collections.abc import Sequence
from importlib import import_module

from edgevoice.engines.protocol import Appraisal, DigitChecker, Engine
from edgevoice.settings import Settings
from edgevoice.values import Utterance


def load_engine(settings: Settings) -> Engine:
    engine: Engine = import_module(f"{__name__}.{settings.engine}").build(settings)
    return engine


def load_digit_checker(settings: Settings) -> DigitChecker:
    """Whichever engine judges the passphrase, the default one judges the digits."""
    from edgevoice.engines.fused import build
    from edgevoice.engines.fused.digits import FusedDigitChecker

    return FusedDigitChecker(build(settings))


def appraise(takes: Sequence[Utterance]) -> Appraisal:
    """The default engine is the best judge of takes, whichever is in use."""
    from edgevoice.engines.fused import advice

    return advice.appraise(takes)
