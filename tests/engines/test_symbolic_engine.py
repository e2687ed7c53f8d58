import json

import numpy as np
import pytest
import soundfile
from fixtures.voices import GUEST, OTHER_PHRASE, OWNER, PHRASE, STRANGER, save, speak
from hypothesis import given
from hypothesis import strategies as st

from edgevoice.engines.symbolic import build
from edgevoice.engines.symbolic.assertion import merge
from edgevoice.engines.symbolic.similarity import content, position, similarity, span
from edgevoice.errors import EnrollmentError
from edgevoice.pipeline import utterances_in
from edgevoice.settings import Endpoints, Settings
from edgevoice.values import RATE_HZ, Utterance

ENGINE = build(Settings())
intervals = st.lists(st.floats(-100, 100), min_size=2, max_size=2).map(np.sort)


def heard(audio):
    (utterance,) = utterances_in(Endpoints(), audio[:, None], RATE_HZ)
    return ENGINE.features(utterance)


def uncut(samples):
    return ENGINE.features(Utterance(0, np.asarray(samples, np.float32), 0, len(samples)))


@pytest.fixture(scope="module")
def models():
    return {v: ENGINE.model([heard(speak(voice=v, take=n)) for n in range(3)]) for v in (OWNER, GUEST)}


@pytest.fixture(scope="module")
def lock(models):
    return ENGINE.roster({OWNER: models[OWNER]})


def test_similarities_of_worked_examples():
    a, overlapping, apart = np.array([[0, 4], [2, 8], [8, 10]], float)
    assert [span(a, overlapping), content(a, overlapping)] == pytest.approx([10 / 16, 2 / 8])
    assert [span(a, apart), content(a, apart)] == pytest.approx([6 / 20, 0])
    assert [position(a, overlapping, 6), position(a, apart, 6)] == pytest.approx([0.5, 0])


@given(intervals, intervals)
def test_similarities_are_symmetric_bounded_and_highest_for_the_same_interval(a, b):
    for measure in (span, content, lambda a, b: position(a, b, 10)):
        assert measure(a, b) == pytest.approx(measure(b, a))
        assert 0 <= measure(a, b) <= 1 + 1e-9
        assert measure(a, a) == pytest.approx(1)


def test_an_event_missing_from_one_take_comes_from_the_others():
    gap = [np.nan, np.nan]
    merged = merge([np.array([[0, 2], gap, gap]), np.array([[2, 6], [1, 3], gap])])
    np.testing.assert_array_equal(merged, [[1, 4], [1, 3], gap])


def test_missing_events_are_not_alike(models):
    nothing = np.full_like(models[OWNER]["assertion"], np.nan)
    assert similarity(nothing, nothing) == 0


@pytest.mark.parametrize("gain", [1, 0.03])
def test_a_lone_owner_passes_at_any_gain(lock, gain):
    (match,) = lock.rank(heard(speak(take=3) * gain))
    assert match.passed and match.tried and match.near


@pytest.mark.parametrize(
    ("text", "voice"),
    [(PHRASE, STRANGER), (PHRASE, "en-gb"), (PHRASE, GUEST), (OTHER_PHRASE, OWNER), ("open the", OWNER)],
)
def test_other_voices_and_phrases_do_not(lock, text, voice):
    assert not any(match.passed for match in lock.rank(heard(speak(text, voice, 3))))


def test_passing_talk_is_not_a_try(lock):
    (match,) = lock.rank(heard(speak(OTHER_PHRASE, STRANGER)))
    assert not match.tried and not match.near


@pytest.mark.filterwarnings("error")
@given(st.integers(0, 12_000), st.sampled_from(["zeros", "constant", "tone", "noise", "clicks"]))
def test_what_is_not_speech_never_passes(lock, length, kind):
    n = np.arange(length)
    noise = np.random.default_rng(length).normal(size=length)
    samples = {
        "zeros": 0 * n,
        "constant": n**0,
        "tone": np.sin(n / 9),
        "noise": noise,
        "clicks": n % 320 == 160,
    }
    assert all(0 <= match.score < match.threshold for match in lock.rank(uncut(samples[kind])))


def test_takes_with_nothing_to_measure_are_refused():
    with pytest.raises(EnrollmentError, match="enough speech"):
        ENGINE.model([uncut(np.zeros(8000))] * 3)


def test_users_are_ranked_and_more_of_them_or_more_security_raise_the_threshold(models):
    guest = heard(speak(voice=GUEST, take=4))
    alone = {OWNER: models[OWNER]}
    both, (only,) = ENGINE.roster(models).rank(guest), ENGINE.roster(alone).rank(guest)
    assert [match.user for match in both] == [GUEST, OWNER]
    assert (only.user, only.score) == (OWNER, pytest.approx(both[1].score))
    assert both[1].threshold > only.threshold
    assert build(Settings(security="strict")).roster(alone).rank(guest)[0].threshold > only.threshold
    assert ENGINE.roster({}).rank(guest) == []


def test_it_serves_verify_identify_and_run_from_the_usual_enrolment(cli, owner_store, tmp_path):
    voices = [speak(take=3), speak(voice=STRANGER)]
    files = [save(tmp_path / f"{number}.wav", audio) for number, audio in enumerate(voices)]
    config = tmp_path / "symbolic.yaml"
    config.write_text(json.dumps({"engine": "symbolic", "store": str(owner_store)}))
    verified = cli("verify", *files, "--json", "--config", config).rows
    assert [row["decision"] for row in verified] == ["accept", "reject"]
    ranked = cli("identify", files[0], "--json", "--config", config).rows[0]["ranking"]
    assert ranked == [{"user": "owner", "score": pytest.approx(verified[0]["score"])}]
    decided = cli("run", "--input", files[0], "--broker", "none", "--json", "--config", config).rows
    assert [(row["event_type"], row["user"]) for row in decided] == [("accept", "owner")]


def test_real_speakers_are_identified_and_no_impostor_passes(trials):
    def takes(folder):
        return [heard(soundfile.read(path, dtype="float32")[0]) for path in sorted(folder.iterdir())]

    folders = {folder.parent.name: folder for folder in trials.glob("enroll/*/five-open-two")}
    roster = ENGINE.roster({speaker: ENGINE.model(takes(folder)) for speaker, folder in folders.items()})
    rankings = [
        (s, roster.rank(take)) for s in folders for take in takes(trials / "quiet" / s / "five-open-two")
    ]
    assert np.mean([ranking[0].user == speaker for speaker, ranking in rankings]) >= 0.9056
    assert all(m.user == speaker for speaker, ranking in rankings for m in ranking if m.passed)
