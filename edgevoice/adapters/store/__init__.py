"""The enrolled users. Their takes are the source of truth; models are a cache, rebuilt when stale."""

import os
import time
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

from msgspec import structs

from edgevoice.adapters.store.database import Database
from edgevoice.adapters.store.entries import Entry, Recipe, User
from edgevoice.adapters.store.key import load_signer
from edgevoice.adapters.store.memory import Memory, strike_name
from edgevoice.adapters.store.misses import NearMisses
from edgevoice.adapters.store.models import ModelCache
from edgevoice.adapters.store.peers import Peer
from edgevoice.adapters.store.records import StoredTake, StoredTakes
from edgevoice.adapters.store.removals import ERASED, REMOVED, Removals, mark_of
from edgevoice.adapters.store.retired import retired_prints
from edgevoice.adapters.store.user_rows import (
    MOST_USERS,
    UserRows,
    check_vacancy,
    named,
    write_summary,
    write_takes,
)
from edgevoice.engines.protocol import Engine, Model
from edgevoice.enrollment import Enrollment
from edgevoice.errors import StoreError
from edgevoice.names import name_key, user_name
from edgevoice.policy.rules import Changes
from edgevoice.settings import Access, Settings
from edgevoice.signing import Signer
from edgevoice.values import Utterance

__all__ = ["MOST_USERS", "Entry", "Recipe", "Store", "User", "check_vacancy"]

Relearn: TypeAlias = Callable[[Sequence[Utterance]], Sequence[Utterance]]
"""From a user's learned takes to those that replace them."""


