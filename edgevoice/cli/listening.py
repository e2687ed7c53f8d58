"""Listening to the person at the terminal, with a level meter."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NoReturn

import click
import numpy as np

from edgevoice.adapters.config import store_path
from edgevoice.adapters.lending import any_microphone
from edgevoice.adapters.microphone import Microphone, uptime_s
from edgevoice.cli import warn
from edgevoice.dsp.acoustics import flattened_share
from edgevoice.enrollment import clipped_share
from edgevoice.errors import AudioError
from edgevoice.recorder import Recorder
from edgevoice.settings import Settings
from edgevoice.values import Floats, Utterance

METER_CELLS = 35
METER_FLOOR_DB = -70
SILENCE_DB = -200.0
OUTAGE_S = 8
"""Long enough for a stream to reconnect."""


@dataclass(frozen=True, slots=True)
class Heard:
    utterance: Utterance | None
    clipped: float
    """The share of the utterance, or else of all that was heard."""
    levels_db: list[float]
    """Of each block, relative to full scale."""
    broken: bool
    """Audio was lost during the utterance."""
    flattened: float = 0.0
    """The share of the utterance that was clipped at any level."""


def level_db(audio: Floats) -> float:
    """The loudest channel, less its offset."""
    power = float(audio.var(axis=0, dtype=np.float64).max())
    return max(SILENCE_DB, 10 * math.log10(power)) if power else SILENCE_DB


def meter(decibels: float, clipping: bool) -> str:
    filled = round(METER_CELLS * min(1, max(0, 1 - decibels / METER_FLOOR_DB)))
    reading = "no signal" if decibels == SILENCE_DB else f"{decibels:4.0f} dB"
    return f"  [{'#' * filled:<{METER_CELLS}}] {reading}{'  too loud' if clipping else ''}"


class Ear:
    def __init__(self, settings: Settings, microphone: Microphone) -> None:
        self.microphone = microphone
        self._recorder = Recorder(settings.endpoints, microphone.rate_hz, microphone.channels)

    def listen(self, wait_s: float) -> Heard:
        """The next utterance, if one begins within `wait_s`."""
        try:
            return self._listen(wait_s)
        finally:
            _draw("")

    def _listen(self, wait_s: float) -> Heard:
        asked_s = heard_s = uptime_s()
        levels_db: list[float] = []
        frames, clipped_frames = 0, 0.0
        while True:
            block = self.microphone.read(urgent=True)
            if not block.fault:
                heard_s = uptime_s()
            elif uptime_s() - heard_s > OUTAGE_S:
                raise AudioError(block.fault.message)
            fresh = block.captured_s is not None and block.captured_s >= asked_s
            if len(block.audio) and fresh:
                levels_db.append(level_db(block.audio))
                clipped = clipped_share(block.audio) * len(block.audio)
                frames, clipped_frames = frames + len(block.audio), clipped_frames + clipped
                _draw(meter(levels_db[-1], clipped > 0))
            if (said := self._recorder.push(block.audio, block.after_gap)) and fresh:
                return Heard(
                    said.utterance, clipped_share(said.raw), levels_db, said.broken, _flattened(said.raw)
                )
            if not (self._recorder.speaking or block.fault) and uptime_s() - asked_s > wait_s:
                return Heard(None, clipped_frames / max(frames, 1), levels_db, broken=False)


@contextmanager
def open_ear(settings: Settings) -> Iterator[Ear]:
    with any_microphone(store_path(settings), settings, _give_up) as microphone:
        if not (fault := microphone.read(urgent=True).fault):
            yield Ear(settings, microphone)
    # Raised only once a loan has been returned, or the lock would stay deaf for a while.
    if fault:
        raise AudioError(fault.message)


def _give_up(error: AudioError) -> NoReturn:
    _draw("")
    warn(str(error))
    os._exit(error.exit_status)


def _draw(line: str) -> None:
    if sys.stderr.isatty():
        click.echo(f"\r{line}\x1b[K", nl=False, err=True)


def _flattened(raw: Floats) -> float:
    """The least of any live channel's, since the lock passes over one that is faulty."""
    channels = raw.T
    spreads = channels.std(axis=1)
    return min(map(flattened_share, channels[spreads >= spreads.max() / 10]))
