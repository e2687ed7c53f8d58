"""One recording judged as `verify` judges it, with the reasons kept."""

from dataclasses import dataclass

import numpy as np

from edgevoice.dsp.conditioning import Conditioner
from edgevoice.dsp.epochs import EpochCoder
from edgevoice.engines.protocol import Roster
from edgevoice.enrollment import clipped_share, flaws_of
from edgevoice.explanation import Explanation, Warp
from edgevoice.pipeline import speech_in, verify
from edgevoice.settings import Settings
from edgevoice.values import RATE_HZ, Floats, Match, Samples, Utterance

EPOCH_BAND_HZ = (100, 4000)
VIEW_MARGIN_S = 2.0


@dataclass(frozen=True, slots=True)
class Case:
    samples: Samples
    utterances: list[Utterance]
    hints: list[str]
    """What is wrong with the recording itself."""
    match: Match | None = None
    explanation: Explanation | None = None

    def sentence(self) -> str:
        if not self.utterances:
            return "Rejected: no speech stands out from the background."
        if not (self.match and self.explanation):
            words = ["Rejected: there is too little speech to compare with the passphrase."]
        elif self.match.passed:
            return f"Accepted as {self.match.user}."
        else:
            words = [f"Rejected as {self.match.user}: {self.explanation.fault}."]
            if isinstance(self.explanation.detail, Warp):
                words.append(
                    "The fit is worst from {:.1f} to {:.1f} s.".format(*self.explanation.detail.costliest_s())
                )
        return " ".join(words + self.hints)

    def view_s(self) -> tuple[float, float]:
        """All of a short file. Of a long one, the speech that decided it and what lies close by."""
        length_s = max(len(self.samples) / RATE_HZ, 0.01)
        if not self.match or length_s < 10:
            return 0, length_s
        start_s, end_s = self.match.start / RATE_HZ, self.match.end / RATE_HZ
        return max(0, start_s - VIEW_MARGIN_S), min(length_s, end_s + VIEW_MARGIN_S)

    def epochs(self) -> Floats:
        return EpochCoder(*EPOCH_BAND_HZ).push(self.samples)


def examine(settings: Settings, roster: Roster, user: str | None, audio: Floats, rate_hz: int) -> Case:
    conditioner = Conditioner(rate_hz, audio.shape[1])
    samples = np.concatenate([conditioner.push(audio), conditioner.finish()])
    speech = speech_in(settings.endpoints, audio, rate_hz)
    utterances = [item for item in speech if isinstance(item, Utterance)]
    match = verify(roster, speech, user)
    hints = []
    if len(utterances) > 1:
        pause = "a pause inside the phrase must be shorter than"
        hints.append(
            f"The file holds {len(utterances)} utterances; {pause} {settings.endpoints.hangover_ms} ms."
        )
    if not match:
        return Case(samples, utterances, hints)
    heard = next(
        each for each in utterances if match.end <= each.offset + len(each.samples) or each is utterances[-1]
    )
    recorded = audio[match.start * rate_hz // RATE_HZ : match.end * rate_hz // RATE_HZ]
    hints += [f"The recording is {flaw.reason}." for flaw in flaws_of(heard, clipped=clipped_share(recorded))]
    return Case(samples, utterances, hints, match, match.explain() if match.explain else None)
