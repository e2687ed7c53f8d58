"""Turns speech into a row of numbers every 20 ms: what is being said, by what voice, and how clearly."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from edgevoice.dsp.frames import FRAME, Filterbank, Framer
from edgevoice.engines.fused.encoder.network import Network, Run
from edgevoice.values import Floats, Samples

WEIGHTS = Path(__file__).with_name("weights.npz")
DELAY = 3
"""A row describes the audio of this many frames ago."""
SPEECH, SNR, POOLING_WEIGHT, FRAME_WEIGHT = range(-4, 0)
"""The gauges in the last columns of a row. Each lies between 0 and 1."""
FLUSH = np.zeros((DELAY + 4) * FRAME, np.float32)
"""Silence that brings out the last rows of a recording that stops with the phrase."""


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.sqrt(np.vecdot(vectors, vectors) + 1e-12)[..., None]
    return scaled


def mean_cosine(vectors: Floats) -> Floats:
    """Over every pair of the unit vectors along the first axis. A lone vector agrees with itself."""
    count, total = len(vectors), vectors.sum(axis=0)
    square = np.vecdot(total, total)
    return np.asarray((square - count) / (count * (count - 1)) if count > 1 else square, np.float32)


class Encoder:
    def __init__(self, weights: Mapping[str, Any]) -> None:
        self.filterbank = Filterbank(weights["window"], weights["filterbank"])
        self.network = Network(weights, self.filterbank.bands)
        self.phrase, self.hidden = self.network.columns["phrase"], self.network.columns["wide"]
        self.spectrum = self.network.columns["spectrum"]
        first = self.network.columns["heads"].start
        self.voice = slice(first, first + int(weights["voice_values"]))
        self._projection = weights["utterance.weight"][0].astype(np.float32)
        self._bias = weights["utterance.bias"][0]

    def encode(self, samples: Samples) -> Floats:
        return Encoding(self).push(np.concatenate((samples, FLUSH)))

    def embedding(self, rows: Floats) -> Floats:
        """A unit vector for the voice in these rows, whatever it says."""
        weight = rows[:, SPEECH] * rows[:, POOLING_WEIGHT]
        weight /= weight.sum() + 1e-6
        wide = rows[:, self.hidden]
        mean = weight @ wide
        spread = np.sqrt(np.maximum(weight @ np.square(wide) - mean * mean, 1e-4))
        return unit(self._projection @ np.concatenate((mean, spread)) + self._bias)


class Encoding:
    """One stream being encoded."""

    def __init__(self, encoder: Encoder) -> None:
        self._phrase, self._spectrum = encoder.phrase, encoder.spectrum
        self._delayed = np.zeros((DELAY, encoder.filterbank.bands), np.float32)
        self._framer = Framer(encoder.filterbank)
        self._run = Run(encoder.network)

    def push(self, samples: Samples) -> Floats:
        spectrum, statistics = self._framer.push(samples)
        rows = self._run.push(spectrum, statistics)
        delayed = np.concatenate((self._delayed, (spectrum[..., 0] + spectrum[..., 1]) / 2))
        rows[:, self._spectrum], self._delayed = delayed[:-DELAY], delayed[-DELAY:]
        rows[:, self._phrase] = unit(rows[:, self._phrase])
        rows[:, SPEECH:] = (1 + np.tanh(rows[:, SPEECH:] / 2)) / 2
        return rows


def load_encoder(path: Path) -> Encoder:
    with np.load(path) as weights:
        return Encoder(dict(weights))


@cache
def shipped_encoder() -> Encoder:
    return load_encoder(WEIGHTS)
