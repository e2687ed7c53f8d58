"""The DTW kernel against dtaidistance's C path, and the epoch coder and front end against real time.

usage: python benchmarks/kernels.py        (needs dtaidistance)

Times are the CPU time of one core, Python's call included. The input is noise: neither DTW does less
work on one input than another, with no band.
"""

import time
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np

from edgevoice.dsp import dtw
from edgevoice.dsp.epochs import PEAK, EpochCoder
from edgevoice.pipeline import FrontEnd
from edgevoice.settings import Endpoints
from edgevoice.values import RATE_HZ

EPOCH_COUNTS = (200, 500, 2000, 5000)
FRAME_SHAPES = ((50, 32), (50, 96), (150, 48), (500, 32), (500, 96))


def cpu_s(work: Callable[[], object], rounds: int = 5, round_s: float = 0.02) -> float:
    """The CPU time of a call, in the quickest of several rounds."""
    timer = timeit.Timer(work, timer=time.process_time)
    calls = 1
    while timer.timeit(calls) < round_s:
        calls *= 2
    return min(timer.repeat(rounds, calls)) / calls


def dtw_speedups() -> dict[str, dict[str, float]]:
    """For each kind and size of input: our nanoseconds a cell, and how many times as fast that is."""
    from dtaidistance import dtw_ndim

    epochs = EpochCoder(100, 4000).push(_noise(10 * RATE_HZ))[:, :PEAK].copy()
    pairs = {f"epochs {count}": (epochs[:count], epochs[-count:]) for count in EPOCH_COUNTS}
    pairs |= {f"frames {count} x {dims}": tuple(_noise(2, count, dims)) for count, dims in FRAME_SHAPES}
    figures = {}
    for label, (a, b) in pairs.items():
        ours = cpu_s(partial(dtw.distance, a, b))
        theirs = cpu_s(partial(dtw_ndim.distance_fast, a.astype(np.float64), b.astype(np.float64)))
        figures[label] = {"ns_a_cell": 1e9 * ours / (len(a) * len(b)), "speedup": theirs / ours}
    return figures


def coder_times_real_time() -> float:
    return 4 / cpu_s(partial(EpochCoder(100, 4000).push, _noise(4 * RATE_HZ)))


def listening_core_percent() -> float:
    """The whole front end on steady noise at 48 kHz stereo, in blocks of 100 ms."""
    front_end, blocks = FrontEnd(Endpoints(), 48_000, 2), _noise(100, 4800, 2)
    return 100 * cpu_s(lambda: [front_end.push(block) for block in blocks]) / 10


def _noise(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).normal(0, 0.1, shape).astype(np.float32)


if __name__ == "__main__":
    for label, figure in dtw_speedups().items():
        print(f"DTW, {label}: {figure['ns_a_cell']:.2f} ns a cell, {figure['speedup']:.1f}x dtaidistance")
    print(f"Epoch coder: {coder_times_real_time():,.0f}x real time")
    print(f"Front end, listening: {listening_core_percent():.3f}% of a core")
