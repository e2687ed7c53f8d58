"""The frame, network and spotting kernels against plain references."""

import numpy as np
import pytest
from fixtures.voices import speak
from hypothesis import given
from hypothesis import strategies as st

from edgevoice.dsp.epochs import EpochCoder
from edgevoice.dsp.frames import EPOCH_BAND_HZ, FRAME, HOP, Framer
from edgevoice.engines.fused.encoder import SPEECH, WEIGHTS, Encoder, Encoding, shipped_encoder, unit
from edgevoice.engines.fused.encoder.network import Run
from edgevoice.engines.fused.phrase import streaming_dtw

seeds = st.integers(0, 2**32 - 1)


@pytest.fixture(scope="module")
def weights():
    with np.load(WEIGHTS) as stored:
        return dict(stored)


def noise(seed, frames):
    rng = np.random.default_rng(seed)
    coloured = np.convolve(rng.normal(size=frames * FRAME), rng.normal(size=rng.integers(1, 30)), "same")
    return (coloured * 10 ** rng.uniform(-4, -1)).astype(np.float32)


@given(seeds, st.integers(1, 40))
def test_spectrum_matches_numpy(weights, seed, frames):
    audio, window, bank = noise(seed, frames), weights["window"], weights["filterbank"]
    padded = np.pad(audio.astype(float), (len(window) - HOP, 0))
    hops = np.lib.stride_tricks.sliding_window_view(padded, len(window))[::HOP]
    power = np.abs(np.fft.rfft(hops * window, 2 * (bank.shape[1] - 1))) ** 2 @ bank.T
    level = np.convolve(power.mean(axis=1), np.ones(40) / 40)[: len(power), None]
    spectrum, _ = Framer(shipped_encoder().filterbank).push(audio)
    assert spectrum.mT.reshape(power.shape) == pytest.approx(np.log1p(power / level / 1e-5) / 2.5, abs=2e-3)


@given(seeds, st.integers(1, 10))
def test_epoch_statistics_count_each_epoch_in_the_hop_where_it_ends(seed, frames):
    audio, expected, end = noise(seed, frames), np.zeros((2 * frames, 8)), 0
    for duration, shape, _ in EpochCoder(*EPOCH_BAND_HZ).push(audio):
        end += int(duration)
        expected[end // HOP, sum(duration >= edge for edge in (3, 6, 11, 20, 36))] += duration / HOP
        expected[end // HOP, 6:] += 1 / 32, shape / 32
    _, statistics = Framer(shipped_encoder().filterbank).push(audio)
    assert statistics.reshape(-1, 8) == pytest.approx(3 * np.sqrt(expected.clip(max=4)), abs=1e-5)


def stored(x):
    return np.floor(x * 16 + 0.5).clip(0, 127) / 16


def convolve(weights, name, x, stride=1, dilation=1, relu=True):
    x, weight = stored(x), weights[f"{name}.weight"].astype(float)
    outputs, taps, reach, channels = weight.shape
    padded = np.pad(x, (((taps - 1) * dilation, 0), (reach // 2, reach // 2), (0, 0)))
    y = weights[f"{name}.bias"] + weights[f"{name}.scale"] * sum(
        padded[tap * dilation :][: len(x), side : side + x.shape[1] : stride] @ weight[:, tap, side].T
        for tap in range(taps)
        for side in range(reach)
    )
    return np.maximum(y, 0) + (x if outputs == channels and stride == 1 else 0) if relu else y


@pytest.mark.parametrize("frames", [1, 7, 25, 60])
def test_network_matches_plain_convolutions(weights, frames):
    # Scales and biases on a binary grid leave nothing to the rounding of floats.
    grids = {"scale": 2**16, "bias": 2**8}
    weights = {
        name: np.round(values * grid) / grid if (grid := grids.get(name.split(".")[-1])) else values
        for name, values in weights.items()
    }
    encoder = Encoder(weights)
    spectrum, statistics = Framer(encoder.filterbank).push(speak()[11_000:][: frames * FRAME])
    x = spectrum
    for index, stride in enumerate(weights["strides"]):
        x = convolve(weights, f"plane{index}", x, stride)
    x = convolve(weights, "merge", np.c_[x.reshape(frames, -1), statistics][:, None])
    for index, dilation in enumerate(weights["dilations"]):
        if index == weights["fork_at"]:
            phrase = convolve(weights, "fork", x)
        x = convolve(weights, f"block{index}", x, dilation=dilation)
    for index, dilation in enumerate(weights["phrase_dilations"]):
        phrase = convolve(weights, f"phrase_block{index}", phrase, dilation=dilation)
    heads = convolve(weights, "phrase", phrase, relu=False), convolve(weights, "heads", x, relu=False)
    expected = np.dstack([convolve(weights, "wide", x), *heads])
    rows = Run(encoder.network).push(spectrum, statistics)
    assert rows[:, encoder.spectrum.stop :] == pytest.approx(expected[:, 0], abs=1e-5)


@given(st.lists(st.integers(0, 20_000), max_size=8))
def test_rows_are_identical_for_any_blocks(cuts):
    audio, encoding = speak()[8000:28_000], Encoding(shipped_encoder())
    in_blocks = np.concatenate([encoding.push(block) for block in np.split(audio, sorted(cuts))])
    assert np.array_equal(in_blocks, Encoding(shipped_encoder()).push(audio))


def test_rows_do_not_depend_on_the_level():
    encoder = shipped_encoder()
    assert encoder.encode(speak() / 64)[:-10] == pytest.approx(encoder.encode(speak())[:-10], abs=1e-2)


def spot(template, rows):
    """For each row, the total and path of the best match of the whole template ended by then."""
    best, ends = [(np.inf, [])] * len(template), []
    for now, row in enumerate(rows):
        costs, before, best = 1 - template @ row[:-4], best, []
        for cell, cost in enumerate(costs):
            passed_over = streaming_dtw.PAUSE_COST + row[SPEECH] * max(cost - streaming_dtw.MISFIT_FROM, 0)
            options = [(before[cell][0] + passed_over, before[cell][1])]
            for by in range(1, min(streaming_dtw.REACH, cell + 1) + 1):
                total, path = before[cell - by] if by <= cell else (0, [])
                total += costs[cell - by + 1 : cell + 1].sum() + (by - 1) * streaming_dtw.HURRY_COST
                options.append((total, path + [now] * by))
            best.append(min(options))
        ends.append(best[-1])
    return ends


@given(seeds, st.lists(st.integers(1, 40), min_size=1, max_size=4), st.integers(1, 30), st.integers(1, 9))
def test_spotter_matches_the_recurrence_for_any_blocks(seed, lengths, frames, block):
    rng = np.random.default_rng(seed)
    phrases = [unit(rng.normal(size=(length, 5)).astype(np.float32)) for length in lengths]
    rows = np.c_[unit(rng.normal(size=(frames, 5))), rng.random((frames, 4))].astype(np.float32)
    templates = streaming_dtw.Templates(phrases, slice(0, 5))
    stream = streaming_dtw.StreamingDtw(templates)
    pushed = [stream.push(rows[first : first + block]) for first in range(0, frames, block)]
    costs, starts = map(np.concatenate, zip(*pushed, strict=True))
    for which, phrase in enumerate(phrases):
        ends = spot(phrase, rows)
        assert costs[:, which] == pytest.approx([total / len(phrase) for total, _ in ends], abs=1e-5)
        total, path = ends[-1]
        if np.isfinite(total):
            assert (starts[-1, which], templates.path(which, rows).tolist()) == (path[0], path)
        else:
            assert templates.path(which, rows) is None
