import numpy as np
import pytest
from fixtures import signal_references
from hypothesis import given
from hypothesis import strategies as st

from edgevoice.dsp.epochs import DURATION, PEAK, SHAPE, EpochCoder

SECOND = np.arange(16_000) / 16_000


@given(st.integers(0, 2**32), st.integers(50, 900), st.integers(1000, 7900), st.lists(st.integers(0, 1500)))
def test_epochs_match_the_reference_for_any_blocks(seed, low_hz, high_hz, cuts):
    samples = np.random.default_rng(seed).normal(0, 0.1, 1500).astype(np.float32)
    whole = EpochCoder(low_hz, high_hz).push(samples)
    expected = signal_references.epochs(samples, low_hz / 16_000, high_hz / 16_000)
    np.testing.assert_allclose(whole, expected, rtol=1e-5)

    coder = EpochCoder(low_hz, high_hz)
    assert np.array_equal(
        np.concatenate([coder.push(block) for block in np.split(samples, sorted(cuts))]), whole
    )


@pytest.mark.parametrize(("third_harmonic", "shape"), [(0, 0), (0.6, 1)])
def test_a_tone_on_a_dc_offset_gives_half_periods(third_harmonic, shape):
    tone = np.sin(2 * np.pi * 400 * SECOND) + third_harmonic * np.sin(2 * np.pi * 1200 * SECOND) + 3
    settled = EpochCoder(20, 7000).push(tone)[-100:]
    assert set(settled[:, DURATION]) == {20}
    assert set(settled[:, SHAPE]) == {shape}


def test_digital_silence_is_one_flat_epoch_and_keeps_its_place_in_the_stream():
    burst = np.sin(2 * np.pi * 500 * SECOND[:1600])
    epochs = EpochCoder(100, 4000).push(np.concatenate([burst, np.zeros(160_000), -burst]))
    silence = epochs[epochs[:, DURATION].argmax()]
    assert silence[DURATION] > 155_000
    assert silence[SHAPE] == 0
    assert silence[PEAK] < 1e-12
    assert 163_200 - 17 <= epochs[:, DURATION].sum() < 163_200


@pytest.mark.parametrize("band_hz", [(0, 4000), (4000, 300), (300, 8000)])
def test_a_band_that_would_make_the_filter_unstable_is_refused(band_hz):
    with pytest.raises(ValueError, match="not a band"):
        EpochCoder(*band_hz)
