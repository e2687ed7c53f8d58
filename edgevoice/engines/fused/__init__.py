"""The default engine: a phrase spotter, a speaker scorer, and the calibration that weighs their measures."""

import zlib
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path

from edgevoice.engines.fused.calibration import Calibration, shipped_calibration
from edgevoice.engines.fused.encoder import Encoder, shipped_encoder
from edgevoice.engines.fused.listener import FusedListener
from edgevoice.engines.fused.parts import SpeakerScorer
from edgevoice.engines.fused.phrase.alignment import AlignedTakes
from edgevoice.engines.fused.phrase.template import phrase_template
from edgevoice.engines.fused.speaker.builtin import BuiltinScorer
from edgevoice.engines.fused.trial import Enrolled
from edgevoice.engines.protocol import Model
from edgevoice.settings import SecurityLevel, Settings
from edgevoice.values import Utterance

MODEL_SOURCES = ("engines/fused/**/*.py", "engines/fused/**/*.npz", "dsp/*.py", "_kernel.*")


class FusedRoster:
    def __init__(self, enrolled: Enrolled) -> None:
        self._enrolled = enrolled

    def listener(self, offset: int) -> FusedListener:
        return FusedListener(self._enrolled, offset)


class FusedEngine:
    description = "the built-in speaker scorer"

    def __init__(
        self, encoder: Encoder, scorer: SpeakerScorer, calibration: Calibration, security: SecurityLevel
    ) -> None:
        self.encoder, self.scorer, self.calibration, self._security = encoder, scorer, calibration, security

    @property
    def version(self) -> str:
        return f"fused-{_sources_checksum():08x}"

    def enroll(self, takes: Sequence[Utterance]) -> Model:
        aligned = AlignedTakes(self.encoder, takes)
        return {**phrase_template(self.encoder, aligned), **self.scorer.enroll(aligned)}

    def roster(self, models: Mapping[str, Model]) -> FusedRoster:
        threshold = self.calibration.voice["builtin"].threshold(self._security, len(models))
        return FusedRoster(Enrolled(self.encoder, self.scorer, self.calibration, models, threshold))


def build(settings: Settings) -> FusedEngine:
    encoder = shipped_encoder()
    return FusedEngine(encoder, BuiltinScorer(encoder), shipped_calibration(), settings.security)


@cache
def _sources_checksum() -> int:
    """Of all the code and weights that shape a model, so that no change can leave a stale one in use."""
    package, checksum = Path(str(files("edgevoice"))), 0
    for path in sorted(path for pattern in MODEL_SOURCES for path in package.glob(pattern)):
        checksum = zlib.crc32(path.read_bytes(), checksum)
    return checksum
