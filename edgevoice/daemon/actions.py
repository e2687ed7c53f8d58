"""What the paired side may do, once its command has been checked, and what it is shown."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeAlias, assert_never

from edgevoice.adapters.added_takes import claim_near_miss
from edgevoice.adapters.clock import local_time
from edgevoice.adapters.mqtt import signed
from edgevoice.adapters.mqtt.commands import Arm
from edgevoice.adapters.store import Store, check_vacancy
from edgevoice.adapters.store.database import BusyError
from edgevoice.daemon.errands import Errands
from edgevoice.daemon.guest import GuestEnrollment
from edgevoice.daemon.lock import Lock
from edgevoice.errors import EdgevoiceError, StoreError
from edgevoice.events import Obeyed
from edgevoice.names import name_key, user_name
from edgevoice.policy.rules import ALWAYS, Changes, changed, describe, effective_rules
from edgevoice.settings import Settings

NewGuest: TypeAlias = Callable[[str, Changes], GuestEnrollment]


class Actions:
    """Use it from one thread, which is not the lock's. A command is in the history before it takes effect."""

    def __init__(
        self, settings: Settings, store: Store, lock: Lock, errands: Errands, new_guest: NewGuest
    ) -> None:
        self._settings, self._store = settings, store
        self._lock, self._errands, self._new_guest = lock, errands, new_guest
        self._modified: tuple[int, ...] | None = None
        self._users: tuple[signed.UserState, ...] | None = None
        self.guest: GuestEnrollment | None = None

    def perform(self, action: signed.Action, command_id: str) -> None:
        record = partial(self.record, str(action.__struct_config__.tag), command_id)
        match action:
            case signed.Unpair():
                record()
            case signed.ArmFor(user):
                if not self._settings.arming.required:
                    raise EdgevoiceError("this lock needs no arming: arming.required is off in its config")
                name = None if user is None else self._store.user(user).name
                record(name, then=partial(self._lock.obey, Arm(name)))
            case signed.ClearLockout():
                record(then=self._lock.clear_lockout)
            case signed.ChangeRule(user, changes):
                self._store.check_not_mirror()
                holder = self._store.user(user)
                record(holder.name, describe(changed(holder.rule, changes)))
                self._store.change_rule(holder.name, changes)
            case signed.EnrollGuest(user, changes):
                guest = self._guest_for(user_name(user), changes)
                record(detail=describe(changed(ALWAYS, changes)))
                self.guest = guest
                guest.start()
            case signed.CancelEnrollment():
                if self.guest:
                    self.guest.cancel()
            case signed.Claim(user, decision):
                self._store.check_not_mirror()
                holder = self._store.user(user)
                miss = self._store.near_misses.last(holder.name, decision)
                record(miss.user, f"the try at {miss.time}")
                claim_near_miss(self._settings, self._store, holder, miss)
            case signed.Remove(user):
                self._store.check_not_mirror()
                name = self._store.user(user).name
                record(name)
                self._store.remove(name)
                with suppress(StoreError):  # They are shut out, and the lock keeps trying to erase them.
                    self._store.erase_removed()
            case _:
                assert_never(action)
        self._modified = None

    def record(
        self,
        command: str,
        command_id: str,
        user: str | None = None,
        detail: str = "",
        then: Callable[[], None] = lambda: None,
    ) -> None:
        """`then` runs on the lock's thread."""
        entry = Obeyed(command, user, detail, command_id, local_time().isoformat(timespec="milliseconds"))

        def errand() -> None:
            self._lock.record(entry)
            then()

        self._errands.call(errand)

    def state(self) -> signed.State:
        # Read before the users, so that a guest who is done is among them.
        progress = self.guest.progress if self.guest else None
        self._follow_store()
        if progress and progress.stage == "done" and progress.user not in (u.name for u in self._users or ()):
            progress = None  # They have been removed.
        guard, keeps = self._lock.status, self._settings.near_misses.enabled
        return signed.State(guard.arming, guard.locked_out, guard.clock_wrong, keeps, self._users, progress)

    def _guest_for(self, name: str, changes: Changes) -> GuestEnrollment:
        """Refuses now, before anyone speaks, what saving would refuse."""
        if self.guest and self.guest.progress.stage in ("listening", "saving"):
            raise EdgevoiceError("another guest is being enrolled")
        if self._settings.challenge.enabled:
            raise EdgevoiceError("in challenge mode a guest needs digits too: use `edgevoice enroll`")
        self._store.check_not_mirror()
        self._store.check_writable()
        taken = self._store.taken_names()
        if name_key(name) in taken:
            raise EdgevoiceError(f"{taken[name_key(name)]!r} is already enrolled; choose another name")
        check_vacancy(name, taken, replace=False)
        return self._new_guest(name, changes)

    def _follow_store(self) -> None:
        if (modified := self._store.modified()) == self._modified:
            return
        try:
            stored = {user.name: user.rule for user in self._store.users()}
            entries = self._store.memory.last_entries()
        except StoreError as error:
            self._users = self._users if isinstance(error, BusyError) else None
            return
        self._modified = modified
        self._users = tuple(
            signed.UserState(name, stored[name], rule, describe(rule), entries.get(name))
            for name, rule in effective_rules(self._settings.access, stored).items()
        )
