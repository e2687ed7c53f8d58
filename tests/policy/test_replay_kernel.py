"""The replay kernel against plain references."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgevoice.kernel import ffi, lib, pointer
from edgevoice.policy.prints import BINS, PEAKS

seeds, frame_counts = st.integers(0, 2**32), st.integers(1, 200)


def random_print(rng):
    bins = np.sort(rng.integers(0, BINS + 5, PEAKS))
    return np.array([rng.integers(90, 166, PEAKS), bins, rng.integers(0, 256, PEAKS)], np.uint8)


def sound_of(contrast, phase, centre):
    return ffi.new("ev_replay_sound *", (pointer(contrast), pointer(phase), len(phase), centre, 1.0, 1.0))


def reference_fit(levels, rows, centre):
    cells = [(centre + 2 * (step - 128), bin_) for step, bin_, _ in rows.T.tolist()]
    return sum(
        levels[frame, bin_] for frame, bin_ in cells if 0 <= frame < len(levels) and 0 < bin_ < BINS - 1
    )


def reference_coherence(phase, rows, centre, trials):
    """`trials` holds pairs of a delay in frames and a change of speed."""
    step, bin_, stored = rows.astype(int)
    frame = centre + 2 * (step - 128)
    heard = (frame >= 0) & (frame < len(phase)) & (bin_ > 0) & (bin_ < BINS)
    heard[heard] = phase[frame[heard], bin_[heard]] > 0
    step, bin_, stored, frame = step[heard], bin_[heard], stored[heard], frame[heard]
    a, b = np.nonzero((abs(bin_[:, None] - bin_) <= 2) & (step[:, None] - step >= 5))
    scores = []
    for delay, speed in trials if len(a) else []:
        turns = (phase[frame, bin_] - stored) / 256 + bin_ / 4 * (delay + (frame - centre) * speed)
        misses = abs((turns[a] - turns[b] + 0.5) % 1 - 0.5)
        scores.append((0.25 - misses.mean()) * np.sqrt(48 * len(a)))
    return max(scores, default=0)


@given(seeds, frame_counts)
def test_the_scan_finds_the_best_shift(seed, frames):
    rng = np.random.default_rng(seed)
    levels = rng.integers(-10, 11, (frames, BINS))
    contrast, phase = np.float32(levels / 7), np.zeros(levels.shape, np.uint8)
    rows, middle = random_print(rng), frames // 2
    fits, centres = np.empty(1, np.int32), np.empty(1, np.float32)
    scratch = np.full(lib.EV_REPLAY_MAP_BYTES, 99, np.int8)
    sound = sound_of(contrast, phase, middle)
    lib.ev_replay_scan(sound, pointer(rows), 1, pointer(scratch), pointer(fits), pointer(centres))
    levels = levels.clip(-7, 7)
    expected = max((reference_fit(levels, rows, at), at) for at in range(middle - 64, middle + 64, 2))
    assert (fits[0], centres[0]) == expected


@given(seeds, frame_counts)
def test_coherence_is_the_best_over_timings_or_speeds(seed, frames):
    rng = np.random.default_rng(seed)
    phase = rng.integers(0, 256, (frames, BINS), np.uint8) * (rng.random((frames, BINS)) > 0.1)
    contrast = np.zeros(phase.shape, np.float32)
    rows, centre = random_print(rng), frames // 2
    sound = sound_of(contrast, phase, centre)
    timings = [(quarter / 4, 0) for quarter in range(-8, 8)]
    speeds = [(0, step * 0.007 / 64) for step in range(-64, 64)]
    assert lib.ev_replay_coherence(sound, pointer(rows), centre) == pytest.approx(
        reference_coherence(phase, rows, centre, timings), abs=0.15
    )
    assert lib.ev_replay_coherence_at_speeds(sound, pointer(rows), centre, 0.007) == pytest.approx(
        reference_coherence(phase, rows, centre, speeds), abs=0.15
    )
