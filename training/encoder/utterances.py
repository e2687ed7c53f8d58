"""Joins clips into pairs of clean two-word utterances, and labels each hop."""

from dataclasses import dataclass

import numpy as np
import soxr
from numpy.random import Generator

from edgevoice.dsp.frames import HOP
from edgevoice.values import RATE_HZ
from training.arrays import Array
from training.conditions import gain, level, pick, stretch_of
from training.encoder.anchors import ANCHORS, annotate
from training.encoder.corpus import SENTENCE, Corpus, runs

SPEEDS = (0.82, 0.91, 1.0, 1.1, 1.21)
"""Each counts as another speaker, who has the same microphone and room."""
HOPS = 192
SAMPLES = HOPS * HOP
SENTENCE_PIECE = 12_000
SHARES = {"sc": 0.44, "ls": 0.17, "so": 0.21, "ar": 0.09, "zh": 0.09}
WORDS_A_BATCH = {"sc": 3, "ar": 1, "zh": 1}
"""Few, so that each meets many other voices saying it."""
CUT_SHARE, LEAD_IN_SHARE, RUN_ON_SHARE = 0.2, 0.35, 0.8


@dataclass
class Utterance:
    audio: Array
    speech: Array  # hop
    own: Array  # hop: not part of someone else's talk or a noise before the words
    voice: int
    word: list[int]  # slot
    retaken: list[bool]  # slot: the other of the pair is another take by the same voice
    anchor_hop: Array  # slot, anchor
    lost: Array  # slot, anchor: well inside a part of the word that was cut off


@dataclass
class _Piece:
    start: int
    length: int
    anchors: Array
    word: int
    runs_on: bool = False
    """It meets the other slot's with no fade, pause or change of level."""


