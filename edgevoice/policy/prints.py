"""A print: enough of a recording to know a copy of it, and too little to play.

It lists the time, frequency and phase of 192 spectral peaks below 1.4 kHz, with no loudness. A room or
loudspeaker turns each frequency's phase by a fixed angle, so a copy keeps the phase difference between two
peaks of one frequency, even seconds apart. Nobody can say a phrase twice with such precision.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edgevoice.kernel import ffi, lib, pointer
from edgevoice.policy.tempo import TEMPOS, Cells, stretched_score
from edgevoice.values import RATE_HZ, Floats, Samples

PRINT_VERSION = 2
PEAKS: int = lib.EV_PRINT_PEAKS
BINS: int = lib.EV_PRINT_BINS
PRINT_BYTES = 1 + 3 * PEAKS + 1
"""The version, the rows that csrc/replay.h describes, and how well the print fits its own sound."""

LOW_RATE_HZ = 4000
FRAME, HOP = 256, 64
LONGEST_FRAMES = 2000
LOWEST_BIN = 10
"""156 Hz: above mains hum, and small loudspeakers give nothing lower."""
ABOVE_NOISE = 3.0
AUDIBLE = 1.5
CONTRAST_GAIN, ONSET_GAIN = 0.7, 0.15
"""A cell stands out above the bins beside it, and above its own bin just before, which fixes the timing."""
TILT = 0.7
"""How far weak bands are raised when peaks are chosen, so that no one band holds them all."""

SPEED_SPREAD = 0.007
SPEEDS = tuple((1 + 2 * SPEED_SPREAD) ** step for step in range(-8, 8))
"""Each stands for all within SPEED_SPREAD of it, so together they cover 10% either way."""
PLAIN_CANDIDATES, SPEED_CANDIDATES, TEMPO_CANDIDATES = 24, 9, 3
SPEED_HANDICAP = 2.5
"""What trying thousands of speeds adds to a fresh take's best score."""
COPY_LIKENESS, STRETCHED_LIKENESS = 11.0, 1.83
"""Above the highest scores of fresh takes, which benchmarks/replay.py prints for a split."""

# A print of a short or noisy take fits even its own copy poorly, so it is ranked against its own best.
_FIT_WEIGHTS = np.maximum(np.linspace(0, 1, 256, dtype=np.float32), 0.3) ** -1.3
_WINDOW = np.hanning(FRAME + 1)[:-1].astype(np.float32)
_MIDDLE = np.resize(np.array([FRAME, -FRAME], np.complex64), BINS)
"""Undoes the scaling, and moves phases to the frame's middle, where they are alike across a peak."""


def _band_mean(width: int) -> Floats:
    """A matrix that averages each bin with those beside it."""
    beside = np.abs(np.subtract.outer(np.arange(BINS), np.arange(BINS))) <= width // 2
    return np.asarray(beside / beside.sum(axis=0), np.float32)


_NEIGHBOURS, _BAND = _band_mean(9), _band_mean(15)


class _Candidate(NamedTuple):
    sound: Any
    """The kernel's view of the sound, under one change."""
    row: NDArray[np.uint8]
    centre: float


