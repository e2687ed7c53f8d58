"""What makes a good take, and a good set of takes. Flaws are explained; only hopeless takes are refused."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgevoice.engines import appraise
from edgevoice.engines.protocol import Roster
from edgevoice.pipeline import ranking, speech_of
from edgevoice.settings import Settings
from edgevoice.values import RATE_HZ, Floats, Samples, Utterance, quantile

FEWEST_TAKES, GUIDED_TAKES, MOST_TAKES = 3, 5, 20
DIGITS = 10
FEWEST_DIGIT_TAKES, MOST_DIGIT_TAKES = 2, 10

_FRAME = RATE_HZ // 50
_CLIPPED, _HOPELESSLY_CLIPPED = 0.005, 0.3
_NOISY_DB, _HOPELESSLY_NOISY_DB = 20.0, 6.0
# A take's span includes about 0.3 s of the endpointer's margins.
_SHORTEST_PHRASE_S, _SHORTEST_DIGIT_S, _LONGEST_DIGIT_S = 0.75, 0.15, 2.5
_COPY_CORRELATION = 0.98
_STRAY_GAP_FRAMES, _SPEECH_MARGIN, _TAKE_MARGIN = 15, 5 * _FRAME, 12 * _FRAME
_PITCH_LAGS = slice(RATE_HZ // 500, RATE_HZ // 60)


@dataclass(frozen=True, slots=True)
class Enrollment:
    """All that is kept of one user's voice. Every model is derived from this."""

    takes: tuple[Utterance, ...]
    digits: tuple[tuple[Utterance, ...], ...] = ()
    """For challenge mode: the takes of each digit from 0 to 9, or nothing."""
    learned: tuple[Utterance, ...] = ()
    """Tries at the door that have become takes, oldest first."""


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


def choose_take(utterances: Sequence[Utterance]) -> Utterance | None:
    """The utterance with the most sound in it. Length counts for more than level, so a cough loses."""
    return _without_stray_sounds(max(utterances, key=_weight)) if utterances else None


def has_rival(take: Utterance, utterances: Sequence[Utterance]) -> bool:
    """Another utterance is long and loud enough to have been part of the phrase."""
    others = (other for other in utterances if other.end <= take.start or other.start >= take.end)
    return any(_weight(other) > 0.4 * _weight(take) for other in others)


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
    size = 1 << (len(take.speech) + max((len(other.speech) for other in others), default=0)).bit_length()
    own = _unit_spectrum(take.speech, size).conj()
    correlations = (size * np.fft.irfft(own * _unit_spectrum(other.speech, size)) for other in others)
    return any(np.abs(by_lag).max() > _COPY_CORRELATION for by_lag in correlations)


def review(settings: Settings, takes: Sequence[Utterance]) -> Review:
    """Judge the takes of a passphrase together."""
    appraisal = appraise(settings, takes)
    flaws = [
        Flaw("unlike the others: it seems to be another phrase, or not speech", True, index)
        for index in appraisal.hopeless_takes
    ]
    flaws += [
        Flaw("unlike the others: say the same words in the same way each time", False, index)
        for index in appraisal.odd_takes
        if index not in appraisal.hopeless_takes
    ]
    if not flaws:
        reason = "unlike the others: it sounds like another voice; enrol each person by their own name"
        flaws += [Flaw(reason, False, index) for index in appraisal.other_voice]
    if appraisal.too_short:
        reason = f"the phrase is too short to be safe ({appraisal.speech_s:.1f} s): use three or more words"
        flaws.append(Flaw(reason, True))
    return Review(tuple(flaws), appraisal.strength)


def lookalikes(roster: Roster, takes: Sequence[Utterance]) -> list[str]:
    """The users of the roster as whom one of these takes passes, or nearly does."""
    return sorted(
        {match.user for take in takes for match in ranking(roster, speech_of([take])) if match.near}
    )


def _without_stray_sounds(take: Utterance) -> Utterance:
    """A pause within an utterance may part speech from a cough or click. Words are voiced; those are not."""
    powers = _frame_powers(take.speech)
    floor = max(4 * quantile(_frame_powers(take.samples), 0.05), quantile(powers, 0.8) / 1000)
    loud = np.flatnonzero(powers > floor)
    bursts = np.split(loud, np.flatnonzero(np.diff(loud) > _STRAY_GAP_FRAMES) + 1)
    if len(bursts) == 1 or take.capped:
        return take
    voiced = _voiced_frames(take.speech, len(powers))
    words = [burst for burst in bursts if voiced[burst].sum() >= 2]
    if not words:
        return take
    offset, stop, start, end = take.offset, take.offset + len(take.samples), take.start, take.end
    if words[0] is not bursts[0]:
        edge = take.start + int(words[0][0]) * _FRAME
        offset += (edge - _TAKE_MARGIN - offset) // _FRAME * _FRAME
        start = edge - _SPEECH_MARGIN
    if words[-1] is not bursts[-1]:
        edge = take.start + (int(words[-1][-1]) + 1) * _FRAME
        stop, end = edge + _TAKE_MARGIN, edge + _SPEECH_MARGIN
    return Utterance(offset, take.samples[offset - take.offset : stop - take.offset], start, end)


def _voiced_frames(speech: Samples, count: int) -> NDArray[np.bool_]:
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(speech, _FRAME), 3 * _FRAME)[::_FRAME][:count]
    lags = np.fft.irfft(np.square(np.abs(np.fft.rfft(windows, 2048))))
    voiced: NDArray[np.bool_] = lags[:, _PITCH_LAGS].max(axis=1) > 0.45 * lags[:, 0]
    return voiced


def _frame_powers(samples: Samples) -> Floats:
    frames = np.resize(samples, (max(1, len(samples) // _FRAME), _FRAME))
    powers: Floats = np.square(frames).mean(axis=1) + np.float32(1e-20)
    return powers


def _weight(utterance: Utterance) -> float:
    return float((_frame_powers(utterance.speech) ** 0.2).sum())


def _rise_db(take: Utterance) -> float:
    loud, background = _frame_powers(take.speech), _frame_powers(take.samples)
    return float(10 * np.log10(quantile(loud, 0.9) / quantile(background, 0.05)))


def _unit_spectrum(samples: Samples, size: int) -> NDArray[np.complexfloating]:
    # Unless it is asked to scale, numpy transforms in doubles.
    return np.fft.rfft(samples / (np.linalg.norm(samples) + np.float32(1e-30)), size, norm="ortho")
