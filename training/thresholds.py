"""Fits one scorer's voice score, and the thresholds that hold its false accepts in the worst setting."""

from itertools import permutations, product

import numpy as np
from msgspec.structs import replace

from edgevoice.engines.fused.calibration import SecondTry, WeightedSum
from training.arrays import Array
from training.rounds import ALIKE, WORDS
from training.table import HELD, Table, tail, top

CONDITIONS = ("narrow", "noise", "talk", "echo", "new_clipping")
OF_TAKES = ("takes_narrow", "takes_noise", "takes_clipping", "takes_signature")
_SHARED = ("detail", "formants", "log_frames", "per_take", *CONDITIONS, *OF_TAKES)
_COSINES = ("", "_nearest", "_door", "_cohort", "_own", "_clipped*new_clipping")
TERMS = {
    "builtin": (*(f"embedding{kind}" for kind in _COSINES), "aligned_voice", *_SHARED),
    "campplus": (*(f"campplus{kind}" for kind in _COSINES), *_SHARED),
}
OWNER_PRIOR, RIDGE = 0.05, 1e-3
"""The prior is low, so that the fit attends to the closest impostors."""
STRANGERS = {"near": 2e-2, "relaxed": 5e-3, "standard": 1e-3, "strict": 1e-4}
"""In the worst setting. With speakers and rounds left out, over all settings."""
LOOK_ALIKES = {"standard": 0.015, "strict": 0.002}
"""In quiet and at the door. The limits are 0.03 and 0.006."""
CAUTION = {"builtin": 3.0, "campplus": 1.5}
"""Aim at this many times fewer, as other voices may be closer. The built-in encoder knows these words."""
STEPS, SHARPNESS = 200, 4
DECAY = {"builtin": 0.03, "campplus": 0.01}
"""With less, the descent learns these few channels, and lets impostors in through those left out."""
SPEAKER_FOLDS, ROUND_FOLDS = 3, 3


def voice_score(table: Table, scorer: str, among: Array) -> WeightedSum:
    """A likelihood ratio alone would let more impostors in through some conditions than through others.

    So the weights that say nothing of the voice then move, to refuse the fewest owners at the worst setting's
    threshold. A soft maximum and a soft count keep any one trial from steering that descent.
    """
    words = among & (table.speakers == WORDS)
    score = table.logistic(TERMS[scorer], words & table.genuine, words & table.impostor, OWNER_PRIOR, RIDGE)
    names = [
        name for name in TERMS[scorer] if name in (*CONDITIONS, *OF_TAKES, "log_frames") or "_own" in name
    ]
    scores, values = table.best(table.at_endings(score)), np.column_stack(list(map(table.closest, names)))
    mean = values[table.found].mean(axis=0)
    scale = np.where(np.isin(names, HELD), 3 * values[table.found].std(axis=0), 1)
    values, shifts = (values - mean) / scale, np.zeros(len(names))
    owners, limits = np.flatnonzero(words & table.genuine), _limits(table, among, "standard")
    for _ in range(STEPS):
        shifted = scores + values @ shifts
        tops = [trials[top(shifted[trials], rate)] for trials, rate in limits]
        tails = np.array([shifted[trials].mean() for trials in tops])
        threshold = np.logaddexp.reduce(SHARPNESS * tails) / SHARPNESS
        rise = np.exp(SHARPNESS * (tails - threshold)) @ [values[trials].mean(axis=0) for trials in tops]
        at_stake = 1 - np.tanh(threshold - shifted[owners]) ** 2
        shifts -= at_stake.mean() * rise - at_stake @ values[owners] / len(owners) + DECAY[scorer] * shifts
    shifts /= scale
    moved = {
        name: round(score.weights[name] + shift, 2)
        for name, shift in zip(names, shifts.tolist(), strict=True)
    }
    return replace(score, bias=round(score.bias - float(shifts @ mean), 2), weights=score.weights | moved)