class Sound:
    """A recording's low spectrum: the source of its print, and what older prints are sought in."""

    def __init__(self, samples: Samples) -> None:
        low = soxr.resample(samples, RATE_HZ, LOW_RATE_HZ, "LQ")
        low = np.concatenate([low, np.zeros(max(0, FRAME - len(low)), low.dtype)])
        frames = sliding_window_view(low, FRAME)[::HOP][:LONGEST_FRAMES]
        # Unless it is asked to scale, numpy transforms in doubles.
        spectrum = np.fft.rfft(frames * _WINDOW, norm="forward")[:, :BINS] * _MIDDLE
        level = np.abs(spectrum) + np.float32(1e-9)
        noise = np.sort(level[::4], axis=0)[len(level) // 16]  # The lower quartile of every fourth frame.
        phase = np.rint(np.angle(spectrum) * np.float32(128 / np.pi)).astype(np.int32).astype(np.uint8)
        log_level = np.log(level + 2 * noise)
        contrast = CONTRAST_GAIN * (log_level - log_level @ _NEIGHBOURS)
        contrast[3:] += ONSET_GAIN * (log_level[3:] - log_level[:-3])
        self._cells = Cells(level, noise, contrast, np.maximum(phase, 1) * (level > AUDIBLE * noise))

        steps, bins = _strongest_peaks(level, noise)
        centre = round(steps.mean()) if len(steps) else 0
        self._centre_frame = 2.0 * centre
        columns = np.stack([steps - centre + 128, bins, phase[2 * steps, bins]])
        columns = columns[:, (columns[0] >= 0) & (columns[0] < 256)]
        rows = np.zeros((3, PEAKS), np.uint8)
        rows[:, PEAKS - columns.shape[1] :] = columns
        own_fit = contrast[2 * steps, bins].clip(0, 1).sum() / PEAKS
        self.print = bytes([PRINT_VERSION]) + rows.tobytes() + bytes([int(255 * own_fit)])

    def is_copy(self, prints: NDArray[np.uint8]) -> bool:
        """Each row of `prints` is a print less its first byte."""
        return self.likeness(prints) >= COPY_LIKENESS or self.stretched_likeness(prints) >= STRETCHED_LIKENESS

    def likeness(self, prints: NDArray[np.uint8]) -> float:
        """How surely this is one of the prints played at some speed, in standard deviations above chance."""
        plain = [
            lib.ev_replay_coherence(found.sound, pointer(found.row), found.centre)
            for found in self._candidates(prints, [(1.0, 1.0)], PLAIN_CANDIDATES)
        ]
        at_speeds = [
            lib.ev_replay_coherence_at_speeds(found.sound, pointer(found.row), found.centre, SPEED_SPREAD)
            for found in self._candidates(prints, [(speed, speed) for speed in SPEEDS], SPEED_CANDIDATES)
        ]
        return float(max([0.0, *plain, *(score - SPEED_HANDICAP for score in at_speeds)]))

    def stretched_likeness(self, prints: NDArray[np.uint8]) -> float:
        """How like this is to one of the prints at some tempo."""
        scores = [0.0]
        for found in self._candidates(prints, [(1.0, tempo) for tempo in TEMPOS], TEMPO_CANDIDATES):
            peaks = found.row[:-1].reshape(3, PEAKS)
            best_fit = PEAKS * max(found.row[-1] / 255, 0.3) * max(self.print[-1] / 255, 0.3)
            scores.append(stretched_score(self._cells, peaks, found.centre, found.sound.tempo, best_fit))
        return max(scores)

    def _candidates(
        self, prints: NDArray[np.uint8], changes: Sequence[tuple[float, float]], count: int
    ) -> list[_Candidate]:
        """Levels pick a few prints, each under one change of pitch and tempo. Phases then judge those."""
        if not len(prints):
            return []
        contrast, phase = self._cells.contrast, self._cells.phase
        cells = (pointer(contrast), pointer(phase), len(phase), self._centre_frame)
        sounds = [ffi.new("ev_replay_sound *", (*cells, *change)) for change in changes]
        scratch = pointer(np.empty(lib.EV_REPLAY_MAP_BYTES, np.int8))
        shape = (len(changes), len(prints))
        fits, centres = np.empty(shape, np.int32), np.empty(shape, np.float32)
        for sound, fit, centre in zip(sounds, fits, centres, strict=True):
            lib.ev_replay_scan(sound, pointer(prints), len(prints), scratch, pointer(fit), pointer(centre))
        misfits = (fits.astype(np.float32) * -_FIT_WEIGHTS[prints[:, -1]]).ravel()
        best = np.argpartition(misfits, min(count, len(misfits)) - 1)[:count]
        return [
            _Candidate(sounds[change], prints[row], float(centres[change, row]))
            for change, row in zip(*np.unravel_index(best, shape), strict=True)
        ]


def make_print(samples: Samples) -> bytes:
    return Sound(samples).print


def _strongest_peaks(level: Floats, noise: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The steps (even frames) and bins of the peaks most likely to outlast noise and echo, by rising bin.

    Steady tones count as noise: a hum would be in step with itself from one take to the next.
    """
    level = level[::2]
    band = np.square(level).mean(axis=0) @ _BAND
    # An echo spoils a fading peak sooner than a rising one.
    rise = np.minimum(level / np.concatenate([level[:1], level[:-1]]), 2)
    merit = (level - ABOVE_NOISE * noise) * rise / band ** (TILT / 2)
    inner = level[:, LOWEST_BIN:-1]
    is_peak = (inner > level[:, LOWEST_BIN - 1 : -2]) & (inner > level[:, LOWEST_BIN + 1 :])
    bins, steps = np.nonzero((is_peak & (merit[:, LOWEST_BIN:-1] > 0)).T)
    bins += LOWEST_BIN
    chosen = np.sort(np.argsort(-merit[steps, bins])[:PEAKS])
    return steps[chosen], bins[chosen]
