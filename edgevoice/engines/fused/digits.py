"""Checks the answer to a challenge: these digits, in this order, in this voice, and nothing else."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edgevoice.dsp import dtw
from edgevoice.dsp.frames import FRAME
from edgevoice.engines.fused.encoder import DELAY, FLUSH
from edgevoice.engines.fused.excerpts import Excerpts
from edgevoice.engines.fused.phrase.alignment import levels_db, spoken_rows
from edgevoice.engines.fused.phrase.spotter import DtwSpotter
from edgevoice.engines.fused.scoring import Scoring
from edgevoice.engines.fused.trial import Enrolled, Trial
from edgevoice.engines.protocol import Model
from edgevoice.settings import SecurityLevel
from edgevoice.values import Floats, Samples, Utterance

STRAY_ROWS = 15
"""Speech allowed around the answer: a breath or a cough, but less than a digit."""


class FusedDigitChecker:
    """A model holds the voice, and the frames of each digit under names that begin with that digit."""

    def __init__(self, scoring: Scoring) -> None:
        self._scoring = scoring

    @property
    def version(self) -> str:
        return self._scoring.version

    def enroll(self, digits: Sequence[Sequence[Utterance]]) -> Model:
        aligned = [self._scoring.aligned(takes) for takes in digits]
        # One digit is too short to embed, so each round of takes is joined into two strings.
        rounds = zip(*(takes.clips() for takes in aligned), strict=False)
        voice = self._scoring.scorer.enroll_voice(
            [np.concatenate(clips[k::2]) for clips in rounds for k in (0, 1)]
        )
        frames = (self._scoring.frames_of(takes, voice) for takes in aligned)
        return {**voice, **{f"{digit}{name}": of[name] for digit, of in enumerate(frames) for name in of}}

    def check(self, model: Model, digits: Sequence[int], audio: Samples, security: SecurityLevel) -> bool:
        trial = self.trial(model, digits, audio, self._scoring.voice.answer_thresholds[security])
        if not trial or not trial.match().passed:
            return False
        encoder, candidate = self._scoring.encoder, trial.candidate
        rows, templates = encoder.encode(audio), [model[f"{digit}phrase"] for digit in range(10)]
        spoken = spoken_rows(rows, levels_db(audio, len(rows)))
        path = candidate.end // FRAME + DELAY - len(candidate.rows) + candidate.path
        # Each digit's sound runs to the middle of the gap before the next.
        firsts = np.cumsum([len(templates[digit]) for digit in digits[:-1]])
        sounds = np.split(spoken, np.searchsorted(spoken, (path[firsts - 1] + path[firsts]) / 2))
        said = (
            _is_only(digit, templates, rows[at, encoder.phrase])
            for digit, at in zip(digits, sounds, strict=True)
        )
        return all(said) and _longest_run(np.setdiff1d(spoken, path)) <= STRAY_ROWS

    def trial(self, model: Model, digits: Sequence[int], audio: Samples, threshold: float) -> Trial | None:
        """The closest match to those digits, said one after another."""
        asked = {name: array for name, array in model.items() if not name[0].isdigit()}
        for name in (name[1:] for name in model if name[0] == "0"):
            asked[name] = np.concatenate([model[f"{digit}{name}"] for digit in digits])
        enrolled = Enrolled(self._scoring, {"": asked})
        spotter = DtwSpotter(enrolled.phrases, 0)
        ending = min(spotter.push(np.concatenate((audio, FLUSH))), key=lambda e: e.best_peak, default=None)
        candidate = spotter.candidate(0, ending) if ending else None
        return Trial(enrolled, candidate, Excerpts(), threshold) if candidate else None


def _is_only(digit: int, templates: Sequence[Floats], sound: Floats) -> bool:
    """The digit fits better than any other does, and better than it does with another before or after it."""
    own, others = templates[digit], [*templates[:digit], *templates[digit + 1 :]]
    pairs = [np.concatenate(pair) for other in templates for pair in ((own, other), (other, own))]
    return len(sound) > 0 and dtw.distance(own, sound) < min(
        dtw.distance(rival, sound) for rival in others + pairs
    )


def _longest_run(rows: NDArray[np.intp]) -> int:
    return max(map(len, np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)))
