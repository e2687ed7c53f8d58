"""The encoder's inputs for a batch, as csrc/frames.c computes them for a stream."""

import numpy as np
import torch
from torch.nn import functional

from edgevoice.dsp.frames import EPOCH_BAND_HZ, EPOCH_GAIN, HOP, NEPERS, POWER_FLOOR
from edgevoice.values import RATE_HZ
from training.batches import FFT_SIZE

BANDS, WINDOW = 80, 512
LEVEL_HOPS = 40
DURATION_EDGES = (3, 6, 11, 20, 36)


def filterbank(bands, fft_size):
    """Mel triangles, weighted down below 1 kHz so that rumble does not set the level."""
    edges = 700 * (np.geomspace(1 + 60 / 700, 1 + 7600 / 700, bands + 2) - 1)
    hz = np.fft.rfftfreq(fft_size, 1 / RATE_HZ)
    bank = np.array([np.interp(hz, edges[band : band + 3], [0, 1, 0]) for band in range(bands)])
    return (bank * np.minimum(edges[1:-1, None] / 1000, 1)).astype(np.float32)


def butterworth_band(size):
    """Frequency response of the epoch coder's two bilinear second-order sections."""
    s = 1j * np.tan(np.pi * np.fft.rfftfreq(size).clip(max=0.499999))
    low, high = (s / np.tan(np.pi * hz / RATE_HZ) for hz in EPOCH_BAND_HZ)
    return (low**2 / (low**2 + 2**0.5 * low + 1) / (high**2 + 2**0.5 * high + 1)).astype(np.complex64)


class Features(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("window", torch.hann_window(WINDOW))
        self.register_buffer("bank", torch.tensor(filterbank(BANDS, WINDOW)))
        self.register_buffer("band", torch.tensor(butterworth_band(FFT_SIZE)))
        self.register_buffer("edges", torch.tensor(DURATION_EDGES, dtype=torch.int32))

    def spectrum(self, audio):
        """Log band power against the recent level: (row, hop, band). Each window ends with its hop."""
        frames = functional.pad(audio, (WINDOW - HOP, 0)).unfold(1, WINDOW, HOP)
        power = torch.fft.rfft(frames * self.window).abs().square() @ self.bank.T
        level = functional.avg_pool1d(functional.pad(power.mean(2), (LEVEL_HOPS - 1, 0)), LEVEL_HOPS, 1)
        return torch.log1p(power / (level[..., None] + 1e-20) / POWER_FLOOR) / NEPERS

    def epochs(self, audio):
        """For the epochs that end in each hop: time in six ranges of duration, count, and minima."""
        x = torch.fft.irfft(torch.fft.rfft(audio, FFT_SIZE) * self.band)[:, : audio.shape[1]]
        padded = functional.pad(x, (2, 0))
        earlier, before = padded[:, :-2], padded[:, 1:-1]
        ends = (x >= 0) != (before >= 0)
        inside = ~ends & ((before >= 0) == (earlier >= 0))
        minima = (inside & (before.abs() < earlier.abs()) & (before.abs() < x.abs())).cumsum(
            1, dtype=torch.int32
        )
        at = torch.arange(x.shape[1], device=x.device, dtype=torch.int32).expand_as(x)
        duration, shape = (
            (count - functional.pad((count * ends).cummax(1).values[:, :-1], (1, 0))) * ends
            for count in (at, minima)
        )
        by_hop = (len(x), -1, HOP)
        duration, kind = duration.view(by_hop), torch.bucketize(duration, self.edges, right=True).view(by_hop)
        shares = [(duration * (kind == k)).sum(2) / HOP for k in range(len(DURATION_EDGES) + 1)]
        counts = [count.view(by_hop).sum(2) / 32 for count in (ends, shape)]
        return torch.stack(shares + counts, 2).clamp(max=4).sqrt() * EPOCH_GAIN
