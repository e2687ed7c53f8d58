"""Finds where in a stream each template ends, by the streaming DTW of csrc/spot.c."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgevoice.engines.fused.encoder import SPEECH
from edgevoice.kernel import aligned, ffi, lib, pointer
from edgevoice.values import Floats

REACH: int = lib.EV_SPOT_REACH
SPARE: int = lib.EV_SPOT_SPARE
HURRY_COST = 0.05
PAUSE_COST = 0.01
MISFIT_FROM = 0.55
LAST_FRAMES, PROMISING_COST = 35, 0.38


class Templates:
    """Sequences of unit vectors, packed side by side to be matched against `columns` of the rows."""

    def __init__(self, templates: Sequence[Floats], columns: slice) -> None:
        self.lengths = np.array([len(template) for template in templates], np.int32)
        firsts = np.cumsum(self.lengths + REACH, dtype=np.int32) - self.lengths
        self._column, values = columns.start, columns.stop - columns.start
        self.cells = -(-int((self.lengths + REACH).sum()) // 16) * 16
        cells = np.zeros((self.cells, values), np.float32)
        self.promising = np.full(self.cells, -np.inf, np.float32)
        for first, template in zip(firsts, templates, strict=True):
            cells[first : first + len(template)] = template
            late = np.arange(max(len(template) - LAST_FRAMES, len(template) // 3), len(template))
            self.promising[first + late] = PROMISING_COST * (late + 1)
        packed = aligned(cells.reshape(-1, 16, values).mT)
        self.fields = (
            *map(pointer, (packed, firsts, self.lengths)),
            *(len(templates), self.cells, values, HURRY_COST, PAUSE_COST, MISFIT_FROM),
        )
        self._kernel = ffi.new("ev_spotter *", self.fields)

    def stream(self, rows: Floats) -> tuple[Any, Any, int]:
        """The kernel's view of the rows, valid while they live."""
        first, width = pointer(rows), rows.shape[1]
        return first + self._column, first + width + SPEECH, width

    def path(self, which: int, rows: Floats) -> NDArray[np.int32] | None:
        """For each template frame its row, in the best match that has ended by the last row."""
        length, frames = int(self.lengths[which]), len(rows)
        path = np.empty(length, np.int32)
        costs, totals = np.empty((2, (frames + 1) * (length + SPARE)), np.float32)
        scratch = pointer(costs), pointer(totals)
        found = lib.ev_spot_path(self._kernel, which, *self.stream(rows), frames, *scratch, pointer(path))
        return path if found else None


class StreamingDtw:
    """The search through one stream."""

    def __init__(self, templates: Templates) -> None:
        self._templates = templates
        self._totals = np.full((2, templates.cells), np.inf, np.float32)
        self._state = [
            pointer(np.empty(lib.EV_SPOT_BATCH * (templates.lengths.max(initial=0) + SPARE), np.float32)),
            pointer(self._totals),
            pointer(np.zeros(2 * templates.cells, np.int32)),
        ]
        self._kernel = ffi.new("ev_spotter *", (*templates.fields, *self._state))
        self._now = 0

    @property
    def nearly_through(self) -> bool:
        """Some template has matched well up to its last syllables."""
        return bool((self._totals[self._now % 2] < self._templates.promising).any())

    def push(self, rows: Floats) -> tuple[Floats, NDArray[np.int32]]:
        """By row and template: the mean cost of the best match ended by then, and the row where it began."""
        shape = len(rows), len(self._templates.lengths)
        costs, starts = np.empty(shape, np.float32), np.empty(shape, np.int32)
        stream = self._templates.stream(rows)
        lib.ev_spot_push(self._kernel, *stream, self._now, len(rows), pointer(costs), pointer(starts))
        self._now += len(rows)
        return costs, starts
