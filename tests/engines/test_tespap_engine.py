from functools import cache

import numpy as np
import pytest
from fixtures.voices import GUEST, OTHER_PHRASE, OWNER, PHRASE, STRANGER, speak

from edgevoice.engines import load_engine
from edgevoice.engines.tespap import alignment, thresholds
from edgevoice.engines.tespap.coding import MOST_FRAMES
from edgevoice.errors import EnrollmentError
from edgevoice.pipeline import utterances_in
from edgevoice.settings import Endpoints, Settings, Tespap
from edgevoice.values import RATE_HZ, Utterance

ENGINE = load_engine(Settings(engine="tespap"))


def heard(audio):
    (utterance,) = utterances_in(Endpoints(), audio[:, None], RATE_HZ)
    return ENGINE.features(utterance)


def whole(samples):
    return ENGINE.features(Utterance(0, np.asarray(samples, np.float32), 0, len(samples)))


@cache
def model(voice, phrase=PHRASE):
    return ENGINE.model([heard(speak(phrase, voice, take)) for take in range(3)])


def test_the_thresholds_are_the_papers_equations():
    own, others = np.array([1.0, 3.0]), np.array([6.0, 12.0])
    assert thresholds.th1(own, others) == (2 * 3 + 9 * 1) / (1 + 3)
    assert thresholds.th2(own, others) == (3 + 6) / 2


def test_successive_alignment_averages_takes_of_different_pace():
    steps = np.array([[0], [10], [20], [30]], np.float32)
    takes = [steps.repeat(3, axis=0) + 2, steps.repeat(2, axis=0), steps + 1]
    np.testing.assert_allclose(alignment.merge(takes), steps.repeat(2, axis=0) + 1)


@pytest.mark.parametrize("rule", ["th1", "th2"])
def test_a_lone_user_passes_and_nothing_else_does(rule):
    roster = load_engine(Settings(engine="tespap", tespap=Tespap(rule))).roster({"owner": model(OWNER)})
    for audio in (speak(take=3), speak(take=4), speak(take=5) / 30 + 0.2):
        (match,) = roster.rank(heard(audio))
        assert (match.passed, match.tried, match.near) == (True, True, True)
    others = [speak(voice=STRANGER), speak(voice=GUEST), speak(OTHER_PHRASE), speak(take=3)[::-1]]
    for audio in [*others, speak(take=3)[:24_000]]:
        (match,) = roster.rank(heard(audio))
        assert not match.passed
        assert match.score < match.threshold


def test_each_user_ranks_first_for_their_own_voice():
    models = {voice: model(voice) for voice in (OWNER, GUEST, STRANGER)}
    for voice in models:
        features = heard(speak(voice=voice, take=4))
        best, *rest = ENGINE.roster(models).rank(features)
        assert (best.user, best.passed, [match.passed for match in rest]) == (voice, True, [False, False])


@pytest.mark.parametrize("rule", thresholds.RULES.values())
def test_rivals_and_sloppy_takes_cannot_loosen_a_threshold(rule):
    own, nobody = np.array([0.3, 0.35, 0.4]), np.empty(0)
    alone = thresholds.cautious(rule, own, nobody)
    assert thresholds.cautious(rule, own, np.array([5.0, 5.1])) == alone
    assert thresholds.cautious(rule, own, np.array([0.45, 0.6])) < alone
    assert thresholds.cautious(rule, own * 10, nobody) == thresholds.CEILING
    assert 0 < thresholds.cautious(rule, np.zeros(3), np.zeros(3)) < 0.01


@pytest.mark.parametrize("samples", [[], [0.1], np.zeros(32_000), speak()[12_000:14_000]])
def test_too_little_sound_is_neither_scored_nor_enrolled(samples):
    assert ENGINE.roster({"owner": model(OWNER)}).rank(whole(samples)) == []
    with pytest.raises(EnrollmentError, match="too little speech"):
        ENGINE.model([whole(samples)] * 3)


def test_a_long_utterance_is_thinned_from_end_to_end():
    features = whole(np.random.default_rng(0).normal(0, 0.1, 30 * RATE_HZ))
    assert len(features.sequence) == len(features.positions) <= MOST_FRAMES
    assert features.positions[-1] > 29.8 * RATE_HZ
    assert not ENGINE.roster({"owner": model(OWNER)}).rank(features)[0].passed


def test_nobody_enrolled_matches_nobody():
    assert ENGINE.roster({}).rank(heard(speak())) == []
