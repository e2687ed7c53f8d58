"""A password from its file or its systemd credential. No message here repeats one."""

import logging
import os
from pathlib import Path

from edgevoice.errors import EdgevoiceError

MAX_PASSWORD_BYTES = 4096

log = logging.getLogger(__name__)


def find_password(file: str | None, credential: str, fault: type[EdgevoiceError]) -> str | None:
    """A blank credential means none, since the unit always passes one."""
    if file:
        if not (password := _read(Path(file), fault)):
            raise fault(f"the password file {file} is empty")
        return password
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    if folder and (path := Path(folder, credential)).exists():
        return _read(path, fault) or None
    return None


def _read(path: Path, fault: type[EdgevoiceError]) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_PASSWORD_BYTES + 1)
            if content.strip() and os.fstat(file.fileno()).st_mode & 0o004:
                log.warning("any user can read a password: chmod o-r %s", path)
        password = content.decode("utf-8-sig").rstrip("\r\n")
    except OSError as error:
        raise fault(f"cannot read the password file {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise fault(f"the password file {path} is not UTF-8 text") from None
    if len(content) > MAX_PASSWORD_BYTES or "\n" in password:
        raise fault(f"the password file {path} must be one line of at most {MAX_PASSWORD_BYTES} bytes")
    return password
