"""The paper's two ways to place a speaker's threshold between their own distances and other people's."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from edgevoice.values import Floats

Rule: TypeAlias = Callable[[Floats, Floats], float]

# Measured on the corpus's train split by benchmarks/tespap_paper.py, for strangers saying the owner's phrase.
STRANGERS = np.array([0.82, 0.99, 1.19], np.float32)
"""Their distances near the 10th, 50th and 90th percentiles."""
CEILING = 0.71
"""Fewer than one in a hundred comes closer than this."""
FLOOR = 1e-3


def th1(own: Floats, others: Floats) -> float:
    """Equation 4: equally many standard deviations from the two means."""
    own_spread, others_spread = own.std(), others.std()
    if own_spread + others_spread == 0:
        return float(min(own.mean(), others.mean()))
    return float((own.mean() * others_spread + others.mean() * own_spread) / (own_spread + others_spread))


def th2(own: Floats, others: Floats) -> float:
    """Equation 7: midway between the speaker's farthest take and the nearest of anyone else's."""
    return float(np.mean([own.max(), others.min()]))


RULES: dict[str, Rule] = {"th1": th1, "th2": th2}


def cautious(rule: Rule, own: Floats, others: Floats) -> float:
    """Typical strangers always stand in as rivals, so one user is enough and more users only tighten it.

    Both rules loosen without limit for takes that are unlike each other; the ceiling stops that.
    """
    candidates = [rule(own, rivals) for rivals in (STRANGERS, others) if len(rivals)]
    return max(FLOOR, min(CEILING, *candidates))
