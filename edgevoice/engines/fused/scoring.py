"""A speaker scorer, with the encoder and the calibration that go with it."""

import zlib
from collections.abc import Sequence
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path

from edgevoice.engines.fused.calibration import Calibration, VoiceCalibration
from edgevoice.engines.fused.encoder import Encoder
from edgevoice.engines.fused.parts import SpeakerScorer
from edgevoice.engines.fused.phrase.alignment import AlignedTakes
from edgevoice.engines.fused.phrase.template import phrase_template
from edgevoice.engines.fused.speaker.builtin import BuiltinScorer
from edgevoice.engines.protocol import Model
from edgevoice.values import Utterance

MODEL_SOURCES = ("engines/fused/**/*.py", "engines/fused/**/*.npz", "dsp/*.py", "values.py", "_kernel.*")


class Scoring:
    def __init__(self, encoder: Encoder, scorer: SpeakerScorer, calibration: Calibration) -> None:
        self.encoder, self.scorer, self.calibration = encoder, scorer, calibration

    @property
    def version(self) -> str:
        """Every CAM++ file that passes the probe gives the same embeddings, so its name is enough."""
        return f"fused-{self.scorer.name}-{_sources_checksum():08x}"

    @property
    def voice(self) -> VoiceCalibration:
        return self.calibration.voice[self.scorer.name]

    @cached_property
    def builtin(self) -> "Scoring":
        """Every scorer's models hold what the built-in one needs."""
        return Scoring(self.encoder, BuiltinScorer(self.encoder), self.calibration)

    def aligned(self, takes: Sequence[Utterance]) -> AlignedTakes:
        return AlignedTakes(self.encoder, [take.samples for take in takes])

    def frames_of(self, takes: AlignedTakes, voice: Model) -> Model:
        """The part of a model that has a row for each frame of the phrase."""
        return {**phrase_template(self.encoder, takes), **self.scorer.enroll_frames(takes, voice)}


@cache
def _sources_checksum() -> int:
    """Of all the code and weights that shape a model, so that no change can leave a stale one in use."""
    package, checksum = Path(str(files("edgevoice"))), 0
    for path in sorted(path for pattern in MODEL_SOURCES for path in package.glob(pattern)):
        checksum = zlib.crc32(path.read_bytes(), checksum)
    return checksum
