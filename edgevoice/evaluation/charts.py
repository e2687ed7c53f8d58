"""The report's DET curves, CMC curves and score histograms."""

import math
from statistics import NormalDist

from edgevoice.evaluation.metrics import Histogram, Result
from edgevoice.evaluation.svg import Axis, Chart

DET_TICKS = (0.01, 0.1, 1, 5, 20, 50, 80, 95)


def det_chart(results: list[Result]) -> str:
    """`results` share a condition, here and in `cmc_chart`."""
    x, y = (Axis(f"{kind} (%)", 0.01, 95, DET_TICKS, _probit) for kind in ("false accepts", "false rejects"))
    chart = Chart(f"DET, {results[0].condition}", x, y)
    chart.line([(0, 0), (100, 100)], "grid")
    for result in results:
        chart.line(result.det, result.engine)
        chart.dot(result.far or 0, result.frr or 0, result.engine)
        chart.legend(result.engine, result.engine)
    return chart.svg()


def cmc_chart(results: list[Result]) -> str:
    ranks = max(2, len(results[0].cmc))
    lowest = min(90, 10 * math.floor(min(result.cmc[0] for result in results) / 10))
    x = Axis("rank", 1, ranks, range(1, ranks + 1, math.ceil(ranks / 12)))
    y = Axis("owner within this rank (%)", lowest, 100, _round_ticks(lowest, 100))
    chart = Chart(f"CMC, {results[0].condition}", x, y)
    for result in results:
        chart.line(enumerate(result.cmc, 1), result.engine)
        chart.legend(result.engine, result.engine)
    return chart.svg()


def histogram_chart(result: Result, histogram: Histogram, threshold: float) -> str:
    edges = histogram.edges
    shares = {
        kind: [100 * count / sum(counts) for count in counts]
        for kind, counts in histogram.counts.items()
        if any(counts)
    }
    tallest = 1.05 * max(map(max, shares.values()))
    margin = edges[1] - edges[0]
    low, high = min(edges[0], threshold) - margin, max(edges[-1], threshold) + margin
    x = Axis("score", low, high, _round_ticks(low, high))
    y = Axis("share of that kind of trial (%)", 0, tallest, _round_ticks(0, tallest))
    chart = Chart(f"{result.engine}, {result.condition}", x, y)
    for kind, heights in shares.items():
        steps = [(edge, height) for at, height in enumerate(heights) for edge in edges[at : at + 2]]
        chart.line([(edges[0], 0), *steps, (edges[-1], 0)], f"area {kind}")
        chart.legend(kind.replace("_", " "), kind)
    chart.line([(threshold, 0), (threshold, tallest)], "threshold")
    chart.legend("threshold", "threshold")
    return chart.svg()


def _probit(percent: float) -> float:
    return NormalDist().inv_cdf(percent / 100)


def _round_ticks(low: float, high: float) -> list[float]:
    decade = 10.0 ** math.floor(math.log10((high - low) / 7))
    step = next(decade * times for times in (1, 2, 5, 10) if decade * times * 7 >= high - low)
    return [step * count for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
