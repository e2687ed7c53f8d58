"""The calibration trials as columns, and the arithmetic that fitting does on them."""

from collections.abc import Mapping, Sequence
from math import e

import numpy as np

from edgevoice.engines.fused.calibration import WeightedSum
from training.arrays import Array
from training.rounds import OWN_PHRASE
from training.trials import Measured

NO_SCORE = -1e3
HELD = ("log_frames", "per_take", "usual_fit", "embedding_own", "campplus_own")
"""The measures of an enrolment that have no natural bounds."""


class Table:
    """`measures` have a value for each ending, and the other columns one for each trial."""

    def __init__(self, rounds: Sequence[Measured]) -> None:
        trials = [(each.round, trial) for each in rounds for trial in each.trials]
        endings = [ending for _, trial in trials for ending in trial.endings]
        self.measures = {name: np.array([ending[name] for ending in endings]) for name in endings[0]}
        self.owner, self.speaker, self.said, self.condition = (
            np.array([getattr(trial, name) for _, trial in trials])
            for name in ("owner", "speaker", "said", "condition")
        )
        self.seed, self.channel, self.speakers = (
            np.array([getattr(round_, name) for round_, _ in trials])
            for name in ("seed", "channel", "speakers")
        )
        self.setting = np.array(
            [f"{r.speakers.partition('/')[0]}, {r.channel}, {t.condition}" for r, t in trials]
        )
        self.genuine = (self.owner == self.speaker) & (self.said == OWN_PHRASE)
        self.impostor = self.owner != self.speaker
        counts = np.array([len(trial.endings) for _, trial in trials])
        self.found = counts > 0
        self._closest = np.minimum(np.cumsum(counts) - counts, len(endings) - 1)

    def closest(self, term: str) -> Array:
        """A term's value at each trial's closest ending. It means nothing where none was `found`."""
        return np.asarray(self._term(term, {})[self._closest])

    def at_endings(self, score: WeightedSum) -> Array:
        return np.asarray(
            score.bias + sum(w * self._term(term, score.ranges) for term, w in score.weights.items())
        )

    def best(self, at_endings: Array) -> Array:
        scores = np.full(len(self.found), NO_SCORE)
        scores[self.found] = np.maximum.reduceat(at_endings, self._closest[self.found])
        return scores

    def settings(self, among: Array) -> dict[str, Array]:
        return {
            str(name): np.flatnonzero(among & (self.setting == name))
            for name in np.unique(self.setting[among])
        }

    def logistic(
        self, terms: Sequence[str], good: Array, bad: Array, prior: float, ridge: float
    ) -> WeightedSum:
        """Weights whose sum is a log likelihood ratio, by Newton's method. Large settings count for less."""
        used = (good | bad) & self.found
        ranges = {
            name: tuple(np.quantile(self.closest(name)[used], (0.002, 0.998)).round(3).tolist())
            for name in terms
            if name in HELD
        }
        values = np.column_stack([self._term(term, ranges)[self._closest][used] for term in terms])
        mean, spread, is_good = values.mean(axis=0), values.std(axis=0) + 1e-9, good[used]
        scaled = np.column_stack(((values - mean) / spread, np.ones(len(values))))
        setting = np.unique(self.setting[used], return_inverse=True)[1]
        share = np.bincount(setting)[setting] ** -0.5
        share /= 2 * np.where(is_good, share[is_good].sum(), share[~is_good].sum() * prior / (1 - prior))
        weights, penalty = np.zeros(len(terms) + 1), np.diag([ridge] * len(terms) + [0])
        for _ in range(16):
            chance = (1 + np.tanh(scaled @ weights / 2)) / 2
            curvature = (scaled.T * share * chance * (1 - chance)) @ scaled + penalty
            weights -= np.linalg.solve(curvature, scaled.T @ (share * (chance - is_good)) + penalty @ weights)
        slopes = weights[:-1] / spread
        bias = weights[-1] - slopes @ mean - np.log(prior / (1 - prior))
        return WeightedSum(
            round(float(bias), 2), dict(zip(terms, slopes.round(2).tolist(), strict=True)), ranges
        )

    def _term(self, term: str, ranges: Mapping[str, tuple[float, float]]) -> Array:
        factors = (
            np.clip(self.measures[name], *ranges.get(name, (-np.inf, np.inf))) for name in term.split("*")
        )
        return np.asarray(np.prod(list(factors), axis=0))


def top(scores: Array, rate: float) -> Array:
    """The places of the highest e times this share."""
    count = max(round(e * rate * len(scores)), 1)
    return np.argpartition(scores, -count)[-count:]


def tail(scores: Array, rate: float) -> float:
    """The score that this share exceeds, if the tail is exponential. It is steadier than the few highest."""
    return float(scores[top(scores, rate)].mean())
