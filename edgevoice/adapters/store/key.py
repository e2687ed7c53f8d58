"""The lock's signing key. It is a file of its own, which no backup reads and an old store can gain."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path

from edgevoice.adapters.private_files import give_to_owner, opened_folder, write_private
from edgevoice.adapters.store.database import seal, unsealed
from edgevoice.errors import StoreError
from edgevoice.signing import KEY_BYTES, Signer

KEY_FILE = "edgevoice.key"


class NoKeyError(StoreError):
    """The store has no key yet, and cannot be given one."""


def load_signer(directory: Path) -> Signer:
    """Makes the key if there is none."""
    path = directory / KEY_FILE
    try:
        if not path.exists():
            _make(path)
        seed = unsealed(path.read_bytes(), KEY_FILE)
    except OSError as error:
        raise StoreError(f"cannot read the lock's key {path}: {error.strerror}") from error
    if seed is None or len(seed) != KEY_BYTES:
        raise StoreError(
            f"the lock's key {path} is damaged; delete it, and give subscribers the new `edgevoice key`"
        )
    return Signer(bytes(seed))


def _make(path: Path) -> None:
    try:
        with opened_folder(path.parent) as folder:
            fcntl.flock(folder, fcntl.LOCK_EX)
            if not path.exists():
                with write_private(path) as file:
                    file.write(seal(os.urandom(KEY_BYTES), KEY_FILE))
                    with suppress(PermissionError):
                        give_to_owner(file.fileno(), path.parent)
    except OSError as error:
        raise NoKeyError(f"cannot make the lock's key {path}: {error.strerror}") from error
