import numpy as np
import pytest
import soxr
from fixtures.faulty_channels import FAULTS, with_faulty_channel
from fixtures.signal_references import butterworth
from fixtures.voices import speak
from hypothesis import given
from hypothesis import strategies as st

from edgevoice.dsp.conditioning import HIGH_PASS_HZ, Conditioner
from edgevoice.errors import AudioError

RATES_HZ = [8000, 11_025, 16_000, 22_050, 44_100, 48_000, 96_000]


def conditioned(channels, rate_hz=16_000, cuts=()):
    audio = np.column_stack(channels).astype(np.float32)
    conditioner = Conditioner(rate_hz, len(channels))
    blocks = [conditioner.push(block) for block in np.split(audio, sorted(cuts))]
    return np.concatenate([*blocks, conditioner.finish()])


def tone(pitch_hz, rate_hz=16_000):
    return 0.1 * np.sin(2 * np.pi * pitch_hz * np.arange(rate_hz) / rate_hz)


def test_the_filter_matches_the_reference():
    noise = np.random.default_rng(0).normal(0, 0.1, 2000)
    expected = list(butterworth(noise - noise[0], HIGH_PASS_HZ / 16_000, high=True))
    np.testing.assert_allclose(conditioned([noise]), expected, atol=1e-6)


@pytest.mark.parametrize("rate_hz", RATES_HZ)
def test_every_rate_gives_the_same_samples_and_dc_makes_no_thump(rate_hz):
    found = conditioned([tone(1000, rate_hz) + 0.5], rate_hz)
    np.testing.assert_allclose(found[50:-50], conditioned([tone(1000)])[50:-50], atol=1e-3)
    assert np.abs(found).max() < 0.12
    assert not conditioned([np.full(rate_hz, 0.5)], rate_hz).any()


def test_sound_above_the_band_does_not_alias_into_it():
    assert np.abs(conditioned([tone(11_000, 48_000)], 48_000)[500:-500]).max() < 1e-5


@given(st.sampled_from(RATES_HZ), st.integers(1, 4), st.lists(st.integers(0, 9000), max_size=30))
def test_block_size_changes_no_bit(rate_hz, channels, cuts):
    swells = np.sin(np.arange(9000) / 900 + np.arange(channels)[:, None] * 2) ** 4 * np.geomspace(
        1e-3, 1, 9000
    )
    audio = list(np.random.default_rng(0).normal(0, 0.1, (channels, 9000)) * swells)
    assert np.array_equal(conditioned(audio, rate_hz, cuts), conditioned(audio, rate_hz))


@pytest.mark.parametrize(
    "other",
    [np.zeros(16_000), np.full(16_000, 0.4), -tone(700), 2 * tone(50), tone(3300) / 100],
    ids=["silent", "stuck", "opposite phase", "hum", "faint"],
)
def test_another_channel_takes_nothing_from_the_live_one(other):
    alone = np.abs(conditioned([tone(700)]))
    for channels in ([tone(700), other], [other, tone(700)], [other, other, other, tone(700)]):
        np.testing.assert_allclose(np.abs(conditioned(channels))[800:], alone[800:], atol=1e-4)


def mismatch(found, clean):
    """The share of `found` that is not `clean` at some level, from 0.1 s into the phrase to its end."""
    return 1 - np.corrcoef(found[12_800:-19_200], clean[12_800:-19_200])[0, 1] ** 2


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("rate_hz", [16_000, 48_000])
@pytest.mark.parametrize("hears", [False, True])
def test_a_faulty_channel_is_passed_over(fault, rate_hz, hears):
    for place in range(3):
        audio = soxr.resample(with_faulty_channel(speak(), fault, hears, place, seed=place), 16_000, rate_hz)
        assert mismatch(conditioned(list(audio.T), rate_hz), conditioned([speak()])) < 0.02


def test_the_only_live_channel_is_kept_through_a_knock():
    rng = np.random.default_rng(0)
    live, unused = speak() + rng.normal(0, 1e-3, len(speak())), rng.normal(0, 3e-5, len(speak()))
    live[4000:4080] += 0.8
    np.testing.assert_allclose(conditioned([unused, live])[1600:], conditioned([live])[1600:], atol=1e-5)


def test_a_live_channel_that_moves_is_found_within_20_ms_with_no_thump():
    early = np.arange(16_000) < 8000
    found = conditioned([tone(700) * early - 0.3, tone(700) / 10 * ~early + 0.4])
    assert np.abs(found).max() < 0.12
    np.testing.assert_allclose(found[8320:], conditioned([tone(700) / 10])[8320:], atol=2e-3)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e30])
def test_a_damaged_block_is_refused_and_leaves_no_trace(value):
    good = np.column_stack([tone(700, 48_000)] * 2).astype(np.float32)
    bad = good.copy()
    bad[12_345, 1] = value
    troubled, calm = Conditioner(48_000, 2), Conditioner(48_000, 2)
    with pytest.raises(AudioError, match="damaged"):
        troubled.push(bad)
    assert np.array_equal(troubled.push(good), calm.push(good))


@pytest.mark.parametrize(("rate_hz", "channels"), [(4000, 1), (10**6, 1), (16_000, 0), (16_000, 65)])
def test_formats_past_the_limits_are_refused(rate_hz, channels):
    with pytest.raises(AudioError, match="; use "):
        Conditioner(rate_hz, channels)
