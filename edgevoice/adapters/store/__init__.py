"""The enrolled users. Their takes are the source of truth; models are a cache, rebuilt when stale."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from edgevoice.adapters.store.database import Database, pack, seal, unsealed
from edgevoice.adapters.store.memory import Memory
from edgevoice.adapters.store.records import StoredTakes, pack_model, unpack_model
from edgevoice.engines.protocol import Engine, Model
from edgevoice.enrollment import Enrollment
from edgevoice.errors import StoreError
from edgevoice.names import suggestion, user_name
from edgevoice.values import RATE_HZ

MOST_USERS = 2000


class User(msgspec.Struct, frozen=True):
    name: str
    takes: int
    speech_s: float
    """The mean length of a take's speech."""
    digits: bool
    enrolled: datetime
    stamp: str
    """Random, and new whenever the takes change."""


@dataclass(frozen=True, slots=True)
class Recipe:
    """How to derive arrays from an enrolment. The cache keeps one version a slot for each user."""

    slot: str
    version: str
    build: Callable[[Enrollment], Model]

    @classmethod
    def of(cls, engine: Engine) -> "Recipe":
        return cls(
            type(engine).__module__, engine.version, lambda enrollment: engine.enroll(enrollment.takes)
        )

    def label(self, user: User) -> str:
        return f"{user.name}\n{user.stamp}\n{self.slot}\n{self.version}"


@dataclass(frozen=True, slots=True)
class Entry:
    """A user who is ready to be saved."""

    user: User
    takes: bytes
    models: Mapping[str, bytes] = field(default_factory=dict)

    @classmethod
    def of(
        cls, name: str, takes: StoredTakes, recipes: Sequence[Recipe] = (), enrolled: datetime | None = None
    ) -> "Entry":
        speech_s = sum(take.end - take.start for take in takes.phrase) / len(takes.phrase) / RATE_HZ
        enrolled = enrolled or datetime.now(UTC).replace(microsecond=0)
        stamp = os.urandom(8).hex()
        user = User(
            user_name(name), len(takes.phrase), round(speech_s, 2), bool(takes.digits), enrolled, stamp
        )
        # Built from the takes as stored, so that a cached model is the one that a rebuild would give.
        models = {r.slot: seal(pack_model(r.build(takes.enrollment())), r.label(user)) for r in recipes}
        return cls(user, pack(takes, user.name), models)


