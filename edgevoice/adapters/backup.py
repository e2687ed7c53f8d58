"""Backup files: a header, one checksummed record a user, and an empty record that proves the file whole.

Users are read and written a few at a time, so memory does not grow with their number.
"""

import os
import stat
import zlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, BinaryIO

import msgspec
from msgspec.structs import replace

from edgevoice.adapters.private_files import write_private
from edgevoice.adapters.store import MOST_USERS, Entry, Recipe, Store, User
from edgevoice.adapters.store.recipes import recipes_for
from edgevoice.adapters.store.records import StoredTakes
from edgevoice.adapters.workers import on_all_cores
from edgevoice.engines import load_engine
from edgevoice.engines.protocol import Engine
from edgevoice.errors import EdgevoiceError, StoreError
from edgevoice.names import name_key, user_name
from edgevoice.policy.rules import ALWAYS, changed
from edgevoice.settings import Access, Settings

FORMAT = 2
"""Format 1 has no rules. A release that knows no other would restore a guest without their limits."""
LARGEST_RECORD_BYTES = 128 * 2**20
BUILT_TOGETHER = 16
_MAGIC = b"edgevoice backup\n"


class SavedUser(msgspec.Struct, frozen=True):
    name: str
    enrolled: Annotated[datetime, msgspec.Meta(tz=True)]
    takes: StoredTakes
    rule: Access = ALWAYS
    grant: str = ""

    @classmethod
    def of(cls, store: Store, user: User) -> "SavedUser":
        return cls(user.name, user.enrolled, store.stored_takes(user.name), user.rule, user.grant)

    def checked(self) -> "SavedUser":
        return replace(self, name=user_name(self.name), rule=changed(self.rule, {}))

    def entry(self, recipes: Sequence[Recipe] = ()) -> Entry:
        entry = Entry.of(self.name, self.takes, recipes, self.enrolled)
        return Entry(replace(entry.user, rule=self.rule, grant=self.grant), entry.takes, entry.models)


def built_entries(settings: Settings, users: Iterator[SavedUser]) -> Iterator[Entry]:
    """Each with their models, which take nearly all of an import's time."""
    while batch := list(islice(users, BUILT_TOGETHER)):
        yield from on_all_cores(partial(_built, settings, load_engine(settings)), batch)


def _built(settings: Settings, engine: Engine, user: SavedUser) -> Entry:
    os.nice(10)  # A running lock must still find a core.
    return user.entry(recipes_for(settings, digits=bool(user.takes.digits), engine=engine))


def write_backup(path: Path, users: Iterable[SavedUser], *, rules: bool = True) -> None:
    """Without `rules`, it is written in the format that every release reads."""
    try:
        with write_private(path) as file:
            file.write(_MAGIC + (FORMAT if rules else 1).to_bytes(4))
            write_records(file, users)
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


def write_records(file: BinaryIO, records: Iterable[object]) -> None:
    """Each checksum runs on from the last, so a record cannot go missing unnoticed."""
    checksum = 0
    for data in chain(map(msgspec.msgpack.encode, records), [b""]):
        checksum = zlib.crc32(data, checksum)
        file.writelines((len(data).to_bytes(4), data, checksum.to_bytes(4)))


def _users(file: BinaryIO) -> Iterator[SavedUser]:
    if file.read(len(_MAGIC)) != _MAGIC:
        raise StoreError("it is not a file from `edgevoice export`")
    if not 1 <= (version := int.from_bytes(_read(file, 4))) <= FORMAT:
        raise StoreError(f"it has format {version}, and this release reads up to {FORMAT}; upgrade edgevoice")
    names: set[str] = set()
    for data in read_records(file):
        user = msgspec.msgpack.decode(data, type=SavedUser).checked()
        name = user.name
        if name_key(name) in names:
            raise StoreError(f"it holds {name!r} twice")
        names.add(name_key(name))
        if len(names) > MOST_USERS:
            raise StoreError(f"it holds more than {MOST_USERS} users")
        yield user


def read_records(file: BinaryIO) -> Iterator[bytes]:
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
