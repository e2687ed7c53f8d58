"""Turns what the pipeline hears into decisions.

- An attempt that may enter is accepted at once. One that fails is counted at once.
- A reject waits for the end of the utterance. Whether and when its sound plays never depends on what was
  said, so a guesser at the door learns nothing from it.
- Every attempt that came near is remembered, even when the lock could not have opened.
- What the guard knows is in memory. The daemon saves it, but a failed save changes no decision.
  The exception is a counted use, which must be spent in the store before the door opens.
"""

import math
import secrets
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from edgevoice.engines.protocol import Model
from edgevoice.events import (
    AttemptPrint,
    Cue,
    Decision,
    Event,
    GuardState,
    GuardStatus,
    LockoutStatus,
    Outcome,
    OutcomeKind,
    Prompt,
    Reason,
)
from edgevoice.ids import new_id
from edgevoice.policy.access import Arming, Calendar
from edgevoice.policy.challenge import ECHO_SAMPLES, AnswerChecker, Challenge, draw_digits
from edgevoice.policy.chatter import Chatter
from edgevoice.policy.lockout import Lockout
from edgevoice.policy.moment import Now
from edgevoice.policy.replay import ReplayMemory
from edgevoice.settings import Access, Settings
from edgevoice.values import RATE_HZ, Attempt, Ended, Match, Utterance

TALK_REJECTS = 20
REJECT_SOUNDS = 8


@dataclass(frozen=True, slots=True)
class _Verdict:
    reason: Reason
    match: Match | None
    kind: OutcomeKind = "try"
    user: str | None = None
    """Whose voice passed."""


