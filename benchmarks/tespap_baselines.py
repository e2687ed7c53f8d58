"""The TESPAP paper read literally, and the alphabet method that its DTW replaces."""

import numpy as np

from edgevoice.dsp.epochs import PEAK, EpochCoder

TELEPHONE_BAND_HZ = (300, 3400)
SYMBOLS = 29


def epochs_of(speech, band_hz=TELEPHONE_BAND_HZ, gate_db=None):
    """Rows of (duration, shape), without the epochs more than `gate_db` below the loudest."""
    epochs = EpochCoder(*band_hz).push(speech)
    if gate_db is not None:
        epochs = epochs[epochs[:, PEAK] >= epochs[:, PEAK].max() * 10 ** (-gate_db / 20)]
    return np.ascontiguousarray(epochs[:, :PEAK])


class Alphabet:
    """Vector quantisation of (duration, shape): split the cell of most distortion, then run Lloyd's steps."""

    def __init__(self, epochs, size=SYMBOLS):
        points, counts = np.unique(epochs.astype(np.float64), axis=0, return_counts=True)
        self.codebook = np.average(points, axis=0, weights=counts)[None]
        for _ in range(min(size, len(points)) - 1):
            cells = self.symbols(points)
            errors = counts * ((points - self.codebook[cells]) ** 2).sum(axis=1)
            worst_cell = np.bincount(cells, errors).argmax()
            self.codebook = np.vstack([self.codebook, points[np.argmax(errors * (cells == worst_cell))]])
            for _ in range(10):
                cells = self.symbols(points)
                for cell in np.unique(cells):
                    self.codebook[cell] = np.average(
                        points[cells == cell], axis=0, weights=counts[cells == cell]
                    )

    def symbols(self, epochs):
        return ((self.codebook**2).sum(axis=1) - 2 * epochs @ self.codebook.T).argmin(axis=1)

    def s_matrix(self, epochs):
        """The share of each symbol."""
        return np.bincount(self.symbols(epochs), minlength=len(self.codebook)) / len(epochs)

    def a_matrix(self, epochs, lag=1):
        """The share of each ordered pair of symbols `lag` epochs apart."""
        symbols, size = self.symbols(epochs), len(self.codebook)
        pairs = symbols[:-lag] * size + symbols[lag:]
        return np.bincount(pairs, minlength=size * size).reshape(size, size) / len(pairs)
