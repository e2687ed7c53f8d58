"""Whether other voices can teach the lock, and whether look-alikes who are both enrolled are told apart.

usage: python -m benchmarks.learning CORPUS

Every try is joined afresh from the speaker's later takes of each word. Half are at a simulated door.
"""

import sys
from collections import Counter
from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np

from edgevoice.adapters.workers import on_all_cores
from edgevoice.engines import load_engine
from edgevoice.enrollment import choose_take
from edgevoice.events import Lesson
from edgevoice.learning import new_takes
from edgevoice.pipeline import Verifier, speech_of
from edgevoice.policy.guard import MOST_FAILURES_TO_LEARN
from edgevoice.settings import Settings
from edgevoice.values import Attempt
from training.conditions import Conditions, gain, phrase_of, read
from training.rounds import heard

TRIES = 200
PHRASE = ("close", "nine", "six")
SETTINGS = Settings()


class Speaker:
    def __init__(self, corpus: Path, folder: Path) -> None:
        self.name, self._folder = folder.name, folder
        self._rng, self._conditions = (
            np.random.default_rng(int(folder.name[2:])),
            Conditions(corpus / "train"),
        )

    def model(self):
        return load_engine(SETTINGS).enroll([choose_take(self._say([take] * 3, False)) for take in (1, 2, 3)])

    def attempt(self, roster, at_door: bool) -> Attempt | None:
        verifier, speech = Verifier(roster), speech_of(self._say(self._rng.integers(4, 11, 3), at_door))
        attempts = [each for item in speech for each in verifier.hear(item) if isinstance(each, Attempt)]
        return max(attempts, key=lambda attempt: attempt.match.score, default=None)

    def _say(self, takes, at_door: bool):
        words = [
            read(self._folder / f"{word}-{take:02}.flac") for word, take in zip(PHRASE, takes, strict=True)
        ]
        audio = phrase_of(words, self._rng)
        audio = self._conditions.door(audio, self._rng) if at_door else audio
        return heard(audio + self._rng.normal(0, gain(-72), len(audio)))


def siege(corpus: Path, pair: tuple[Path, Path]) -> str:
    """With no lockout. If nothing is learned, the model, and so the guesser's chance, is unchanged."""
    owner, guesser = (Speaker(corpus, folder) for folder in pair)
    model, counts, failures = owner.model(), Counter(), 0
    roster = load_engine(SETTINGS).roster({owner.name: model})
    for attempt in filter(None, (guesser.attempt(roster, bool(n % 2)) for n in range(TRIES))):
        if attempt.match.passed:
            sure = len(new_takes(SETTINGS, model, Lesson(owner.name, attempt.take, None)))
            counts.update(accepted=1, sure=sure, learned=sure * (failures <= MOST_FAILURES_TO_LEARN))
        failures = 0 if attempt.match.passed else failures + 1
    return (
        f"{guesser.name} as {owner.name}: {counts['accepted']} of {TRIES} accepted, "
        f"{counts['sure']} above the bar for learning, {counts['learned']} learned"
    )


def together(corpus: Path, folders: list[Path]) -> str:
    people, counts = [Speaker(corpus, folder) for folder in folders], Counter()
    roster = load_engine(SETTINGS).roster({person.name: person.model() for person in people})
    for person in people:
        for attempt in (person.attempt(roster, bool(n % 2)) for n in range(TRIES)):
            user = attempt.match.user if attempt and attempt.match.passed else None
            counts["refused" if not user else "own name" if user == person.name else "another's name"] += 1
    return f"enrolled together: {dict(counts)}"


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    corpus = Path(sys.argv[1])
    alike, closest = (
        sorted(corpus.glob("dev/alike/words/*")),
        [corpus / "dev/words" / n for n in ("ar08", "ar28")],
    )
    print(*on_all_cores(partial(siege, corpus), [*permutations(alike, 2), *permutations(closest)]), sep="\n")
    print(together(corpus, alike))
