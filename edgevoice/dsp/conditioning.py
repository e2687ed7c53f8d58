"""Turns whatever a source delivers into high-passed mono at RATE_HZ."""

import numpy as np

from edgevoice.errors import AudioError
from edgevoice.kernel import ffi, lib, pointer
from edgevoice.values import RATE_HZ, Floats, Samples

LOWEST_RATE_HZ, HIGHEST_RATE_HZ = 8_000, 384_000
HIGH_PASS_HZ = 60


class Conditioner:
    """Follows the clearest channel, removes DC and rumble, and resamples."""

    def __init__(self, rate_hz: int, channels: int) -> None:
        if not LOWEST_RATE_HZ <= rate_hz <= HIGHEST_RATE_HZ:
            raise AudioError(f"the sample rate is {rate_hz} Hz; use {LOWEST_RATE_HZ} to {HIGHEST_RATE_HZ} Hz")
        if not 1 <= channels <= lib.EV_MAX_CHANNELS:
            raise AudioError(f"the audio has {channels} channels; use 1 to {lib.EV_MAX_CHANNELS}")
        self._channels = channels
        self._state = ffi.new("ev_conditioner *")
        lib.ev_conditioner_init(self._state, rate_hz, channels, HIGH_PASS_HZ)
        self._resampler = None
        if rate_hz != RATE_HZ:
            import soxr

            self._resampler = soxr.ResampleStream(rate_hz, RATE_HZ, 1, dtype="float32", quality="HQ")

    def push(self, block: Floats) -> Samples:
        """Condition a block of shape (frames, channels). A refused block leaves the state as it was."""
        if block.shape[1:] != (self._channels,):
            raise ValueError(f"expected a block of shape (frames, {self._channels}), not {block.shape}")
        mono = np.empty(len(block), np.float32)
        interleaved = pointer(np.ascontiguousarray(block, np.float32))
        if not lib.ev_conditioner_push(self._state, interleaved, len(mono), pointer(mono)):
            raise AudioError(
                "the audio is damaged: it holds samples that are NaN, infinite or absurdly large"
            )
        return self._resampled(mono, last=False)

    def finish(self) -> Samples:
        """The samples that the resampler still holds."""
        return self._resampled(np.empty(0, np.float32), last=True)

    def _resampled(self, mono: Floats, last: bool) -> Samples:
        return self._resampler.resample_chunk(mono, last) if self._resampler else mono
