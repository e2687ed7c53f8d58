"""Finds what a person says into a live microphone, and keeps the raw audio, in which clipping shows."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from edgevoice.pipeline import FrontEnd
from edgevoice.settings import Endpoints
from edgevoice.values import RATE_HZ, Chunk, Floats, Utterance

LOOK_BACK = 3 * RATE_HZ
"""Speech is noticed within this of its start."""


@dataclass(frozen=True, slots=True)
class Recorded:
    utterance: Utterance
    raw: Floats
    """The blocks that hold its speech, as the microphone gave them."""
    broken: bool
    """Audio was lost during it."""


class Recorder:
    def __init__(self, settings: Endpoints, rate_hz: int, channels: int) -> None:
        self._front_end, self._rate_hz = FrontEnd(settings, rate_hz, channels), rate_hz
        self._blocks: deque[tuple[int, int, Floats]] = deque()
        self._frames, self._broken = 0, False
        self.speaking = False

    @property
    def position(self) -> int:
        """How many 16 kHz samples have been pushed."""
        return self._frames * RATE_HZ // self._rate_hz

    def push(self, audio: Floats, after_gap: bool) -> Recorded | None:
        """The first utterance that ends in this block."""
        self._broken = self.speaking and (self._broken or after_gap)
        first = self.position
        self._frames += len(audio)
        if len(audio):
            self._blocks.append((first, self.position, audio))
        ended = None
        for item in self._front_end.push(audio):
            self.speaking = isinstance(item, Chunk)
            if isinstance(item, Utterance) and not ended:
                raw = [block for start, end, block in self._blocks if item.start < end and start < item.end]
                ended = Recorded(item, np.concatenate(raw or [audio]), self._broken)
        while (ended or not self.speaking) and self._blocks and self._blocks[0][1] < first - LOOK_BACK:
            self._blocks.popleft()
        return ended
