"""What a daemon remembers between runs. Its lockout and history are its own; the prints are every door's."""

import sqlite3
from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from edgevoice.adapters.store.database import Database, pack
from edgevoice.adapters.store.misses import keep_miss
from edgevoice.adapters.store.schema import UNCLAIMED
from edgevoice.errors import StoreError
from edgevoice.events import AttemptPrint, Decision, Event, GuardState, NearMiss, Obeyed, Outcome, SavePrint

HISTORY_ROWS: dict[str, int] = {"accept": 40_000, "try": 40_000, "noise": 1000, "command": 40_000}
"""For each device. Nothing goes for its age, so a wrong clock cannot empty the history."""


class Memory:
    def __init__(self, database: Database, device: str) -> None:
        self._database = database
        self._device = device

    def guard_state(self) -> GuardState:
        with self._database.transaction() as connection:
            self._database.check_pages(connection, "guard")
            rows = connection.execute("SELECT device, data FROM guard").fetchall()
        # All are unpacked, so that damage to a device's name cannot pass for a new door.
        states = {
            device: self._database.unpack(data, _state_label(device), GuardState, "the lockout state")
            for device, data in rows
        }
        return states.get(self._device) or states.get(UNCLAIMED) or GuardState()

    def prints(self) -> list[AttemptPrint]:
        """Oldest first."""
        return self.prints_after(None)[0]

    def prints_after(self, arrival: int | None) -> tuple[list[AttemptPrint], int | None]:
        """Those that any door has saved since `arrival`, and the arrival to ask after next."""
        with self._database.transaction() as connection:
            if arrival is None:
                self._database.check_pages(connection, "prints")
            query = "SELECT arrival, data, user FROM prints WHERE arrival > ? ORDER BY arrival"
            rows = connection.execute(query, (-1 if arrival is None else arrival,)).fetchall()
        prints = [
            self._database.unpack(data, user, AttemptPrint, "the replay memory") for _, data, user in rows
        ]
        return prints, rows[-1][0] if rows else arrival or 0

    def copy_prints(self, prints: Iterable[AttemptPrint]) -> None:
        """Hold another store's prints beside our own, in place of those last copied. Theirs are negative."""
        copies = {-abs(entry.serial): entry for entry in prints}
        with self._database.transaction(write=True) as connection:
            held = {serial for (serial,) in connection.execute("SELECT serial FROM prints WHERE serial < 0")}
            connection.executemany("DELETE FROM prints WHERE serial = ?", [(s,) for s in held - set(copies)])
            for serial, entry in copies.items():
                if serial not in held:
                    _write_print(connection, SavePrint(replace(entry, serial=serial), ()))

    def history(self, user: str | None = None, last: int | None = None) -> list[Outcome]:
        """The decisions, oldest first."""
        return [entry for entry in self._entries(user, last, commands=False) if isinstance(entry, Outcome)]

    def history_and_commands(
        self, user: str | None = None, last: int | None = None
    ) -> list[Outcome | Obeyed]:
        return self._entries(user, last, commands=True)

    def last_entries(self) -> dict[str, str]:
        """The time of each user's last accept, at any door."""
        query = """SELECT user, data FROM history WHERE serial IN
            (SELECT max(serial) FROM history WHERE user NOT NULL AND kind = 'accept' GROUP BY user)"""
        with self._database.transaction() as connection:
            rows = connection.execute(query).fetchall()
        return {user: self._database.unpack(data, user, Decision, "the history").time for user, data in rows}

    def _entries(self, user: str | None, last: int | None, commands: bool) -> list[Outcome | Obeyed]:
        query = """SELECT kind, user, data, hint FROM history WHERE +device IN (?, ?)
            AND (? IS NULL OR user = ?) AND (? OR kind != 'command') ORDER BY serial DESC LIMIT ?"""
        limit = min(last or -1, sum(HISTORY_ROWS.values()))
        with self._database.transaction() as connection:
            rows = connection.execute(
                query, (self._device, UNCLAIMED, user, user, commands, limit)
            ).fetchall()
        records = (
            (_unpack(self._database, kind, name, data), kind, name, hint)
            for kind, name, data, hint in rows[::-1]
        )
        return [record if isinstance(record, Obeyed) else Outcome(record, *rest) for record, *rest in records]

    def devices(self) -> list[str]:
        """The doors that have a history."""
        with self._database.transaction() as connection:
            rows = connection.execute("SELECT DISTINCT device FROM history ORDER BY device").fetchall()
        return [device for (device,) in rows if device != UNCLAIMED]

    def record(self, events: Iterable[Event]) -> None:
        """Save all the events that need saving, or none of them. With no such event, nothing is written."""
        lasting = [
            event
            for event in events
            if isinstance(event, GuardState | SavePrint | Outcome | Obeyed | NearMiss)
        ]
        if not lasting:
            return
        with self._database.transaction(write=True) as connection:
            connection.execute("UPDATE history SET device = ? WHERE device = ?", (self._device, UNCLAIMED))
            self._claim_state(connection)
            for event in lasting:
                match event:
                    case GuardState():
                        self._write_state(connection, event)
                    case SavePrint():
                        _write_print(connection, event)
                    case Outcome():
                        self._write_entry(connection, event.kind, event.user, event.decision, event.hint)
                    case Obeyed():
                        self._write_entry(connection, "command", event.user, event)
                    case NearMiss() if _is_enrolled(connection, event.user):
                        keep_miss(connection, self._device, event)

    def _claim_state(self, connection: sqlite3.Connection) -> None:
        for (data,) in connection.execute("SELECT data FROM guard WHERE device = ?", (UNCLAIMED,)).fetchall():
            state = self._database.unpack(data, _state_label(UNCLAIMED), GuardState, "the lockout state")
            self._write_state(connection, state)
            connection.execute("DELETE FROM guard WHERE device = ?", (UNCLAIMED,))

    def _write_state(self, connection: sqlite3.Connection, state: GuardState) -> None:
        users = {user: counts for user, counts in state.users.items() if _is_enrolled(connection, user)}
        sealed = pack(replace(state, users=users), _state_label(self._device))
        connection.execute("REPLACE INTO guard VALUES (?, ?)", (self._device, sealed))

    def _write_entry(
        self,
        connection: sqlite3.Connection,
        kind: str,
        user: str | None,
        record: Decision | Obeyed,
        hint: str | None = None,
    ) -> None:
        if user is not None and not _is_enrolled(connection, user):
            record, user = _nameless(record), None
        where = {"device": self._device, "kind": kind}
        connection.execute(
            "INSERT INTO history VALUES (NULL, :device, :kind, :user, :data, :hint)",
            where | {"user": user, "data": pack(record, user), "hint": hint},
        )
        connection.execute(
            """DELETE FROM history WHERE serial IN (SELECT serial FROM history
            WHERE device = :device AND kind = :kind ORDER BY serial DESC LIMIT -1 OFFSET :kept)""",
            where | {"kept": HISTORY_ROWS[kind]},
        )


