"""Plays the lock's sounds, and knows where they lie in what the microphone hears."""

import math
from dataclasses import replace

from edgevoice.adapters.loudspeaker import Loudspeaker
from edgevoice.adapters.microphone import Block
from edgevoice.events import Cue, Prompt
from edgevoice.policy.challenge import ECHO_SAMPLES
from edgevoice.policy.moment import Now
from edgevoice.values import RATE_HZ, Match

LONGEST_PLAY = 10 * RATE_HZ
"""A speaker that hangs must not leave the lock deaf."""


class OwnSounds:
    def __init__(self, speaker: Loudspeaker | None) -> None:
        self._speaker = speaker
        self._playing = 0
        self._start = self._end = -math.inf

    @property
    def playing(self) -> bool:
        return self._playing > 0

    def play(self, now: Now, sound: Cue | Prompt, due_s: float) -> bool:
        """False if it will not be heard."""
        if not (self._speaker and self._speaker.play(sound, due_s)):
            return False
        if now.position > self._end:
            self._start = now.position
        self._playing += 1
        self._end = now.position + LONGEST_PLAY
        return True

    def ended(self, now: Now, block: Block) -> list[tuple[Now, Cue | Prompt]]:
        """The sounds that ended within this block, and when. Call it before the block is judged."""
        if not self._speaker or block.captured_s is None:
            return []
        sounds = []
        for played in self._speaker.take_played(block.captured_s):
            end = now.position - round((block.captured_s - played.ended_s) * RATE_HZ)
            sounds.append((replace(now, position=end), played.sound))
            self._playing -= 1
            if not self._playing:
                self._end = end
        return sounds

    def made(self, match: Match) -> bool:
        """The match lies within one of our own sounds, so nobody tried anything."""
        return self._start - ECHO_SAMPLES <= match.start and match.end <= self._end + ECHO_SAMPLES
