"""The symbolic engine's measurements, against Praat, MoSQITo and signals with known answers."""

import numpy as np
import parselmouth
import pytest
import soundfile
import soxr
from fixtures.voices import GUEST, OWNER, STRANGER, speak
from hypothesis import given
from hypothesis import strategies as st
from mosqito.sq_metrics import loudness_zwst
from scipy.signal import lfilter

from edgevoice.engines.symbolic import silence, spectrum, voicing
from edgevoice.engines.symbolic.tracks import WINDOW, measure
from edgevoice.values import RATE_HZ

TIME_S = np.arange(RATE_HZ // 2) / RATE_HZ
REFERENCE_PA = 2e-5


def tone(hz):
    return np.sin(2 * np.pi * hz * TIME_S)


def noise():
    return np.random.default_rng(0).normal(size=len(TIME_S))


def inner_frames(samples):
    return silence.frames_of(samples, WINDOW)[1:-1]


def vowel(pitch_hz, formants_hz):
    harmonics = np.arange(1, 7000 // pitch_hz)[:, None]
    source = (np.cos(2 * np.pi * pitch_hz * harmonics * TIME_S) / harmonics).sum(0)
    poles = np.exp(np.pi * (2j * np.array(formants_hz) - 90) / RATE_HZ)
    return lfilter([1], np.poly([*poles, *poles.conj()]).real, source)


def against_praat(recordings):
    """Shares of frames that agree on voicing and (within 5%) on pitch, and each formant's median error."""
    ours, theirs = [], []
    for samples in recordings:
        tracks, sound = measure(samples), parselmouth.Sound(samples.astype(float), RATE_HZ)
        pitch, formants = sound.to_pitch(), sound.to_formant_burg()
        ours.append(np.column_stack([tracks.pitch_hz, tracks.formants_hz]))
        for at_s in (np.flatnonzero(silence.sounding(samples)) + 0.5) * silence.FRAME / RATE_HZ:
            theirs.append(
                [pitch.get_value_at_time(at_s), *(formants.get_value_at_time(n, at_s) for n in (1, 2, 3))]
            )
    ours, theirs = np.concatenate(ours), np.array(theirs)
    error = np.abs(ours / theirs - 1)[np.isfinite(ours[:, 0] + theirs[:, 0])]
    voicing_agrees = np.mean(np.isfinite(ours[:, 0]) == np.isfinite(theirs[:, 0]))
    return voicing_agrees, np.mean(error[:, 0] < 0.05), np.nanmedian(error[:, 1:], axis=0)


def sones(samples, db_spl):
    """Ours and MoSQITo's ISO 532-1 stationary loudness."""
    pascals = samples / samples.std() * REFERENCE_PA * 10 ** (db_spl / 20)
    power = spectrum.power_spectra(inner_frames(pascals / REFERENCE_PA)).mean(0)
    theirs = loudness_zwst(soxr.resample(pascals.astype(float), RATE_HZ, 48_000), 48_000)[0]
    return spectrum.specific_loudness(power).sum(), theirs


def test_pitch_and_formants_of_synthetic_speech_agree_with_praat():
    voicing_agrees, pitch_agrees, formant_error = against_praat(
        speak(voice=v) for v in (OWNER, STRANGER, GUEST)
    )
    assert voicing_agrees > 0.8
    assert pitch_agrees > 0.9
    assert formant_error.max() < 0.1


def test_pitch_and_formants_of_real_speech_agree_with_praat(corpus):
    paths = sorted(corpus.glob("words/*/open-01.flac"))
    voicing_agrees, pitch_agrees, formant_error = against_praat(
        np.tile(soundfile.read(path, dtype="float32")[0], 2) for path in paths
    )
    assert voicing_agrees > 0.8
    assert pitch_agrees > 0.9
    assert formant_error.max() < 0.1


@pytest.mark.parametrize(
    ("hz", "db_spl"), [(1000, 40), (1000, 60), (1000, 80), (125, 70), (500, 60), (4000, 60)]
)
def test_loudness_of_tones_agrees_with_mosqito(hz, db_spl):
    ours, theirs = sones(tone(hz), db_spl)
    assert ours == pytest.approx(theirs, rel=0.16)


@pytest.mark.parametrize("db_spl", [55, 70])
def test_loudness_of_noise_and_speech_agrees_with_mosqito(db_spl):
    for samples in (noise(), speak(), speak(voice=STRANGER)):
        ours, theirs = sones(samples, db_spl)
        assert ours == pytest.approx(theirs, rel=0.16)


@given(st.integers(80, 400))
def test_pitch_of_a_vowel_is_its_fundamental(pitch_hz):
    found = voicing.pitch_hz(inner_frames(vowel(pitch_hz, [700, 1200, 2600])))
    assert np.median(found) == pytest.approx(pitch_hz, rel=0.01)


@pytest.mark.parametrize("formants_hz", [(700, 1200, 2600), (300, 2300, 3000), (450, 850, 2500)])
def test_formants_of_a_vowel_are_its_resonances(formants_hz):
    found = voicing.formants_hz(inner_frames(vowel(110, [*formants_hz, 3600, 4600])))
    assert np.median(found, axis=0) == pytest.approx(formants_hz, rel=0.06)


def test_noise_has_no_pitch():
    assert np.isnan(voicing.pitch_hz(inner_frames(noise()))).all()


def test_spectral_shape_tells_a_tone_from_noise():
    pure, white = (spectrum.power_spectra(inner_frames(x)) for x in (tone(2000), noise()))
    assert spectrum.centroid(pure) == pytest.approx(0.25, abs=0.001)
    assert spectrum.centroid(white).mean() == pytest.approx(0.5, abs=0.02)
    assert spectrum.entropy_bits(pure).max() < 0.01
    assert spectrum.entropy_bits(white).mean() == pytest.approx(np.log2(10), abs=0.1)
    assert spectrum.flatness_db(pure).max() < -30
    # A periodogram of white noise is exponential, whose geometric mean is 2.5 dB under its mean.
    assert spectrum.flatness_db(white).mean() == pytest.approx(-2.5, abs=0.2)


@pytest.mark.parametrize("gain", [1, 1e-3])
def test_silence_is_removed_at_any_gain(gain):
    kept = silence.sounding(gain * np.concatenate([noise() / 300, tone(200), noise() / 300]))
    assert kept.tolist() == [False] * 25 + [True] * 25 + [False] * 25


def test_the_pause_is_the_dip_between_words_not_the_quieter_onset():
    speech = np.concatenate([tone(200)[:800] / 20, tone(200), tone(200)[:1600] / 8, tone(200)])
    assert silence.pause_s(speech) == pytest.approx((0.55, 0.65), abs=0.01)