class Guard:
    """Each method returns events in the order in which to act on them. Use it from one thread.

    `spend_use` takes one of a user's counted entries for good, or says why it cannot.
    """

    def __init__(
        self,
        settings: Settings,
        now: Now,
        state: GuardState,
        prints: Iterable[AttemptPrint],
        check_answer: AnswerChecker,
        random_below: Callable[[int], int] = secrets.randbelow,
        spend_use: Callable[[str], Reason | None] = lambda _: "uncounted",
    ) -> None:
        self._settings = settings
        self._check_answer = check_answer
        self._random_below = random_below
        self._spend_use = spend_use
        self._lockout = Lockout(settings.lockout, state.failures, state.wait_s, now.seconds)
        self._arming = Arming(settings.arming)
        self._calendar = Calendar(settings.device, settings.access, state.latest_unix_s)
        self._memory = ReplayMemory(settings.replay.attempts, prints) if settings.replay.enabled else None
        self._digit_models: Mapping[str, Model] = {}
        self._challenge: Challenge | None = None
        self._talk, self._sounds = Chatter(TALK_REJECTS), Chatter(REJECT_SOUNDS)
        self._own_sound_end = -math.inf
        self._refused: _Verdict | None = None
        self._answered = False
        self._saved = (state.failures, state.wait_s)
        self._clock_unsaved = False
        self._shown_locked: bool | None = None

    def set_users(
        self, take_prints: Mapping[str, Sequence[bytes]], digit_models: Mapping[str, Model]
    ) -> None:
        """Call at the start and whenever the enrolments change."""
        self._digit_models = digit_models
        if self._memory:
            self._memory.protect([data for prints in take_prints.values() for data in prints])

    def set_rules(self, rules: Mapping[str, Access]) -> None:
        """Each user's effective rule. Until the first call, those of the config hold."""
        self._calendar.set_rules(rules)

    def forget_all_but(self, users: Container[str]) -> None:
        """Drop the prints of those who have been removed."""
        if self._memory:
            self._memory.forget_all_but(users)

    def remember(self, saved: Iterable[AttemptPrint]) -> None:
        """Take in the prints saved since the last call, so that a try at another door is a replay here."""
        if self._memory:
            self._memory.remember(saved)

    def arm(self, now: Now, user: str | None = None) -> None:
        self._arming.arm(now, user)

    def clear_lockout(self, now: Now) -> list[Event]:
        self._lockout = Lockout(self._settings.lockout, 0, 0.0, now.seconds)
        return self._changes(now)

    def status(self, now: Now) -> GuardStatus:
        required, listening = self._settings.arming.required, self._arming.listening(now)
        return GuardStatus(
            "off" if not required else "armed" if listening else "disarmed",
            self._lockout.locked,
            math.ceil(self._lockout.left_s(now.seconds)),
            self._lockout.failures,
            self._calendar.clock_wrong(now),
        )

    def played(self, now: Now, sound: Prompt | Cue) -> None:
        """The lock's own sound ended at `now.position`. With no speaker, report a prompt at once."""
        self._own_sound_end = now.position
        if self._challenge and isinstance(sound, Prompt) and sound.digits == self._challenge.digits:
            self._challenge.played(now)

    def tick(self, now: Now) -> list[Event]:
        """Call a few times a second."""
        return self._advance(now) + self._changes(now)

    def hear(self, now: Now, heard: Attempt | Ended) -> list[Event]:
        events = self._advance(now)
        if self._memory and isinstance(heard, Ended) and not heard.utterance.capped:
            self._memory.end_utterance()
        if isinstance(heard, Attempt):
            events += self._attempt(now, heard)
        elif self._challenge:
            events += self._answer(now, self._challenge, heard.utterance)
        else:
            events += self._ended(now, heard)
        return events + self._changes(now)

    def interrupt(self, now: Now) -> list[Event]:
        """The input ended, or the open utterance was dropped: reject whatever is undecided."""
        events = self._advance(now)
        if self._memory:
            self._memory.end_utterance()
        if self._challenge:
            events += self._fail_challenge(now, self._challenge)
        if self._refused and (match := self._refused.match):
            events.append(_outcome(now, self._refused, match.start, match.end))
        self._refused, self._answered = None, False
        return events + self._changes(now)

    def _advance(self, now: Now) -> list[Event]:
        self._lockout = self._lockout.at(now.seconds)
        self._clock_unsaved |= self._calendar.observe(now)
        if self._challenge and self._challenge.over(now):
            return self._fail_challenge(now, self._challenge)
        return []

    def _attempt(self, now: Now, attempt: Attempt) -> list[Event]:
        match, copied = attempt.match, False
        saves: list[Event] = []
        if self._memory and (match.near or match.passed):
            save = self._memory.hear(attempt)
            copied = save.added.kind == "copy"
            saves.append(save)
        if self._challenge:
            return saves
        reason = self._barred(now)
        if not reason and (copied or not match.passed):
            self._lockout = self._lockout.failed(now.seconds)
            reason = "replay" if copied else match.reason
        reason = reason or self._refusal(now, match.user)
        if not self._settings.challenge.enabled:
            reason = reason or self._count_entry(match.user)
        if reason:
            if not self._refused or _outscores(match, self._refused):
                self._refused = _Verdict(
                    reason, match, user=match.user if match.passed and not copied else None
                )
            return saves
        self._refused = None
        self._arming.disarm()
        if not self._settings.challenge.enabled:
            self._answered = True
            return self._accept(now, match, match.end) + saves
        rules = self._settings.challenge
        self._challenge = Challenge(self._settings, match, draw_digits(rules.digits, self._random_below), now)
        return [Prompt(self._challenge.digits, rules.answer_s, new_id(), now.rfc3339), *saves]

    def _barred(self, now: Now) -> Reason | None:
        """Why nobody can enter just now. Tries are not counted then, as they cannot succeed."""
        if self._lockout.locked:
            return "locked_out"
        return None if self._arming.listening(now) else "not_armed"

    def _refusal(self, now: Now, user: str) -> Reason | None:
        """Why a user whose passphrase passed cannot enter."""
        if not self._arming.admits(user):
            return "not_armed"
        if self._settings.challenge.enabled and user not in self._digit_models:
            return "no_digits"
        return self._calendar.refusal(user, now)

    def _count_entry(self, user: str) -> Reason | None:
        """The last check before an accept, since it spends a use."""
        return None if self._calendar.rule(user).uses is None else self._spend_use(user)

    def _ended(self, now: Now, ended: Ended) -> list[Event]:
        utterance, best = ended.utterance, ended.best
        refused, answered = self._refused, self._answered
        self._refused, self._answered = None, answered and utterance.capped
        if answered and not refused:
            return []
        own_sound = utterance.end <= self._own_sound_end + ECHO_SAMPLES
        events: list[Event] = []
        if refused:
            if best and not best.passed and _outscores(best, refused):
                refused = replace(refused, match=best)  # The score that `verify` gives.
            events.append(_outcome(now, refused, utterance.start, utterance.end))
        elif not own_sound and self._talk.allows(now.seconds):
            reason: Reason = "no_speech" if best is None else "no_match" if best.passed else best.reason
            verdict = _Verdict(self._barred(now) or reason, best, "noise")
            events.append(_outcome(now, verdict, utterance.start, utterance.end))
        if own_sound or not self._arming.listening(now):
            return events
        if self._sounds.allows(now.seconds) and not utterance.capped:
            events += self._cue(Cue("reject"))
        return events

    def _answer(self, now: Now, challenge: Challenge, utterance: Utterance) -> list[Event]:
        audio = challenge.hear(utterance)
        model = self._digit_models.get(challenge.match.user)
        if audio is None or model is None:
            return []
        if self._check_answer(model, challenge.digits, audio, self._settings.security):
            self._challenge, match = None, challenge.match
            # Their time may have run out during the answer.
            if reason := self._calendar.refusal(match.user, now) or self._count_entry(match.user):
                verdict = _Verdict(reason, match, user=match.user)
                return [_outcome(now, verdict, match.start, challenge.end), *self._cue(Cue("reject"))]
            return self._accept(now, match, challenge.end)
        return self._fail_challenge(now, challenge) if challenge.over(now) else []

    def _fail_challenge(self, now: Now, challenge: Challenge) -> list[Event]:
        self._challenge = None
        self._lockout = self._lockout.failed(now.seconds)
        match = challenge.match
        verdict = _Verdict("challenge_failed", match, user=match.user)
        return [_outcome(now, verdict, match.start, challenge.end), *self._cue(Cue("reject"))]

    def _accept(self, now: Now, match: Match, end: int) -> list[Event]:
        self._lockout = self._lockout.cleared()
        self._clock_unsaved = True
        verdict = _Verdict("match", match, "accept", match.user)
        return [_outcome(now, verdict, match.start, end), *self._cue(Cue("accept"))]

    def _cue(self, cue: Cue) -> list[Event]:
        return [cue] if self._settings.sounds.enabled else []

    def _changes(self, now: Now) -> list[Event]:
        events: list[Event] = []
        if self._lockout.locked != self._shown_locked:
            self._shown_locked = self._lockout.locked
            events.append(LockoutStatus(self._lockout.locked, math.ceil(self._lockout.wait_s)))
        # An open challenge is saved as failed, so that cutting the power does not excuse it.
        lockout = self._lockout.failed(now.seconds) if self._challenge else self._lockout
        if (lockout.failures, lockout.wait_s) != self._saved or self._clock_unsaved:
            self._saved, self._clock_unsaved = (lockout.failures, lockout.wait_s), False
            events.append(GuardState(*self._saved, self._calendar.latest_unix_s))
        return events


def _outscores(match: Match, verdict: _Verdict) -> bool:
    return verdict.match is None or match.score > verdict.match.score


def _outcome(now: Now, verdict: _Verdict, start: int, end: int) -> Outcome:
    match, accepted = verdict.match, verdict.kind == "accept"
    decision = Decision(
        event_type="accept" if accepted else "reject",
        user=verdict.user if accepted else None,
        score=float(match.score) if match else None,
        threshold=float(match.threshold) if match else None,
        reason=verdict.reason,
        id=new_id(),
        time=now.rfc3339,
        start_s=int(start) / RATE_HZ,
        end_s=int(end) / RATE_HZ,
        decided_s=int(now.position) / RATE_HZ,
    )
    return Outcome(decision, verdict.kind, verdict.user)
