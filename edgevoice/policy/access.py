"""The second factor, and the clock by which each user's rule is judged."""

import math
from collections.abc import Mapping
from datetime import UTC, datetime

from edgevoice import settings
from edgevoice.engines.protocol import Standing
from edgevoice.events import Reason
from edgevoice.names import name_key
from edgevoice.policy.moment import Now
from edgevoice.policy.rules import ALWAYS, refusal, standings_of

EARLIEST_UNIX_S = datetime(2025, 1, 1, tzinfo=UTC).timestamp()
CLOCK_SLACK_S = 300


class Arming:
    """A window in which anyone, or one named user, may enter once."""

    def __init__(self, rules: settings.Arming) -> None:
        self._rules = rules
        self._until_s = -math.inf
        self._only: str | None = None

    def arm(self, now: Now, only: str | None) -> None:
        self._until_s, self._only = now.seconds + self._rules.window_s, only and name_key(only)

    def disarm(self) -> None:
        self._until_s = -math.inf

    def listening(self, now: Now) -> bool:
        return not self._rules.required or now.seconds <= self._until_s

    def admits(self, user: str) -> bool:
        return not self._rules.required or self._only in (None, name_key(user))


class Calendar:
    """The rules at one door, judged by a wall clock that may be wrong.

    A clock that shows an earlier time than it once did is not believed, unless the system vouches for it.
    """

    def __init__(self, door: str, rules: Mapping[str, settings.Access], latest_unix_s: float) -> None:
        self._door = door
        self.latest_unix_s = latest_unix_s
        self.set_rules(rules)

    def set_rules(self, rules: Mapping[str, settings.Access]) -> None:
        self._rules = {user: rule for user, rule in rules.items() if rule != ALWAYS}
        self._spellings = {name_key(user): user for user in self._rules}
        self._expiries = {rule.expires for rule in rules.values() if rule.expires}

    def rule(self, user: str) -> settings.Access:
        key = name_key(user)
        return self._rules[self._spellings[key]] if key in self._spellings else ALWAYS

    def standings(self, now: Now) -> dict[str, Standing]:
        return standings_of(self._rules, now.wall.date())

    def observe(self, now: Now) -> bool:
        """Follow the clock. True if a restart must not forget it: a user expired, or the mark was wrong."""
        before, unix_s = self.latest_unix_s, now.wall.timestamp()
        if unix_s <= before and not now.synchronized:
            return False
        self.latest_unix_s = unix_s
        if unix_s < before - CLOCK_SLACK_S:
            return True
        if not self._expiries:
            return False
        last_seen, today = datetime.fromtimestamp(before, now.wall.tzinfo).date(), now.wall.date()
        return any(last_seen <= expiry < today for expiry in self._expiries)

    def clock_wrong(self, now: Now) -> bool:
        return now.wall.timestamp() < max(EARLIEST_UNIX_S, self.latest_unix_s - CLOCK_SLACK_S)

    def refusal(self, user: str, now: Now) -> Reason | None:
        return refusal(self.rule(user), self._door, None if self.clock_wrong(now) else now.wall)
