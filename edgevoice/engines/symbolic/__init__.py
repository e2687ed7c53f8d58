"""Angadi and Hatture's symbolic voiceprint. docs/papers.md explains how the paper was read."""

from edgevoice.engines.symbolic.engine import SymbolicEngine
from edgevoice.settings import Settings


def build(settings: Settings) -> SymbolicEngine:
    return SymbolicEngine(settings.security)
