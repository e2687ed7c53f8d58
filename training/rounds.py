"""Rounds of calibration trials: everyone of one language enrols one random phrase, and says it again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soxr
from numpy.random import Generator

from edgevoice.pipeline import utterances_in
from edgevoice.settings import Endpoints
from edgevoice.values import RATE_HZ, Utterance
from training.arrays import Array
from training.conditions import Condition, Conditions, gain, phrase_of, read, through

OWN_PHRASE, OTHER_PHRASE, WORD_CHANGED = "own phrase", "other phrase", "word changed"
WORDS, ALIKE, STUDIO = "words", "alike/words", "studio/sentences"
"""Folders of the dev split. Only the first is used to fit weights; the others help to set thresholds."""

CHANNELS = {
    "own device": ("quiet", "door", "telephone", "clipped", "talk", "mood"),
    "telephone": ("quiet", "door"),
    "room": ("quiet", "door"),
    "microphone": ("quiet", "door", "mood"),
    "noise": ("quiet",),
    "doorbell": ("quiet", "door"),
    "overdriven": ("quiet",),
    "faint talk": ("quiet", "door"),
    "takes at the door": ("quiet", "door", "room"),
    "elsewhere": ("expected_telephone",),
}
"""What the takes pass through, and the conditions of the tries. The tries share all but the last three."""
SCHEDULE = (
    *("own device", "telephone", "room", "microphone", "noise", "takes at the door"),
    *("own device", "telephone", "room", "doorbell", "overdriven", "faint talk", "own device"),
)
RISKIEST = (
    "doorbell",
    "noise",
    "microphone",
    "telephone",
    "overdriven",
    "doorbell",
    "noise",
    "telephone",
    "room",
    "doorbell",
    "microphone",
)
"""These lift impostors' scores the most, and each round draws only one, so they get further rounds."""
STUDIO_TRIES = {
    "quiet": ("quiet", (4, 5, 6)),
    "door": ("door", (4, 5, 6) * 2),
    "mood": ("quiet", range(11, 23)),
}
"""The condition and the takes of each kind of try. These moods are acted, not simulated."""


@dataclass(frozen=True)
class Round:
    seed: int
    language: str
    channel: str
    words: int
    takes: int
    backwards: bool
    """Played backwards, to stand in for a language that neither network has heard."""
    speakers: str = WORDS


@dataclass
class Recording:
    speaker: str
    said: str
    condition: str
    utterances: list[Utterance]


class Person(NamedTuple):
    name: str
    takes: list[list[Utterance]]
    """What is heard in each."""
    tries: list[Recording]


def schedule(corpus: Path) -> list[Round]:
    """The cycles' lengths share no factor, so every channel meets every language, length and direction."""
    languages = sorted({folder.name[:2] for folder in corpus.glob("dev/words/*")})

    def cycled(channels: Sequence[str], times: int) -> list[tuple[Any, ...]]:
        columns = languages, channels, (3, 2, 3, 4, 3), (3, 3, 3, 5, 3, 3, 7), (False, False, True)
        return list(islice(zip(*map(cycle, columns), strict=False), times * len(channels)))

    rows = cycled(SCHEDULE, 5)
    rows += [("ar", "own device", 3, 3, False, ALIKE)] * 16 + [("rv", "own device", 1, 3, False, STUDIO)] * 2
    rows += [
        (language, "elsewhere", 3, 3, backwards)
        for backwards in (False, False, True)
        for language in languages
    ]
    rows += cycled(RISKIEST, 2)
    return [Round(seed, *row) for seed, row in enumerate(rows)]


def record(corpus: Path, round_: Round) -> Iterator[Person]:
    rng, conditions = np.random.default_rng(round_.seed), Conditions(corpus / "train")
    folders = sorted(corpus.glob(f"dev/{round_.speakers}/{round_.language}*"))
    vocabulary = list(rng.permutation(sorted({path.stem[:-3] for path in folders[0].iterdir()})))
    if round_.speakers == STUDIO:
        vocabulary = list(np.roll(sorted(vocabulary), round_.seed))
    phrase, spare = vocabulary[: round_.words], vocabulary[round_.words :]
    numbers = sorted({int(path.stem[-2:]) for path in folders[0].iterdir()})
    shared = shared_channel(conditions, round_.channel, rng)

    def say(folder: Path, words: Sequence[str], number: int, condition: str) -> list[Utterance]:
        clips = [read(folder / f"{word}-{number:02}.flac") for word in words]
        audio = phrase_of([clip[::-1] if round_.backwards else clip for clip in clips], rng)
        alter = getattr(conditions, condition, None) or getattr(conditions, f"{condition}_channel")(rng)
        audio = through([alter, *shared], audio, rng)
        audio = audio + rng.normal(0, gain(rng.uniform(-78, -66)), len(audio))
        return heard(audio, 8000 if round_.seed % 4 == 1 and round_.channel == "telephone" else RATE_HZ)

    for folder in folders:
        if round_.speakers == STUDIO:
            tries = [
                Recording(folder.name, said, label, say(folder, words, number, condition))
                for label, (condition, later) in STUDIO_TRIES.items()
                for said, words in ((OWN_PHRASE, phrase), (OTHER_PHRASE, spare))
                for number in later
            ]
            yield Person(folder.name, [say(folder, phrase, number, "quiet") for number in (1, 2, 3)], tries)
            continue
        first = rng.integers(len(numbers) - round_.takes + 1)
        enrolled = numbers[first : first + round_.takes]
        takes = [say(folder, phrase, n, _of_take(round_.channel, at)) for at, n in enumerate(enrolled)]
        tries = []
        for condition in CHANNELS[round_.channel]:
            later = rng.permutation(sorted(set(numbers) - set(enrolled)))
            at, other = rng.integers(len(phrase)), list(rng.permutation(spare))
            sayings = [(OWN_PHRASE, phrase, number) for number in later[:5]]
            sayings.append((OTHER_PHRASE, other[: len(phrase)], later[0]))
            sayings.append((WORD_CHANGED, [*phrase[:at], other[0], *phrase[at + 1 :]], later[1]))
            tries += [
                Recording(folder.name, said, condition, say(folder, words, number, condition))
                for said, words, number in sayings
            ]
        yield Person(folder.name, takes, tries)


def heard(audio: Array, rate_hz: int = RATE_HZ) -> list[Utterance]:
    """The utterances in audio that was recorded at this rate."""
    recorded = soxr.resample(audio, RATE_HZ, rate_hz).astype(np.float32)
    return utterances_in(Endpoints(), recorded[:, None], rate_hz)


def shared_channel(conditions: Conditions, channel: str, rng: Generator) -> list[Condition]:
    telephone, room = conditions.telephone_channel(rng), conditions.room_channel(rng, (-4, 9))
    microphone, noise = conditions.microphone_channel(rng), conditions.noise_channel(rng, (10, 22))
    stages: dict[str, list[Condition]] = {
        "telephone": [telephone],
        "room": [room],
        "microphone": [microphone],
        "noise": [noise],
        "doorbell": [room, microphone, telephone],
        "overdriven": [microphone, conditions.clipped],
    }
    return stages.get(channel, [])


def _of_take(channel: str, index: int) -> str:
    if channel == "takes at the door":
        return "door" if index >= 2 else "quiet"
    return "faint_talk" if channel == "faint talk" else "quiet"
