"""A whole utterance, encoded; and, for an enrolment take, what altered copies of it add."""

from functools import cached_property

import numpy as np
import soxr

from edgevoice.engines.fused.encoder import Encoder, unit
from edgevoice.engines.fused.rows import Frames
from edgevoice.values import RATE_HZ, Floats, Samples, Utterance

FAMILY_SPEEDS = (0.72, 0.8, 0.87, 0.93, 1.07, 1.15, 1.25, 1.38)
ECHO_TIMES_S = (0.4, 0.6)
ECHO_GAIN = NOISE_GAIN = 0.32


class Recording(Frames):
    def __init__(self, encoder: Encoder, utterance: Utterance) -> None:
        super().__init__(utterance.offset, encoder.encode(utterance.samples))
        self._encoder, self._utterance = encoder, utterance

    @cached_property
    def family(self) -> Floats:
        """The mean voiceprint at other speeds: what remains of this voice once its pitch and size vary."""
        samples = self._utterance.samples[: self._utterance.end - self.offset]
        shifted = (soxr.resample(samples, RATE_HZ * speed, RATE_HZ) for speed in FAMILY_SPEEDS)
        voiceprints = [self._encoder.voiceprint(self._encoder.encode(copy))[0] for copy in shifted]
        return np.asarray(np.mean(voiceprints, axis=0), np.float32)

    @cached_property
    def voice_at_a_door(self) -> Floats:
        """Each row's voice vector under echo and noise, so that a template holds what survives them."""
        encoder = self._encoder
        copies = (_at_a_door(self._utterance.samples, time_s) for time_s in ECHO_TIMES_S)
        return unit(np.sum([unit(encoder.encode(copy)[:, encoder.voice]) for copy in copies], axis=0))


def _at_a_door(samples: Samples, echo_time_s: float) -> Samples:
    """Seeded, so that the same takes always make the same model."""
    rng = np.random.default_rng([len(samples), round(1000 * echo_time_s)])
    seconds = np.arange(round(echo_time_s * RATE_HZ)) / RATE_HZ
    room = rng.normal(size=len(seconds)) * 1e-3 ** (seconds / echo_time_s) * (seconds > 0.0025)
    room *= ECHO_GAIN / np.linalg.norm(room)
    room[0] = 1
    size = 1 << (len(samples) + len(room)).bit_length()
    echoed = np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(room, size))[: len(samples)]
    pink = np.fft.rfft(rng.normal(size=size)) / np.sqrt(np.fft.rfftfreq(size, 1 / RATE_HZ).clip(100))
    noise = np.fft.irfft(pink)[: len(samples)]
    return np.asarray(echoed + noise * NOISE_GAIN * echoed.std() / noise.std(), np.float32)
