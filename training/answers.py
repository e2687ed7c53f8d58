"""Answers to the digit challenge, joined from the recordings of those who said the ten Arabic digits."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator

from edgevoice.engines.fused.digits import FusedDigitChecker
from edgevoice.engines.fused.encoder import FLUSH
from edgevoice.engines.protocol import DigitChecker, Model
from edgevoice.enrollment import choose_take
from edgevoice.policy.challenge import draw_digits
from edgevoice.settings import Challenge
from edgevoice.values import Measures, Samples, Utterance
from training.conditions import Condition, Conditions, gain, phrase_of, read, through
from training.rounds import heard, shared_channel

NAMES = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
CHANNELS = ("own device", "telephone", "room", "microphone")
ANSWERS_A_PAIR = 3


class Answers:
    """Everyone's takes and answers pass through the same `stages`."""

    def __init__(self, corpus: Path, stages: Sequence[Condition], rng: Generator) -> None:
        self.speakers, self._stages, self._rng = sorted(corpus.glob("dev/words/ar*")), stages, rng

    def model(self, checker: DigitChecker, speaker: Path) -> Model:
        takes = (
            (choose_take(self._say(speaker, [digit], [take])) for take in (1, 2, 3)) for digit in range(10)
        )
        return checker.enroll([list(filter(None, of_digit)) for of_digit in takes])

    def prompt(self) -> list[int]:
        return list(draw_digits(Challenge().digits, lambda limit: int(self._rng.integers(limit))))

    def answer(self, speaker: Path, digits: Sequence[int]) -> Samples:
        utterances = self._say(speaker, digits, self._rng.integers(4, 11, len(digits)))
        return np.concatenate([utterance.samples for utterance in utterances] or [FLUSH])

    def _say(self, speaker: Path, digits: Sequence[int], takes: Iterable[int]) -> list[Utterance]:
        clips = [
            read(speaker / f"{NAMES[digit]}-{take:02}.flac")
            for digit, take in zip(digits, takes, strict=True)
        ]
        audio = through(self._stages, phrase_of(clips, self._rng), self._rng)
        return heard(audio + self._rng.normal(0, gain(-72), len(audio)))


def impostors_answers(checker: FusedDigitChecker, corpus: Path, channel: str) -> list[Measures]:
    """The measures of right answers in the wrong voice."""
    rng = np.random.default_rng(CHANNELS.index(channel))
    answers, found = Answers(corpus, shared_channel(Conditions(corpus / "train"), channel, rng), rng), []
    for owner in answers.speakers:
        model = answers.model(checker, owner)
        for speaker in [other for other in answers.speakers if other != owner] * ANSWERS_A_PAIR:
            asked = answers.prompt()
            trial = checker.trial(model, asked, answers.answer(speaker, asked), 0)
            found += [trial.measures] if trial and trial.tried else []
    return found
