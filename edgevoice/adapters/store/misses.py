"""The audio of each door's last few near misses, kept for a time so that an owner can claim one."""

import sqlite3
import time

from msgspec import Struct

from edgevoice.adapters.store.database import Database, pack
from edgevoice.adapters.store.records import StoredTake
from edgevoice.errors import StoreError
from edgevoice.events import NearMiss

MOST_A_DOOR = 5


class KeptMiss(Struct, frozen=True):
    user: str
    id: str
    """Of its decision."""
    time: str
    take: StoredTake


class NearMisses:
    """One that seems to come from the future has expired too, so that a wrong clock cannot keep it."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def last(self, user: str | None = None, decision_id: str | None = None) -> KeptMiss:
        query = "SELECT user, data FROM misses WHERE ? BETWEEN from_s AND until_s ORDER BY serial DESC"
        with self._database.transaction() as connection:
            rows = connection.execute(query, (time.time(),)).fetchall()
        for name, data in rows:
            miss = self._database.unpack(data, name, KeptMiss, "a near miss")
            if user in (None, name) and decision_id in (None, miss.id):
                return miss
        whose = f" like {user}'s voice" if user else ""
        raise StoreError(
            f"no {'such ' * bool(decision_id)}near miss{whose} is kept; the lock keeps the last {MOST_A_DOOR}"
            " for a time, if near_misses.enabled is set"
        )

    def erase(self, *, user: str | None = None, device: str | None = None) -> None:
        """Those that have expired, and all of that user or door. With none, nothing is written."""
        where = "FROM misses WHERE ? NOT BETWEEN from_s AND until_s OR user = ? OR device = ?"
        values = time.time(), user, device
        with self._database.transaction() as connection:
            if not connection.execute(f"SELECT 1 {where}", values).fetchone():
                return
        with self._database.transaction(write=True) as connection:
            connection.execute(f"DELETE {where}", values)


def keep_miss(connection: sqlite3.Connection, device: str, miss: NearMiss) -> None:
    kept, now_s = KeptMiss(miss.user, miss.id, miss.time, StoredTake.of(miss.take)), int(time.time())
    row = device, miss.user, now_s - 60, now_s + 3600 * miss.keep_h, pack(kept, miss.user)
    connection.execute("INSERT INTO misses VALUES (NULL, ?, ?, ?, ?, ?)", row)
    connection.execute(
        """DELETE FROM misses WHERE serial IN
        (SELECT serial FROM misses WHERE device = ? ORDER BY serial DESC LIMIT -1 OFFSET ?)""",
        (device, MOST_A_DOOR),
    )
