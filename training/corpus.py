"""Reads the training split into flat arrays, and marks matching moments in the takes of each word."""

import csv
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import soundfile

from edgevoice.dsp import dtw
from edgevoice.dsp.frames import HOP

ANCHORS = 12
SENTENCE = -1


@dataclass
class Corpus:
    """Clips are sorted by speaker, then word. Each starts on a hop of `audio`."""

    audio: np.ndarray
    start: np.ndarray
    length: np.ndarray
    speaker: np.ndarray
    word: np.ndarray
    speaker_names: list[str]
    noise: np.ndarray
    rooms: list[np.ndarray]

    def clip(self, index):
        return self.audio[self.start[index] : self.start[index] + self.length[index]]


def read(path):
    return soundfile.read(path, dtype="float32")[0]


def unit_level(audio):
    audio = audio - audio.mean()
    return audio / (audio.std() + 1e-9)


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
        rooms=[read(path) for path in sorted(split.glob("rooms/*.flac"))],
    )


def runs(*keys):
    """For each item, the index at which its run of equal keys starts, and the run's length."""
    sizes = np.array([len(list(run)) for _, run in groupby(zip(*keys, strict=True))])
    return np.repeat(np.cumsum(sizes) - sizes, sizes), np.repeat(sizes, sizes)


def band_power(clip):
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(clip, 120), 400)[::HOP]
    power = np.abs(np.fft.rfft(frames * np.hanning(400), 512)) ** 2
    return np.add.reduceat(power, np.unique(np.geomspace(4, 220, 26).astype(int)), axis=1)


def is_speech(power):
    level_db = 10 * np.log10((power * np.linspace(0.3, 3, power.shape[1])).sum(1) + 1e-9)
    peak_db, floor_db = np.percentile(level_db, [97, 5])
    return level_db > np.clip(floor_db + 6, peak_db - 32, peak_db - 15)


def cepstra(power, speech):
    bands = np.log(power + 1e-4 * power.mean())
    shape = (bands - bands[speech].mean(0)) @ np.cos(
        np.pi * np.outer(np.arange(power.shape[1]) + 0.5, np.arange(9)) / power.shape[1]
    )
    shape *= np.r_[0.5, np.ones(8)]
    return np.c_[shape, 2 * np.gradient(shape, axis=0)].astype(np.float32)


def annotate(corpus: Corpus):
    """Return a speech flag for each hop, and for each word clip the samples at ANCHORS matching moments."""
    speech, frames, takes_of = [], {}, defaultdict(list)
    for index, word in enumerate(corpus.word):
        power = band_power(corpus.clip(index))
        speech.append(is_speech(power))
        if word != SENTENCE:
            frames[index] = cepstra(power, speech[-1])
            takes_of[word].append(index)
    anchors = np.zeros((len(corpus.word), ANCHORS), np.int32)
    for takes in takes_of.values():
        sample = takes[:: max(1, len(takes) // 40)]
        typical = min(sample, key=lambda a: sum(dtw.distance(frames[a], frames[b]) for b in sample))
        template = frames[typical]
        for _ in range(3):
            moments = {take: matching_frames(dtw.path(template, frames[take]).pairs) for take in takes}
            template = np.mean([frames[take][moments[take]] for take in takes], axis=0)
        spoken = np.flatnonzero(np.mean([speech[take][moments[take]] for take in takes], axis=0) > 0.5)
        marks = spoken[((np.arange(ANCHORS) + 0.5) / ANCHORS * len(spoken)).astype(int)]
        for take in takes:
            anchors[take] = moments[take][marks] * HOP + HOP // 2
    return np.concatenate(speech), anchors


def matching_frames(path):
    return np.rint(np.bincount(path[:, 0], path[:, 1]) / np.bincount(path[:, 0])).astype(int)
