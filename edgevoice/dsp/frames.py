"""Spectral frames and TESPAP statistics of a stream, the same at any level."""

from typing import Any

import numpy as np

from edgevoice.dsp.epochs import EpochCoder
from edgevoice.kernel import aligned_empty, ffi, lib, pointer
from edgevoice.values import Floats, Samples

HOP: int = lib.EV_FRAMES_HOP
FRAME = 2 * HOP
EPOCH_VALUES: int = lib.EV_EPOCH_VALUES
EPOCH_BAND_HZ = (100, 3800)
POWER_FLOOR = 1e-5
NEPERS, EPOCH_GAIN = 2.5, 3
"""These bring both kinds of value between 0 and 8."""


class Filterbank:
    """A window, and a row of weights over the bins of the transform for each band."""

    def __init__(self, window: Floats, weights: Floats) -> None:
        self.bands, self.window_size, self.size = len(weights), len(window), 2 * (weights.shape[1] - 1)
        turns = 2 * np.pi * np.arange(self.size // 2) / self.size
        bits = (self.size // 2).bit_length() - 1
        used = weights > 0
        tables = (
            window,
            np.cos(turns).astype(np.float32),
            np.sin(turns).astype(np.float32),
            np.arange(self.size // 2, dtype=np.int32).reshape((2,) * bits).T.flatten(),
            used.argmax(axis=1).astype(np.int32),
            used.sum(axis=1, dtype=np.int32),
            weights[used],
        )
        self._tables = [pointer(table) for table in tables]
        sizes = self.size, self.window_size, self.bands
        self.kernel = ffi.new("ev_filterbank *", (*sizes, *self._tables, POWER_FLOOR, NEPERS))

    def scratch(self) -> Any:
        return pointer(aligned_empty(24 * self.size + 16 * self.bands, np.float32))

    def powers(self, samples: Samples, offsets: Floats) -> Floats:
        """By hop and band, of each whole window, after its offset is taken from its samples."""
        hops = min(len(offsets), (len(samples) - self.window_size) // HOP + 1)
        powers = np.empty((hops, self.bands), np.float32)
        lib.ev_band_powers(
            self.kernel, pointer(samples), pointer(offsets), hops, self.scratch(), pointer(powers)
        )
        return powers


class Framer:
    """Each hop's window ends with that hop, so a frame is ready as soon as its samples are."""

    def __init__(self, bank: Filterbank) -> None:
        self._bank = bank
        self._overlap = bank.window_size - HOP
        self._held = np.zeros(self._overlap, np.float32)
        self._recent = pointer(np.zeros(lib.EV_LEVEL_HOPS, np.float32))
        self._scratch = bank.scratch()
        self._coder = EpochCoder(*EPOCH_BAND_HZ)
        self._epoch_start = 0

    def push(self, samples: Samples) -> tuple[Floats, Floats]:
        """Log powers as (frame, band, hop of the frame), and epoch statistics as (frame, value)."""
        held = np.concatenate((self._held, samples))
        frames = (len(held) - self._overlap) // FRAME
        self._held = held[frames * FRAME :]
        levels = np.empty((frames, self._bank.bands, 2), np.float32)
        lib.ev_band_levels(
            self._bank.kernel, pointer(held), frames, self._recent, self._scratch, pointer(levels)
        )
        epochs = self._coder.push(held[self._overlap : self._overlap + frames * FRAME])
        statistics = np.empty((frames, 2 * EPOCH_VALUES), np.float32)
        self._epoch_start = lib.ev_epoch_statistics(
            pointer(epochs), len(epochs), self._epoch_start, 2 * frames, pointer(statistics)
        )
        return levels, EPOCH_GAIN * np.sqrt(np.minimum(statistics, 4))
