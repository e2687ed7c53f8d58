"""The paper's measurements of one utterance, frame by frame."""

from dataclasses import dataclass

import numpy as np

from edgevoice.engines.symbolic import silence, spectrum, voicing
from edgevoice.engines.symbolic.spectrum import Doubles
from edgevoice.values import Samples

WINDOW = 2 * silence.FRAME
FEWEST_FRAMES = 15
SPEECH_DB_SPL = 70
"""A microphone's gain is unknown, so all speech is taken to be at this level."""


@dataclass(frozen=True, slots=True)
class Tracks:
    """One row for each frame that is not silence. Pitch and formants are NaN in unvoiced frames."""

    pause_s: tuple[float, float]
    power: Doubles
    sones: Doubles
    pitch_hz: Doubles
    formants_hz: Doubles

    @property
    def blocks(self) -> Doubles:
        return spectrum.blocks_of(self.power)


def measure(samples: Samples) -> Tracks | None:
    """None if too little is left once the silence is removed."""
    kept = silence.sounding(samples)
    if kept.sum() < FEWEST_FRAMES:
        return None
    # Windows come from the unspliced signal: a splice would add a click and break the pitch period.
    frames = silence.frames_of(samples, WINDOW)[kept]
    power = spectrum.power_spectra(frames)
    power *= 10 ** (SPEECH_DB_SPL / 10) / power.sum(1).mean()
    pitch_hz = voicing.pitch_hz(frames)
    voiced = np.isfinite(pitch_hz)
    formants_hz = np.full((len(frames), 3), np.nan)
    formants_hz[voiced] = voicing.formants_hz(frames[voiced])
    pause_s = silence.pause_s(silence.frames_of(samples)[kept].ravel())
    return Tracks(pause_s, power, spectrum.specific_loudness(power), pitch_hz, formants_hz)