class Utterances:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus, self.voices = corpus, len(corpus.speaker_names) * len(SPEEDS)
        self._speech, self._anchors = annotate(corpus)
        self._first_take, self._takes = runs(corpus.speaker, corpus.word)
        self._first_clip, self._clips = runs(corpus.speaker)
        source = np.array([name[:2] for name in corpus.speaker_names])[corpus.speaker]
        self._by_source = {
            name: [
                np.flatnonzero((source == name) & (corpus.word == word))
                for word in np.unique(corpus.word[source == name])
            ]
            for name in SHARES
            if name in source
        }

    def draw(self, pairs: int, fluent: bool, rng: Generator) -> list[Utterance]:
        """Each two say the same words: other takes by one voice, or one sentence at two speeds.

        If `fluent`, most sentences run on from one slot into the next.
        """
        pools = [
            np.concatenate([words[at] for at in rng.permutation(len(words))[: WORDS_A_BATCH.get(name, 1)]])
            for name, words in self._by_source.items()
        ]
        shares = np.array([SHARES[name] for name in self._by_source])
        drawn = []
        for pair, source in enumerate(rng.choice(len(pools), pairs, p=shares / shares.sum())):
            drawn += self._pair(pick(rng, pools[source]), 1000 + 2 * pair, fluent, rng)
        return drawn

    def _pair(self, clip: int, unused_word: int, fluent: bool, rng: Generator) -> list[Utterance]:
        clips = clip, self._first_clip[clip] + rng.integers(self._clips[clip])
        speed, other_speed = rng.integers(len(SPEEDS), size=2)
        if self.corpus.word[clip] != SENTENCE:
            first, second = (
                list(map(self._of_word, takes)) for takes in (clips, [self._retake(c, rng) for c in clips])
            )
            other_speed = speed
        elif fluent and rng.random() < RUN_ON_SHARE:
            first = second = self._of_sentence(clip, unused_word, 2, rng)
        else:
            first = second = [
                self._of_sentence(c, unused_word + slot, 1, rng)[0] for slot, c in enumerate(clips)
            ]
        retaken = [one.start != other.start for one, other in zip(first, second, strict=True)]
        voice = self.corpus.speaker[clip] * len(SPEEDS)
        return [
            self._join(first, voice + speed, retaken, 0, rng),
            self._join(second, voice + other_speed, retaken, CUT_SHARE, rng),
        ]

    def _retake(self, clip: int, rng: Generator) -> int:
        first, takes = self._first_take[clip], self._takes[clip]
        return int(first + (clip - first + 1 + rng.integers(max(takes - 1, 1))) % takes)

    def _of_word(self, clip: int) -> _Piece:
        corpus = self.corpus
        return _Piece(corpus.start[clip], corpus.length[clip], self._anchors[clip], corpus.word[clip])

    def _of_sentence(self, clip: int, word: int, pieces: int, rng: Generator) -> list[_Piece]:
        """Consecutive pieces, from the fuller of two places, as sentences have pauses."""
        length = min(self.corpus.length[clip], pieces * SENTENCE_PIECE)
        starts = self.corpus.start[clip] + rng.integers(self.corpus.length[clip] - length + 1, size=2)
        start = max(starts, key=lambda at: self._speech[at // HOP : (at + length) // HOP].sum())
        each = length // pieces
        anchors = (np.arange(ANCHORS) + 0.5) * each / ANCHORS
        return [_Piece(start + at * each, each, anchors, word + at, pieces > 1) for at in range(pieces)]

    def _join(
        self, pieces: list[_Piece], voice: int, retaken: list[bool], cut_share: float, rng: Generator
    ) -> Utterance:
        speed = SPEEDS[voice % len(SPEEDS)] * rng.uniform(0.99, 1.01)
        audio, speech = np.zeros(SAMPLES, np.float32), np.zeros(HOPS, bool)
        anchor_hop, lost = np.zeros((2, ANCHORS), np.float32), np.zeros((2, ANCHORS), bool)
        spare = SAMPLES - sum(piece.length for piece in pieces) / speed
        place = lead = int(rng.uniform(0, np.clip(spare - 1600, 1600, 11_200)))
        for slot, piece in enumerate(pieces):
            first, stop = 0, piece.length
            if rng.random() < cut_share:
                anchor, at_start = rng.integers(3, ANCHORS - 3), rng.random() < 0.4
                after = np.arange(ANCHORS) - anchor
                lost[slot] = (-after if at_start else after) >= 2
                first, stop = (
                    (int(piece.anchors[anchor]), stop) if at_start else (0, int(piece.anchors[anchor]))
                )
            clip = self.corpus.audio[piece.start + first : piece.start + stop]
            clip = soxr.resample(clip, RATE_HZ * speed, RATE_HZ, "LQ")
            fade, louder_db, pause = rng.uniform(80, 800), rng.uniform(-3, 3), rng.uniform(0, 2000)
            fades = fade, fade
            if piece.runs_on:
                fades = 1 if slot and not first else fade, 1 if not slot and stop == piece.length else fade
                louder_db = pause = 0
            span = audio[place + int(first / speed) :][: len(clip)]
            span += _faded(clip, *fades)[: len(span)] * gain(louder_db)
            source = (((np.arange(HOPS) + 0.5) * HOP - place) * speed).astype(int)
            kept = (first <= source) & (source < stop)
            speech[kept] |= self._speech[(piece.start + source[kept]) // HOP]
            anchor_hop[slot] = (place + piece.anchors / speed) / HOP
            place += int(piece.length / speed + pause)
        audio /= level(audio)
        end = lead - int(rng.uniform(1200, 4800)) if rng.random() < LEAD_IN_SHARE else 0
        if end > 0:
            sound = stretch_of(self.corpus.audio if rng.random() < 0.6 else self.corpus.noise, end, rng)
            fade = rng.uniform(160, 2400)
            audio[:end] += _faded(sound.clip(-6, 6), fade, fade) * gain(rng.uniform(-6, 8))
        own = np.arange(HOPS) * HOP >= end
        return Utterance(audio, speech, own, voice, [p.word for p in pieces], retaken, anchor_hop, lost)


def _faded(clip: Array, samples_in: float, samples_out: float) -> Array:
    places = np.arange(len(clip), dtype=np.float32)
    rising, falling = (np.minimum(places / np.float32(samples), 1) for samples in (samples_in, samples_out))
    faded: Array = clip * rising * falling[::-1]
    return faded
