"""The paper's two ways to place a speaker's threshold between their own distances and other people's."""

from collections.abc import Callable

import numpy as np

from edgevoice.values import Floats


def th1(own: Floats, others: Floats) -> float:
    """Equation 4: equally many standard deviations from the two means."""
    own_spread, others_spread = own.std(), others.std()
    if own_spread + others_spread == 0:
        return float(min(own.mean(), others.mean()))
    return float((own.mean() * others_spread + others.mean() * own_spread) / (own_spread + others_spread))


def th2(own: Floats, others: Floats) -> float:
    """Equation 7: midway between the speaker's farthest take and the nearest of anyone else's."""
    return float(np.mean([own.max(), others.min()]))


RULES: dict[str, Callable[[Floats, Floats], float]] = {"th1": th1, "th2": th2}
