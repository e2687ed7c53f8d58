"""One process holds a door's microphone. A running lock lends its audio, and judges nothing meanwhile.

The loan goes over a socket in the store's private directory: a header, then blocks. The borrower sends one
byte when it has finished. If it vanishes instead, someone may still be answering its last prompt, so the lock
stays deaf for a while.
"""

import fcntl
import logging
import os
import socket
import struct
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from edgevoice.adapters.microphone import Block, Fault, Microphone, open_microphone, uptime_s
from edgevoice.errors import AudioError
from edgevoice.settings import Settings

SOCKET_NAME, LOCK_NAME = "microphone-{device}.sock", "microphone-{device}.lock"
LONGEST_LOAN_S = 900
DEAF_S = 20
"""Longer than a borrower waits for speech to begin."""
LONGEST_BACKLOG_S = 10
ANSWER_S = 10

_HEADER = struct.Struct("<II256s")  # Rate, channels, name.
_BLOCK = struct.Struct("<Id?H")  # Frames, capture time, after a gap, and the length of a fault's text.
_FINISHED = b"."

log = logging.getLogger(__name__)


@contextmanager
def claim(directory: Path, device: str) -> Iterator[bool]:
    """False if another process holds this door's microphone. A claim ends with its process."""
    with ExitStack() as stack:
        free = True
        try:
            path = directory / LOCK_NAME.format(device=device)
            descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The service must be able to open what sudo made.
            owner = directory.stat()
            if os.fstat(descriptor).st_uid != owner.st_uid:
                os.fchown(descriptor, owner.st_uid, owner.st_gid)
        except BlockingIOError:
            free = False
        except OSError:
            pass  # A read-only store must not stop the lock, and nobody can enrol into one.
        yield free


@contextmanager
def _address(directory: Path, device: str) -> Iterator[str]:
    # A socket's path is limited to 107 bytes, and a store's is not.
    folder = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{folder}/{SOCKET_NAME.format(device=device)}"
    finally:
        os.close(folder)


class Lender:
    """The lock's side. It never waits for the borrower. Make it only while holding the claim."""

    def __init__(self, directory: Path, device: str, name: str, rate_hz: int, channels: int) -> None:
        self._header = _HEADER.pack(rate_hz, channels, name.encode())
        self._most_unsent = LONGEST_BACKLOG_S * rate_hz * channels * 4
        self._unsent = bytearray()
        self._borrower: socket.socket | None = None
        self._lent_s = self._deaf_until_s = 0.0
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.setblocking(False)
        self._path = directory / SOCKET_NAME.format(device=device)
        try:
            self._path.unlink(missing_ok=True)
            with _address(directory, device) as address:
                self._listener.bind(address)
            self._path.chmod(0o600)
            self._listener.listen()
        except OSError as error:
            log.warning("cannot lend the microphone to enroll or doctor: %s: %s", directory, error.strerror)

    @property
    def lending(self) -> bool:
        return self._borrower is not None

    def offer(self, block: Block) -> bool:
        """Pass the block to any borrower. True if the lock must not judge it."""
        now_s = uptime_s()
        self._greet(now_s)
        if not self._borrower:
            return now_s < self._deaf_until_s
        fault = f"{block.fault.health} {block.fault.message}".encode() if block.fault else b""
        self._unsent += _BLOCK.pack(len(block.audio), block.captured_s or now_s, block.after_gap, len(fault))
        self._unsent += block.audio.tobytes() + fault
        farewell = self._exchange(self._borrower)
        overdue = len(self._unsent) > self._most_unsent or now_s - self._lent_s > LONGEST_LOAN_S
        if farewell is not None or overdue:
            self._borrower.close()
            self._borrower = None
            self._unsent.clear()
            if farewell == _FINISHED:
                log.info("the microphone is back")
            else:
                self._deaf_until_s = now_s + DEAF_S
                log.warning("the loan of the microphone broke off; judging resumes in %d s", DEAF_S)
        return True

    def close(self) -> None:
        self._listener.close()
        with suppress(OSError):
            self._path.unlink()
        if self._borrower:
            self._borrower.close()

    def _greet(self, now_s: float) -> None:
        try:
            caller, _ = self._listener.accept()
        except OSError:
            return
        if self._borrower:
            caller.close()
            return
        caller.setblocking(False)
        self._borrower, self._lent_s = caller, now_s
        self._unsent += self._header
        log.info("the microphone is lent; nothing is judged meanwhile")

    def _exchange(self, borrower: socket.socket) -> bytes | None:
        """What the borrower said on leaving, or None while it is still there."""
        with suppress(OSError):
            del self._unsent[: borrower.send(self._unsent)]
        try:
            return borrower.recv(1)
        except BlockingIOError:
            return None
        except OSError:
            return b""


class Borrowed:
    """The running lock's microphone."""

    def __init__(self, link: socket.socket) -> None:
        self._link = link
        self.rate_hz, self.channels, name = _HEADER.unpack(self._receive(_HEADER.size))
        self.name: str = name.rstrip(b"\0").decode(errors="replace")

    def read(self, urgent: bool) -> Block:
        frames, captured_s, after_gap, fault_bytes = _BLOCK.unpack(self._receive(_BLOCK.size))
        audio = np.frombuffer(self._receive(4 * frames * self.channels), np.float32)
        fault = Fault(*self._receive(fault_bytes).decode().split(" ", 1)) if fault_bytes else None
        return Block(audio.reshape(frames, self.channels), captured_s, after_gap, fault=fault)

    def close(self) -> None:
        with suppress(OSError):
            self._link.send(_FINISHED)

    def _receive(self, size: int) -> bytearray:
        data = bytearray()
        with suppress(OSError):
            while len(data) < size and (more := self._link.recv(size - len(data))):
                data += more
        if len(data) < size:
            raise AudioError(
                "the running lock is not lending its microphone: it has stopped, or another command has it; "
                "try again, or see `journalctl -u edgevoice`"
            )
        return data


@contextmanager
def any_microphone(
    directory: Path, settings: Settings, on_stall: Callable[[AudioError], None]
) -> Iterator[Microphone]:
    """The running lock's microphone, or else the device itself, which no lock may then take."""
    with claim(directory, settings.device) as free:
        if free:
            with closing(open_microphone(settings.microphone, on_stall)) as microphone:
                yield microphone
            return
    with socket.socket(socket.AF_UNIX) as link:
        link.settimeout(ANSWER_S)
        try:
            with _address(directory, settings.device) as address:
                link.connect(address)
        except OSError as error:
            raise AudioError(
                "another edgevoice command holds the microphone; try again when it ends"
            ) from error
        borrowed = Borrowed(link)
        yield borrowed
        borrowed.close()
