"""Draws batches of two-word utterances in pairs, and puts each in a room with noise."""

from dataclasses import dataclass

import numpy as np
import torch

from edgevoice.dsp.frames import HOP
from edgevoice.values import RATE_HZ
from training.corpus import ANCHORS, SENTENCE, Corpus, runs

SPEEDS = tuple(1.047**step for step in range(-5, 6))  # each counts as another speaker
ROW = 232 * HOP
FFT_SIZE = 3 << 14
ROOM = FFT_SIZE - ROW
SENTENCE_PIECE = 14_400
CUT_SHARE = 0.2
SHARES = {"sc": 0.52, "ls": 0.34, "ar": 0.07, "zh": 0.07}


@dataclass
class Batch:
    """Rows 2i and 2i+1 say the same words: other takes by one voice, or one sentence at two speeds."""

    audio: torch.Tensor  # row, sample
    speech: torch.Tensor  # row, hop
    own: torch.Tensor  # row, hop: not part of someone else's talk or a noise before the words
    snr_db: torch.Tensor  # row, hop
    voice: torch.Tensor  # row
    word: torch.Tensor  # row, slot
    other_take: torch.Tensor  # row, slot: the paired row holds another take by the same voice
    anchor_hop: torch.Tensor  # row, slot, anchor
    lost: torch.Tensor  # row, slot, anchor: well inside a part of the word that was cut off


def synthetic_room(rng):
    seconds = np.arange(ROOM - 40) / RATE_HZ
    spectrum = np.fft.rfft(rng.normal(size=len(seconds)) * (rng.random(len(seconds)) < 0.02 + 20 * seconds))
    low = 1 / (1 + (np.fft.rfftfreq(len(seconds), 1 / RATE_HZ) / rng.uniform(500, 3000)) ** 2)
    decay_s = np.exp(rng.uniform(np.log(0.12), np.log(1.3)))
    return sum(
        np.fft.irfft(spectrum * band) * 1e-3 ** (seconds / (decay_s * share))
        for band, share in ((low, 1), (1 - low, rng.uniform(0.4, 1)))
    )


def room_tails(rooms, count=768):
    rng = np.random.default_rng(0)
    tails = np.zeros((count, ROOM), np.float32)
    for index, tail in enumerate(tails):
        if index % 4:
            late = synthetic_room(rng)
        else:
            room = rooms[rng.integers(len(rooms))]
            late = room[np.abs(room).argmax() + 40 :]
            late = np.interp(np.arange(0, len(late), rng.uniform(0.7, 1.4)), np.arange(len(late)), late)
        late = late[: ROOM - 40]
        tail[40 : 40 + len(late)] = late / np.linalg.norm(late)
    return tails


def reflections(count=768):
    """A few echoes within 10 ms, as from a wall, a desk or the microphone's own case."""
    rng = np.random.default_rng(1)
    echoes = np.zeros((count, 160), np.float32)
    for row in echoes:
        delays = np.geomspace(3, 159, 1000)[rng.integers(1000, size=rng.integers(1, 7))].astype(int)
        row[delays] = rng.normal(size=len(delays))
        row *= rng.uniform(0.15, 0.7) / np.linalg.norm(row)
    return echoes


def at_speed(audio, speed, block=1 << 20):
    """Resample through the spectrum. Returns the audio and its exact length ratio."""
    size = round(block / speed / 256) * 256
    blocks = torch.nn.functional.pad(audio, (0, -len(audio) % block)).view(-1, block)
    return torch.cat([torch.fft.irfft(torch.fft.rfft(b), size).half() for b in blocks.split(16)]).flatten(), (
        size / block
    )


def level(audio):
    return audio.square().mean(1, keepdim=True).sqrt() + 1e-9


def hop_energy(audio):
    return audio.view(len(audio), -1, HOP).square().mean(2) + 1e-9


