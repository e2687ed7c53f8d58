"""How often an answer to the challenge passes, for the speakers who recorded the ten digits.

usage: python -m benchmarks.challenge CORPUS

Digits are enrolled from takes 1-3, and answers joined from later ones: as recorded, and through an intercom.
"""

import sys
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

from edgevoice.adapters.workers import on_all_cores
from edgevoice.engines import load_digit_checker
from edgevoice.settings import Settings
from training.answers import Answers
from training.conditions import Conditions

PROMPTS = 50


def measure(corpus: Path, intercom: bool) -> tuple[Counter, Counter]:
    """The answers of each kind that passed, and that were given."""
    rng, checker, passed, given = (
        np.random.default_rng(99),
        load_digit_checker(Settings()),
        Counter(),
        Counter(),
    )
    answers = Answers(corpus, [Conditions(corpus / "train").expected_telephone] * intercom, rng)
    for owner in answers.speakers:
        model = answers.model(checker, owner)
        for prompt in range(PROMPTS):
            asked, at = answers.prompt(), rng.integers(3)
            wrong = {
                "another string": answers.prompt(),
                "one digit changed": [*asked[:at], (asked[at] + rng.integers(1, 10)) % 10, *asked[at + 1 :]],
                "two digits swapped": [*asked[:at], asked[at + 1], asked[at], *asked[at + 2 :]],
                "last digit missing": asked[:-1],
                "a digit too many": [*asked[:at], rng.integers(10), *asked[at:]],
            }
            other = rng.choice([speaker for speaker in answers.speakers if speaker != owner])
            slip, digits = list(wrong.items())[prompt % len(wrong)]
            said = {"owner": (owner, asked), "another voice": (other, asked)}
            for kind, answer in (said | ({slip: (owner, digits)} if digits != asked else {})).items():
                passed[kind] += checker.check(model, asked, answers.answer(*answer), "standard")
                given[kind] += 1
    return passed, given


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    results = on_all_cores(partial(measure, Path(sys.argv[1])), [False, True])
    for channel, (passed, given) in zip(("as recorded", "intercom"), results, strict=True):
        print(f"{channel}:", "; ".join(f"{kind} {passed[kind]} of {count}" for kind, count in given.items()))
