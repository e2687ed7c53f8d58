"""Turns what the pipeline hears into decisions.

- An attempt that may enter is accepted at once. One that fails is counted at once: against the user whom it
  nearly passed for, or else against all who have that phrase.
- A reject waits for the end of the utterance. Whether and when its sound plays never depends on what was
  said, so a guesser at the door learns nothing from it.
- Every attempt that came near is remembered, even when the lock could not have opened.
- What the guard knows is in memory. The daemon saves it, but a failed save changes no decision.
  The exception is a counted use, which must be spent in the store before the door opens.
"""

import math
import secrets
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import replace

from edgevoice.engines.protocol import Model, Standing
from edgevoice.events import (
    AttemptPrint,
    Cue,
    Event,
    GuardState,
    GuardStatus,
    Lesson,
    NearMiss,
    Prompt,
    Reason,
)
from edgevoice.ids import new_id
from edgevoice.policy.access import Arming, Calendar
from edgevoice.policy.challenge import ECHO_SAMPLES, AnswerChecker, Challenge, draw_digits, longest_delay
from edgevoice.policy.changes import LockoutChanges
from edgevoice.policy.chatter import Chatter
from edgevoice.policy.cues import Cues
from edgevoice.policy.lockout import Lockouts
from edgevoice.policy.moment import Now
from edgevoice.policy.replay import ReplayMemory
from edgevoice.policy.verdict import Verdict
from edgevoice.policy.visit import Visit
from edgevoice.settings import Access, Settings
from edgevoice.values import Attempt, Ended, Match, Utterance

