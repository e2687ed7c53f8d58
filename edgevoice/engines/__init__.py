"""Engines turn utterances into scores. Each is imported only when it is used."""

from importlib import import_module
from typing import Any

from edgevoice.engines.protocol import DigitChecker, Engine
from edgevoice.settings import Settings


def load_engine(settings: Settings) -> Engine:
    engine: Engine = import_module(f"{__name__}.{settings.engine}").build(settings)
    return engine


def load_digit_checker(settings: Settings) -> DigitChecker:
    """Whichever engine judges the passphrase, the default one judges the digits."""
    from edgevoice.engines.fused.digits import FusedDigitChecker

    return FusedDigitChecker()
