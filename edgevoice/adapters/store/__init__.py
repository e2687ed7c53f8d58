"""The enrolled users. Their takes are the source of truth; models are a cache, rebuilt when stale."""

import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from edgevoice.adapters.store.database import Database, pack, unsealed
from edgevoice.adapters.store.entries import Entry, Recipe, User
from edgevoice.adapters.store.key import load_signer
from edgevoice.adapters.store.memory import Memory, strike_name
from edgevoice.adapters.store.misses import NearMisses
from edgevoice.adapters.store.peers import Peer
from edgevoice.adapters.store.records import StoredTake, StoredTakes, unpack_model
from edgevoice.adapters.store.removals import ERASED, REMOVED, Removals, mark_of
from edgevoice.adapters.store.retired import add_retired, retire, retired_prints
from edgevoice.engines.protocol import Engine, Model
from edgevoice.enrollment import Enrollment
from edgevoice.errors import StoreError
from edgevoice.names import name_key, suggestion, user_name
from edgevoice.policy.rules import ALWAYS, Changes
from edgevoice.settings import Access, Settings
from edgevoice.signing import Signer
from edgevoice.values import Utterance

__all__ = ["MOST_USERS", "Entry", "Recipe", "Store", "User", "check_vacancy"]

MOST_USERS = 2000


class Store:
    """Holds nothing open, so it needs no closing and may be shared between threads."""

    def __init__(self, directory: Path, *, wait_s: float = 30) -> None:
        self.directory = directory
        self._database = Database(directory, wait_s)
        self.file = self._database.file
        self._removals = Removals(directory)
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
            return self._users(connection)

    def user(self, name: str) -> User:
        """Whatever the case in which the name is typed."""
        return _named(name, self.users())

    def stored_takes(self, name: str) -> StoredTakes:
        with self._database.transaction() as connection:
            takes = self._takes(connection, user_name(name))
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
            if extends and extends.stamp not in (user.stamp for user in self._users(connection)):
                raise StoreError(f"{name!r} was changed or removed meanwhile; try again")
            self._write(connection, [entry], replace or extends is not None)
            if changes:
                self._update(connection, entry.user.name, lambda user: user.with_changes(changes))

    def save_all(self, entries: Iterable[Entry], *, replace: bool = False) -> None:
        """Save every entry, or none. One that has no rule of its own lifts no limits."""
        self._delete_removed()
        with self._database.transaction(write=True) as connection:
            self._write(connection, entries, replace)

    def set_learned(self, user: User, takes: Sequence[Utterance], recipes: Sequence[Recipe]) -> None:
        """Raises if any of their takes have changed since `user` was read."""
        stored = structs.replace(self.stored_takes(user.name), learned=tuple(map(StoredTake.of, takes)))
        changes = {"learned": len(takes), "learned_s": time.time()}
        entry = Entry.built(structs.replace(user, **changes), stored, recipes)
        with self._database.transaction(write=True) as connection:
            if _named(user.name, self._users(connection)).version != user.version:
                raise StoreError(f"{user.name!r} was changed meanwhile; try again")
            self._update(connection, user.name, lambda held: structs.replace(held, **changes))
            _write_takes(connection, entry)

    def change_rule(self, name: str, changes: Changes) -> User:
        with self._database.transaction(write=True) as connection:
            return self._update(connection, name, lambda user: user.with_changes(changes))

    def copy_rule(self, name: str, rule: Access, grant: str) -> None:
        with self._database.transaction(write=True) as connection:
            self._update(connection, name, lambda user: user.with_copied_rule(rule, grant))

    def spend_use(self, name: str) -> bool:
        """False if they have none left. After True, no other door or later run can have that use."""
        with self._database.transaction(write=True) as connection:
            user = _named(name, self._users(connection))
            if user.rule.uses:
                rule = structs.replace(user.rule, uses=user.rule.uses - 1)
                _write_summary(connection, structs.replace(user, rule=rule))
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
                users = self._all_users(connection)
        except StoreError as error:
            raise StoreError(f"anyone named {name!r} is shut out, but not yet erased: {error}") from error
        try:
            return _named(name, users).name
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
        return self.derive(Recipe.of(engine), cache=cache, users=users)

    def derive(
        self, recipe: Recipe, *, cache: bool = False, users: Sequence[User] | None = None
    ) -> dict[str, Model]:
        """The arrays of `users`, or of all. Stale ones are rebuilt and, with `cache`, saved if possible."""
        with self._database.transaction() as connection:
            users = self._users(connection) if users is None else users
            models = {u.name: unpack_model(data) for u in users if (data := _cached(connection, recipe, u))}
        # Building is slow, so it holds no lock, and users may come and go meanwhile.
        for user in [user for user in users if user.name not in models]:
            with self._database.transaction() as connection:
                takes = self._takes(connection, user.name)
            if takes:
                models[user.name] = recipe.build(takes.enrollment())
                if cache:
                    self._cache(recipe, user, models[user.name])
        return {user.name: models[user.name] for user in users if user.name in models}

    def unbuilt(self, recipes: Sequence[Recipe], users: Iterable[User]) -> set[User]:
        """Those for whom `derive` would be slow."""
        with self._database.transaction() as connection:
            return {user for user in users if not all(_cached(connection, r, user) for r in recipes)}

    def check_writable(self) -> None:
        """Raise if a write would be refused. Nothing is changed."""
        with self._database.transaction(write=True, migrate=False) as connection:
            connection.execute("UPDATE revision SET number = random()")
            connection.execute("ROLLBACK")

    def check(self) -> None:
        """Read every page and every record, and raise if any is damaged."""
        with self._database.transaction() as connection:
            self._database.check_pages(connection)
            names = [user.name for user in self._users(connection)]
        for name in names:  # One at a time, so that a running lock can write in between.
            with self._database.transaction() as connection:
                self._takes(connection, name)
        self.retired_prints(names)
        self.original.key()
        self.memory.guard_state()
        self.memory.prints()
        for memory in (self.memory, *map(self.memory_of, self.memory.devices())):
            memory.history_and_commands()

    def _cache(self, recipe: Recipe, user: User, model: Model) -> None:
        sealed = recipe.sealed(user, model)
        # An upgrade that has only been tried must leave a store that the old release still opens.
        with suppress(StoreError), self._database.transaction(write=True, migrate=False) as connection:
            row = connection.execute("SELECT summary FROM users WHERE name = ?", (user.name,)).fetchone()
            if (
                row
                and self._database.unpack(row[0], user.name, User, "the list of users").version
                == user.version
            ):
                connection.execute("REPLACE INTO models VALUES (?, ?, ?)", (user.name, recipe.slot, sealed))

    def _delete_removed(self) -> None:
        if not self._removals.marks(REMOVED):
            return
        with self._database.transaction(write=True) as connection:
            marks = self._removals.marks(REMOVED)
            for user in self._all_users(connection):
                if mark_of(user.name) in marks:
                    strike_name(self._database, connection, user.name)
                    connection.execute("DELETE FROM users WHERE name = ?", (user.name,))
            connection.execute("UPDATE revision SET number = random()")
        for mark in marks:
            self._removals.advance(mark)

    def _users(self, connection: sqlite3.Connection) -> list[User]:
        users = self._all_users(connection)
        removed = self._removals.marked((user.name for user in users), REMOVED)
        return [user for user in users if user.name not in removed]

    def _all_users(self, connection: sqlite3.Connection) -> list[User]:
        self._database.check_pages(connection, "users")
        rows = connection.execute("SELECT name, summary FROM users ORDER BY name")
        return [self._database.unpack(summary, name, User, "the list of users") for name, summary in rows]

    def _takes(self, connection: sqlite3.Connection, name: str) -> StoredTakes | None:
        query = "SELECT data FROM users LEFT JOIN takes ON user = name WHERE name = ?"
        row = connection.execute(query, (name,)).fetchone()
        return self._database.unpack(row[0], name, StoredTakes, f"the takes of {name!r}") if row else None

    def _write(self, connection: sqlite3.Connection, entries: Iterable[Entry], replace: bool) -> None:
        held = {user.name: user for user in self._users(connection)}
        taken = {name_key(name): name for name in held}
        for entry in entries:
            user, name = entry.user, entry.user.name
            check_vacancy(name, taken, replace=replace)
            if self._removals.marked([name], REMOVED):
                raise StoreError(f"{name!r} was removed meanwhile; try again")
            if name_key(name) in taken:
                self._retire_takes(connection, entry)
            taken[name_key(name)] = name
            if old := held.get(name):
                kept = old if user.rule == ALWAYS else old.with_copied_rule(user.rule, user.grant)
                user = structs.replace(user, rule=kept.rule, grant=kept.grant)
            _write_summary(connection, user)
            add_retired(connection, name, entry.retired)
            connection.execute("DELETE FROM models WHERE user = ?", (name,))
            _write_takes(connection, entry)

    def _update(self, connection: sqlite3.Connection, name: str, change: Callable[[User], User]) -> User:
        user = change(_named(name, self._users(connection)))
        _write_summary(connection, user)
        return user

    def _retire_takes(self, connection: sqlite3.Connection, entry: Entry) -> None:
        name = entry.user.name
        with suppress(StoreError):  # Damaged takes must stay replaceable.
            if old := self._takes(connection, name):
                kept = {
                    take.pcm for take in self._database.unpack(entry.takes, name, StoredTakes, name).phrase
                }
                retire(connection, name, (take for take in old.phrase if take.pcm not in kept))


