"""Plays the lock's sounds, and knows where they lie in what the microphone hears."""

import math
from dataclasses import replace

from edgevoice.adapters.microphone import Block
from edgevoice.adapters.speaker import Speaker
from edgevoice.events import Cue, Prompt
from edgevoice.policy.challenge import ECHO_SAMPLES
from edgevoice.policy.guard import Guard
from edgevoice.policy.moment import Now
from edgevoice.values import RATE_HZ, Match

LONGEST_PLAY = 10 * RATE_HZ
"""A speaker that hangs must not leave the lock deaf."""


class OwnSounds:
    def __init__(self, speaker: Speaker | None, guard: Guard) -> None:
        self._speaker = speaker
        self._guard = guard
        self._playing = 0
        self._start = self._end = -math.inf

    @property
    def playing(self) -> bool:
        return self._playing > 0

    def play(self, now: Now, sound: Cue | Prompt) -> None:
        if self._speaker and self._speaker.play(sound):
            if now.position > self._end:
                self._start = now.position
            self._playing += 1
            self._end = now.position + LONGEST_PLAY
        elif isinstance(sound, Prompt):
            self._guard.played(now, sound)

    def follow(self, now: Now, block: Block) -> None:
        """Tell the guard of sounds that ended within this block. Call it before the block is judged."""
        if not self._speaker or block.captured_s is None:
            return
        for played in self._speaker.take_played(block.captured_s):
            end = now.position - round((block.captured_s - played.ended_s) * RATE_HZ)
            self._guard.played(replace(now, position=end), played.sound)
            self._playing -= 1
            if not self._playing:
                self._end = end

    def made(self, match: Match) -> bool:
        """The match lies within one of our own sounds, so nobody tried anything."""
        return self._start - ECHO_SAMPLES <= match.start and match.end <= self._end + ECHO_SAMPLES
