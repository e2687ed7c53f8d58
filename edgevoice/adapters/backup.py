"""Backup files: a header, one checksummed record a user, and an empty record that proves the file whole.

Users are read and written one at a time, so memory does not grow with their number.
"""

import stat
import zlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated, BinaryIO

import msgspec

from edgevoice.adapters.private_files import write_private
from edgevoice.adapters.store import MOST_USERS
from edgevoice.adapters.store.records import StoredTakes
from edgevoice.errors import EdgevoiceError, StoreError
from edgevoice.names import name_key, user_name

FORMAT = 1
LARGEST_RECORD_BYTES = 128 * 2**20
_MAGIC = b"edgevoice backup\n"


class SavedUser(msgspec.Struct, frozen=True):
    name: str
    enrolled: Annotated[datetime, msgspec.Meta(tz=True)]
    takes: StoredTakes


def write_backup(path: Path, users: Iterable[SavedUser]) -> None:
    try:
        with write_private(path) as file:
            file.write(_MAGIC + FORMAT.to_bytes(4))
            checksum = 0
            for user in users:
                checksum = _write_record(file, msgspec.msgpack.encode(user), checksum)
            _write_record(file, b"", checksum)
    except OSError as error:
        raise StoreError(f"cannot write {path}: {error.strerror}") from error


def read_backup(path: Path) -> Iterator[SavedUser]:
    """The file is known to be sound only once the last user has been taken."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise StoreError("it is not a regular file")
        with path.open("rb") as file:
            yield from _users(file)
    except OSError as error:
        raise StoreError(f"cannot import {path}: {error.strerror}") from error
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise StoreError(f"cannot import {path}: it is malformed ({str(error)[:200]})") from error
    except EdgevoiceError as error:
        raise StoreError(f"cannot import {path}: {error}") from error


def _write_record(file: BinaryIO, data: bytes, checksum: int) -> int:
    """Each checksum runs on from the last, so a record cannot go missing unnoticed."""
    checksum = zlib.crc32(data, checksum)
    file.writelines((len(data).to_bytes(4), data, checksum.to_bytes(4)))
    return checksum


def _users(file: BinaryIO) -> Iterator[SavedUser]:
    if file.read(len(_MAGIC)) != _MAGIC:
        raise StoreError("it is not a file from `edgevoice export`")
    if (version := int.from_bytes(_read(file, 4))) != FORMAT:
        raise StoreError(
            f"it has format {version}, and this release reads format {FORMAT}; upgrade edgevoice"
        )
    names: set[str] = set()
    for data in _records(file):
        user = msgspec.msgpack.decode(data, type=SavedUser)
        name = user_name(user.name)
        if name_key(name) in names:
            raise StoreError(f"it holds {name!r} twice")
        names.add(name_key(name))
        if len(names) > MOST_USERS:
            raise StoreError(f"it holds more than {MOST_USERS} users")
        yield msgspec.structs.replace(user, name=name)


def _records(file: BinaryIO) -> Iterator[bytes]:
    checksum = 0
    while True:
        size = int.from_bytes(_read(file, 4))
        if size > LARGEST_RECORD_BYTES:
            raise StoreError(f"it is damaged: a user claims more than {LARGEST_RECORD_BYTES >> 20} MiB")
        data = _read(file, size)
        checksum = zlib.crc32(data, checksum)
        if _read(file, 4) != checksum.to_bytes(4):
            raise StoreError("it is damaged: a checksum is wrong")
        if not data:
            break
        yield data
    if file.read(1):
        raise StoreError("it is damaged: something follows its end")


def _read(file: BinaryIO, size: int) -> bytes:
    data = file.read(size)
    if len(data) < size:
        raise StoreError("it is truncated")
    return data
