"""What makes a good take, and a good set of takes. Flaws are explained; only hopeless takes are refused."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgevoice.engines.protocol import Engine, Roster
from edgevoice.values import RATE_HZ, Floats, Samples, Utterance

FEWEST_TAKES, MOST_TAKES = 3, 20
DIGITS = 10
FEWEST_DIGIT_TAKES, MOST_DIGIT_TAKES = 2, 10

_FRAME = RATE_HZ // 50
_CLIPPED, _HOPELESSLY_CLIPPED = 0.005, 0.3
_NOISY_DB, _HOPELESSLY_NOISY_DB = 15.0, 5.0
_SHORTEST_PHRASE_S, _SHORTEST_DIGIT_S, _LONGEST_DIGIT_S = 0.5, 0.15, 2.5
_COPY_CORRELATION = 0.95


@dataclass(frozen=True, slots=True)
class Enrollment:
    """All that one user recorded. Every model is derived from this."""

    takes: tuple[Utterance, ...]
    digits: tuple[tuple[Utterance, ...], ...] = ()
    """For challenge mode: the takes of each digit from 0 to 9, or nothing."""


@dataclass(frozen=True, slots=True)
class Flaw:
    reason: str
    hopeless: bool
    take: int | None = None
    """Which take of a set, or None for the set as a whole."""


@dataclass(frozen=True, slots=True)
class Review:
    flaws: tuple[Flaw, ...]
    strength: str
    speech_s: float


def choose_take(utterances: Sequence[Utterance]) -> Utterance | None:
    """The utterance with the most sound in it. Length counts for more than level, so a cough loses."""
    return max(utterances, key=_weight, default=None)


def has_rival(take: Utterance, utterances: Sequence[Utterance]) -> bool:
    """Another utterance is long and loud enough to have been part of the phrase."""
    return any(other is not take and _weight(other) > 0.4 * _weight(take) for other in utterances)


def clipped_share(audio: Floats) -> float:
    """The share of a raw recording, of shape (frames, channels), in which some channel is at its limit."""
    level = np.abs(audio)
    limit = 0.98 * max(1.0, float(level.max(initial=0)))
    return float((level >= limit).any(axis=1).mean()) if len(level) else 0.0


def flaws_of(take: Utterance, *, digit: bool = False, clipped: float = 0.0) -> list[Flaw]:
    """What is wrong with one take, whatever the others are like."""
    flaws = []
    seconds = (take.end - take.start) / RATE_HZ
    if take.capped or (digit and seconds > _LONGEST_DIGIT_S):
        wanted = "one digit" if digit else "a phrase of 1 to 5 s"
        flaws.append(Flaw(f"too long: say {wanted}, with quiet before and after it", True))
    if seconds < (_SHORTEST_DIGIT_S if digit else _SHORTEST_PHRASE_S):
        wanted = "the digit slowly" if digit else "a phrase of three or more words"
        flaws.append(Flaw(f"too short ({seconds:.1f} s): say {wanted}", True))
    if clipped > _CLIPPED:
        reason = f"clipped ({clipped:.1%} of samples): lower the microphone's gain or stand further back"
        flaws.append(Flaw(reason, clipped > _HOPELESSLY_CLIPPED))
    if (rise_db := _rise_db(take)) < _NOISY_DB:
        reason = f"too noisy (speech {rise_db:.0f} dB above the background): move closer, or wait for quiet"
        flaws.append(Flaw(reason, rise_db < _HOPELESSLY_NOISY_DB))
    return flaws


def is_copy(take: Utterance, others: Sequence[Utterance]) -> bool:
    """The same recording as another, even at another level or in another format."""
    return any(_correlation(take.speech, other.speech) > _COPY_CORRELATION for other in others)


def review(takes: Sequence[Utterance]) -> Review:
    """Judge the takes of a passphrase together."""
    try:
        from edgevoice.engines.fused.advice import appraise
    except ModuleNotFoundError:  # TEMPORARY, until the default engine lands
        return Review((), "fair", len(takes[0].speech) / RATE_HZ)

    appraisal = appraise(takes)
    flaws = [
        Flaw("unlike the others: it seems to be another phrase, or not speech", True, index)
        for index in appraisal.hopeless_takes
    ]
    flaws += [
        Flaw("unlike the others: say the same words in the same way each time", False, index)
        for index in appraisal.odd_takes
        if index not in appraisal.hopeless_takes
    ]
    if appraisal.too_short:
        reason = f"the phrase is too short to be safe ({appraisal.speech_s:.1f} s): use three or more words"
        flaws.append(Flaw(reason, True))
    return Review(tuple(flaws), appraisal.strength, appraisal.speech_s)


def lookalikes(engine: Engine[Any], roster: Roster[Any], takes: Sequence[Utterance]) -> list[str]:
    """The users of the roster as whom one of these takes passes, or nearly does."""
    return sorted(
        {match.user for take in takes for match in roster.rank(engine.features(take)) if match.near}
    )


def _frame_powers(samples: Samples) -> Floats:
    frames = np.resize(samples, (max(1, len(samples) // _FRAME), _FRAME))
    powers: Floats = np.square(frames).mean(axis=1) + np.float32(1e-20)
    return powers


def _weight(utterance: Utterance) -> float:
    return float((_frame_powers(utterance.speech) ** 0.2).sum())


def _rise_db(take: Utterance) -> float:
    loud, background = np.sort(_frame_powers(take.speech)), np.sort(_frame_powers(take.samples))
    return float(10 * np.log10(loud[len(loud) * 9 // 10] / background[len(background) // 20]))


def _correlation(first: Samples, second: Samples) -> float:
    """The normalised cross-correlation at the best lag."""
    size = 1 << (len(first) + len(second)).bit_length()
    lags = np.fft.irfft(np.fft.rfft(first, size) * np.fft.rfft(second, size).conj())
    return float(np.abs(lags).max() / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-30))
