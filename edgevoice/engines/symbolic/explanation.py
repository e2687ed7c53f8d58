"""Why a match of the symbolic engine went as it did."""

import numpy as np

from edgevoice.engines.symbolic.assertion import DIVISIONS, PARTS, by_feature
from edgevoice.engines.symbolic.similarity import event_similarities
from edgevoice.engines.symbolic.spectrum import Doubles
from edgevoice.explanation import Explanation, Gauge, Interval, Intervals


def explain(model: Doubles, assertion: Doubles, score: float, threshold: float) -> Explanation:
    enrolled, heard = by_feature(model), by_feature(assertion)
    alike = by_feature(event_similarities(model, assertion))
    whole = []
    for feature in alike:
        columns = max(1, feature.events // PARTS)
        names = ["F1", "F2", "F3"] if feature.name == "formants" else [feature.name] * (columns == 1)
        unit = feature.unit.removeprefix("log2 ")
        for column, name in enumerate(names):
            bounds = np.array([enrolled[feature][column], heard[feature][column]])
            whole.append(Interval(f"{name} ({unit})", *(bounds if unit == feature.unit else 2**bounds)))
    by_part = {
        feature.name: events.reshape(PARTS, -1).mean(1)[-DIVISIONS[-1] :]
        for feature, events in alike.items()
        if feature.events >= PARTS
    }
    worst, next_worst = sorted(by_part, key=lambda name: by_part[name].mean())[:2]
    return Explanation(
        [Gauge("similarity", score, threshold, 0.25)],
        f"it is unlike the enrolled takes, most of all in {worst} and {next_worst}",
        Intervals(whole, by_part),
    )
