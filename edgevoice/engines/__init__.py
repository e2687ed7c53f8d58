"""Engines turn utterances into scores. Each is imported only when it is used."""

from importlib import import_module
from typing import Any

from edgevoice.engines.protocol import Engine
from edgevoice.settings import Settings


def load_engine(settings: Settings) -> Engine[Any]:
    engine: Engine[Any] = import_module(f"{__name__}.{settings.engine}").build(settings)
    return engine
