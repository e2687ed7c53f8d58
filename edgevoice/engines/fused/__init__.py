"""The default engine: a phrase spotter, a speaker scorer, and the calibration that weighs their measures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from edgevoice.engines.fused.calibration import shipped_calibration
from edgevoice.engines.fused.encoder import shipped_encoder
from edgevoice.engines.fused.listener import FusedListener
from edgevoice.engines.fused.scoring import Scoring
from edgevoice.engines.fused.speaker.builtin import BuiltinScorer
from edgevoice.engines.fused.speaker.campplus import CampPlusScorer
from edgevoice.engines.fused.trial import Enrolled
from edgevoice.engines.protocol import Model, Standings
from edgevoice.errors import SpeakerModelError
from edgevoice.settings import SecurityLevel
from edgevoice.values import Floats, Utterance

LEAST_PROBE_COSINE = 0.9995


@dataclass(frozen=True, slots=True)
class FusedRoster:
    enrolled: Enrolled
    security: SecurityLevel
    standings: Standings

    def under(self, standings: Standings) -> "FusedRoster":
        return replace(self, standings=standings)

    def listener(self, offset: int) -> FusedListener:
        return FusedListener(self.enrolled, offset, self.security, self.standings)


class FusedEngine:
    learns = True

    def __init__(self, scoring: Scoring, security: SecurityLevel) -> None:
        self.scoring, self._security = scoring, security

    @property
    def version(self) -> str:
        return self.scoring.version

    @property
    def description(self) -> str:
        return self.scoring.scorer.title

    def enroll(self, takes: Sequence[Utterance]) -> Model:
        aligned = self.scoring.aligned(takes)
        voice = self.scoring.scorer.enroll_voice(aligned.clips())
        return {**voice, **self.scoring.frames_of(aligned, voice)}

    def roster(self, models: Mapping[str, Model]) -> FusedRoster:
        return FusedRoster(Enrolled(self.scoring, models), self._security, {})


def shipped_scoring(campplus: Callable[[Floats], Floats] | None) -> Scoring:
    encoder, calibration = shipped_encoder(), shipped_calibration()
    if campplus is None:
        return Scoring(encoder, BuiltinScorer(encoder), calibration)
    scorer = CampPlusScorer(encoder, campplus)
    probed = scorer.probe()
    if probed.shape != (len(calibration.probe),) or not probed @ calibration.probe >= LEAST_PROBE_COSINE:
        raise SpeakerModelError(
            "it does not give the embeddings that the thresholds were set for: it is another model, or"
            " onnxruntime is faulty, as it is before version 1.30"
        )
    return Scoring(encoder, scorer, calibration)
