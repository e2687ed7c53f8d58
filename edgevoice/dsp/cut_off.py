"""Whether a recording stopped before its phrase did. One that was trimmed tightly by hand did not."""

from collections.abc import Sequence

import numpy as np

from edgevoice.dsp import dtw
from edgevoice.dsp.spectra import band_powers
from edgevoice.values import RATE_HZ, Floats, Utterance

LOUD_END_DB = -5
"""Against the take's loud frames. A word dies away before it ends."""
LEAST_SHARE = 0.82

_FRAME = RATE_HZ // 50
_EDGES_HZ = [100, 250, 400, 550, 750, 1000, 1300, 1650, 2050, 2500, 3000, 3700]
_SHARES = np.linspace(0.25, 1, 16)
_RANGE_DB = 40


def is_cut_off(take: Utterance, recorded: int, others: Sequence[Utterance]) -> bool:
    """`recorded` is the recording's length in samples, and `others` are takes of the same phrase."""
    if take.end < recorded - 15 * _FRAME or _ends_in_quiet(take):
        return False
    if take.end >= recorded - _FRAME and _last_level_db(take) > LOUD_END_DB:
        return True
    # A cut in a pause or a soft sound shows only as a take that says less than most others do.
    shares = [_share_said(_levels(take), _levels(other)) for other in others]
    return 2 * sum(share < LEAST_SHARE for share in shares) > len(shares)


def _ends_in_quiet(take: Utterance) -> bool:
    """Over very clean background, an echo's tail can hold the endpoint open long after the words."""
    powers = _frame_powers(take)
    return bool(powers[-25:].max() < powers.max() / 1000)


def _last_level_db(take: Utterance) -> float:
    powers = _frame_powers(take) + 1e-20
    return float(10 * np.log10(powers[-1] / np.sort(powers)[len(powers) * 9 // 10]))


def _frame_powers(take: Utterance) -> Floats:
    """The last frame ends with the speech."""
    powers: Floats = take.speech[len(take.speech) % _FRAME :].reshape(-1, _FRAME).var(axis=1)
    return powers


def _levels(take: Utterance) -> Floats:
    """Band levels under the loudest, from the first loud hop to the last."""
    powers = band_powers(take.speech, _EDGES_HZ)
    totals = powers.sum(axis=1)
    loud = np.flatnonzero(totals > totals.max() / 100)
    levels: Floats = 10 * np.log10(
        powers[loud[0] : loud[-1] + 1 : 2] / totals.max() + 10 ** (-_RANGE_DB / 10)
    )
    return levels


def _share_said(levels: Floats, whole: Floats) -> float:
    """The share of `whole`, from its start, that `levels` fit best."""
    return float(min(_SHARES, key=lambda share: dtw.distance(levels, whole[: 1 + int(share * len(whole))])))
