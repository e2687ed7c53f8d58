"""What the daemon remembers between runs: the lockout, the replay memory and recent decisions."""

import sqlite3
from collections.abc import Iterable

from edgevoice.adapters.store.database import STATE_LABEL, Database, pack
from edgevoice.events import AttemptPrint, Decision, Event, GuardState, SavePrint

HISTORY_LENGTH = 1000

# The daemon may judge someone just after `remove`, and must not write them back.
_APPEND = """
REPLACE INTO {table} SELECT :serial, :user, :data WHERE :user IS NULL OR :user IN (SELECT name FROM users)
"""


class Memory:
    def __init__(self, database: Database) -> None:
        self._database = database

    def guard_state(self) -> GuardState:
        with self._database.transaction() as connection:
            (sealed,) = connection.execute("SELECT (SELECT data FROM guard)").fetchone()
        return self._database.unpack(sealed, STATE_LABEL, GuardState, "the lockout state")

    def prints(self) -> list[AttemptPrint]:
        """Oldest first."""
        return [
            self._database.unpack(*row, AttemptPrint, "the replay memory") for row in self._rows("prints")
        ]

    def history(self) -> list[Decision]:
        """Oldest first."""
        return [self._database.unpack(*row, Decision, "the history") for row in self._rows("history")]

    def record(self, events: Iterable[Event]) -> None:
        """Save all the events that need saving, or none of them. With no such event, nothing is written."""
        lasting = [event for event in events if isinstance(event, GuardState | SavePrint | Decision)]
        if not lasting:
            return
        with self._database.transaction(write=True) as connection:
            for event in lasting:
                _write(connection, event)

    def _rows(self, table: str) -> list[tuple[object, object]]:
        with self._database.transaction() as connection:
            self._database.check_pages(connection, table)
            return connection.execute(f"SELECT data, user FROM {table} ORDER BY serial").fetchall()


def _write(connection: sqlite3.Connection, event: GuardState | SavePrint | Decision) -> None:
    match event:
        case GuardState():
            connection.execute("UPDATE guard SET data = ?", (pack(event, STATE_LABEL),))
        case SavePrint(added, evicted):
            connection.executemany("DELETE FROM prints WHERE serial = ?", [(serial,) for serial in evicted])
            _append(connection, "prints", added.serial, added)
        case Decision():
            _append(connection, "history", None, event)
            connection.execute(
                "DELETE FROM history WHERE serial <= (SELECT max(serial) FROM history) - ?", (HISTORY_LENGTH,)
            )


def _append(
    connection: sqlite3.Connection, table: str, serial: int | None, entry: AttemptPrint | Decision
) -> None:
    row = {"serial": serial, "user": entry.user, "data": pack(entry, entry.user)}
    connection.execute(_APPEND.format(table=table), row)
