"""Error rates and curves from scored trials. Rates are in percent, and None where no trial bears on them."""

from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from edgevoice.evaluation.layout import Identity

TARGET_FAR = 0.001
CURVE_POINTS = 400
HISTOGRAM_BINS = 40


class Kind(IntEnum):
    OWNER = 0
    IMPOSTOR = 1
    WRONG_PHRASE = 2


TRIAL = np.dtype([("kind", "u1"), ("claimed", "i4"), ("score", "f8"), ("threshold", "f8"), ("passed", "?")])
"""One file against one model. A file's trials are adjacent, the owner's first. Unscored is -inf."""

Trials: TypeAlias = NDArray[Any]
Scores: TypeAlias = NDArray[np.float64]


class SpeakerErrors(Struct, frozen=True):
    speaker: str
    owner_trials: int
    frr: float | None
    far_as_target: float | None
    far_as_impostor: float | None
    rank_1: float | None


class Suggestion(Struct, frozen=True):
    threshold: float
    far: float
    frr: float


class Histogram(Struct, frozen=True):
    edges: list[float]
    counts: dict[str, list[int]]


class Result(Struct, frozen=True, kw_only=True):
    """One engine in one condition."""

    engine: str
    condition: str
    trials: dict[str, int]
    unscored: int
    far: float | None
    frr: float | None
    err: float | None
    wrong_phrase_far: float | None
    eer: float | None
    threshold: float | None
    suggested: Suggestion | None
    cmc: list[float]
    """Identification rate at rank 1, 2, ..."""
    speakers: list[SpeakerErrors]
    det: list[tuple[float, float]]
    histogram: Histogram | None

    def rank(self, k: int) -> float | None:
        return self.cmc[min(k, len(self.cmc)) - 1] if self.cmc else None


def summarise(engine: str, condition: str, trials: Trials, identities: list[Identity]) -> Result:
    """`claimed` in each trial indexes `identities`."""
    by_kind = {kind.name.lower(): trials[trials["kind"] == kind] for kind in Kind}
    owner, impostor, wrong_phrase = by_kind.values()
    scored = trials[np.isfinite(trials["score"])]
    far, frr = _percent(impostor["passed"]), _percent(~owner["passed"])
    sweep = Sweep(owner["score"], impostor["score"]) if len(owner) and len(impostor) else None
    heard = (np.cumsum(trials["kind"] == Kind.OWNER) - 1)[trials["kind"] == Kind.IMPOSTOR]
    # A tie counts against the owner.
    rivals = np.bincount(heard, impostor["score"] >= owner["score"][heard], len(owner))
    ranks = np.where(np.isfinite(owner["score"]), rivals + 1.0, np.inf)
    candidates = 1 + int(np.bincount(heard).max(initial=0))
    found = np.searchsorted(np.sort(ranks), np.arange(1, candidates + 1), "right")
    return Result(
        engine=engine,
        condition=condition,
        trials={name: len(rows) for name, rows in by_kind.items()},
        unscored=len(trials) - len(scored),
        far=far,
        frr=frr,
        err=None if far is None or frr is None else (far * frr) ** 0.5,
        wrong_phrase_far=_percent(wrong_phrase["passed"]),
        eer=sweep.eer() if sweep else None,
        threshold=float(np.median(scored["threshold"])) if len(scored) else None,
        suggested=sweep.suggestion() if sweep else None,
        cmc=(100 * found / len(owner)).tolist() if sweep else [],
        speakers=_speaker_errors(owner, impostor, owner["claimed"][heard], ranks, identities),
        det=sweep.det() if sweep else [],
        histogram=_histogram(by_kind, scored["score"]) if len(scored) else None,
    )


class Sweep:
    """FAR and FRR at every threshold that changes either. A score equal to the threshold passes."""

    def __init__(self, owner: Scores, impostor: Scores) -> None:
        self._cuts = np.append(np.unique(np.concatenate([owner, impostor])), np.inf)
        self._frr = np.searchsorted(np.sort(owner), self._cuts) / len(owner)
        self._far = (len(impostor) - np.searchsorted(np.sort(impostor), self._cuts)) / len(impostor)

    def eer(self) -> float:
        nearest = np.abs(self._frr - self._far).argmin()
        return float(50 * (self._frr[nearest] + self._far[nearest]))

    def suggestion(self) -> Suggestion | None:
        """Midway across the lowest gap between scores that meets TARGET_FAR. None if nobody would pass."""
        at = int(np.argmax(self._far <= TARGET_FAR))
        if self._frr[at] == 1:
            return None
        below, above = self._cuts[at - 1 : at + 1]
        threshold = (below + above) / 2 if np.isfinite(below) else above
        return Suggestion(float(threshold), float(100 * self._far[at]), float(100 * self._frr[at]))

    def det(self) -> list[tuple[float, float]]:
        """(FAR, FRR) points, thinned evenly on a log-odds scale so that the tails keep their detail."""
        rates = np.column_stack([self._far, self._frr])
        clipped = rates.clip(1e-6, 1 - 1e-6)
        travelled = np.log(clipped / (1 - clipped)) @ [-1, 1]
        kept = np.unique(np.searchsorted(travelled, np.linspace(travelled[0], travelled[-1], CURVE_POINTS)))
        return [(far, frr) for far, frr in (100 * rates[kept]).round(4).tolist()]


def _percent(flags: NDArray[np.bool_]) -> float | None:
    return float(100 * flags.mean()) if len(flags) else None


def _speaker_errors(
    owner: Trials, impostor: Trials, intruders: NDArray[np.int32], ranks: Scores, identities: list[Identity]
) -> list[SpeakerErrors]:
    speakers = {name: n for n, name in enumerate(dict.fromkeys(identity.speaker for identity in identities))}
    speaker_of = np.array([speakers[identity.speaker] for identity in identities])

    def percents(models: NDArray[np.int32], flags: NDArray[np.bool_]) -> list[float | None]:
        who = speaker_of[models]
        totals, hits = (np.bincount(who, weights, len(speakers)).tolist() for weights in (None, flags))
        return [100 * hit / total if total else None for hit, total in zip(hits, totals, strict=True)]

    rows = zip(
        speakers,
        np.bincount(speaker_of[owner["claimed"]], minlength=len(speakers)).tolist(),
        percents(owner["claimed"], ~owner["passed"]),
        percents(impostor["claimed"], impostor["passed"]),
        percents(intruders, impostor["passed"]),
        percents(owner["claimed"], ranks == 1),
        strict=True,
    )
    return [SpeakerErrors(*row) for row in rows if any(rate is not None for rate in row[2:])]


def _histogram(by_kind: dict[str, Trials], scores: Scores) -> Histogram:
    # A few far outliers would squeeze the rest into one bar, so they join the first bin.
    edges = np.histogram_bin_edges(scores, HISTOGRAM_BINS, (np.quantile(scores, 0.005), scores.max()))
    counts = {
        name: np.histogram(rows["score"][np.isfinite(rows["score"])].clip(edges[0]), edges)[0].tolist()
        for name, rows in by_kind.items()
        if len(rows)
    }
    return Histogram(edges.tolist(), counts)
