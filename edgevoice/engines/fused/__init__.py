"""The default engine: a small encoder's frames aligned by DTW, with a voiceprint beside them."""

from collections.abc import Mapping, Sequence

from edgevoice.engines.fused.calibration import Calibration, shipped_calibration
from edgevoice.engines.fused.encoder import Encoder, shipped_encoder
from edgevoice.engines.fused.judging import Panel
from edgevoice.engines.fused.recording import Recording
from edgevoice.engines.fused.roster import FusedRoster
from edgevoice.engines.fused.template import as_model, average, from_model
from edgevoice.engines.protocol import Model
from edgevoice.settings import SecurityLevel, Settings
from edgevoice.values import Utterance

MODEL_FORMAT = 1


class FusedEngine:
    description = "the built-in speaker scorer"

    def __init__(self, encoder: Encoder, calibration: Calibration, security: SecurityLevel) -> None:
        self.encoder, self.calibration, self._security = encoder, calibration, security

    @property
    def version(self) -> str:
        return f"fused-{MODEL_FORMAT}-{self.encoder.checksum:08x}"

    def features(self, utterance: Utterance) -> Recording:
        return Recording(self.encoder, utterance)

    def enroll(self, takes: Sequence[Utterance]) -> Model:
        return self.model([self.features(take) for take in takes])

    def model(self, takes: Sequence[Recording]) -> Model:
        return as_model(average(self.encoder, takes))

    def roster(self, models: Mapping[str, Model], only: str | None = None) -> FusedRoster:
        users = {name: from_model(model) for name, model in models.items() if only in (None, name)}
        threshold = self.calibration.threshold(self._security, len(users))
        return FusedRoster(Panel(self.encoder, self.calibration, users, threshold))


def build(settings: Settings) -> FusedEngine:
    return FusedEngine(shipped_encoder(), shipped_calibration(), settings.security)