class Store:
    """Holds nothing open, so it needs no closing and may be shared between threads."""

    def __init__(self, directory: Path, *, wait_s: float = 30) -> None:
        self.directory = directory
        self._database = Database(directory, wait_s)
        self.file = self._database.file
        self._removals = Removals(directory)
        self._rows = UserRows(self._database, self._removals)
        self.models = ModelCache(self._database, self._rows)
        self.memory = self.memory_of(Settings().device)
        """The default device's."""
        self.near_misses = NearMisses(self._database)
        self.original = Peer(self._database, "original")
        """The store that this one mirrors."""

    @classmethod
    def open(cls, directory: Path, *, create: bool = False, wait_s: float = 30) -> "Store":
        store = cls(directory, wait_s=wait_s)
        if not store.exists():
            if not create:
                raise StoreError(f"there is no store at {directory}; `edgevoice enroll NAME` makes one")
            store._database.create()
            store.signer()
        store.revision()
        return store

    def exists(self) -> bool:
        return self._database.exists()

    def memory_of(self, device: str) -> Memory:
        return Memory(self._database, device)

    def controller_of(self, device: str) -> Peer:
        return Peer(self._database, f"controller of {device}")

    def signer(self) -> Signer:
        return load_signer(self.directory)

    def modified(self) -> tuple[int, ...]:
        """Changes with any write. Cheap enough to poll, but it may miss one that closely follows another."""
        try:
            return self.directory.stat().st_mtime_ns, self.file.stat().st_mtime_ns
        except OSError:
            return ()

    def revision(self) -> int:
        """Changes whenever the users do, and only then."""
        with self._database.transaction() as connection:
            row = connection.execute("SELECT number FROM revision").fetchone()
            marks = self._removals.marks(REMOVED)
        if not row or not isinstance(row[0], int):
            raise self._database.damaged("it has no revision")
        return row[0] + zlib.crc32(os.fsencode("".join(sorted(marks))))

    def users(self) -> list[User]:
        with self._database.transaction() as connection:
            return self._rows.listed(connection)

    def taken_names(self) -> dict[str, str]:
        """As `check_vacancy` wants them. A store that is yet to be made has none."""
        return {name_key(user.name): user.name for user in self.users()} if self.exists() else {}

    def user(self, name: str) -> User:
        """Whatever the case in which the name is typed."""
        return named(name, self.users())

    def stored_takes(self, name: str) -> StoredTakes:
        with self._database.transaction() as connection:
            takes = self._rows.takes(connection, user_name(name))
        if takes is None:
            raise StoreError(f"{name!r} is not enrolled")
        return takes

    def enrollment(self, name: str) -> Enrollment:
        return self.stored_takes(self.user(name).name).enrollment()

    def save(
        self,
        name: str,
        enrollment: Enrollment,
        recipes: Sequence[Recipe] = (),
        *,
        replace: bool = False,
        extends: User | None = None,
        changes: Changes | None = None,
    ) -> None:
        """`extends` is the user whose takes were read, so that a change since then is not overwritten.

        The user keeps their rule, but for `changes`, which hold from the moment that the takes do.
        """
        entry = Entry.of(extends.name if extends else name, StoredTakes.of(enrollment), recipes)
        self._delete_removed()
        with self._database.transaction(write=True) as connection:
            if extends and extends.stamp not in (user.stamp for user in self._rows.listed(connection)):
                raise StoreError(f"{name!r} was changed or removed meanwhile; try again")
            self._rows.write(connection, [entry], replace or extends is not None)
            if changes:
                self._rows.update(connection, entry.user.name, lambda user: user.with_changes(changes))

    def save_all(self, entries: Iterable[Entry], *, replace: bool = False) -> None:
        """Save every entry, or none. One that has no rule of its own lifts no limits."""
        self._delete_removed()
        with self._database.transaction(write=True) as connection:
            self._rows.write(connection, entries, replace)

    def change_learned(self, user: User, relearn: Relearn, recipes: Sequence[Recipe]) -> int:
        """Gives how many they now have. Raises if any of their takes have changed since `user` was read."""
        stored = self.stored_takes(user.name)
        takes = relearn([take.utterance() for take in stored.learned])
        stored = structs.replace(stored, learned=tuple(map(StoredTake.of, takes)))
        changes = {"learned": len(takes), "learned_s": time.time()}
        entry = Entry.built(structs.replace(user, **changes), stored, recipes)
        with self._database.transaction(write=True) as connection:
            if named(user.name, self._rows.listed(connection)).version != user.version:
                raise StoreError(f"{user.name!r} was changed meanwhile; try again")
            self._rows.update(connection, user.name, lambda held: structs.replace(held, **changes))
            write_takes(connection, entry)
        return len(takes)

    def change_rule(self, name: str, changes: Changes) -> User:
        with self._database.transaction(write=True) as connection:
            return self._rows.update(connection, name, lambda user: user.with_changes(changes))

    def copy_rule(self, name: str, rule: Access, grant: str) -> None:
        with self._database.transaction(write=True) as connection:
            self._rows.update(connection, name, lambda user: user.with_copied_rule(rule, grant))

    def spend_use(self, name: str) -> bool:
        """False if they have none left. After True, no other door or later run can have that use."""
        with self._database.transaction(write=True) as connection:
            user = named(name, self._rows.listed(connection))
            if user.rule.uses:
                rule = structs.replace(user.rule, uses=user.rule.uses - 1)
                write_summary(connection, structs.replace(user, rule=rule))
        return user.rule.uses != 0

    def check_not_mirror(self) -> None:
        """Before a change that the next mirroring would undo."""
        if self.exists() and self.original.key():
            raise StoreError(
                f"the store {self.directory} mirrors another: make the change there and mirror again, "
                "or first run `edgevoice mirror --stop`"
            )

    def remove(self, name: str) -> str:
        """Shut a user out, which needs no free space, and give their name. `erase_removed` does the rest."""
        name = user_name(name)
        try:
            self._removals.add(name)
        except OSError as error:
            raise StoreError(
                f"{name!r} can still enter, as the store {self.directory} is read-only ({error.strerror}): "
                "use sudo, or else stop the lock until the disk is mended"
            ) from error
        try:
            with self._database.transaction() as connection:
                users = self._rows.listed_with_removed(connection)
        except StoreError as error:
            raise StoreError(f"anyone named {name!r} is shut out, but not yet erased: {error}") from error
        try:
            return named(name, users).name
        except StoreError:
            self._removals.drop(REMOVED, mark_of(name))
            raise

    def being_removed(self, names: Iterable[str]) -> set[str]:
        """It needs no access to the database, which the removal may have locked."""
        return self._removals.marked(names, REMOVED, ERASED)

    def erase_removed(self) -> None:
        """Overwrite the takes, models, prints and names of removed users. It may be tried again."""
        self._delete_removed()
        if marks := self._removals.marks(ERASED):
            self._database.rewrite()
            for mark in marks:
                self._removals.drop(ERASED, mark)

    def retired_prints(self, names: Iterable[str]) -> dict[str, list[bytes]]:
        return retired_prints(self._database, names)

    def load_models(
        self, engine: Engine, *, cache: bool = False, users: Sequence[User] | None = None
    ) -> dict[str, Model]:
        return self.models.derive(Recipe.of(engine), cache=cache, users=users)

    def check_writable(self) -> None:
        """Raise if a write would be refused. Nothing is changed."""
        with self._database.transaction(write=True, migrate=False) as connection:
            connection.execute("UPDATE revision SET number = random()")
            connection.execute("ROLLBACK")

    def check(self) -> None:
        """Read every page and every record, and raise if any is damaged."""
        with self._database.transaction() as connection:
            self._database.check_pages(connection)
            names = [user.name for user in self._rows.listed(connection)]
        for name in names:  # One at a time, so that a running lock can write in between.
            with self._database.transaction() as connection:
                self._rows.takes(connection, name)
        self.retired_prints(names)
        self.original.key()
        self.memory.guard_state()
        self.memory.prints()
        for memory in (self.memory, *map(self.memory_of, self.memory.devices())):
            memory.history_and_commands()

    def _delete_removed(self) -> None:
        if not self._removals.marks(REMOVED):
            return
        with self._database.transaction(write=True) as connection:
            marks = self._removals.marks(REMOVED)
            for user in self._rows.listed_with_removed(connection):
                if mark_of(user.name) in marks:
                    strike_name(self._database, connection, user.name)
                    connection.execute("DELETE FROM users WHERE name = ?", (user.name,))
            connection.execute("UPDATE revision SET number = random()")
        for mark in marks:
            self._removals.advance(mark)
