"""Tells the odd remark from a radio, so that the lock can fall silent for the radio."""

import math

FADE_S = 30
"""Each utterance raises the level by one, and the level falls by one in this time."""
HEADROOM = 3
"""How far the level may pass the limit, so that a pause in the talk does not end the silence."""


class Chatter:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._level = 0.0
        self._at_s = -math.inf

    def allows(self, now_s: float) -> bool:
        """Count one more utterance. False if there have been too many of late."""
        faded = max(0.0, self._level - (now_s - self._at_s) / FADE_S)
        self._level, self._at_s = min(faded + 1, self._limit + HEADROOM), now_s
        return self._level <= self._limit