def left_out_scores(table: Table, scorer: str, fitted: WeightedSum) -> Array:
    """Each trial under weights and a threshold that were fitted without its owner, phrase and channel.

    The scores are shifted, so that every such threshold falls on that of the `fitted` score.
    """
    scores, speakers = table.best(table.at_endings(fitted)), np.unique(table.owner[table.speakers == WORDS])
    threshold = _worst_tail(table, scores, table.impostor, "standard")
    for fold, rounds in product(range(SPEAKER_FOLDS), range(ROUND_FOLDS)):
        people = speakers[fold::SPEAKER_FOLDS]
        # Seeds alternate between the languages, so rounds are left out in pairs.
        owned, unheard = np.isin(table.owner, people), table.seed // 2 % ROUND_FOLDS == rounds
        among = (table.speakers != WORDS) | ~(owned | np.isin(table.speaker, people) | unheard)
        refitted = table.best(table.at_endings(voice_score(table, scorer, among)))
        shift = threshold - _worst_tail(table, refitted, among, "standard")
        scores[owned & unheard] = refitted[owned & unheard] + shift
    return scores


def rise_of(table: Table, scores: Array) -> float:
    """The mean over settings. Theirs differ by little more than chance."""
    tops = [
        np.sort(scores[trials])[-len(trials) // 100 :]
        for trials, _ in _limits(table, table.impostor, "relaxed")
    ]
    return round(float(np.mean([top.mean() - top[0] for top in tops])), 2)


def thresholds_of(table: Table, scores: Array, left_out: Array, caution: float) -> dict[str, float]:
    """For each level, for `learning`, and for a `near` miss."""
    levels, rise = {}, rise_of(table, left_out)
    for level, rate in STRANGERS.items():
        worst = _worst_tail(table, scores, table.impostor, level)
        levels[level] = max(worst, tail(left_out[table.impostor & (table.speakers != ALIKE)], rate))
    for level in ("relaxed", "standard"):
        levels[level] += rise * np.log(caution)
    # The rarest false accepts are too few to count, so the tail is taken as exponential.
    fewer = STRANGERS["standard"] / STRANGERS["strict"] / caution
    levels["strict"] = max(levels["strict"], levels["standard"] + rise * np.log(fewer))
    # A look-alike who guesses all day passes strict now and then, and must not teach the lock.
    levels["learning"] = levels["strict"] + 2 * rise
    return {level: round(float(threshold), 2) for level, threshold in levels.items()}


def second_try_of(table: Table, scores: Array, threshold: float) -> SecondTry:
    """The one that lets most owners in within two tries, of those that let in no more impostors than none."""
    owners, impostors = (
        _visits(table, among, scores - threshold) for among in (table.genuine, table.impostor)
    )
    impostors = impostors[impostors.max(axis=1) > -8]

    def opened(visits: Array, rule: SecondTry) -> float:
        first, second = visits.T
        best = np.maximum(first, second + np.clip(rule.most + first / 2, rule.least, rule.most))
        return float(np.mean((1 + np.tanh(2 * best)) / 2))

    none = SecondTry(0.0, 0.0)
    rules = [SecondTry(most / 10, -least / 10) for most, least in product(range(21), range(11))]
    return max(
        (r for r in rules if opened(impostors, r) <= opened(impostors, none)), key=lambda r: opened(owners, r)
    )


def _visits(table: Table, among: Array, scores: Array) -> Array:
    """Every two tries by one speaker at one phrase in one condition."""
    groups: dict[tuple[object, ...], list[float]] = {}
    for *key, score in zip(
        *(c[among] for c in (table.seed, table.owner, table.speaker, table.condition, scores)), strict=True
    ):
        groups.setdefault(tuple(key), []).append(score)
    return np.array([pair for tries in groups.values() for pair in permutations(tries[:5], 2)])


def _worst_tail(table: Table, scores: Array, among: Array, level: str) -> float:
    return max(tail(scores[trials], share) for trials, share in _limits(table, among, level))


def _limits(table: Table, among: Array, level: str) -> list[tuple[Array, float]]:
    """The impostors of each setting, with the share of them that may pass."""
    alike, among = table.speakers == ALIKE, among & table.impostor
    groups = (~alike, STRANGERS), (alike & np.isin(table.condition, ("quiet", "door")), LOOK_ALIKES)
    return [
        (trials, rates[level])
        for group, rates in groups
        if level in rates
        for trials in table.settings(among & group).values()
    ]
