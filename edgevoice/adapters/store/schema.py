"""The tables of the current format, and the way to it from format 1.

Reading never changes a store: an old one is seen through views. The first write that needs the new tables
fills them from those same views, within its own transaction.
"""

import sqlite3

FORMAT = 2
APPLICATION_ID = int.from_bytes(b"EdgV")
UNCLAIMED = ""
"""The device of format 1's lockout and history. The first door to save anything takes them over."""

_USERS = f"""
PRAGMA application_id = {APPLICATION_ID};
CREATE TABLE revision (number INTEGER NOT NULL);
INSERT INTO revision VALUES (0);
CREATE TABLE users (name TEXT PRIMARY KEY, summary BLOB NOT NULL);
CREATE TABLE takes (user TEXT PRIMARY KEY REFERENCES users ON DELETE CASCADE, data BLOB NOT NULL);
CREATE TABLE models (
    user TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    slot TEXT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (user, slot)
)
"""

_NEW_IN_2 = f"""
PRAGMA user_version = {FORMAT};
CREATE TABLE guard (device TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE prints (
    arrival INTEGER PRIMARY KEY AUTOINCREMENT,
    serial INTEGER NOT NULL UNIQUE,
    user TEXT REFERENCES users ON DELETE CASCADE,
    data BLOB
);
CREATE TABLE retired (serial INTEGER PRIMARY KEY, user TEXT REFERENCES users ON DELETE CASCADE, data BLOB);
CREATE INDEX retired_by_user ON retired (user);
CREATE TABLE history (
    serial INTEGER PRIMARY KEY,
    device TEXT NOT NULL,
    kind TEXT NOT NULL,
    user TEXT REFERENCES users ON DELETE CASCADE,
    data BLOB,
    hint TEXT
);
CREATE INDEX history_by_kind ON history (device, kind);
CREATE INDEX history_by_user ON history (user, kind);
CREATE TABLE misses (
    serial INTEGER PRIMARY KEY,
    device TEXT NOT NULL,
    user TEXT REFERENCES users ON DELETE CASCADE,
    from_s INTEGER,
    until_s INTEGER,
    data BLOB
);
CREATE TABLE peers (role TEXT PRIMARY KEY, data BLOB NOT NULL)
"""

# Each new table, as format 1 holds it. That format did not tell a try from noise, so both are kept as tries.
_FROM_1 = {
    "guard": f"SELECT '{UNCLAIMED}' AS device, (SELECT data FROM {{old}}guard) AS data",
    "prints": "SELECT serial AS arrival, serial, user, data FROM {old}prints",
    "retired": "SELECT 0 AS serial, '' AS user, x'' AS data WHERE 0",
    "misses": "SELECT 0 AS serial, '' AS device, '' AS user, 0 AS from_s, 0 AS until_s, x'' AS data WHERE 0",
    "peers": "SELECT '' AS role, x'' AS data WHERE 0",
    "history": f"""SELECT serial, '{UNCLAIMED}' AS device, iif(user IS NULL, 'try', 'accept') AS kind,
        user, data, NULL AS hint FROM {{old}}history""",
}
_REPLACED = ("guard", "prints", "history")


def create(connection: sqlite3.Connection) -> None:
    _run(connection, f"{_USERS};{_NEW_IN_2}")


def view_as_current(connection: sqlite3.Connection) -> None:
    for table, query in _FROM_1.items():
        connection.execute(f"CREATE TEMP VIEW {table} AS {query.format(old='main.')}")


def migrate(connection: sqlite3.Connection) -> None:
    for table in _REPLACED:
        connection.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    _run(connection, _NEW_IN_2)
    for table, query in _FROM_1.items():
        connection.execute(f"INSERT INTO {table} {query.format(old='old_')}")
    for table in _REPLACED:
        connection.execute(f"DROP TABLE old_{table}")


def _run(connection: sqlite3.Connection, script: str) -> None:
    # `executescript` would commit the open transaction first.
    for statement in script.split(";"):
        connection.execute(statement)
