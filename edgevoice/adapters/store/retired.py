"""Prints of takes that have been replaced. A recording of one would still pass as its speaker."""

import sqlite3
from collections.abc import Iterable

from edgevoice.adapters.store.database import Database, pack
from edgevoice.adapters.store.records import StoredTake

MOST_RETIRED = 200
"""For each user."""


def retire(connection: sqlite3.Connection, user: str, takes: Iterable[StoredTake]) -> None:
    from edgevoice.policy.prints import make_print

    add_retired(connection, user, (make_print(take.utterance().speech) for take in takes))


def add_retired(connection: sqlite3.Connection, user: str, prints: Iterable[bytes]) -> None:
    for data in prints:
        sealed = pack(data, user)
        connection.execute("DELETE FROM retired WHERE user = ? AND data = ?", (user, sealed))
        connection.execute("INSERT INTO retired VALUES (NULL, ?, ?)", (user, sealed))
    connection.execute(
        """DELETE FROM retired WHERE serial IN
        (SELECT serial FROM retired WHERE user = ? ORDER BY serial DESC LIMIT -1 OFFSET ?)""",
        (user, MOST_RETIRED),
    )


def retired_prints(database: Database, users: Iterable[str]) -> dict[str, list[bytes]]:
    with database.transaction() as connection:
        return {
            user: [
                database.unpack(data, user, bytes, "the replay memory")
                for (data,) in connection.execute("SELECT data FROM retired WHERE user = ?", (user,))
            ]
            for user in users
        }