def strike_name(database: Database, connection: sqlite3.Connection, user: str) -> None:
    """Keep that each entry happened, and when, but not whose it was. A damaged row goes with its user."""
    rows = connection.execute("SELECT serial, kind, data FROM history WHERE user = ?", (user,)).fetchall()
    for serial, kind, data in rows:
        with suppress(StoreError):
            sealed = pack(_nameless(_unpack(database, kind, user, data)), None)
            connection.execute("UPDATE history SET user = NULL, data = ? WHERE serial = ?", (sealed, serial))
    for device, data in connection.execute("SELECT device, data FROM guard").fetchall():
        with suppress(StoreError):
            state = database.unpack(data, _state_label(device), GuardState, "the lockout state")
            if state.users.pop(user, None):
                connection.execute(
                    "REPLACE INTO guard VALUES (?, ?)", (device, pack(state, _state_label(device)))
                )


def _unpack(database: Database, kind: str, user: str | None, data: object) -> Decision | Obeyed:
    if kind == "command":
        return database.unpack(data, user, Obeyed, "the history")
    return database.unpack(data, user, Decision, "the history")


def _nameless(record: Decision | Obeyed) -> Decision | Obeyed:
    if isinstance(record, Obeyed):
        return replace(record, user=None)
    # The signature would confirm a guess at the name.
    return replace(record, user=None, signature=None)


def _write_print(connection: sqlite3.Connection, save: SavePrint) -> None:
    connection.executemany("DELETE FROM prints WHERE serial = ?", [(serial,) for serial in save.evicted])
    added = save.added
    if _is_enrolled(connection, added.user):
        row = (added.serial, added.user, pack(added, added.user))
        connection.execute("REPLACE INTO prints VALUES (NULL, ?, ?, ?)", row)


def _is_enrolled(connection: sqlite3.Connection, user: str) -> bool:
    """The daemon may judge someone just before `remove`, and must not write them back."""
    return bool(connection.execute("SELECT 1 FROM users WHERE name = ?", (user,)).fetchone())


def _state_label(device: object) -> str:
    return f"guard{device}"
