from math import inf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgevoice.evaluation.layout import Identity
from edgevoice.evaluation.metrics import TRIAL, Kind, Suggestion, Sweep, summarise

PEOPLE = [Identity(name, "phrase") for name in "abc"]
scores = st.lists(st.integers(-9, 9).map(float) | st.just(-inf), min_size=1, max_size=30).map(np.array)


def result_of(*files):
    """Each file is (its speaker's number, its scores against a, b and c). The threshold is 5."""
    rows = [
        (Kind.OWNER if claimed == speaker else Kind.IMPOSTOR, claimed, found[claimed], 5, found[claimed] >= 5)
        for speaker, found in files
        for claimed in sorted(range(len(found)), key=lambda claimed: claimed != speaker)
    ]
    return summarise("engine", "test", np.array(rows, TRIAL), PEOPLE)


def test_a_worked_example():
    result = result_of((0, [9, 1, 2]), (0, [4, 6, 0]), (1, [3, 3, 1]), (2, [-inf] * 3))
    assert (result.far, result.frr) == (12.5, 75)
    assert result.err == pytest.approx((12.5 * 75) ** 0.5)
    assert result.eer == 25
    assert result.cmc == [25, 75, 75], "a tie and an unscored file count against the owner"
    assert result.suggested == Suggestion(7.5, 0, 75)
    assert (result.unscored, result.wrong_phrase_far) == (3, None)
    errors = [(s.speaker, s.frr, s.far_as_target, s.far_as_impostor, s.rank_1) for s in result.speakers]
    assert errors == [("a", 50, 0, 25, 50), ("b", 100, pytest.approx(100 / 3), 0, 0), ("c", 100, 0, 0, 0)]


def test_with_no_impostors_nothing_is_claimed_about_them():
    result = result_of((0, [9]), (0, [1]))
    assert result.frr == 50
    assert (result.far, result.err, result.eer, result.suggested, result.rank(1)) == (None,) * 5


@given(scores, scores)
def test_the_suggested_threshold_has_the_rates_given_for_it(owner, impostor):
    suggested = Sweep(owner, impostor).suggestion()
    assert (suggested is None) == (owner.max() <= impostor.max())
    if suggested:
        assert suggested.far == 100 * np.mean(impostor >= suggested.threshold) == 0
        assert suggested.frr == pytest.approx(100 * np.mean(owner < suggested.threshold))
        assert suggested.frr == pytest.approx(100 * np.mean(owner <= impostor.max()))


@given(scores, scores)
def test_the_det_curve_runs_from_accepting_all_to_accepting_none(owner, impostor):
    far, frr = np.array(Sweep(owner, impostor).det()).T
    assert (far[0], frr[0], far[-1], frr[-1]) == (100, 0, 0, 100)
    assert (np.diff(far) <= 0).all() and (np.diff(frr) >= 0).all()


def test_eer_of_unit_gaussians_two_apart():
    owner, impostor = np.random.default_rng(0).normal([[2], [0]], 1, (2, 50_000))
    assert Sweep(owner, impostor).eer() == pytest.approx(15.87, abs=0.3)
