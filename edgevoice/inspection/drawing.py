"""Draws an inspection."""

import io
import textwrap
import warnings
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from edgevoice.dsp.epochs import DURATION, PEAK, SHAPE
from edgevoice.explanation import Gauge, Intervals, Numbers, Warp
from edgevoice.inspection.case import Case
from edgevoice.values import RATE_HZ

BLUE, ORANGE, GREEN, RED, GREY = "#0072b2", "#e69f00", "#00835f", "#c8381c", "#59616b"
STYLE = {
    # A name may hold dollar signs.
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 10,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.w_pad": 0.12,
    "figure.constrained_layout.h_pad": 0.07,
}
ABOVE: dict[str, Any] = {
    "loc": "lower right",
    "bbox_to_anchor": (1, 1),
    "ncols": 4,
    "borderaxespad": 0,
    "borderpad": 0.2,
}
WAVEFORM_COLUMNS = 1500
SENTENCE_COLUMNS = 95


def picture_of(case: Case, title: str, file_format: str) -> bytes:
    with rc_context(STYLE), warnings.catch_warnings(), io.BytesIO() as picture:  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        _figure(case, title).savefig(picture, format=file_format, dpi=110)
        return picture.getvalue()


def _figure(case: Case, title: str) -> Figure:
    gauges, detail = (case.explanation.gauges, case.explanation.detail) if case.explanation else ([], None)
    heights = {
        "words": 0.25 * len(textwrap.wrap(case.sentence(), SENTENCE_COLUMNS)) + 0.15,
        "waveform": 1.5,
        "epochs": 1.5,
    }
    if isinstance(detail, Warp):
        heights |= {"path": 2.8, "cost": 1.4}
    figure_height = sum(heights.values()) + 0.8 * len(gauges) + 3.6 * isinstance(detail, Intervals) + 1
    figure = Figure((11, figure_height), layout="constrained")
    heights = {"words": heights.pop("words")} | {g.name: 0.25 for g in gauges} | heights
    rows = [[name, name] for name in heights]
    if isinstance(detail, Intervals):
        rows.append(["intervals", "parts"])
        heights["intervals"] = 3.2
    axes = figure.subplot_mosaic(rows, height_ratios=list(heights.values()))  # type: ignore[arg-type]
    _words(axes["words"], case, title)
    for gauge in gauges:
        _gauge(axes[gauge.name], gauge)
    _waveform(axes["waveform"], case)
    _epochs(axes["epochs"], case)
    if isinstance(detail, Warp):
        _warp(axes["path"], axes["cost"], detail)
    if isinstance(detail, Intervals):
        _intervals(axes["intervals"], axes["parts"], detail)
    timed = [axes[name] for name in ("waveform", "epochs", "path", "cost") if name in axes]
    for panel in timed:
        panel.set_xlim(*case.view_s())
    timed[-1].set_xlabel("seconds into the file")
    return figure


def _words(axes: Axes, case: Case, title: str) -> None:
    axes.set_axis_off()
    colour = GREEN if case.match and case.match.passed else RED
    axes.set_title(title[-110:], color=GREY)
    axes.text(0, 0.92, textwrap.fill(case.sentence(), SENTENCE_COLUMNS), va="top", size=12.5, color=colour)


def _gauge(axes: Axes, gauge: Gauge) -> None:
    passed = gauge.score >= gauge.threshold
    reach = 1.15 * max(abs(gauge.score - gauge.threshold), gauge.scale)
    axes.axvspan(gauge.threshold, gauge.threshold + reach, color=GREEN, alpha=0.13, lw=0)
    axes.axvline(gauge.threshold, color="black")
    axes.plot(gauge.score, 0, "o", color=GREEN if passed else RED, ms=11)
    axes.set(xlim=(gauge.threshold - reach, gauge.threshold + reach), yticks=[])
    axes.spines["left"].set_visible(False)
    verdict = "passes" if passed else "fails"
    axes.set_title(
        f"{gauge.name.capitalize()} {verdict}: {gauge.score:.3f} against a threshold of {gauge.threshold:.3f}"
    )


