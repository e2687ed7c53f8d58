"""The SQLite file: its format, its permissions and its transactions."""

import fcntl
import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from edgevoice.adapters.private_files import write_private
from edgevoice.errors import StoreError

FILE_NAME = "edgevoice.db"
FORMAT = 1
STATE_LABEL = "guard"
_APPLICATION_ID = int.from_bytes(b"EdgV")

Record = TypeVar("Record")

_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE revision (number INTEGER NOT NULL);
INSERT INTO revision VALUES (0);
CREATE TABLE users (name TEXT PRIMARY KEY, summary BLOB NOT NULL);
CREATE TABLE takes (user TEXT PRIMARY KEY REFERENCES users ON DELETE CASCADE, data BLOB NOT NULL);
CREATE TABLE models (
    user TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    slot TEXT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (user, slot)
);
CREATE TABLE guard (data BLOB NOT NULL);
CREATE TABLE prints (serial INTEGER PRIMARY KEY, user TEXT REFERENCES users ON DELETE CASCADE, data BLOB);
CREATE TABLE history (serial INTEGER PRIMARY KEY, user TEXT REFERENCES users ON DELETE CASCADE, data BLOB);
"""

# A rollback journal, unlike a write-ahead log, can be read on a read-only disk and keeps no erased pages.
# EXTRA syncs the journal's removal, without which a power cut could undo a commit.
_SESSION = """
PRAGMA foreign_keys = ON;
PRAGMA secure_delete = ON;
PRAGMA synchronous = EXTRA;
PRAGMA cell_size_check = ON;
PRAGMA trusted_schema = OFF;
PRAGMA cache_size = -512;
"""

_TROUBLES = {
    sqlite3.SQLITE_BUSY: "is busy: another program has it locked",
    sqlite3.SQLITE_FULL: "cannot be written: the disk is full",
    sqlite3.SQLITE_IOERR: "met a disk error; the disk may be full or failing",
    sqlite3.SQLITE_READONLY: "is read-only to this user; use sudo, or check that the disk is writable",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; check that it exists and that this user may write to it",
}


class Database:
    """Each transaction has its own connection, so any thread may call, and a restored file is noticed."""

    def __init__(self, directory: Path, wait_s: float) -> None:
        self.directory = directory
        self.file = directory / FILE_NAME
        self._wait_s = wait_s

    def exists(self) -> bool:
        try:
            self.file.stat()
        except FileNotFoundError:
            return False
        except OSError as error:
            cure = "; use sudo" if isinstance(error, PermissionError) else ""
            raise StoreError(f"cannot open the store {self.directory}: {error.strerror}{cure}") from error
        return True

    def create(self) -> None:
        """The file appears whole, so an empty one is always damage and never a fresh store."""
        try:
            self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder = os.open(self.directory, os.O_RDONLY | os.O_DIRECTORY)
            try:
                fcntl.flock(folder, fcntl.LOCK_EX)
                if not self.exists():
                    self._write_empty(folder)
            finally:
                os.close(folder)
        except OSError as error:
            raise StoreError(f"cannot create the store {self.directory}: {error.strerror}") from error

    def _write_empty(self, folder: int) -> None:
        # A folder that holds other things, such as a home or /tmp, is not ours to close.
        if all(FILE_NAME in entry.name for entry in self.directory.iterdir()):
            with suppress(PermissionError):
                os.fchmod(folder, 0o700)
        # The journal of a deleted store must not be rolled back into its successor.
        self.file.with_name(f"{FILE_NAME}-journal").unlink(missing_ok=True)
        with closing(sqlite3.connect(":memory:")) as blank, write_private(self.file) as file:
            blank.executescript(_SCHEMA)
            blank.execute("INSERT INTO guard VALUES (?)", (pack({}, STATE_LABEL),))
            blank.commit()
            file.write(blank.serialize())
            if os.geteuid() == 0:
                # The service must be able to use what sudo made. SQLite does the same for its journal.
                owner = os.fstat(folder)
                os.fchown(file.fileno(), owner.st_uid, owner.st_gid)

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        uri = f"{self.file.absolute().as_uri()}?mode=rw"
        try:
            with closing(sqlite3.connect(uri, self._wait_s, isolation_level=None, uri=True)) as connection:
                connection.executescript(_SESSION)
                self._check_format(connection)
                yield connection
        except sqlite3.Error as error:
            trouble = _TROUBLES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
            if trouble:
                raise StoreError(f"the store {self.directory} {trouble}") from error
            raise self.damaged(str(error)) from error
        except (UnicodeDecodeError, MemoryError) as error:
            # How Python reports a garbled schema, and SQLite a garbled length.
            raise self.damaged("its tables are garbled") from error

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        with self.connection() as connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection
            connection.execute("COMMIT")

    def _check_format(self, connection: sqlite3.Connection) -> None:
        (application,) = connection.execute("PRAGMA application_id").fetchone()
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if application != _APPLICATION_ID or version < 1:
            raise self.damaged(f"{FILE_NAME} is not an edgevoice database")
        if version > FORMAT:
            raise StoreError(
                f"the store {self.directory} has format {version}, and this release reads up to {FORMAT};"
                " upgrade edgevoice"
            )

    def check_pages(self, connection: sqlite3.Connection, table: str | None = None) -> None:
        """Checksums guard what rows hold; this finds rows that have gone missing."""
        scope = f"({table})" if table else ""
        if connection.execute(f"PRAGMA integrity_check{scope}").fetchone() != ("ok",):
            raise self.damaged("its pages are inconsistent")

    def unpack(self, sealed: object, label: object, kind: type[Record], what: str) -> Record:
        data = unsealed(sealed, label)
        if data is None:
            raise self.damaged(f"wrong checksum in {what}")
        try:
            return msgspec.msgpack.decode(data, type=kind)
        except msgspec.DecodeError as error:
            raise self.damaged(f"{what}: {error}") from error

    def damaged(self, detail: str) -> StoreError:
        cure = "move it aside, then import a backup or enrol again"
        return StoreError(f"the store {self.directory} is damaged ({detail}); {cure}")


def pack(record: object, label: object) -> bytes:
    return seal(msgspec.msgpack.encode(record), label)


def seal(data: bytes, label: object) -> bytes:
    """Prefix a checksum that also covers whose data it is, so that no damage can hand it to someone else."""
    return _checksum(data, label) + data


def unsealed(sealed: object, label: object) -> memoryview | None:
    if not isinstance(sealed, bytes):
        return None
    data = memoryview(sealed)[4:]
    return data if sealed[:4] == _checksum(data, label) else None


def _checksum(data: bytes | memoryview, label: object) -> bytes:
    return zlib.crc32(data, zlib.crc32(str(label).encode())).to_bytes(4)
