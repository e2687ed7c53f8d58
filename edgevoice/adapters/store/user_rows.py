"""The rows that hold each user and their takes. The caller owns the transaction."""

import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress

from msgspec import structs

from edgevoice.adapters.store.database import Database, pack
from edgevoice.adapters.store.entries import Entry, User
from edgevoice.adapters.store.records import StoredTakes
from edgevoice.adapters.store.removals import REMOVED, Removals
from edgevoice.adapters.store.retired import add_retired, retire
from edgevoice.errors import StoreError
from edgevoice.names import name_key, suggestion, user_name
from edgevoice.policy.rules import ALWAYS

MOST_USERS = 2000


class UserRows:
    def __init__(self, database: Database, removals: Removals) -> None:
        self._database, self._removals = database, removals

    def listed(self, connection: sqlite3.Connection) -> list[User]:
        users = self.listed_with_removed(connection)
        removed = self._removals.marked((user.name for user in users), REMOVED)
        return [user for user in users if user.name not in removed]

    def listed_with_removed(self, connection: sqlite3.Connection) -> list[User]:
        self._database.check_pages(connection, "users")
        rows = connection.execute("SELECT name, summary FROM users ORDER BY name")
        return [self._summary(name, summary) for name, summary in rows]

    def is_current(self, connection: sqlite3.Connection, user: User) -> bool:
        """None of their takes have changed since `user` was read."""
        row = connection.execute("SELECT summary FROM users WHERE name = ?", (user.name,)).fetchone()
        return bool(row) and self._summary(user.name, row[0]).version == user.version

    def takes(self, connection: sqlite3.Connection, name: str) -> StoredTakes | None:
        query = "SELECT data FROM users LEFT JOIN takes ON user = name WHERE name = ?"
        row = connection.execute(query, (name,)).fetchone()
        return self._database.unpack(row[0], name, StoredTakes, f"the takes of {name!r}") if row else None

    def write(self, connection: sqlite3.Connection, entries: Iterable[Entry], replace: bool) -> None:
        held = {user.name: user for user in self.listed(connection)}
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
            write_summary(connection, user)
            add_retired(connection, name, entry.retired)
            connection.execute("DELETE FROM models WHERE user = ?", (name,))
            write_takes(connection, entry)

    def update(self, connection: sqlite3.Connection, name: str, change: Callable[[User], User]) -> User:
        user = change(named(name, self.listed(connection)))
        write_summary(connection, user)
        return user

    def _summary(self, name: str, sealed: object) -> User:
        return self._database.unpack(sealed, name, User, "the list of users")

    def _retire_takes(self, connection: sqlite3.Connection, entry: Entry) -> None:
        name = entry.user.name
        with suppress(StoreError):  # Damaged takes must stay replaceable.
            if old := self.takes(connection, name):
                kept = {
                    take.pcm for take in self._database.unpack(entry.takes, name, StoredTakes, name).phrase
                }
                retire(connection, name, (take for take in old.phrase if take.pcm not in kept))


def write_summary(connection: sqlite3.Connection, user: User) -> None:
    # An update in place keeps the user's prints and history.
    connection.execute(
        "INSERT INTO users VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET summary = excluded.summary",
        (user.name, pack(user, user.name)),
    )
    connection.execute("UPDATE revision SET number = random()")


def write_takes(connection: sqlite3.Connection, entry: Entry) -> None:
    name = entry.user.name
    connection.execute("REPLACE INTO takes VALUES (?, ?)", (name, entry.takes))
    connection.executemany("REPLACE INTO models VALUES (?, ?, ?)", [(name, *m) for m in entry.models.items()])


def named(name: str, users: Sequence[User]) -> User:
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