def _waveform(axes: Axes, case: Case) -> None:
    first, last = (round(seconds * RATE_HZ) for seconds in case.view_s())
    shown = case.samples[first:last] if len(case.samples) else np.zeros(1)
    starts = np.arange(0, len(shown), max(1, len(shown) // WAVEFORM_COLUMNS))
    lows, highs = np.minimum.reduceat(shown, starts), np.maximum.reduceat(shown, starts)
    axes.fill_between((first + starts) / RATE_HZ, lows, highs, color=GREY, lw=0.4, zorder=2)
    for number, utterance in enumerate(case.utterances):
        label = None if number else "speech, between the endpoints"
        axes.axvspan(
            utterance.start / RATE_HZ, utterance.end / RATE_HZ, fc=(BLUE, 0.12), ec=BLUE, label=label
        )
    if case.match:
        span_s = [case.match.start / RATE_HZ, case.match.end / RATE_HZ]
        axes.plot(
            span_s, [0.03] * 2, color=ORANGE, lw=4, label="compared", transform=axes.get_xaxis_transform()
        )
    if case.utterances:
        axes.legend(**ABOVE)
    axes.set(title="Waveform", ylabel="amplitude")


def _epochs(axes: Axes, case: Case) -> None:
    epochs = case.epochs()
    times_s = np.cumsum(epochs[:, DURATION], dtype=float) / RATE_HZ
    strength = epochs[:, PEAK] / (epochs[:, PEAK].max(initial=0) + 1e-12)
    for rippled, colour, label in ((False, BLUE, "smooth"), (True, ORANGE, "with ripples")):
        rows = ((epochs[:, SHAPE] > 0) == rippled) & (strength > 0.01)
        duration_ms = 1000 * epochs[rows, DURATION] / RATE_HZ
        axes.scatter(
            times_s[rows], duration_ms, 0.5 + 14 * strength[rows], colour, lw=0, label=label, rasterized=True
        )
    axes.legend(**ABOVE, markerscale=2)
    axes.set(title="TESPAP epochs: the time between zero crossings (larger dots are louder)", ylabel="ms")


def _warp(path_axes: Axes, cost_axes: Axes, warp: Warp) -> None:
    low, high = np.nanquantile(warp.cost, [0.01, 0.9])
    extent = (*warp.span_s, 0, 100)
    path_axes.set_facecolor("#dddddd")
    path_axes.imshow(warp.cost, "Blues_r", vmin=low, vmax=high, origin="lower", aspect="auto", extent=extent)
    path_axes.plot(*_broken_at_pauses(warp.path_s, warp.path_percent), color=ORANGE, lw=2.2)
    path_axes.set(
        title="DTW path: dark is alike, grey is not compared, and a good match follows a dark line",
        ylabel="% of enrolled phrase",
    )
    for (name, costs), colour in zip(warp.path_costs.items(), (BLUE, GREEN), strict=False):
        cost_axes.plot(*_broken_at_pauses(warp.path_s, costs), color=colour, label=name)
    for axes in (path_axes, cost_axes):
        axes.axvspan(*warp.costliest_s(), fc=(RED, 0.1), ec=RED, label="costliest stretch")
    cost_axes.legend(**ABOVE)
    cost_axes.set(title="Cost along the path: lower is better", ylabel="cost", ylim=(0, None))


def _broken_at_pauses(times_s: Numbers, values: Numbers) -> tuple[Numbers, Numbers]:
    gaps = np.flatnonzero(np.diff(times_s) > 0.1) + 1
    return np.insert(times_s, gaps, np.nan), np.insert(values, gaps, np.nan)


def _intervals(axes: Axes, part_axes: Axes, intervals: Intervals) -> None:
    for row, interval in enumerate(intervals.whole):
        both = np.array([interval.enrolled, interval.heard])
        known = both[np.isfinite(both)]
        if not len(known):
            continue
        for bounds, shift, colour, name in zip(
            both, (-0.2, 0.2), (BLUE, ORANGE), ("enrolled", "heard"), strict=True
        ):
            across = (bounds - known.min()) / (np.ptp(known) + 1e-9)
            axes.plot(across, [row + shift] * 2, color=colour, lw=5, label=None if row else name)
            digits = 0 if abs(known).max() > 50 else 2
            words = "{:.{n}f} to {:.{n}f}".format(*bounds, n=digits) if np.isfinite(bounds).all() else "none"
            axes.text(1.05, row + shift, words, va="center", size=8, color=GREY)
    axes.set_yticks(range(len(intervals.whole)), [interval.name for interval in intervals.whole])
    axes.set(title="Intervals", xticks=[], xlim=(-0.03, 1.4), ylim=(len(intervals.whole) - 0.5, -0.5))
    axes.legend(**ABOVE)
    alike = np.array(list(intervals.by_part.values()))
    part_axes.imshow(alike, "Reds_r", vmin=-0.4, vmax=0.8, aspect="auto")
    for (row, part), value in np.ndenumerate(alike):
        part_axes.text(part, row, f"{value:.2f}", ha="center", va="center", size=9)
    part_axes.set_yticks(range(len(alike)), list(intervals.by_part))
    part_axes.set_xticks(range(alike.shape[1]), [str(part + 1) for part in range(alike.shape[1])])
    part_axes.set(title="Similarity: red is unlike", xlabel="fifth of the phrase")
