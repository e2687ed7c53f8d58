"""Symmetric dynamic time warping of two sequences of shape (length, dims). csrc/dtw.h has the recurrence."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgevoice.kernel import ffi, lib, pointer
from edgevoice.values import Floats

_FLOATS = ffi.typeof("float[]")


class Alignment(NamedTuple):
    distance: float
    pairs: NDArray[np.int32]
    """Rows of (index in a, index in b), from (0, 0) to the two ends. Empty if the distance is infinite."""


def distance(a: Floats, b: Floats, *, band: int | None = None) -> float:
    """The mean cost along the best path, in memory linear in the lengths.

    `band` keeps the path within that many rows of the diagonal. A distance that is not a number is infinite.
    """
    found: float = lib.ev_dtw_distance(*_task(a, b, band))
    return found


def path(a: Floats, b: Floats, *, band: int | None = None) -> Alignment:
    """The best path and its distance. Takes about a byte for each cell in the band."""
    task = _task(a, b, band)
    moves = np.empty(lib.ev_dtw_moves_size(len(a), len(b), band or 0), np.uint8)
    pairs = np.empty((len(a) + len(b) - 1, 2), np.int32)
    found = ffi.new("float *")
    first = lib.ev_dtw_path(*task, pointer(moves), pointer(pairs), found)
    return Alignment(found[0], pairs[first:])


def _task(a: Floats, b: Floats, band: int | None) -> tuple[Any, ...]:
    """The arguments that both calls begin with. Short sequences spend a third of their time here."""
    (n, dims), (m, b_dims) = a.shape, b.shape
    if dims != b_dims or not n * m * dims:
        raise ValueError(f"cannot align sequences of shapes {a.shape} and {b.shape}")
    if band is not None and band < 1:
        raise ValueError(f"a band of {band} leaves no path")
    scratch = ffi.from_buffer(_FLOATS, np.empty(lib.ev_dtw_scratch_size(n, m, dims), "f"))
    return _floats(a), _floats(b), n, m, dims, band or 0, scratch


def _floats(array: Floats) -> Any:
    return ffi.from_buffer(_FLOATS, np.ascontiguousarray(array, "f"))
