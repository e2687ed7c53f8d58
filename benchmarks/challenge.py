"""How often an answer to the challenge passes, for the speakers who recorded the ten digits.

usage: python -m benchmarks.challenge SPLIT MAKE_TRIALS

Digits are enrolled from takes 1-3. Answers are joined from later takes, as the passphrase trials are.
"""

import runpy
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
import soundfile

from edgevoice.engines.fused.digits import check_answer, digit_model
from edgevoice.enrollment import choose_take
from edgevoice.policy.challenge import draw_digits
from edgevoice.settings import Challenge
from training.trials import heard

NAMES = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
PROMPTS = 100


def measure(split: Path, maker: Path) -> dict[str, list[bool]]:
    make, rng, results = runpy.run_path(str(maker)), np.random.default_rng(3), defaultdict(list)
    speakers = sorted(split.glob("words/ar*"))
    later_takes = range(4, len(list(speakers[0].glob("zero-*"))) + 1)
    clip = cache(lambda speaker, digit, take: soundfile.read(speaker / f"{NAMES[digit]}-{take:02}.flac")[0])

    def say(speaker, digits, take=None):
        audio = make["join"]([clip(speaker, d, take or rng.choice(later_takes)).copy() for d in digits], rng)
        return heard(audio + rng.normal(0, 2.5e-4, len(audio)))

    def draw():
        return list(draw_digits(Challenge().digits, lambda limit: int(rng.integers(limit))))

    for owner in speakers:
        model = digit_model([[choose_take(say(owner, [d], take)) for take in (1, 2, 3)] for d in range(10)])
        for _ in range(PROMPTS):
            asked, at = draw(), rng.integers(Challenge().digits - 1)
            other = rng.choice([speaker for speaker in speakers if speaker != owner])
            wrong = {
                "another string": draw(),
                "one digit changed": [
                    *asked[: at + 1],
                    (asked[at + 1] + rng.integers(1, 10)) % 10,
                    *asked[at + 2 :],
                ],
                "two digits swapped": [*asked[:at], asked[at + 1], asked[at], *asked[at + 2 :]],
                "last digit missing": asked[:-1],
                "a digit too many": [*asked[:at], rng.integers(10), *asked[at:]],
            }
            answers = {"owner": (owner, asked), "another voice": (other, asked)}
            answers |= {kind: (owner, digits) for kind, digits in wrong.items() if digits != asked}
            for kind, answer in answers.items():
                audio = np.concatenate([utterance.samples for utterance in say(*answer)])
                results[kind].append(check_answer(model, asked, audio, "standard"))
    return results


if __name__ == "__main__":
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    for kind, passed in measure(Path(sys.argv[1]), Path(sys.argv[2])).items():
        print(f"{kind}: {sum(passed)} of {len(passed)} passed ({100 * np.mean(passed):.2f}%)")
