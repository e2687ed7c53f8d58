"""Files that only their owner can read, and that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def opened_folder(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def write_private(path: Path) -> Iterator[BinaryIO]:
    """Put a file of mode 0600 at `path` once the block has ended well and the bytes are on the disk.

    Where the file system allows, it has no name until then, so not even a kill leaves a part of it behind.
    """
    draft = path.parent / f".{path.name[:50]}.{os.urandom(4).hex()}.part"
    with opened_folder(path.parent) as folder:
        try:
            nameless = _nameless_file(path.parent)
            descriptor = nameless or os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            with os.fdopen(descriptor, "wb") as file:
                yield file
                file.flush()
                os.fsync(descriptor)
                if nameless:
                    os.link(f"/proc/self/fd/{nameless}", draft.name, dst_dir_fd=folder)
            draft.replace(path)
        finally:
            with suppress(OSError):
                draft.unlink()
        os.fsync(folder)


def give_to_owner(descriptor: int, folder: Path) -> None:
    """The service must be able to use what sudo made. SQLite does the same for its journal."""
    if os.geteuid() == 0:
        owner = folder.stat()
        os.fchown(descriptor, owner.st_uid, owner.st_gid)


def _nameless_file(folder: Path) -> int | None:
    try:
        return os.open(folder, os.O_WRONLY | os.O_TMPFILE, 0o600)
    except (OSError, AttributeError):  # FAT and NFS have none, and nor has any system but Linux.
        return None