TALK_REJECTS = 20
MOST_FAILURES_TO_LEARN = 1
"""An accept that took more tries may be a guesser's luck."""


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
        self._lockouts = Lockouts.restored(settings.lockout, state, now.seconds)
        self._arming = Arming(settings.arming)
        self._calendar = Calendar(settings.device, settings.access, state.latest_unix_s)
        self._memory = ReplayMemory(settings.replay.attempts, prints) if settings.replay.enabled else None
        self._digit_models: Mapping[str, Model] = {}
        self._challenge: Challenge | None = None
        self._talk, self._cues = Chatter(TALK_REJECTS), Cues(settings, state, now.seconds)
        self._visit = Visit()
        self._lesson: Lesson | None = None
        self._own_sound_end = -math.inf
        self._refused: Verdict | None = None
        self._answered = False
        self._lockout_changes = LockoutChanges(self._lockouts)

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

    def standings(self, now: Now) -> dict[str, Standing]:
        """How to judge an utterance that begins now."""
        standings = self._calendar.standings(now)
        for user, credit in self._visit.credits(now.seconds).items():
            standings[user] = standings.get(user, Standing())._replace(credit=credit)
        return standings

    def forget_all_but(self, users: Container[str]) -> None:
        """Drop the prints and failures of those who have been removed."""
        self._lockouts = self._lockouts.only(users)
        if self._memory:
            self._memory.forget_all_but(users)

    def remember(self, saved: Iterable[AttemptPrint]) -> None:
        """Take in the prints saved since the last call, so that a try at another door is a replay here."""
        if self._memory:
            self._memory.remember(saved)

    def arm(self, now: Now, user: str | None = None) -> list[Event]:
        self._arming.arm(now, user)
        return (
            [*self._cues.cue(Cue("armed"))] if self._settings.arming.required and not self._challenge else []
        )

    def clear_lockout(self, now: Now) -> list[Event]:
        self._lockouts = Lockouts.restored(self._settings.lockout, GuardState(), now.seconds)
        self._cues.clear(now.seconds)
        return self._changes(now)

    def status(self, now: Now) -> GuardStatus:
        required, every = self._settings.arming.required, self._lockouts.every
        return GuardStatus(
            "off" if not required else "armed" if self._arming.listening(now) else "disarmed",
            any(each.locked for each in every),
            self._lockouts.longest_wait_s(now.seconds),
            max(each.failures for each in every),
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
            events.append(self._refused.outcome(now, match.start, match.end))
        self._refused, self._answered = None, False
        return events + self._changes(now)

    def _advance(self, now: Now) -> list[Event]:
        self._lockouts = self._lockouts.at(now.seconds)
        self._visit.tick(now.seconds)
        if self._calendar.observe(now):
            self._lockout_changes.save_the_clock()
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
        reason, miss = self._barred(now, match.user), self._visit.near_miss_of(match.user)
        self._visit.end()
        if copied or not match.passed:
            if self._arming.listening(now):
                accused = [match.user, *(() if match.near else match.sharers)]
                self._lockouts = self._lockouts.failed(now.seconds, accused)
            if self._memory and not (reason or copied):
                self._visit.missed(now.seconds, attempt)
            reason = reason or ("replay" if copied else match.reason)
        reason = reason or self._refusal(now, match.user)
        if not self._settings.challenge.enabled:
            reason = reason or self._count_entry(match.user)
        if reason:
            if not self._refused or self._refused.outscored_by(match):
                user = match.user if match.passed and not copied else None
                near_miss = attempt.take if match.near and reason == match.reason else None
                self._refused = Verdict(reason, match, user=user, near_miss=near_miss)
            return saves
        self._refused, self._lesson = None, None
        if self._memory and self._lockouts.of(match.user).failures <= MOST_FAILURES_TO_LEARN:
            self._lesson = Lesson(match.user, attempt.take, miss)
        self._arming.disarm()
        if not self._settings.challenge.enabled:
            self._answered = True
            return self._accept(now, match, match.end) + saves
        rules = self._settings.challenge
        self._challenge = Challenge(self._settings, match, draw_digits(rules.digits, self._random_below), now)
        return [Prompt(self._challenge.digits, rules.answer_s, new_id(), now.rfc3339), *saves]

    def _barred(self, now: Now, user: str) -> Reason | None:
        """Why this user cannot enter just now, whatever is said."""
        if self._lockouts.of(user).locked:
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
        own_sound = utterance.end <= self._own_sound_end + ECHO_SAMPLES + longest_delay(self._settings)
        events: list[Event] = []
        if refused:
            scored = refused  # As `verify` scores it.
            if best and not best.passed and refused.outscored_by(best):
                scored = replace(refused, match=best)
            outcome, kept = scored.outcome(now, utterance.start, utterance.end), self._settings.near_misses
            events.append(outcome)
            if kept.enabled and refused.match and (take := refused.near_miss):
                events.append(
                    NearMiss(refused.match.user, outcome.decision.id, now.rfc3339, take, kept.keep_h)
                )
        elif not own_sound and self._talk.allows(now.seconds):
            reason: Reason = "no_speech" if best is None else "no_match" if best.passed else best.reason
            verdict = Verdict(self._barred(now, best.user if best else "") or reason, best, "noise")
            events.append(verdict.outcome(now, utterance.start, utterance.end))
        if not own_sound and self._arming.listening(now):
            events += self._cues.refused(now.seconds, utterance)
        return events

    def _answer(self, now: Now, challenge: Challenge, utterance: Utterance) -> list[Event]:
        answers = challenge.hear(utterance)
        model = self._digit_models.get(challenge.match.user)
        if not answers or model is None:
            return []
        security = self._calendar.rule(challenge.match.user).security or self._settings.security
        if any(self._check_answer(model, challenge.digits, audio, security) for audio in answers):
            self._challenge, match = None, challenge.match
            # Their time may have run out during the answer.
            if reason := self._calendar.refusal(match.user, now) or self._count_entry(match.user):
                verdict = Verdict(reason, match, user=match.user)
                return [verdict.outcome(now, match.start, challenge.end), *self._cues.cue(Cue("reject"))]
            return self._accept(now, match, challenge.end)
        return self._fail_challenge(now, challenge) if challenge.over(now) else []

    def _fail_challenge(self, now: Now, challenge: Challenge) -> list[Event]:
        self._challenge, self._lesson, match = None, None, challenge.match
        self._lockouts = self._lockouts.failed(now.seconds, [match.user])
        verdict = Verdict("challenge_failed", match, user=match.user)
        return [verdict.outcome(now, match.start, challenge.end), *self._cues.cue(Cue("reject"))]

    def _accept(self, now: Now, match: Match, end: int) -> list[Event]:
        self._lockouts = self._lockouts.cleared(match.user)
        self._lockout_changes.save_the_clock()
        self._cues.clear(now.seconds)
        verdict, lesson, self._lesson = Verdict("match", match, "accept", match.user), self._lesson, None
        return [
            verdict.outcome(now, match.start, end),
            *self._cues.cue(Cue("accept")),
            *filter(None, [lesson]),
        ]

    def _changes(self, now: Now) -> list[Event]:
        lasting = self._lockouts
        if self._challenge:  # It is saved as failed, so that cutting the power does not excuse it.
            lasting = lasting.failed(now.seconds, [self._challenge.match.user])
        return [
            *self._lockout_changes.to_publish(self._lockouts, now.seconds),
            *self._lockout_changes.to_save(lasting, self._calendar.latest_unix_s),
        ]
