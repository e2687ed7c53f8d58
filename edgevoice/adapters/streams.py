"""A file or a pipe, standing in for the microphone."""

import os
import select
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from edgevoice.adapters.microphone import NAP_S, Block
from edgevoice.values import RATE_HZ, Floats

STEP_S = 0.02
"""Audio is handed on in fixed sizes, so where a pipe happens to cut it changes no decision."""


class Source(Protocol):
    name: str
    rate_hz: int
    channels: int

    def read(self, urgent: bool) -> Block | None:
        """The next audio, in a small block if `urgent`. None at the end."""


class Stream:
    """`blocks` may be of any size; an empty one means that nothing has arrived yet."""

    def __init__(self, name: str, rate_hz: int, channels: int, blocks: Iterator[Floats]) -> None:
        self.name = name
        self.rate_hz = rate_hz
        self.channels = channels
        self._blocks = blocks
        self._step = round(STEP_S * rate_hz)
        self._unread = np.empty((0, channels), np.float32)

    def read(self, urgent: bool) -> Block | None:
        frames = self._step * (1 if urgent else round(NAP_S / STEP_S))
        if len(self._unread) < frames:
            more = next(self._blocks, None)
            if more is None:
                rest, self._unread = self._unread, self._unread[:0]
                return Block(rest) if len(rest) else None
            self._unread = np.concatenate([self._unread, more])
            if len(self._unread) < frames:
                # Wait for the rest, unless the source has fallen silent.
                frames = 0 if len(more) else len(self._unread) // self._step * self._step
        audio, self._unread = self._unread[:frames], self._unread[frames:]
        return Block(audio)


def raw_stream(descriptor: int) -> Stream:
    """Signed 16-bit little-endian mono at RATE_HZ."""
    return Stream("standard input", RATE_HZ, 1, _raw_blocks(descriptor))


def _raw_blocks(descriptor: int) -> Iterator[Floats]:
    data = b""
    while True:
        # A silent pipe must not hold up a signal to stop.
        if select.select([descriptor], [], [], NAP_S)[0]:
            if not (more := os.read(descriptor, 1 << 16)):
                return
            data += more
        samples = np.frombuffer(data, "<i2", len(data) // 2)
        data = data[samples.nbytes :]
        yield samples.astype(np.float32)[:, None] / np.float32(32_768)
