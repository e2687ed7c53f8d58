"""Puts utterances through channels that they share, and measures them as the daemon would."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import Dataset

from edgevoice.dsp.frames import EPOCH_VALUES, HOP, Framer
from edgevoice.engines.fused.encoder import DELAY
from edgevoice.values import RATE_HZ
from training.arrays import Array
from training.conditions import Conditions, gain, level, pick, stretch_of
from training.encoder import bands
from training.encoder.corpus import load
from training.encoder.utterances import HOPS, SAMPLES, Utterance, Utterances

FFT_SIZE = 5 << 13
HZ = np.fft.rfftfreq(FFT_SIZE, 1 / RATE_HZ).clip(1)
CHANNELS_A_BATCH = 8
"""Few, so that a voice must be told from others that came through the same room and microphone."""
TALK_TOLD_HOPS = 25
BLANK = 3
"""A middling band level."""
FLUENT_FROM = 12_750
"""A step. An encoder that has heard only single words takes connected speech for talk in the background."""


class Batch(NamedTuple):
    """Rows 2i and 2i+1 are a pair. Labels are those of the frame that each output describes."""

    spectrum: Tensor  # row, frame, band, hop
    epochs: Tensor  # row, frame, value
    speech: Tensor  # row, frame
    own: Tensor  # row, frame
    snr_db: Tensor  # row, frame
    anchor: Tensor  # row, slot, anchor: its frame
    lost: Tensor  # row, slot, anchor
    word: Tensor  # row, slot
    retaken: Tensor  # row, slot
    voice: Tensor  # row
    channel: Tensor  # row


class Batches(Dataset[tuple[int, Batch]]):
    """A batch and its seed for PyTorch depend on nothing but the step, so any process may draw them."""

    def __init__(self, split: Path, rows: int, seed: int) -> None:
        self._rows, self._seed, rng = rows, seed, np.random.default_rng(seed)
        self.utterances, self._conditions = Utterances(load(split)), Conditions(split)
        noise = self.utterances.corpus.noise
        self._noise = np.concatenate([soxr.resample(noise, s, 1, "LQ") for s in np.geomspace(0.6, 1.6, 9)])
        self._hiss = rng.standard_normal(64 * SAMPLES, np.float32)
        self._tones = [_tone(7, 3 * (rng.random() < 0.4), 0, rng) for _ in range(1024)]
        self._colours = [_tone(9, 5, rng.uniform(-1, 0.3) * (rng.random() < 0.4), rng) for _ in range(1024)]

    def __getitem__(self, step: int) -> tuple[int, Batch]:
        rng = np.random.default_rng((self._seed, step))
        torch_seed = int(rng.integers(1 << 62))
        channels = [self._channel(rng) for _ in range(CHANNELS_A_BATCH)]
        drawn, fluent = [], step > FLUENT_FROM
        for utterance in self.utterances.draw(self._rows // 2, fluent, rng):
            channel = rng.integers(len(channels))
            audio, snr_db, talk = self._heard(utterance.audio, *channels[channel], rng)
            if talk and fluent:  # Levels are relative: only just after the speaker does talk sound faint.
                utterance.own &= np.convolve(utterance.speech, np.ones(TALK_TOLD_HOPS))[:HOPS] > 0
            drawn.append((*_measured(utterance, audio, snr_db, rng), channel))
        return torch_seed, Batch(*(torch.as_tensor(np.array(c)) for c in zip(*drawn, strict=True)))

    def _channel(self, rng: Generator) -> tuple[Array, Array]:
        """The frequency responses to the voice, and to the noise beside it."""
        room = np.zeros(FFT_SIZE)
        room[0] = 1
        if rng.random() < 0.55:
            response = self._conditions.room_response(rng, rng.triangular(-6, 8, 20))[:RATE_HZ]
            room[: len(response)] = response
        if rng.random() < 0.35:  # A wall, a desk or the microphone's own case.
            echoes = rng.normal(size=rng.integers(1, 7))
            delays = np.exp(rng.uniform(np.log(3), np.log(160), len(echoes))).astype(int)
            room[delays] += echoes * rng.uniform(0.15, 0.7) / np.linalg.norm(echoes)
        low_hz, high_hz = rng.uniform(40, 140), pick(rng, (9000,) * 9 + (rng.uniform(4000, 7800),))
        microphone = 1 / np.sqrt(1 + (low_hz / HZ) ** 4) * np.interp(HZ, (high_hz - 100, high_hz), (1, 0))
        if rng.random() < 0.2:
            microphone = microphone * np.fft.rfft(self._conditions.microphone_response(rng), FFT_SIZE)
        if rng.random() < 0.18:
            microphone = microphone * np.interp(HZ, self._conditions.telephone_band(rng), (0, 1, 1, 0))
        return (np.fft.rfft(room) * microphone).astype(np.complex64), microphone.astype(np.complex64)

    def _heard(
        self, clean: Array, of_voice: Array, of_noise: Array, rng: Generator
    ) -> tuple[Array, Array, bool]:
        """The audio, each hop's SNR, and whether the noise is someone's talk."""
        hiss = stretch_of(self._hiss, SAMPLES, rng)
        if talk := rng.random() < 0.12:
            noise, snr_db = stretch_of(self.utterances.corpus.audio, SAMPLES, rng), rng.uniform(7, 25)
        else:
            recorded = stretch_of(self._noise, SAMPLES, rng) * (rng.random() < 0.85)
            noise = recorded / max(level(recorded), 0.05) + hiss * (0.3 * rng.random() ** 2)
            of_noise = of_noise * pick(rng, self._colours)
            snr_db = rng.uniform(3, 17) if rng.random() < 0.5 else rng.uniform(18, 55)
        if rng.random() < 0.7:
            of_voice = of_voice * pick(rng, self._tones)
        voice, noise = _through(clean, of_voice), _through(noise, of_noise)
        noise = noise * gain(-snr_db) + hiss[::-1] * gain(rng.uniform(-75, -42))
        audio = voice + noise
        if rng.random() < 0.12:
            ceiling = float(np.abs(audio).max()) * gain(-rng.uniform(4, 16))
            audio = audio.clip(-ceiling, ceiling) if rng.random() < 0.6 else np.tanh(audio / ceiling)
        return audio, 10 * np.log10(_hop_power(voice) / _hop_power(noise)), talk


def _measured(utterance: Utterance, audio: Array, snr_db: Array, rng: Generator) -> tuple[object, ...]:
    """A row of a Batch, at another pace and perhaps another pitch."""
    spectrum, epochs = Framer(bands.FILTERBANK).push(audio * np.float32(0.05))
    pace = np.exp(rng.uniform(-0.18, 0.2))
    hop = np.minimum((np.arange(HOPS) * pace).astype(int), HOPS - 1)
    spectrum = spectrum.swapaxes(1, 2).reshape(HOPS, -1)[hop]
    if rng.random() < 0.3:
        spectrum = spectrum @ bands.repitching(int(rng.integers(-3, 5)))
    if rng.random() < 0.3:
        spectrum[:, rng.integers(bands.BANDS) :][:, : rng.integers(10)] = BLANK
    if rng.random() < 0.3:
        spectrum[rng.integers(HOPS) :][: rng.integers(10)] = BLANK
    described = np.pad(hop[: -2 * DELAY : 2], (DELAY, 0))
    return (
        spectrum.reshape(-1, 2, bands.BANDS).swapaxes(1, 2),
        epochs.reshape(HOPS, EPOCH_VALUES)[hop].reshape(HOPS // 2, -1),
        utterance.speech[described] & (described < HOPS - 1),
        utterance.own[described],
        snr_db[described],
        (utterance.anchor_hop / pace / 2).astype(int) + DELAY,
        *(utterance.lost, utterance.word, utterance.retaken, utterance.voice),
    )


def _tone(broad_db: float, fine_db: float, slope: float, rng: Generator) -> Array:
    decibels = sum(
        np.interp(
            np.log(HZ), np.linspace(np.log(100), np.log(8000), knots), rng.uniform(-depth, depth, knots)
        )
        for depth, knots in ((broad_db, 5), (fine_db, 14))
    )
    return np.asarray(10 ** (decibels / 20) * (HZ.clip(60) / 1000) ** slope, np.float32)


def _through(audio: Array, response: Array) -> Array:
    """At unit level."""
    # Unless it is asked to scale, numpy transforms in doubles.
    heard = np.fft.irfft(np.fft.rfft(audio, FFT_SIZE, norm="ortho") * response, norm="ortho")[:SAMPLES]
    return heard / level(heard)


def _hop_power(audio: Array) -> Array:
    hops = audio.reshape(HOPS, HOP)
    return np.asarray(np.vecdot(hops, hops) / HOP + 1e-9)