class Store:
    """Holds nothing open, so it needs no closing and may be shared between threads."""

    def __init__(self, directory: Path, *, wait_s: float = 30) -> None:
        self.directory = directory
        self._database = Database(directory, wait_s)
        self.file = self._database.file
        self.memory = Memory(self._database)

    @classmethod
    def open(cls, directory: Path, *, create: bool = False, wait_s: float = 30) -> "Store":
        store = cls(directory, wait_s=wait_s)
        if not store.exists():
            if not create:
                raise StoreError(f"there is no store at {directory}; `edgevoice enroll NAME` makes one")
            store._database.create()
        store.revision()
        return store

    def exists(self) -> bool:
        return self._database.exists()

    def revision(self) -> int:
        """Changes whenever the users do, and only then."""
        with self._database.transaction() as connection:
            row = connection.execute("SELECT number FROM revision").fetchone()
        if not row or not isinstance(row[0], int):
            raise self._database.damaged("it has no revision")
        return row[0]

    def users(self) -> list[User]:
        with self._database.transaction() as connection:
            return self._users(connection)

    def user(self, name: str) -> User:
        users = {user.name: user for user in self.users()}
        if (name := user_name(name)) not in users:
            raise StoreError(f"{name!r} is not enrolled{suggestion(name, users)}")
        return users[name]

    def stored_takes(self, name: str) -> StoredTakes:
        with self._database.transaction() as connection:
            takes = self._takes(connection, user_name(name))
        if takes is None:
            raise StoreError(f"{name!r} is not enrolled")
        return takes

    def enrollment(self, name: str) -> Enrollment:
        return self.stored_takes(name).enrollment()

    def save(
        self,
        name: str,
        enrollment: Enrollment,
        recipes: Sequence[Recipe] = (),
        *,
        replace: bool = False,
        extends: User | None = None,
    ) -> None:
        """`extends` is the user whose takes were read, so that a change since then is not overwritten."""
        entry = Entry.of(name, StoredTakes.of(enrollment), recipes)
        with self._database.transaction(write=True) as connection:
            if extends and extends not in self._users(connection):
                raise StoreError(f"{name!r} was changed or removed meanwhile; try again")
            self._write(connection, [entry], replace or extends is not None)

    def save_all(self, entries: Iterable[Entry], *, replace: bool = False) -> None:
        """Save every entry, or none."""
        with self._database.transaction(write=True) as connection:
            self._write(connection, entries, replace)

    def remove(self, name: str) -> None:
        """Overwrite a user's takes, models, prints and history with zeros."""
        name = user_name(name)
        with self._database.transaction(write=True) as connection:
            if not connection.execute("DELETE FROM users WHERE name = ?", (name,)).rowcount:
                names = [user.name for user in self._users(connection)]
                raise StoreError(f"{name!r} is not enrolled{suggestion(name, names)}")
            connection.execute("UPDATE revision SET number = random()")
        try:
            # Rebalancing a tree leaves stray copies of rows in its pages, which only a rewrite clears.
            with self._database.connection() as connection:
                connection.execute("VACUUM")
        except StoreError as error:
            raise StoreError(f"{name!r} is removed, but fragments may remain because {error}") from error

    def load_models(self, engine: Engine, *, cache: bool = False) -> dict[str, Model]:
        return self.derive(Recipe.of(engine), cache=cache)

    def derive(self, recipe: Recipe, *, cache: bool = False) -> dict[str, Model]:
        """Every user's arrays. Stale ones are rebuilt and, with `cache`, saved if the disk allows."""
        models: dict[str, Model] = {}
        with self._database.transaction() as connection:
            users = self._users(connection)
            for user in users:
                query = "SELECT data FROM models WHERE user = ? AND slot = ?"
                row = connection.execute(query, (user.name, recipe.slot)).fetchone()
                if row and (data := unsealed(row[0], recipe.label(user))):
                    models[user.name] = unpack_model(data)
        # Building is slow, so it holds no lock, and users may come and go meanwhile.
        stale = [user for user in users if user.name not in models]
        for user in stale:
            with self._database.transaction() as connection:
                takes = self._takes(connection, user.name)
            if takes:
                models[user.name] = recipe.build(takes.enrollment())
        if cache and stale:
            with suppress(StoreError), self._database.transaction(write=True) as connection:
                for user in set(stale) & set(self._users(connection)):
                    sealed = seal(pack_model(models[user.name]), recipe.label(user))
                    connection.execute(
                        "REPLACE INTO models VALUES (?, ?, ?)", (user.name, recipe.slot, sealed)
                    )
        return {user.name: models[user.name] for user in users if user.name in models}

    def check_writable(self) -> None:
        """Raise if a write would be refused. Nothing is changed."""
        with self._database.connection() as connection:
            connection.executescript("BEGIN IMMEDIATE; UPDATE revision SET number = random(); ROLLBACK")

    def check(self) -> None:
        """Read every page and every take, and raise if any is damaged."""
        with self._database.transaction() as connection:
            self._database.check_pages(connection)
            for user in self._users(connection):
                self._takes(connection, user.name)
        self.memory.guard_state()
        self.memory.prints()
        self.memory.history()

    def _users(self, connection: sqlite3.Connection) -> list[User]:
        self._database.check_pages(connection, "users")
        rows = connection.execute("SELECT name, summary FROM users ORDER BY name")
        return [self._database.unpack(summary, name, User, "the list of users") for name, summary in rows]

    def _takes(self, connection: sqlite3.Connection, name: str) -> StoredTakes | None:
        query = "SELECT data FROM users LEFT JOIN takes ON user = name WHERE name = ?"
        row = connection.execute(query, (name,)).fetchone()
        return self._database.unpack(row[0], name, StoredTakes, f"the takes of {name!r}") if row else None

    def _write(self, connection: sqlite3.Connection, entries: Iterable[Entry], replace: bool) -> None:
        taken = {user.name.casefold(): user.name for user in self._users(connection)}
        for entry in entries:
            name = entry.user.name
            check_vacancy(name, taken, replace=replace)
            taken[name.casefold()] = name
            # An update in place keeps the user's prints and history.
            connection.execute(
                "INSERT INTO users VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET summary = excluded.summary",
                (name, pack(entry.user, name)),
            )
            connection.execute("REPLACE INTO takes VALUES (?, ?)", (name, entry.takes))
            connection.execute("DELETE FROM models WHERE user = ?", (name,))
            connection.executemany(
                "INSERT INTO models VALUES (?, ?, ?)", [(name, *m) for m in entry.models.items()]
            )
        connection.execute("UPDATE revision SET number = random()")


def check_vacancy(name: str, taken: Mapping[str, str], *, replace: bool) -> None:
    """`taken` maps each enrolled name, case-folded, to its spelling."""
    holder = taken.get(name.casefold())
    if holder is None and len(taken) >= MOST_USERS:
        raise StoreError(f"a store holds at most {MOST_USERS} users")
    if holder not in (None, name):
        raise StoreError(
            f"{name!r} differs from the enrolled {holder!r} only in case; use that name or another"
        )
    if holder and not replace:
        raise StoreError(f"{name!r} is already enrolled; --replace overwrites their takes")
