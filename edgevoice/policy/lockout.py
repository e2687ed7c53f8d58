"""Slows a guesser down, at each user's passphrase by itself.

From the `tries`-th failure on, each failure starts a wait, twice as long as the last, up to a cap. Only an
accept or the owner clears the count. Otherwise one failure is forgiven at a time, more slowly than the
longest wait passes, so pacing gains nothing. Only time that the lock has seen pass counts: no wall clock.
"""

import math
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace

from edgevoice import settings
from edgevoice.events import GuardState

FORGIVE_AFTER_S = 3600


@dataclass(frozen=True, slots=True)
class Lockout:
    rules: settings.Lockout
    failures: int
    wait_s: float
    since_s: float
    """When the wait began or, with no wait, when the next forgiveness began to be earned."""

    @property
    def locked(self) -> bool:
        return self.wait_s > 0

    def left_s(self, now_s: float) -> float:
        return max(0.0, self.since_s + self.wait_s - now_s)

    def at(self, now_s: float) -> "Lockout":
        """The state once time has moved on to `now_s`."""
        free_s = now_s - self.since_s - self.wait_s
        if free_s < 0 or not (self.failures or self.locked):
            return self
        forgiven, earned_s = divmod(free_s, max(FORGIVE_AFTER_S, self._longest_wait_s))
        if not forgiven and not self.locked:
            return self
        return Lockout(self.rules, max(0, self.failures - int(forgiven)), 0.0, now_s - earned_s)

    def failed(self, now_s: float) -> "Lockout":
        # The count stops once the wait has reached its cap, so a siege is soon forgiven.
        doublings_to_cap = ((self._longest_wait_s - 1) // self.rules.wait_s).bit_length()
        failures = min(self.failures + 1, self.rules.tries + doublings_to_cap)
        doublings = failures - self.rules.tries
        wait_s = min(self.rules.wait_s << doublings, self._longest_wait_s) if doublings >= 0 else 0
        return Lockout(self.rules, failures, float(wait_s), now_s)

    def cleared(self) -> "Lockout":
        return replace(self, failures=0)

    @property
    def _longest_wait_s(self) -> int:
        return max(self.rules.wait_s, self.rules.max_wait_s)


@dataclass(frozen=True, slots=True)
class Lockouts:
    users: dict[str, Lockout]
    others: Lockout
    """Format 1 kept one lockout for everyone, which must be served."""

    @classmethod
    def restored(cls, rules: settings.Lockout, state: GuardState, now_s: float) -> "Lockouts":
        users = {user: Lockout(rules, *saved, now_s) for user, saved in state.users.items()}
        return cls(users, Lockout(rules, state.failures, state.wait_s, now_s))

    @property
    def every(self) -> list[Lockout]:
        return [self.others, *self.users.values()]

    def longest_wait_s(self, now_s: float) -> int:
        return math.ceil(max(each.left_s(now_s) for each in self.every))

    def state(self, latest_unix_s: float = 0.0) -> GuardState:
        users = {user: (each.failures, each.wait_s) for user, each in self.users.items()}
        return GuardState(self.others.failures, self.others.wait_s, latest_unix_s, users)

    def of(self, user: str) -> Lockout:
        return self.users.get(user, self.others)

    def at(self, now_s: float) -> "Lockouts":
        others, users = self.others.at(now_s), ((user, each.at(now_s)) for user, each in self.users.items())
        return Lockouts({user: each for user, each in users if each.failures or others.failures}, others)

    def failed(self, now_s: float, users: Iterable[str]) -> "Lockouts":
        """Nothing can lengthen a wait."""
        counted = {user: self.of(user).failed(now_s) for user in users if not self.of(user).locked}
        return replace(self, users=self.users | counted)

    def cleared(self, user: str) -> "Lockouts":
        return (
            replace(self, users=self.users | {user: self.of(user).cleared()})
            if self.of(user).failures
            else self
        )

    def only(self, users: Container[str]) -> "Lockouts":
        return replace(self, users={user: each for user, each in self.users.items() if user in users})
