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

from edgevoice.adapters.private_files import give_to_owner, opened_folder, write_private
from edgevoice.adapters.store import schema
from edgevoice.errors import StoreError

FILE_NAME = "edgevoice.db"

Record = TypeVar("Record")

# A rollback journal, unlike a write-ahead log, can be read on a read-only disk and keeps no erased pages.
# EXTRA syncs the journal's removal, without which a power cut could undo a commit.
# Temporary files would carry voices out of the store's folder.
_SESSION = """
PRAGMA foreign_keys = ON;
PRAGMA secure_delete = ON;
PRAGMA synchronous = EXTRA;
PRAGMA cell_size_check = ON;
PRAGMA trusted_schema = OFF;
PRAGMA cache_size = -512;
PRAGMA temp_store = MEMORY;
"""

_TROUBLES = {
    sqlite3.SQLITE_FULL: "cannot be written: the disk is full",
    sqlite3.SQLITE_IOERR: "met a disk error; the disk may be full or failing",
    sqlite3.SQLITE_READONLY: "is read-only to this user; use sudo, or check that the disk is writable",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; check that it exists and that this user may write to it",
}


class BusyError(StoreError):
    """Another program has the store locked. Nothing is wrong with it."""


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
            with opened_folder(self.directory) as folder:
                fcntl.flock(folder, fcntl.LOCK_EX)
                if not self.exists():
                    self._write_empty(folder)
        except OSError as error:
            raise StoreError(f"cannot create the store {self.directory}: {error.strerror}") from error

    def _write_empty(self, folder: int) -> None:
        # A folder that holds other things, such as a home or /tmp, is not ours to close.
        if all(entry.name.lstrip(".").startswith("edgevoice.") for entry in self.directory.iterdir()):
            with suppress(PermissionError):
                os.fchmod(folder, 0o700)
        # The journal of a deleted store must not be rolled back into its successor.
        self.file.with_name(f"{FILE_NAME}-journal").unlink(missing_ok=True)
        with closing(sqlite3.connect(":memory:")) as blank, write_private(self.file) as file:
            schema.create(blank)
            blank.commit()
            file.write(blank.serialize())
            give_to_owner(file.fileno(), self.directory)

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        uri = f"{self.file.absolute().as_uri()}?mode=rw"
        try:
            connection = sqlite3.connect(uri, timeout=self._wait_s, isolation_level=None, uri=True)
            with closing(connection):
                connection.executescript(_SESSION)
                yield connection
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_BUSY:
                raise BusyError(
                    f"the store {self.directory} is busy: another program has it locked"
                ) from error
            if code in _TROUBLES:
                raise StoreError(f"the store {self.directory} {_TROUBLES[code]}") from error
            raise self.damaged(str(error)) from error
        except (UnicodeDecodeError, MemoryError) as error:
            # How Python reports a garbled schema, and SQLite a garbled length.
            raise self.damaged("its tables are garbled") from error

    @contextmanager
    def transaction(self, *, write: bool = False, migrate: bool = True) -> Iterator[sqlite3.Connection]:
        """A write brings an old store to the current format, unless told that the old tables will do."""
        with self.connection() as connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if self._format(connection) < schema.FORMAT:
                (schema.migrate if write and migrate else schema.view_as_current)(connection)
            yield connection
            if connection.in_transaction:
                connection.execute("COMMIT")

    def rewrite(self) -> None:
        """Rebalancing a tree leaves stray copies of rows in its pages, which only a rewrite clears."""
        with self.connection() as connection:
            # The scratch copy goes in the store's own folder or, where SQLite cannot be told so, in memory.
            folder = str(self.directory.absolute())
            if folder.isprintable():
                connection.execute("PRAGMA temp_store_directory = '{}'".format(folder.replace("'", "''")))
            if connection.execute("PRAGMA temp_store_directory").fetchone() == (folder,):
                connection.execute("PRAGMA temp_store = FILE")
            try:
                connection.execute("VACUUM")
            finally:
                connection.execute("PRAGMA temp_store_directory = ''")

    def _format(self, connection: sqlite3.Connection) -> int:
        (application,) = connection.execute("PRAGMA application_id").fetchone()
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if application != schema.APPLICATION_ID or version < 1:
            raise self.damaged(f"{FILE_NAME} is not an edgevoice database")
        if version > schema.FORMAT:
            raise StoreError(
                f"the store {self.directory} has format {version}, and this release reads up to"
                f" {schema.FORMAT}; upgrade edgevoice"
            )
        return version

    def check_pages(self, connection: sqlite3.Connection, table: str | None = None) -> None:
        """Checksums guard what rows hold; this finds rows that have gone missing."""
        scope = f"({table})" if table else ""
        if connection.execute(f"PRAGMA main.integrity_check{scope}").fetchone() != ("ok",):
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
