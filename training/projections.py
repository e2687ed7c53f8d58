"""Fits the speaker scorer's two linear maps on the train split: python -m training.projections TRAIN

One turns spectra into the detail that most tells voices apart. The other estimates the conditions.
"""

import argparse
import csv
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np

from edgevoice.dsp import dtw
from edgevoice.dsp.frames import FRAME
from edgevoice.engines.fused.conditions import PROJECTIONS, pooled
from edgevoice.engines.fused.copies import by_telephone
from edgevoice.engines.fused.encoder import DELAY, SPEECH, shipped_encoder
from edgevoice.engines.fused.speaker.detail import in_context
from training.conditions import LEAD, TAIL, Conditions, convolved, level, phrase_of, pick, read

DETAIL_BANDS = {"wide": slice(0, 80), "narrow": slice(6, 56)}
DETAIL_VALUES = {"wide": 96, "narrow": 64}
DETAIL_RIDGE, PROBE_RIDGE = 0.02, 300
PROBE_EXAMPLES = 9000
HISS = 2e-4
ABSENT_DB = 20, 30, 32
"""What the probe says of no echo, no talk and no noise."""


def encoded(audio):
    return shipped_encoder().encode(audio.astype(np.float32))


def repeated_words(split: Path, rng):
    """Yield a speaker, and two takes each of a few of their words."""
    spans = defaultdict(lambda: defaultdict(list))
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
            takes, words = rng.permutation(6)[:2] + 1, rng.permutation(vocabulary)[:3]
            yield (
                folder.name,
                {folder.name[:2] + w: [read(folder / f"{w}-{t:02}.flac") for t in takes] for w in words},
            )


def word_frames(clips, alter, rng):
    """For each clip: its phrase vectors, and by band its spectra less the mean of all the clips."""
    encoder = shipped_encoder()
    audio = np.pad(np.concatenate([0.05 * clip / level(clip) for clip in clips]), (LEAD, TAIL))
    clean, altered = (
        encoded(audio + rng.normal(0, HISS, len(audio))),
        alter(audio) + rng.normal(0, HISS, len(audio)),
    )
    edges = (LEAD + np.cumsum([0, *map(len, clips)])) // FRAME + DELAY
    spoken = [first + np.flatnonzero(clean[first:stop, SPEECH] > 0.5) for first, stop in pairwise(edges)]
    if min(map(len, spoken)) < 4:
        return None
    spectra = {}
    for band, heard in (("wide", altered), ("narrow", by_telephone(altered.astype(np.float32)))):
        spectrum = in_context(encoded(heard)[:, encoder.spectrum])
        spectra[band] = spectrum - spectrum[np.concatenate(spoken)].mean(axis=0)
    return [(clean[at, encoder.phrase], {band: x[at] for band, x in spectra.items()}) for at in spoken]


def detail_projections(split: Path, conditions: Conditions, rng):
    """The directions in which aligned frames agree more within one voice than between two."""
    by_word = defaultdict(list)
    for speaker, words in repeated_words(split, rng):
        quiet = conditions.quiet
        channel = pick(rng, [quiet, quiet, conditions.room_channel(rng), conditions.microphone_channel(rng)])
        later = pick(
            rng, [quiet, quiet, conditions.door, conditions.door, conditions.clipped, conditions.talk]
        )
        first, second = (
            word_frames(clips, lambda x, c=condition, h=channel: h(c(x, rng), rng), rng)
            for clips, condition in zip(zip(*words.values(), strict=True), (quiet, later), strict=True)
        )
        for word, *takes in zip(words, first, second, strict=True) if first and second else ():
            by_word[word].append((speaker, *takes))
    pairs = defaultdict(list)
    for sayings in by_word.values():
        for speaker, first, second in sayings:
            others = [other for other in (pick(rng, sayings) for _ in range(4)) if other[0] != speaker]
            for same, rival in [(True, second), *((False, other[2]) for other in others[:1])]:
                path = dtw.path(first[0], rival[0]).pairs
                for band in DETAIL_BANDS:
                    pairs[band, same].append((first[1][band][path[:, 0]], rival[1][band][path[:, 1]]))
    return {band: _discriminants(band, pairs[band, True], pairs[band, False]) for band in DETAIL_BANDS}


def _discriminants(band, same, different):
    def covariance(first, second):
        product = first.T.astype(float) @ second / len(first)
        return (product + product.T) / 2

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


def condition_probe(split: Path, conditions: Conditions, rng):
    """Ridge regression from the encoder's pooled rows to the decibels that were drawn."""
    voices, speakers, inputs, truths = sorted(split.glob("voices/*")), sorted(split.glob("words/*")), [], []
    for index in range(PROBE_EXAMPLES):
        if index % 3:
            voice, length = read(pick(rng, voices)), rng.integers(20_000, 48_000)
            audio = phrase_of([voice[rng.integers(max(len(voice) - length, 1)) :][:length]], rng)
        else:
            words = sorted(pick(rng, speakers).iterdir())
            audio = phrase_of([read(pick(rng, words)) for _ in range(3)], rng)
        present = rng.random(3) < (0.5, 0.25, 0.5)
        direct_db, talk_db, noise_db = truth = np.where(
            present, rng.uniform((-8, 6, 3), (16, 28, 30)), ABSENT_DB
        )
        stages = [
            (rng.random() < 0.3, conditions.microphone_channel(rng)),
            (present[0], lambda x, rng, db=direct_db: convolved(x, conditions.room_response(rng, db))),
            (present[1], lambda x, rng, db=talk_db: conditions.talk(x, rng, (db, db))),
            (present[2], conditions.noise_channel(rng, (noise_db, noise_db))),
            (rng.random() < 0.2, conditions.clipped),
            (rng.random() < 0.3, conditions.telephone_channel(rng)),
        ]
        for applies, stage in stages:
            audio = stage(audio, rng) if applies else audio
        audio = (audio + rng.normal(0, HISS, len(audio)))[LEAD - 20 * FRAME : -TAIL]
        inputs.append(pooled(shipped_encoder(), encoded(audio)[26:-8])[:-1])
        truths.append(truth)
    inputs, truths = np.array(inputs, float), np.array(truths)
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + 1e-3
    scaled = (inputs - mean) / spread
    ridge = PROBE_RIDGE * np.eye(len(mean))
    weights = (
        np.linalg.solve(scaled.T @ scaled + ridge, scaled.T @ (truths - truths.mean(axis=0)))
        / spread[:, None]
    )
    return np.vstack((weights, truths.mean(axis=0) - mean @ weights))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", type=Path)
    split, rng = parser.parse_args().split, np.random.default_rng(0)
    conditions = Conditions(split)
    fitted = detail_projections(split, conditions, rng) | {
        "conditions": condition_probe(split, conditions, rng)
    }
    np.savez_compressed(PROJECTIONS, **{name: array.astype(np.float32) for name, array in fitted.items()})


if __name__ == "__main__":
    main()
