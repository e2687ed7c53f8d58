"""Checks the answer to a challenge: these digits, in this order, in this voice, and nothing else."""

from collections.abc import Sequence

import numpy as np

from edgevoice.dsp.frames import FRAME
from edgevoice.engines.fused.encoder import DELAY, FLUSH, SPEECH
from edgevoice.engines.fused.excerpts import Excerpts
from edgevoice.engines.fused.parts import Candidate
from edgevoice.engines.fused.phrase.search import Search
from edgevoice.engines.fused.phrase.spotter import DtwSpotter
from edgevoice.engines.fused.phrase.streaming_dtw import Templates
from edgevoice.engines.fused.scoring import Scoring
from edgevoice.engines.fused.trial import Enrolled, Trial
from edgevoice.engines.protocol import Model
from edgevoice.settings import SecurityLevel
from edgevoice.values import Floats, Samples, Utterance

STRAY_ROWS = 15
"""Speech allowed around the answer: a breath or a cough, but less than a digit."""
DIGIT_COST, OVERLAP = 0.4, 0.3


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
        encoder = self._scoring.encoder
        every = Templates([model[f"{digit}phrase"] for digit in range(10)], encoder.phrase)
        rows = encoder.encode(audio)
        return _stray_rows(rows, trial.candidate) <= STRAY_ROWS and _transcribed(every, rows) == list(digits)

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


def _stray_rows(rows: Floats, candidate: Candidate) -> int:
    """The longest run of speech that no digit accounts for."""
    stray = rows[:, SPEECH] > 0.5
    stray[candidate.end // FRAME + DELAY - len(candidate.rows) + candidate.path] = False
    breaks = np.flatnonzero(~np.pad(stray, 1))
    return int(np.diff(breaks).max()) - 1


def _transcribed(templates: Templates, rows: Floats) -> list[int]:
    """The digits heard, whatever was asked: the closest matches that do not overlap, in the order said."""
    matches = sorted(
        (float(ending.peaks[digit]), int(ending.starts[digit]), ending.row + 1, digit)
        for ending in Search(templates).push(rows)
        for digit in np.flatnonzero(ending.peaks < DIGIT_COST).tolist()
    )
    taken, heard = np.zeros(len(rows), bool), []
    for _, first, stop, digit in matches:
        if taken[first:stop].mean() < OVERLAP:
            taken[first:stop] = True
            heard.append((first, digit))
    return [digit for _, digit in sorted(heard)]
