"""Reads the training split into flat arrays."""

import csv
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import soundfile

from edgevoice.dsp.frames import HOP
from training.arrays import Array

SENTENCE = -1


@dataclass
class Corpus:
    """Clips are sorted by speaker, then word. Each starts on a hop of `audio`."""

    audio: Array
    start: Array
    length: Array
    speaker: Array
    word: Array
    speaker_names: list[str]
    noise: Array

    def clip(self, index: int) -> Array:
        return self.audio[self.start[index] : self.start[index] + self.length[index]]


def read(path: Path) -> Array:
    return np.asarray(soundfile.read(path, dtype="float32")[0])


def unit_level(audio: Array) -> Array:
    audio = audio - audio.mean()
    return np.asarray(audio / (audio.std() + 1e-9))


def load(split: Path) -> Corpus:
    with (split / "voices.csv").open() as table:
        rows = list(csv.DictReader(table))
    names = sorted({row["speaker"] for row in rows})
    with ThreadPoolExecutor() as pool:
        voices = dict(
            zip(names, pool.map(read, (split / "voices" / f"{n}.opus" for n in names)), strict=True)
        )
    clips = [
        (
            row["speaker"],
            row["word"],
            voices[row["speaker"]][int(row["start_sample"]) : int(row["end_sample"])],
        )
        for row in rows
    ]
    for path in sorted(split.glob("words/*/*.flac")):
        # "open" is one word in the Arabic set and another in the Mandarin set.
        clips.append((path.parent.name, path.parent.name[:2] + path.stem[:-3], read(path)))
    clips.sort(key=lambda clip: clip[:2])
    speakers, speaker = np.unique([clip[0] for clip in clips], return_inverse=True)
    audio = [unit_level(clip[2][: len(clip[2]) // HOP * HOP]) for clip in clips]
    length = np.array([len(clip) for clip in audio])
    return Corpus(
        audio=np.concatenate(audio),
        start=np.cumsum(length) - length,
        length=length,
        speaker=speaker,
        word=np.unique([clip[1] for clip in clips], return_inverse=True)[1] + SENTENCE,  # "" sorts first
        speaker_names=list(speakers),
        noise=np.concatenate([unit_level(read(path)) for path in sorted(split.glob("noise/*.flac"))]),
    )


def runs(*keys: Array) -> tuple[Array, Array]:
    """For each item, the index at which its run of equal keys starts, and the run's length."""
    sizes = np.array([len(list(run)) for _, run in groupby(zip(*keys, strict=True))])
    return np.repeat(np.cumsum(sizes) - sizes, sizes), np.repeat(sizes, sizes)
