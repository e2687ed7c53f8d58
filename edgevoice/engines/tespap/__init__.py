"""The TESPAP-DTW method of Pop and Lupu. docs/papers.md says how it is read and how well it does."""

from edgevoice.engines.tespap.engine import TespapEngine
from edgevoice.settings import Settings


def build(settings: Settings) -> TespapEngine:
    return TespapEngine(settings.tespap.threshold)
