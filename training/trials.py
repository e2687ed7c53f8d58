"""Trials for calibration, and the evidence that the engine finds in them."""

import runpy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import soundfile
from edgevoice.engines.fused.evidence import Evidence
from edgevoice.engines.fused.judging import Panel
from edgevoice.engines.fused.search import worth_judging
from edgevoice.engines.fused.template import average

from edgevoice.engines.fused import FusedEngine
from edgevoice.pipeline import utterances_in
from edgevoice.settings import Endpoints
from edgevoice.values import RATE_HZ, Utterance

OWNER, IMPOSTOR, OTHER_PHRASE = "owner", "impostor", "other phrase"
WORD_CHANGED, WORD_MISSING, CUT_SHORT = "changed word", "missing word", "cut short"


@dataclass
class Recording:
    speaker: str
    kind: str
    door: bool
    utterances: list[Utterance]


@dataclass
class Round:
    """Everyone of one language enrols one phrase. OWNER recordings are impostors to all the others."""

    backwards: bool = False
    takes: dict[str, list[Utterance]] = field(default_factory=dict)
    recordings: list[Recording] = field(default_factory=list)


@dataclass
class Trial:
    owner: str
    speaker: str
    kind: str
    door: bool
    endings: list[Evidence]
    backwards: bool = False


def heard(audio, backwards=False) -> list[Utterance]:
    return utterances_in(
        Endpoints(), np.array(audio[:: -1 if backwards else 1], np.float32)[:, None], RATE_HZ
    )


def longest(utterances: list[Utterance]) -> Utterance:
    return max(utterances, key=lambda utterance: utterance.end - utterance.start)


def loud_samples(audio):
    """The positions at which the audio is within 20 dB of its peak."""
    level = np.convolve(audio**2, np.ones(320), "same")
    return np.flatnonzero(level > level.max() / 100)


def first_half(word):
    loud = loud_samples(word)
    return word[: loud[len(loud) // 2]]


def calibration_rounds(split: Path, maker: Path) -> Iterator[Round]:
    """A third are played backwards, to stand in for a language that the encoder has never heard."""
    yield from fresh_rounds(split, maker, (2, 3, 3, 4) * 4, seed=7, backwards=False)
    yield from fresh_rounds(split, maker, (2, 3, 3, 4) * 2, seed=8, backwards=True)


def fresh_rounds(split: Path, maker: Path, lengths, seed: int, backwards: bool) -> Iterator[Round]:
    """Random phrases, enrolled from any three successive takes and disturbed as `maker` does it."""
    make, rng = runpy.run_path(str(maker)), np.random.default_rng(seed)
    rooms, noises = (
        [soundfile.read(p)[0] for p in sorted(split.glob(f"{d}/*.flac"))] for d in ("rooms", "noise")
    )

    def say(folder, words, take, door, cut=False):
        clips = [soundfile.read(folder / f"{word}-{take:02}.flac")[0] for word in words]
        audio = make["join"]([*clips[:-1], first_half(clips[-1])] if cut else clips, rng)
        audio = make["at_door"](audio, rooms, noises, rng) if door else audio
        return heard(audio + rng.normal(0, 2.5e-4, len(audio)), backwards)

    for language in sorted({folder.name[:2] for folder in split.glob("words/*")}):
        folders = sorted(split.glob(f"words/{language}*"))
        vocabulary = sorted({path.stem[:-3] for path in folders[0].iterdir()})
        takes = sorted({int(path.stem[-2:]) for path in folders[0].iterdir()})
        for length in lengths:
            words, round_ = list(rng.permutation(vocabulary)), Round(backwards)
            phrase, spare = words[:length], words[length:]
            for folder in folders:
                first = rng.integers(len(takes) - 2)
                enrolled = takes[first : first + 3]
                round_.takes[folder.name] = [longest(say(folder, phrase, take, False)) for take in enrolled]
                for take in sorted(set(takes) - set(enrolled)):
                    at, other = rng.integers(length), list(rng.permutation(spare))
                    wrong = [
                        (OTHER_PHRASE, other[:length]),
                        (WORD_CHANGED, [*phrase[:at], other[0], *phrase[at + 1 :]]),
                        (WORD_MISSING, phrase[:at] + phrase[at + 1 :]),
                        (CUT_SHORT, phrase),
                    ]
                    for kind, said in [(OWNER, phrase), *wrong[take % 2 :: 2]]:
                        for door in (False, True):
                            utterances = say(folder, said, take, door, cut=kind == CUT_SHORT)
                            round_.recordings.append(Recording(folder.name, kind, door, utterances))
            yield round_


def trials_of(engine: FusedEngine, round_: Round) -> Iterator[Trial]:
    """Each user is judged alone, on every ending that the daemon would judge."""
    encoded = [[engine.features(u) for u in recording.utterances] for recording in round_.recordings]
    for owner, takes in round_.takes.items():
        template = average(engine.encoder, [engine.features(take) for take in takes])
        panel = Panel(engine.encoder, engine.calibration, {owner: template}, 0)
        for recording, utterances in zip(round_.recordings, encoded, strict=True):
            if recording.speaker != owner and recording.kind != OWNER:
                continue
            sayings = (
                panel.saying(0, frames, ending)
                for frames in utterances
                for ending in worth_judging(panel.phrases, frames.rows)[0]
            )
            kind = recording.kind if recording.speaker == owner else IMPOSTOR
            endings = [saying.finding.evidence for saying in sayings if saying]
            yield Trial(owner, recording.speaker, kind, recording.door, endings, round_.backwards)


def trials_in(engine: FusedEngine, rounds: Iterable[Round]) -> list[Trial]:
    return [trial for round_ in rounds for trial in trials_of(engine, round_)]


def benchmark_rounds(trials: Path, backwards=False) -> Iterator[Round]:
    """The trials of make_trials.py, paired as score.py pairs them."""
    for language, phrase in sorted({(p.parent.name[:2], p.name) for p in trials.glob("enroll/*/*")}):
        round_ = Round(backwards)
        for path in sorted(trials.glob(f"*/{language}*/*/*.wav")):
            condition, speaker, said, _ = path.parts[-4:]
            if condition == "enroll" and said == phrase:
                round_.takes.setdefault(speaker, []).append(
                    longest(heard(soundfile.read(path)[0], backwards))
                )
            elif said == phrase or path.stem in ("04", "05"):
                kind = OWNER if said == phrase else OTHER_PHRASE
                round_.recordings.append(
                    Recording(speaker, kind, condition == "door", heard(soundfile.read(path)[0], backwards))
                )
        yield round_