class Batches:
    def __init__(self, corpus: Corpus, speech, anchors, rows: int, device: str):
        def put(array):
            return torch.as_tensor(np.asarray(array), device=device)

        self.rows, self.device = rows, device
        audio = put(corpus.audio)
        banks, stretch = zip(*(at_speed(audio, speed) for speed in SPEEDS), strict=True)
        self.bank, self.stretch = torch.cat(banks), put(stretch)
        self.bank_start = put(np.cumsum([0, *map(len, banks[:-1])]))
        self.noise = torch.cat([at_speed(put(corpus.noise), s)[0] for s in np.geomspace(0.6, 1.6, 9)])
        self.tails = torch.fft.rfft(put(room_tails(corpus.rooms)), FFT_SIZE)
        self.echoes = torch.fft.rfft(put(reflections()), FFT_SIZE)
        self.speech, self.anchors = put(speech), put(anchors)
        self.start, self.length, self.word = put(corpus.start), put(corpus.length), put(corpus.word)
        self.first_take, self.takes = map(put, runs(corpus.speaker, corpus.word))
        _, first_clip, clips = np.unique(corpus.speaker, return_index=True, return_counts=True)
        self.first_clip, self.clips = put(first_clip), put(clips)
        weight = np.bincount(corpus.speaker, corpus.length) ** 0.7
        source = np.array([name[:2] for name in corpus.speaker_names])
        for name, share in SHARES.items():
            weight[source == name] *= share / weight[source == name].sum()
        self.cumulative_weight = put(np.cumsum(weight / weight.sum()).astype(np.float32))
        self.hz = torch.fft.rfftfreq(FFT_SIZE, 1 / RATE_HZ, device=device).clamp(min=1)
        self.tone_bases = [self._tone_basis(knots) for knots in (5, 14)]

    def _tone_basis(self, knots):
        place = (torch.log(self.hz / 100) / np.log(80) * (knots - 1)).clamp(0, knots - 1)
        return (1 - (place - torch.arange(knots, device=self.device)[:, None]).abs()).clamp(min=0)

    def _uniform(self, low, high, *shape):
        return low + (high - low) * torch.rand(shape or (self.rows, 1), device=self.device)

    def _chance(self, share):
        return self._uniform(0, 1) < share

    def _below(self, limit):
        return torch.randint(1 << 40, limit.shape, device=self.device) % limit.clamp(min=1)

    def _tone(self, broad_db, fine_db):
        decibels = sum(
            depth * self._uniform(-1, 1, self.rows, len(basis)) @ basis
            for depth, basis in zip((broad_db, fine_db), self.tone_bases, strict=True)
        )
        return 10 ** (decibels / 20)

    def _stretch_of(self, bank):
        first = torch.randint(len(bank) - ROW, (self.rows, 1), device=self.device)
        return bank[first + torch.arange(ROW, device=self.device)].float()

    def draw(self) -> Batch:
        batch = self._clean()
        self._disturb(batch)
        return batch

    def _clean(self) -> Batch:
        pairs, device = self.rows // 2, self.device

        def paired(first, second):
            return torch.stack([first, second], 1).flatten(0, 1)

        speaker = torch.searchsorted(self.cumulative_weight, self._uniform(0, 0.999999, pairs, 1))
        clip = self.first_clip[speaker] + self._below(self.clips[speaker].expand(-1, 2))
        first, takes, sentence = self.first_take[clip], self.takes[clip], self.word[clip] == SENTENCE
        retake = torch.where(sentence, clip, first + (clip - first + 1 + self._below(takes - 1)) % takes)
        skip = self._below(self.length[clip] - SENTENCE_PIECE) * sentence
        own_word = 1000 + torch.arange(2 * pairs, device=device).view(pairs, 2)
        word = torch.where(sentence, own_word, self.word[clip])
        speed, other_speed = torch.randint(len(SPEEDS), (2, pairs, 1), device=device)
        speed = paired(speed, torch.where(sentence[:, :1], other_speed, speed))
        other_take, clip = paired(clip != retake, clip != retake), paired(clip, retake)
        sentence, skip = paired(sentence, sentence), paired(skip, skip)

        stretch, source = self.stretch[speed], self.start[clip] + skip
        length = (
            torch.where(sentence, self.length[clip].clamp(max=SENTENCE_PIECE), self.length[clip]) * stretch
        )
        lead = self._uniform(-800, 11_200)
        place = torch.cat([lead, lead + length[:, :1] + self._uniform(0, 2400)], 1).long()
        even = (torch.arange(ANCHORS, device=device) + 0.5) * SENTENCE_PIECE / ANCHORS
        anchors = torch.where(sentence[..., None], even, self.anchors[clip]) * stretch[..., None]
        kept_from, kept_to, lost = self._cut(anchors, length)
        audio, speech = 0, False
        for slot in (slice(0, 1), slice(1, 2)):
            at = torch.arange(ROW, device=device) - place[:, slot]
            inside = torch.minimum(at - kept_from[:, slot], kept_to[:, slot] - at)
            fade = (inside / self._uniform(80, 800)).clamp(0, 1)
            origin = self.bank_start[speed] + (source[:, slot] * stretch).long()
            gain = 10 ** (self._uniform(-3, 3) / 20)
            audio = audio + self.bank[(origin + at).clamp(0, len(self.bank) - 1)] * fade * gain
            hop = ((source[:, slot] + at[:, HOP // 2 :: HOP] / stretch) / HOP).long()
            speech = speech | (
                self.speech[hop.clamp(0, len(self.speech) - 1)] & (fade[:, HOP // 2 :: HOP] > 0)
            )
        voice = (paired(speaker, speaker) * len(SPEEDS) + speed)[:, 0]
        anchor_hop = ((anchors + place[..., None]) / HOP).float()
        audio = audio / level(audio)
        lead_in, own = self._lead_in(lead - self._uniform(1200, 5600))
        word = paired(word, word)
        return Batch(audio + lead_in, speech, own, None, voice, word, other_take, anchor_hop, lost)

    def _cut(self, anchors, length):
        """Some words of the odd rows lose a start or an end. Returns the span kept, and what is lost."""
        odd = torch.arange(self.rows, device=self.device)[:, None] % 2 == 1
        cut = odd & (self._uniform(0, 1, self.rows, 2) < CUT_SHARE)
        start = self._uniform(0, 1, self.rows, 2) < 0.4
        anchor = torch.randint(3, ANCHORS - 3, (self.rows, 2, 1), device=self.device)
        at, after = anchors.gather(2, anchor)[..., 0], torch.arange(ANCHORS, device=self.device) - anchor
        lost = cut[..., None] & (torch.where(start[..., None], -after, after) >= 2)
        return (at * (cut & start)).long(), torch.where(cut & ~start, at, length).long(), lost

    def _lead_in(self, end):
        """Talk or a burst of noise that stops at `end`, and the hops that are free of it."""
        at = torch.arange(ROW, device=self.device)
        end = end * self._chance(0.45)
        sound = torch.where(self._chance(0.6), self._stretch_of(self.bank), self._stretch_of(self.noise))
        fade = ((end - at) / self._uniform(160, 2400)).clamp(0, 1)
        return sound.clamp(-6, 6) * fade * 10 ** (self._uniform(-6, 8) / 20), at[::HOP] >= end

    def _disturb(self, batch: Batch):
        def filtered(audio, response):
            return torch.fft.irfft(torch.fft.rfft(audio, FFT_SIZE) * response)[:, :ROW]

        tail, echo = (
            bank[torch.randint(len(bank), (self.rows,), device=self.device)]
            for bank in (self.tails, self.echoes)
        )
        room = 1 + echo * self._chance(0.4) + tail * 10 ** (self._uniform(-18, 0) / 20) * self._chance(0.6)
        top_hz = torch.where(self._chance(0.15), self._uniform(3000, 7800).clamp(min=3750), 9000)
        band = torch.sigmoid((top_hz - self.hz) / 40) / (1 + (self._uniform(40, 140) / self.hz) ** 4).sqrt()
        tone = self._tone(7 * self._chance(0.8), 3 * self._chance(0.4))
        voice = filtered(batch.audio, room * tone * band)
        ceiling = level(voice) * torch.where(self._chance(0.12), self._uniform(1.5, 6), 100)
        voice = torch.tanh(voice / ceiling)
        voice = voice / level(voice)

        recorded, talk = self._stretch_of(self.noise), self._stretch_of(self.bank)
        hiss = torch.randn_like(voice)
        noise = recorded / level(recorded).clamp(min=0.05) * self._chance(0.85)
        noise = noise + (talk * self._chance(0.1) + hiss) * 0.3 * self._uniform(0, 1) ** 2
        slope = (self.hz.clamp(min=60) / 1000) ** (self._uniform(-1, 0.3) * self._chance(0.4))
        noise = filtered(noise, self._tone(9, 5) * slope * band)
        snr_db = torch.where(self._chance(0.58), self._uniform(2, 17), self._uniform(18, 55))
        noise = noise / level(noise) * 10 ** (-snr_db / 20) + hiss.flip(1) * 10 ** (
            self._uniform(-75, -40) / 20
        )
        batch.audio = voice + noise
        batch.snr_db = 10 * torch.log10(hop_energy(voice) / hop_energy(noise))
