import csv
import tracemalloc

import numpy as np
import pytest
import soundfile
from fixtures.voices import speak
from hypothesis import given
from hypothesis import strategies as st

from edgevoice.dsp.endpoints import Endpointer
from edgevoice.pipeline import utterances_in
from edgevoice.settings import Endpoints
from edgevoice.values import RATE_HZ, Chunk, Utterance

LEAD, TAIL = 11_200, 19_200  # The background round a phrase from `speak`.
SHORT_CAP = Endpoints(max_utterance_s=6)


def noise(seconds, level=3e-4, slope=0.0):
    spectrum = np.fft.rfft(np.random.default_rng(1).normal(size=int(seconds * RATE_HZ)))
    shaped = np.fft.irfft(spectrum / np.maximum(np.arange(len(spectrum)), 50 * seconds) ** slope)
    return (level * shaped / shaped.std()).astype(np.float32)


def bare_phrase():
    return speak()[LEAD:-TAIL]


def utterances(*parts, settings=SHORT_CAP):
    return utterances_in(settings, np.concatenate(parts, dtype=np.float32)[:, None], RATE_HZ)


def pushes(samples, cuts, settings):
    endpointer = Endpointer(settings)
    return [*(endpointer.push(block) for block in np.split(samples, sorted(cuts))), endpointer.finish()]


def summary(batches):
    found = [item for batch in batches for item in batch if isinstance(item, Utterance)]
    return [(u.offset, u.start, u.end, u.capped, u.samples.tobytes()) for u in found]


@given(
    st.lists(st.integers(0, 400_000), max_size=60),
    st.integers(0, 400_000),
    st.builds(Endpoints, st.integers(100, 1000), st.integers(200, 2000), st.integers(6, 7)),
)
def test_any_blocks_give_the_same_utterances_each_made_of_its_chunks(cuts, length, settings):
    stream = np.concatenate([speak(), noise(1), np.tile(bare_phrase(), 7), noise(3), speak()])[:length]
    batches = pushes(stream, cuts, settings)
    assert summary(batches) == summary(pushes(stream, [], settings))

    chunks, cut_at = [], None
    for batch in batches:
        assert "cc" not in "".join("c" if isinstance(item, Chunk) else "u" for item in batch)
        for item in batch:
            assert np.array_equal(item.samples, stream[item.offset : item.offset + len(item.samples)])
            if isinstance(item, Chunk):
                assert cut_at in (None, item.offset)
                chunks, cut_at = [*chunks, item], item.offset + len(item.samples)
                continue
            assert item.offset == chunks[0].offset
            assert item.offset % 320 == 0
            assert item.offset <= item.start < item.end <= cut_at == item.offset + len(item.samples)
            assert len(item.samples) <= settings.max_utterance_s * RATE_HZ
            chunks, cut_at = [], cut_at if item.capped else None
    assert cut_at is None


@pytest.mark.parametrize("past_the_cap", [0, 1])
def test_a_stream_that_ends_at_the_cap_still_ends_its_utterance(past_the_cap):
    found = utterances(np.tile(bare_phrase(), 8)[: 6 * RATE_HZ + past_the_cap])
    assert [utterance.capped for utterance in found] == [True] * past_the_cap + [False]


def test_chunks_keep_up_with_the_stream_from_just_after_the_onset():
    stream, endpointer, speaking_at = np.concatenate([noise(2), speak()]), Endpointer(SHORT_CAP), []
    for stop in range(100, len(stream), 100):
        heard = endpointer.push(stream[stop - 100 : stop])
        if endpointer.speaking:
            assert heard[-1].offset + len(heard[-1].samples) == stop
            speaking_at.append(stop)
    assert 0 < speaking_at[0] - (2 * RATE_HZ + LEAD) < 0.2 * RATE_HZ
    assert speaking_at[-1] - (len(stream) - TAIL) == pytest.approx(0.8 * RATE_HZ, abs=0.1 * RATE_HZ)


@pytest.mark.parametrize("gain_db", [-30, -80, 90])
def test_level_does_not_move_the_endpoints(gain_db):
    (plain,), (scaled,) = utterances(speak()), utterances(speak() * 10 ** (gain_db / 20))
    assert (scaled.start, scaled.end) == pytest.approx((plain.start, plain.end), abs=2)


@pytest.mark.parametrize(
    "surround", [noise(2), np.zeros(32_000), np.zeros(0)], ids=["background", "digital silence", "nothing"]
)
def test_a_phrase_is_covered_closely(surround):
    (utterance,) = utterances(surround, bare_phrase(), surround)
    assert 0 <= len(surround) - utterance.start < 0.25 * RATE_HZ
    assert 0 <= utterance.end - len(surround) - len(bare_phrase()) < 0.25 * RATE_HZ


@pytest.mark.parametrize(("pause_s", "count"), [(0.6, 1), (1.2, 2)])
def test_only_a_long_pause_ends_an_utterance(pause_s, count):
    assert len(utterances(speak()[:-TAIL], noise(pause_s), speak()[LEAD:], settings=Endpoints())) == count


@pytest.mark.parametrize("slope", [0, 0.5, 1], ids=["white", "pink", "brown"])
def test_steady_noise_is_not_speech_but_speech_in_it_is(slope):
    steady = noise(60, 0.02, slope)
    assert not utterances(steady)
    steady[160_000 : 160_000 + len(bare_phrase())] += bare_phrase()
    (utterance,) = utterances(steady)
    assert utterance.start <= 160_000 < 160_000 + len(bare_phrase()) <= utterance.end


def test_noise_that_steps_up_becomes_the_floor():
    louder = noise(15, 0.01)
    louder[160_000 : 160_000 + len(bare_phrase())] += bare_phrase()
    step, phrase = utterances(noise(3), louder)
    assert step.offset + len(step.samples) < 8 * RATE_HZ
    assert phrase.start == pytest.approx(13 * RATE_HZ, abs=0.4 * RATE_HZ)


@pytest.mark.parametrize("level", [0, 3e-4])
@pytest.mark.parametrize("click", [np.ones(1), noise(0.02, 0.3)], ids=["impulse", "20 ms"])
def test_a_lone_click_is_not_speech(level, click):
    assert not utterances(noise(2, level), click, noise(2, level))


def test_a_knock_that_rings_in_the_room_is_not_speech_and_does_not_mask_it():
    knock = noise(0.5, 0.3) * np.geomspace(1, 1e-5, RATE_HZ // 2) + noise(0.5)
    assert not utterances(noise(2), knock, noise(2))
    (utterance,) = utterances(noise(2), knock, speak()[LEAD:] / 10 + noise(9)[: len(speak()) - LEAD])
    assert utterance.start <= 2.5 * RATE_HZ


def test_memory_stays_flat_under_endless_talk():
    endpointer, held = Endpointer(SHORT_CAP), []
    tracemalloc.start()
    for _ in range(200):
        endpointer.push(bare_phrase().copy())
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert endpointer.speaking
    assert max(held) < 1e6


@pytest.mark.parametrize(("condition", "target"), [("quiet", 0.99), ("door", 0.95)])
def test_real_phrases_give_one_utterance_that_covers_them(trials, condition, target):
    covered = []
    for span in csv.DictReader((trials / "spans.csv").read_text().splitlines()):
        if span["file"].startswith(condition):
            found = utterances(soundfile.read(trials / span["file"])[0], settings=Endpoints())
            start, end = float(span["start_s"]) * RATE_HZ, float(span["end_s"]) * RATE_HZ
            covered.append([u.start <= start and end <= u.end for u in found] == [True])
    assert np.mean(covered) >= target