def _write_summary(connection: sqlite3.Connection, user: User) -> None:
    # An update in place keeps the user's prints and history.
    connection.execute(
        "INSERT INTO users VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET summary = excluded.summary",
        (user.name, pack(user, user.name)),
    )
    connection.execute("UPDATE revision SET number = random()")


def _write_takes(connection: sqlite3.Connection, entry: Entry) -> None:
    name = entry.user.name
    connection.execute("REPLACE INTO takes VALUES (?, ?)", (name, entry.takes))
    connection.executemany("REPLACE INTO models VALUES (?, ?, ?)", [(name, *m) for m in entry.models.items()])


def _cached(connection: sqlite3.Connection, recipe: Recipe, user: User) -> memoryview | None:
    query = "SELECT data FROM models WHERE user = ? AND slot = ?"
    row = connection.execute(query, (user.name, recipe.slot)).fetchone()
    return unsealed(row[0], recipe.label(user)) if row else None


def _named(name: str, users: Sequence[User]) -> User:
    name = user_name(name)
    for user in users:
        if name_key(user.name) == name_key(name):
            return user
    raise StoreError(f"{name!r} is not enrolled{suggestion(name, (user.name for user in users))}")


def check_vacancy(name: str, taken: Mapping[str, str], *, replace: bool) -> None:
    """`taken` maps each enrolled name, case-folded, to its spelling."""
    holder = taken.get(name_key(name))
    if holder is None and len(taken) >= MOST_USERS:
        raise StoreError(f"a store holds at most {MOST_USERS} users")
    if holder not in (None, name):
        raise StoreError(
            f"{name!r} differs from the enrolled {holder!r} only in case; use that name or another"
        )
    if holder and not replace:
        raise StoreError(f"{name!r} is already enrolled; --replace overwrites their takes")
