"""How a command on this machine reaches the running lock: one request and one reply on a Unix socket.

The socket has an abstract name, so it needs no writable disk and a killed lock leaves nothing behind. Such a
name has no permissions, so each side checks who the other is.
"""

import errno
import hashlib
import logging
import os
import socket
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct

from edgevoice.errors import EdgevoiceError
from edgevoice.events import GuardStatus

ANSWER_S = 10
LONGEST_BYTES = 65_536

Request: TypeAlias = Literal["status", "clear-lockout", "pair", "unpair"]

log = logging.getLogger(__name__)


class Status(Struct, frozen=True):
    source: str
    microphone: str
    broker: str
    scorer: str
    paired: bool
    guard: GuardStatus


class Reply(Struct, frozen=True):
    error: str | None = None
    status: Status | None = None
    code: str | None = None


def ask(directory: Path, device: str, request: Request) -> Reply | None:
    """None if that door's lock is not running."""
    with _socket() as link:
        link.settimeout(ANSWER_S)
        try:
            link.connect(_address(directory, device))
            if not _trusted(link, directory):
                raise EdgevoiceError("the running lock belongs to another user; use sudo")
            link.send(msgspec.json.encode(request))
            reply = msgspec.json.decode(link.recv(LONGEST_BYTES), type=Reply)
        except ConnectionRefusedError:
            return None
        except (OSError, msgspec.DecodeError) as error:
            raise EdgevoiceError("the running lock does not answer; see `journalctl -u edgevoice`") from error
    if reply.error:
        raise EdgevoiceError(reply.error)
    return reply


class ControlServer:
    """Calls `answer` on a thread of its own."""

    def __init__(self, directory: Path, device: str, answer: Callable[[Request], Reply]) -> None:
        self._directory, self._answer = directory, answer
        self._listener = _socket()
        try:
            self._listener.bind(_address(directory, device))
        except OSError as error:
            cause = "another program answers for this door" if error.errno == errno.EADDRINUSE else error
            log.warning("`status`, `clear-lockout` and `pair` will not reach this lock: %s", cause)
            return
        self._listener.listen()
        threading.Thread(target=self._serve, name="control", daemon=True).start()

    def close(self) -> None:
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _serve(self) -> None:
        with suppress(OSError):  # Closed.
            while True:
                with self._listener.accept()[0] as caller, suppress(OSError, msgspec.DecodeError):
                    caller.settimeout(1)
                    if _trusted(caller, self._directory):
                        caller.send(msgspec.json.encode(self._reply(caller.recv(LONGEST_BYTES))))

    def _reply(self, data: bytes) -> Reply:
        try:
            return self._answer(msgspec.json.decode(data, type=Request))
        except EdgevoiceError as error:
            return Reply(error=str(error))


def _socket() -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def _address(directory: Path, device: str) -> str:
    folder = directory.stat()
    return "\0edgevoice-" + hashlib.sha256(f"{folder.st_dev} {folder.st_ino} {device}".encode()).hexdigest()


def _trusted(link: socket.socket, directory: Path) -> bool:
    credentials = struct.Struct("iII")
    _, user, _ = credentials.unpack(link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, credentials.size))
    return user in (0, os.geteuid(), directory.stat().st_uid)
