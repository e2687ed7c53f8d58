"""Cuts a stream into utterances. The kernel judges each hop; this module acts when its verdict changes."""

from collections import deque

import numpy as np

from edgevoice.kernel import ffi, lib, pointer
from edgevoice.settings import Endpoints
from edgevoice.values import RATE_HZ, Chunk, Samples, Utterance

HOP: int = lib.EV_HOP_SAMPLES
GRID = 320
"""Utterances begin on multiples of this, so that an engine's frames fall alike wherever one is cut."""

# csrc/endpoints.h explains each. Chosen on the corpus's train split.
RULES = {
    "slack_db": 6.0,
    "strong_db": 2.0,
    "weak_db": 0.6,
    "range_db": 60.0,
    "dying_db": 12.0,
    "crest_fade_db": 0.5,
    "floor_rate": 0.125,
    "rise_rate": 0.3,
    "span_hops": 25,
    "opening_hops": 10,
    "extending_hops": 3,
    "lead_gap_hops": 50,
    "look_back_hops": 100,
    "faint_db": 25.0,
    "faint_extra_hops": 25,
}
# Noise hides the faint edges of words, so the less speech stands out, the wider its margins.
PEAK_RISES_DB = (15.0, 35.0)
LEAD_MARGINS_MS = (380, 210)
TAIL_MARGINS_MS = (450, 110)


class Endpointer:
    """Samples in; the chunks of each utterance as they arrive, then the utterance, out."""

    def __init__(self, settings: Endpoints) -> None:
        hangover_hops = _samples(settings.hangover_ms) // HOP
        lead_gap_hops = min(RULES["lead_gap_hops"], hangover_hops)
        rules = RULES | {"hangover_hops": hangover_hops, "lead_gap_hops": lead_gap_hops}
        self._state = ffi.new("ev_endpointer *")
        lib.ev_endpointer_init(self._state, ffi.new("ev_endpoint_rules *", rules))
        self._pre_roll = _samples(settings.pre_roll_ms)
        self._longest = settings.max_utterance_s * RATE_HZ
        self._reach = self._pre_roll + GRID + HOP * (lib.EV_SETTLING_HOPS + self._state.rules.look_back_hops)
        self._held: deque[Samples] = deque()
        self._held_from = self._held_to = 0
        self._offset = 0
        self._sent = 0
        self._last_end = 0

    @property
    def speaking(self) -> bool:
        """An utterance is open."""
        return bool(self._state.open)

    def push(self, samples: Samples) -> list[Chunk | Utterance]:
        """The array is kept, not copied: do not write to it afterwards."""
        return self._advance(samples, last=False) if len(samples) else []

    def finish(self) -> list[Chunk | Utterance]:
        """End the stream, closing any open utterance."""
        return self._advance(np.empty(0, np.float32), last=True)

    def _advance(self, samples: Samples, last: bool) -> list[Chunk | Utterance]:
        state = self._state
        self._held.append(samples)
        stop = self._held_to = self._held_to + len(samples)
        heard: list[Chunk | Utterance] = []
        unread = samples
        while change := lib.ev_endpointer_push(state, pointer(unread), len(unread), last):
            unread = samples[len(samples) - (stop - state.samples_read) :]
            if change == lib.EV_OPENED:
                earliest = max(state.first_hop * HOP - self._pre_roll, self._last_end)
                self._offset = self._sent = earliest // GRID * GRID
            else:
                heard += self._chunks_until(stop if last else state.hops_judged * HOP)
                heard.append(self._close())
        if state.open:
            heard += self._chunks_until(stop)
        keep_from = min(stop - self._reach, self._offset) if state.open else stop - self._reach
        while self._held_from + len(self._held[0]) <= keep_from:
            self._held_from += len(self._held.popleft())
        return heard

    def _chunks_until(self, stop: int) -> list[Chunk | Utterance]:
        """Cut only when a sample past the cap is at hand, so that something always follows a cut."""
        heard: list[Chunk | Utterance] = []
        while self._sent < stop:
            if self._sent == self._offset + self._longest:
                heard.append(self._utterance(self._offset, self._sent, capped=True))
                self._offset = self._sent
            until = min(stop, self._offset + self._longest)
            heard.append(Chunk(self._sent, self._audio(self._sent, until)))
            self._sent = until
        return heard

    def _close(self) -> Utterance:
        state = self._state
        lead, tail = (
            _samples(np.interp(state.peak_rise_db, PEAK_RISES_DB, margins_ms))
            for margins_ms in (LEAD_MARGINS_MS, TAIL_MARGINS_MS)
        )
        utterance = self._utterance(state.first_hop * HOP - lead, (state.last_hop + 1) * HOP + tail)
        self._last_end = utterance.end
        return utterance

    def _utterance(self, start: int, end: int, capped: bool = False) -> Utterance:
        start = max(start, self._offset)
        end = min(max(end, start + HOP), self._sent)
        return Utterance(self._offset, self._audio(self._offset, self._sent), start, end, capped)

    def _audio(self, start: int, stop: int) -> Samples:
        pieces = []
        position = self._held_to
        for piece in reversed(self._held):
            position -= len(piece)
            if position < stop:
                pieces.append(piece[max(0, start - position) : stop - position])
            if position <= start:
                break
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces[::-1])


def _samples(duration_ms: float) -> int:
    return int(duration_ms * RATE_HZ) // 1000
