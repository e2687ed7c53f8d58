"""The speaker scorer that needs no download: measures along the DTW path, and pooled embeddings."""

import numpy as np
import soxr

from edgevoice.engines.fused.encoder import FRAME_WEIGHT, Encoder, unit
from edgevoice.engines.fused.encoder.spectrum import correlations, harmonics_of, of_bands_heard, peaks_of
from edgevoice.engines.fused.parts import Candidate, Measures
from edgevoice.engines.fused.phrase.alignment import AlignedTakes, mean_cosine
from edgevoice.engines.protocol import Model
from edgevoice.values import RATE_HZ, Floats, Samples, Utterance

FAMILY_SPEEDS = (0.72, 0.8, 0.87, 0.93, 1.07, 1.15, 1.25, 1.38)
ECHO_TIMES_S = (0.4, 0.6)
ECHO_GAIN = NOISE_GAIN = 0.32
LOW_BANDS = 20


class BuiltinScorer:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    def enroll(self, takes: AlignedTakes) -> Model:
        encoder = self._encoder
        weight = takes.warped(rows[:, FRAME_WEIGHT, None] for rows in takes.rows).mean(axis=0)[:, 0]
        voices = unit(takes.warped(unit(rows[:, encoder.voice]) for rows in takes.rows))
        voiceprints = np.array([encoder.voiceprint(rows) for rows in takes.rows])
        consistency = np.average(mean_cosine(voices), weights=weight**2) + mean_cosine(voiceprints[:, :1])
        return {
            "voice": unit(takes.warped(map(self._voice_at_a_door, takes.takes)).sum(axis=0)),
            "weight": weight,
            "harmonics": takes.warped(harmonics_of(r[:, encoder.spectrum]) for r in takes.rows).mean(axis=0),
            "voiceprint": unit(voiceprints.sum(axis=0)),
            "family": np.mean([self._family(take) for take in takes.takes], axis=0),
            "consistency": consistency / 2,
        }

    def measure(self, model: Model, candidate: Candidate) -> Measures:
        encoder, aligned = self._encoder, candidate.rows[candidate.path]
        weight = model["weight"] * aligned[:, FRAME_WEIGHT]
        weight /= weight.sum() + 1e-6
        heard, spectrum = encoder.voiceprint(candidate.rows), aligned[:, encoder.spectrum]
        voiceprint, timbre = np.vecdot(model["voiceprint"], heard).tolist()
        by_band = of_bands_heard(correlations(model["peaks"], peaks_of(spectrum), weight), spectrum)
        return {
            "aligned_voice": float(weight @ np.vecdot(model["voice"], unit(aligned[:, encoder.voice]))),
            "intonation": float(weight @ np.vecdot(model["harmonics"], harmonics_of(spectrum))),
            "detail": float(by_band.mean()),
            "low_detail": float(by_band[:LOW_BANDS].mean()),
            "unevenness": float(by_band.std()),
            "voiceprint": voiceprint,
            "timbre": timbre,
            "family": float(model["family"] @ heard[0]),
            "consistency": model["consistency"].item(),
        }

    def _family(self, take: Utterance) -> Floats:
        """The mean voiceprint at other speeds: what remains of this voice once its pitch and size vary."""
        samples = take.samples[: take.end - take.offset]
        shifted = (soxr.resample(samples, RATE_HZ * speed, RATE_HZ) for speed in FAMILY_SPEEDS)
        voiceprints = [self._encoder.voiceprint(self._encoder.encode(copy))[0] for copy in shifted]
        return np.asarray(np.mean(voiceprints, axis=0), np.float32)

    def _voice_at_a_door(self, take: Utterance) -> Floats:
        """Each row's voice vector under echo and noise, so that a model holds what survives them."""
        encoder = self._encoder
        copies = (_at_a_door(take.samples, time_s) for time_s in ECHO_TIMES_S)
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
