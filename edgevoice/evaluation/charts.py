"""The report's DET curves, CMC curves and score histograms, each as an SVG element."""

import io
import math
import warnings
from collections.abc import Callable, Iterable
from html import escape
from statistics import NormalDist

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from edgevoice.evaluation.metrics import Histogram, Result
from edgevoice.names import printable

DET_TICKS = (0.01, 0.1, 1, 5, 20, 50, 80, 95)
COLOURS = {
    "fused": "#332288",
    "tespap": "#cc6677",
    "symbolic": "#999933",
    "owner": "#0072b2",
    "impostor": "#d55e00",
    "wrong_phrase": "#009e73",
}
GRID = "#dde1e6"
STYLE = {
    # Words stay text, so the browser's fonts show a name in any script.
    "svg.fonttype": "none",
    "font.size": 9,
    "legend.frameon": False,
    "legend.handlelength": 1.4,
    "legend.columnspacing": 1,
}


def det_chart(results: list[Result]) -> str:
    """`results` share a condition, here and in `cmc_chart`."""

    def draw(axes: Axes) -> None:
        ticks, labels = _probits(DET_TICKS), [f"{tick:g}" for tick in DET_TICKS]
        ends = ticks[0], ticks[-1]
        axes.set(xlabel="false accepts (%)", ylabel="false rejects (%)", xlim=ends, ylim=ends)
        axes.set_xticks(ticks, labels)
        axes.set_yticks(ticks, labels)
        axes.plot(ends, ends, color=GRID)
        for result in results:
            colour, curve = COLOURS[result.engine], map(_probits, zip(*result.det, strict=True))
            axes.plot(*curve, color=colour, label=result.engine, clip_on=False)
            axes.plot(*_probits([result.far or 0, result.frr or 0]), "o", color=colour, clip_on=False)

    return _chart(f"DET, {results[0].condition}", draw)


def cmc_chart(results: list[Result]) -> str:
    def draw(axes: Axes) -> None:
        lowest = min(90, 10 * math.floor(min(result.cmc[0] for result in results) / 10))
        axes.set(xlabel="rank", xlim=(1, max(2, len(results[0].cmc))))
        axes.set(ylabel="owner within this rank (%)", ylim=(lowest, 100))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        for result in results:
            ranks = range(1, len(result.cmc) + 1)
            axes.plot(ranks, result.cmc, color=COLOURS[result.engine], label=result.engine, clip_on=False)

    return _chart(f"CMC, {results[0].condition}", draw)


def histogram_chart(result: Result, histogram: Histogram, threshold: float) -> str:
    def draw(axes: Axes) -> None:
        axes.set(xlabel="score", ylabel="share of that kind of trial (%)")
        for kind, counts in histogram.counts.items():
            if total := sum(counts):
                shares, colour = [100 * count / total for count in counts], COLOURS[kind]
                area = axes.stairs(shares, histogram.edges, fill=True, label=kind.replace("_", " "))
                area.set(facecolor=(colour, 0.2), edgecolor=colour, linewidth=1.2)
        axes.axvline(threshold, color="black", linestyle="--", label="threshold")

    return _chart(f"{result.engine}, {result.condition}", draw)


def _chart(title: str, draw: Callable[[Axes], None]) -> str:
    title = printable(title)
    with rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, picture = Figure((4.8, 3.85)), io.StringIO()
        axes = figure.add_axes((0.13, 0.125, 0.83, 0.725), axisbelow=True)
        axes.set_title(title, loc="left", pad=24, weight="bold", parse_math=False)
        axes.spines[:].set_color(GRID)
        axes.spines[:].set_zorder(0)
        axes.grid(color=GRID)
        draw(axes)
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, borderaxespad=0)
        figure.savefig(picture, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return f'<svg role="img" aria-label="{escape(title)}"{picture.getvalue().partition("<svg")[2]}'


def _probits(percents: Iterable[float]) -> list[float]:
    """A rate beyond an end of the axis is drawn at that end."""
    return [NormalDist().inv_cdf(min(max(rate, DET_TICKS[0]), DET_TICKS[-1]) / 100) for rate in percents]
