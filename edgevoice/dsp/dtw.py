"""Symmetric dynamic time warping of two sequences of shape (length, dims). csrc/dtw.h has the recurrence."""

from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgevoice.kernel import ffi, lib, pointer
from edgevoice.values import Floats

_TASK = ffi.typeof("ev_dtw *")


class Alignment(NamedTuple):
    distance: float
    pairs: NDArray[np.int32]
    """Rows of (index in a, index in b), from (0, 0) to the two ends. Empty if the distance is infinite."""


def distance(
    a: Floats, b: Floats, *, weights: Floats | None = None, band: int | None = None, limit: float = inf
) -> float:
    """The mean cost along the best path, in memory linear in the lengths.

    `weights` scale each squared difference. `band` keeps the path within that many rows of the diagonal.
    A distance above `limit` is abandoned early and given as infinity, as is one that is not a number.
    """
    task, scratch, _inputs = _prepare(a, b, weights, band)
    found: float = lib.ev_dtw_distance(task, limit, scratch)
    return found


def path(a: Floats, b: Floats, *, weights: Floats | None = None, band: int | None = None) -> Alignment:
    """The best path and its distance. Takes a byte or two for each cell in the band."""
    task, scratch, _inputs = _prepare(a, b, weights, band)
    moves = np.empty(lib.ev_dtw_moves_size(task), np.uint8)
    pairs = np.empty((len(a) + len(b) - 1, 2), np.int32)
    found = ffi.new("float *")
    first = lib.ev_dtw_path(task, scratch, pointer(moves), pointer(pairs), found)
    return Alignment(found[0], pairs[first:])


def _prepare(a: Floats, b: Floats, weights: Floats | None, band: int | None) -> tuple[Any, Any, list[Any]]:
    """The task, its scratch, and the inputs that the caller must keep alive while the task points at them."""
    if a.ndim != 2 or a.shape[1:] != b.shape[1:] or not a.size or not b.size:
        raise ValueError(f"cannot align sequences of shapes {a.shape} and {b.shape}")
    if weights is not None and weights.shape != a.shape[1:]:
        raise ValueError(f"expected {a.shape[1]} weights, not {weights.shape}")
    if band is not None and band < 1:
        raise ValueError(f"a band of {band} leaves no path")
    inputs = [_floats(a), _floats(b), ffi.NULL if weights is None else _floats(weights)]
    task = ffi.new(_TASK, (*inputs, len(a), len(b), a.shape[1], band or 0))
    return task, pointer(np.empty(lib.ev_dtw_scratch_size(task), np.float32)), inputs


def _floats(array: Floats) -> Any:
    return pointer(np.ascontiguousarray(array, np.float32))
