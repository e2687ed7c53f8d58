import math

import numpy as np
import pytest
from fixtures.signal_references import cost, dtw_distance, in_band
from hypothesis import given, settings
from hypothesis import strategies as st

from edgevoice.dsp import dtw


@st.composite
def tasks(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    dims = draw(st.sampled_from([1, 2, 2, 2, 3, 4, 9, 33]))
    a, b = (rng.normal(0, 2, (draw(st.integers(1, 45)), dims)).astype(np.float32) for _ in "ab")
    if draw(st.booleans()):  # Whole numbers, like real epochs, make ties.
        a, b = a.round(), b.round()
    return a, b, draw(st.none() | st.integers(1, 20))


@settings(max_examples=300)
@given(tasks())
def test_distance_and_path_match_the_reference(task):
    a, b, band = task
    expected = pytest.approx(dtw_distance(*task), rel=1e-4, abs=1e-6)
    assert dtw.distance(a, b, band=band) == expected
    assert dtw.distance(b, a, band=band) == expected

    distance, pairs = dtw.path(a, b, band=band)
    steps = np.diff(pairs, axis=0, prepend=[[-1, -1]])
    assert distance == expected
    assert (pairs[0].tolist(), pairs[-1].tolist()) == ([0, 0], [len(a) - 1, len(b) - 1])
    assert set(map(tuple, steps.tolist())) <= {(0, 1), (1, 0), (1, 1)}
    assert all(in_band(i, j, len(a), len(b), band) for i, j in pairs)
    assert steps.sum(axis=1) @ [cost(a[i], b[j]) for i, j in pairs] / (len(a) + len(b)) == expected


@given(tasks(), st.sampled_from([np.nan, np.inf]), st.integers(0, 44), st.booleans())
def test_a_value_that_is_not_finite_never_gives_a_match(task, value, row, in_a):
    a, b, band = task
    damaged = a if in_a else b
    damaged[row % len(damaged), 0] = value
    assert dtw.distance(a, b, band=band) == math.inf
    assert dtw.path(a, b, band=band).pairs.size == 0


def test_a_slowed_copy_is_at_no_distance_whatever_its_layout():
    a = np.random.default_rng(0).normal(size=(6, 40)).T
    distance, pairs = dtw.path(a, a.repeat(3, axis=0))
    assert distance == 0
    assert pairs.tolist() == [[j // 3, j] for j in range(120)]


@pytest.mark.parametrize(
    ("shape", "options"),
    [((0, 2), {}), ((4, 3), {}), ((4, 2), {"band": 0})],
)
def test_a_task_that_the_kernel_would_misread_is_refused(shape, options):
    with pytest.raises(ValueError, match=r"shapes|band"):
        dtw.distance(np.ones(shape), np.ones((5, 2)), **options)
