"""Listening to the person at the terminal, with a level meter."""

import math
import os
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NoReturn

import click
import numpy as np

from edgevoice.adapters.config import store_path
from edgevoice.adapters.lending import Borrowed, any_microphone
from edgevoice.adapters.microphone import Microphone, uptime_s
from edgevoice.cli import warn
from edgevoice.enrollment import clipped_share
from edgevoice.errors import AudioError
from edgevoice.pipeline import FrontEnd
from edgevoice.settings import Settings
from edgevoice.values import RATE_HZ, Chunk, Floats, Utterance

METER_CELLS = 35
METER_FLOOR_DB = -70
SILENCE_DB = -200.0
MOST_BLOCKS = 2000


@dataclass(frozen=True, slots=True)
class Heard:
    utterance: Utterance | None
    clipped: float
    """The share of the utterance, or else of all that was heard."""
    levels_db: list[float]
    """Of each block, relative to full scale."""
    broken: bool
    """Audio was lost during the utterance."""


def level_db(audio: Floats) -> float:
    """The loudest channel, less its offset."""
    power = float(audio.var(axis=0, dtype=np.float64).max())
    return max(SILENCE_DB, 10 * math.log10(power)) if power else SILENCE_DB


def meter(decibels: float, clipping: bool) -> str:
    filled = round(METER_CELLS * min(1, max(0, 1 - decibels / METER_FLOOR_DB)))
    reading = "no signal" if decibels == SILENCE_DB else f"{decibels:4.0f} dB"
    return f"  [{'#' * filled:<{METER_CELLS}}] {reading}{'  too loud' if clipping else ''}"


class Ear:
    def __init__(self, settings: Settings, microphone: Microphone | Borrowed) -> None:
        self.microphone = microphone
        self._front_end = FrontEnd(settings.endpoints, microphone.rate_hz, microphone.channels)
        self._frames = 0
        self._speaking = False

    def listen(self, wait_s: float) -> Heard:
        """The next utterance, if one begins within `wait_s`."""
        try:
            return self._listen(wait_s)
        finally:
            _draw("")

    def _listen(self, wait_s: float) -> Heard:
        asked_s = uptime_s()
        clipping: deque[tuple[int, float]] = deque(maxlen=MOST_BLOCKS)
        levels_db: list[float] = []
        broken = False
        while True:
            block = self.microphone.read(urgent=True)
            broken = self._speaking and (broken or block.after_gap)
            self._frames += len(block.audio)
            fresh = block.captured_s is not None and block.captured_s >= asked_s
            if len(block.audio) and fresh:
                levels_db.append(level_db(block.audio))
                share = clipped_share(block.audio)
                clipping.append((self._frames * RATE_HZ // self.microphone.rate_hz, share))
                _draw(meter(levels_db[-1], share > 0))
            for item in self._front_end.push(block.audio):
                self._speaking = isinstance(item, Chunk)
                if isinstance(item, Utterance) and fresh:
                    shares = [share for position, share in clipping if item.start < position <= item.end]
                    return Heard(item, _mean(shares), levels_db, broken)
            if not self._speaking and uptime_s() - asked_s > wait_s:
                return Heard(None, _mean([share for _, share in clipping]), levels_db, broken=False)


@contextmanager
def open_ear(settings: Settings) -> Iterator[Ear]:
    with any_microphone(store_path(settings), settings, _give_up) as microphone:
        yield Ear(settings, microphone)


def _give_up(error: AudioError) -> NoReturn:
    _draw("")
    warn(str(error))
    os._exit(error.exit_status)


def _draw(line: str) -> None:
    if sys.stderr.isatty():
        click.echo(f"\r{line}\x1b[K", nl=False, err=True)


def _mean(values: list[float]) -> float:
    return sum(values) / len(values) if values else 0.0
