"""Fits the speaker scorer's two linear maps on the train split.

One turns spectra into the detail that most tells voices apart. The other estimates the conditions.
"""

import csv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from edgevoice.dsp import dtw
from edgevoice.dsp.frames import FRAME
from edgevoice.engines.fused.conditions import PROJECTIONS, pooled
from edgevoice.engines.fused.copies import by_telephone
from edgevoice.engines.fused.encoder import DELAY, SPEECH, shipped_encoder
from edgevoice.engines.fused.speaker.detail import in_context
from training.arrays import Array
from training.conditions import LEAD, TAIL, Condition, Conditions, level, phrase_of, pick, read, through

DETAIL_BANDS = {"wide": slice(0, 80), "narrow": slice(6, 56)}
DETAIL_VALUES = {"wide": 96, "narrow": 64}
DETAIL_RIDGE, PROBE_RIDGE = 0.02, 300
PROBE_EXAMPLES = 9000
HISS = 2e-4
ABSENT_DB = 20, 30, 32
"""What the probe says of no echo, no talk and no noise."""

Frames = tuple[Array, dict[str, Array]]
Pairs = list[tuple[Array, Array]]


def encoded(audio: Array) -> Array:
    return shipped_encoder().encode(audio.astype(np.float32))


def repeated_words(split: Path, rng: Generator) -> Iterator[tuple[str, dict[str, list[Array]]]]:
    """Yield a speaker, and two takes each of a few of their words."""
    spans: dict[str, dict[str, list[slice]]] = defaultdict(lambda: defaultdict(list))
    with (split / "voices.csv").open() as table:
        for row in csv.DictReader(table):
            if row["word"]:
                spans[row["speaker"]][row["word"]].append(
                    slice(int(row["start_sample"]), int(row["end_sample"]))
                )
    for speaker, words in spans.items():
        repeated = [(word, takes[:2]) for word, takes in words.items() if len(takes) > 1][:4]
        if len(repeated) > 1:
            audio = read(split / "voices" / f"{speaker}.opus")
            yield speaker, {word: [audio[take] for take in takes] for word, takes in repeated}
    for folder in sorted(split.glob("words/*")):
        vocabulary = sorted({path.stem[:-3] for path in folder.iterdir()})
        for _ in range(24):
            takes, chosen = rng.permutation(6)[:2] + 1, rng.permutation(vocabulary)[:3]
            yield (
                folder.name,
                {folder.name[:2] + w: [read(folder / f"{w}-{t:02}.flac") for t in takes] for w in chosen},
            )


def word_frames(clips: Sequence[Array], stages: Sequence[Condition], rng: Generator) -> list[Frames]:
    """For each clip: its phrase vectors, and by band its spectra less the mean of all the clips."""
    encoder = shipped_encoder()
    audio = np.pad(np.concatenate([0.05 * clip / level(clip) for clip in clips]), (LEAD, TAIL))
    clean = encoded(audio + rng.normal(0, HISS, len(audio)))
    altered = through(stages, audio, rng) + rng.normal(0, HISS, len(audio))
    edges = (LEAD + np.cumsum([0, *map(len, clips)])) // FRAME + DELAY
    spoken = [first + np.flatnonzero(clean[first:stop, SPEECH] > 0.5) for first, stop in pairwise(edges)]
    if min(map(len, spoken)) < 4:
        return []
    spectra = {}
    for band, heard in (("wide", altered), ("narrow", by_telephone(altered.astype(np.float32)))):
        spectrum = in_context(encoded(heard)[:, encoder.spectrum])
        spectra[band] = spectrum - spectrum[np.concatenate(spoken)].mean(axis=0)
    return [(clean[at, encoder.phrase], {band: x[at] for band, x in spectra.items()}) for at in spoken]


def detail_projections(split: Path, conditions: Conditions, rng: Generator) -> dict[str, Array]:
    """The directions in which aligned frames agree more within one voice than between two."""
    by_word: dict[str, list[tuple[str, Frames, Frames]]] = defaultdict(list)
    for speaker, words in repeated_words(split, rng):
        quiet = conditions.quiet
        channel = pick(rng, [quiet, quiet, conditions.room_channel(rng), conditions.microphone_channel(rng)])
        later = pick(
            rng, [quiet, quiet, conditions.door, conditions.door, conditions.clipped, conditions.talk]
        )
        firsts, seconds = (
            word_frames(clips, (condition, channel), rng)
            for clips, condition in zip(zip(*words.values(), strict=True), (quiet, later), strict=True)
        )
        for word, first, second in zip(words, firsts, seconds, strict=False):
            by_word[word].append((speaker, first, second))
    pairs = defaultdict(list)
    for sayings in by_word.values():
        for speaker, first, second in sayings:
            others = [other for other in (pick(rng, sayings) for _ in range(4)) if other[0] != speaker]
            for same, rival in [(True, second), *((False, other[2]) for other in others[:1])]:
                path = dtw.path(first[0], rival[0]).pairs
                for band in DETAIL_BANDS:
                    pairs[band, same].append((first[1][band][path[:, 0]], rival[1][band][path[:, 1]]))
    return {band: _discriminants(band, pairs[band, True], pairs[band, False]) for band in DETAIL_BANDS}


