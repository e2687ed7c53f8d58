"""Notices when the lockout must be published or saved, so that an idle lock does neither."""

from edgevoice.events import GuardState, LockoutStatus
from edgevoice.policy.lockout import Lockouts


class LockoutChanges:
    def __init__(self, restored: Lockouts) -> None:
        self._saved, self._clock_unsaved = restored.state(), False
        self._shown_waits: set[str] | None = None

    def save_the_clock(self) -> None:
        """With the next state, even if that has not changed."""
        self._clock_unsaved = True

    def to_publish(self, lockouts: Lockouts, now_s: float) -> list[LockoutStatus]:
        waits = {user for user in ("", *lockouts.users) if lockouts.of(user).locked}
        if waits == self._shown_waits:
            return []
        self._shown_waits = waits
        return [LockoutStatus(bool(waits), lockouts.longest_wait_s(now_s))]

    def to_save(self, lockouts: Lockouts, latest_unix_s: float) -> list[GuardState]:
        if lockouts.state() == self._saved and not self._clock_unsaved:
            return []
        self._saved, self._clock_unsaved = lockouts.state(), False
        return [lockouts.state(latest_unix_s)]
