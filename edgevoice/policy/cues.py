"""Chooses the lock's sounds from how many utterances were refused, and never from what they said."""

from edgevoice.events import Cue, GuardState
from edgevoice.policy.chatter import Chatter
from edgevoice.policy.lockout import Lockout
from edgevoice.settings import Settings
from edgevoice.values import RATE_HZ, Utterance

REJECT_SOUNDS = 8
SHORTEST_TRY = RATE_HZ * 6 // 10


class Cues:
    """Only a right phrase leads to a lockout, so a sound that followed the real one would confirm the phrase.

    The sound follows a lockout for which any words count.
    """

    def __init__(self, settings: Settings, state: GuardState, now_s: float) -> None:
        self._enabled, self._chatter = settings.sounds.enabled, Chatter(REJECT_SOUNDS)
        failures, wait_s = max([(state.failures, state.wait_s), *state.users.values()])
        self._lockout = Lockout(settings.lockout, failures, wait_s, now_s)

    def cue(self, cue: Cue) -> list[Cue]:
        return [cue] if self._enabled else []

    def refused(self, now_s: float, utterance: Utterance) -> list[Cue]:
        self._lockout = self._lockout.at(now_s)
        locked = self._lockout.locked
        if utterance.end - utterance.start >= SHORTEST_TRY:
            self._lockout = self._lockout.failed(now_s)
        audible = self._chatter.allows(now_s) and not utterance.capped
        return self.cue(Cue("locked_out" if locked else "reject")) if audible else []

    def clear(self, now_s: float) -> None:
        self._lockout = Lockout(self._lockout.rules, 0, 0.0, now_s)