def _discriminants(band: str, same: Pairs, different: Pairs) -> Array:
    def covariance(first: Array, second: Array) -> Array:
        product = first.T.astype(float) @ second / len(first)
        return np.asarray((product + product.T) / 2)

    used = np.arange(240).reshape(3, 80)[:, DETAIL_BANDS[band]].ravel()
    own, again, one, other = (
        np.concatenate(side)[:, used] for pairs in (same, different) for side in zip(*pairs, strict=True)
    )
    total, shared = (covariance(own, own) + covariance(again, again)) / 2, covariance(own, again)
    within = total - shared + DETAIL_RIDGE * np.median(np.diag(total)) * np.eye(len(used))
    whiten = np.linalg.inv(np.linalg.cholesky(within))
    directions = whiten.T @ np.linalg.eigh(whiten @ (shared - covariance(one, other)) @ whiten.T)[1]
    best = directions[:, ::-1][:, : DETAIL_VALUES[band]]
    projection = np.zeros((240, best.shape[1]))
    projection[used] = best / np.sqrt(np.vecdot(best.T, (total @ best).T))
    return projection


def condition_probe(split: Path, conditions: Conditions, rng: Generator) -> Array:
    """Ridge regression from the encoder's pooled rows to the decibels that were drawn."""
    voices, speakers, inputs, truths = sorted(split.glob("voices/*")), sorted(split.glob("words/*")), [], []
    for index in range(PROBE_EXAMPLES):
        if index % 3:
            voice, length = read(pick(rng, voices)), int(rng.integers(20_000, 48_000))
            audio = phrase_of([voice[rng.integers(max(len(voice) - length, 1)) :][:length]], rng)
        else:
            words = sorted(pick(rng, speakers).iterdir())
            audio = phrase_of([read(pick(rng, words)) for _ in range(3)], rng)
        present = rng.random(3) < (0.5, 0.25, 0.5)
        direct_db, talk_db, noise_db = truth = np.where(
            present, rng.uniform((-8, 6, 3), (16, 28, 30)), ABSENT_DB
        )
        stages: list[tuple[bool, Condition]] = [
            (rng.random() < 0.3, conditions.microphone_channel(rng)),
            (present[0], conditions.room_channel(rng, (direct_db, direct_db))),
            (present[1], partial(conditions.talk, below_db=(talk_db, talk_db))),
            (present[2], conditions.noise_channel(rng, (noise_db, noise_db))),
            (rng.random() < 0.2, conditions.clipped),
            (rng.random() < 0.3, conditions.telephone_channel(rng)),
        ]
        audio = through([stage for applies, stage in stages if applies], audio, rng)
        audio = (audio + rng.normal(0, HISS, len(audio)))[LEAD - 20 * FRAME : -TAIL]
        inputs.append(pooled(shipped_encoder(), encoded(audio)[26:-8])[:-1])
        truths.append(truth)
    return _ridge_regression(np.array(inputs, float), np.array(truths))


def _ridge_regression(inputs: Array, truths: Array) -> Array:
    """The weights, and then a row of biases."""
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + 1e-3
    scaled = (inputs - mean) / spread
    ridge = PROBE_RIDGE * np.eye(len(mean))
    weights = (
        np.linalg.solve(scaled.T @ scaled + ridge, scaled.T @ (truths - truths.mean(axis=0)))
        / spread[:, None]
    )
    return np.vstack((weights, truths.mean(axis=0) - mean @ weights))


def fit_projections(split: Path, seed: int) -> None:
    conditions, rng = Conditions(split), np.random.default_rng(seed)
    fitted = detail_projections(split, conditions, rng)
    fitted["conditions"] = condition_probe(split, conditions, rng)
    arrays: dict[str, Any] = {name: array.astype(np.float32) for name, array in fitted.items()}
    np.savez_compressed(PROJECTIONS, **arrays)
