"""Marks that shut a person out at once, however full the disk or busy the database.

A mark is an empty file, named by a hash of the person's name. It is `removed-` until their rows are deleted,
then `erased-` until the database has been rewritten without any fragment of them.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from hashlib import blake2s
from pathlib import Path

from edgevoice.adapters.private_files import opened_folder
from edgevoice.adapters.store.database import FILE_NAME
from edgevoice.errors import StoreError
from edgevoice.names import name_key

REMOVED, ERASED = "removed-", "erased-"


def mark_of(name: str) -> str:
    return blake2s(name_key(name).encode(), digest_size=12).hexdigest()


class Removals:
    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def marks(self, *stages: str) -> set[str]:
        try:
            files = [path.name for path in self._directory.iterdir()]
        except OSError as error:
            raise StoreError(f"cannot open the store {self._directory}: {error.strerror}") from error
        return {file.removeprefix(stage) for file in files for stage in stages if file.startswith(stage)}

    def marked(self, names: Iterable[str], *stages: str) -> set[str]:
        marks = self.marks(*stages)
        return {name for name in names if mark_of(name) in marks} if marks else set()

    def add(self, name: str) -> None:
        path = self._directory / f"{REMOVED}{mark_of(name)}"
        try:
            path.touch(0o600)
        except OSError:
            # A disk that is out of inodes can still give a file a second name.
            path.hardlink_to(self._directory / FILE_NAME)
        with suppress(OSError), opened_folder(self._directory) as folder:
            os.fsync(folder)

    def advance(self, mark: str) -> None:
        with suppress(FileNotFoundError):
            (self._directory / f"{REMOVED}{mark}").replace(self._directory / f"{ERASED}{mark}")
        self.drop(REMOVED, mark)  # Renaming one link onto another of the same file leaves both.

    def drop(self, stage: str, mark: str) -> None:
        (self._directory / f"{stage}{mark}").unlink(missing_ok=True)
