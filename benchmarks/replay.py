"""How well a full replay memory tells simulated recordings from fresh takes, and what it costs.

usage: python -m benchmarks.replay TRIALS SPLIT      (the corpus split from which TRIALS were made)

Each file goes through the real pipeline, which finds its span. Two memories of 2,000 prints are searched.
`everyone` holds every take of every speaker. `one phrase` is the worst case: it holds one speaker's takes
of one phrase, in quiet and at the door. Both are filled up with enrolment words, joined anew at speeds
within 6%. It needs sox and ffmpeg.
"""

import io
import runpy
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy import signal

from benchmarks.dev import read, spans_s, takes_in
from edgevoice.engines import load_engine
from edgevoice.events import AttemptPrint
from edgevoice.pipeline import Verifier, speech_in
from edgevoice.policy.prints import FRAME, HOP, LOW_RATE_HZ, Sound, make_print
from edgevoice.policy.replay import ReplayMemory, print_rows
from edgevoice.settings import Settings
from edgevoice.values import RATE_HZ, Attempt, Ended

CAPACITY = 2000
SETTINGS = Settings()


def at_speed(audio, speed):
    return soxr.resample(audio, speed * RATE_HZ, RATE_HZ)


def band_limited(audio, low_hz, high_hz, order=4):
    return signal.sosfilt(signal.butter(order, [low_hz, high_hz], "band", fs=RATE_HZ, output="sos"), audio)


def through_mp3(audio):
    """At 32 kbit/s."""
    coded = io.BytesIO()
    soundfile.write(coded, audio, RATE_HZ, format="MP3", bitrate_mode="CONSTANT", compression_level=0.85)
    coded.seek(0)
    return read(coded)


def at_tempo(audio, tempo):
    raw = ["-t", "f64", "-r", str(RATE_HZ), "-c", "1", "-"]
    command = ["sox", "-V0", *raw, *raw, "tempo", "-s", str(tempo)]
    return np.frombuffer(subprocess.check_output(command, input=audio.astype(float).tobytes()))


def through_ffmpeg(audio, effect):
    raw = ["-f", "f64le", "-ar", str(RATE_HZ), "-ac", "1"]
    command = ["ffmpeg", "-v", "error", *raw, "-i", "-", "-af", effect, *raw, "-"]
    return np.frombuffer(subprocess.check_output(command, input=audio.astype(float).tobytes()))


def sounded(data):
    """All that a print says, as audio: a short tone for each peak."""
    length, step = (RATE_HZ // LOW_RATE_HZ * n for n in (FRAME, 2 * HOP))
    audio, turns = np.zeros(256 * step + length), np.arange(length) / length - 0.5
    for at, bin_, phase in print_rows([data])[0, :-1].reshape(3, -1).T.astype(int):
        if bin_:
            tone = np.cos(2 * np.pi * (bin_ * turns + phase / 256))
            audio[at * step :][:length] += np.hanning(length) * tone / bin_
    return audio


class Simulation:
    def __init__(self, trials, split):
        self.trials, self.split = trials, split
        self.rng = np.random.default_rng(0)
        self.maker = runpy.run_path(str(split.parents[1] / "bench" / "make_trials.py"))
        self.rooms, self.noises = (
            [read(path) for path in sorted((split / part).glob("*.flac"))] for part in ("rooms", "noise")
        )
        self.engine = load_engine(SETTINGS)

    def at_door(self, audio):
        return self.maker["at_door"](audio, self.rooms, self.noises, self.rng)

    def fillers(self, phrase):
        words = [
            [
                at_speed(read(self.split / "words" / phrase.parent / f"{word}-0{take}.flac"), speed)
                for take in (1, 2, 3)
                for speed in self.rng.uniform(0.94, 1.06, 20)
            ]
            for word in phrase.name.split("-")
        ]
        hiss = self.rng.normal(0, 2.5e-4, 20 * RATE_HZ).astype(np.float32)
        for _ in range(CAPACITY):
            chosen = [takes[self.rng.integers(len(takes))] for takes in words]
            pauses = [np.zeros(self.rng.integers(1600)) for _ in chosen]
            parts = [part for pair in zip(chosen, pauses, strict=True) for part in pair]
            audio = np.concatenate(parts, dtype=np.float32)
            yield make_print(audio * (0.05 / audio.std()) + hiss[: len(audio)])

    def enrol(self, phrase):
        """The phrase's roster, and the prints of its takes."""
        takes = takes_in(self.trials / "enroll" / phrase)
        model = self.engine.enroll(takes)
        return self.engine.roster({"owner": model}), [make_print(take.speech) for take in takes]

    def hear(self, roster, audio):
        """The best attempt's audio or, with no attempt, the longest utterance's; and whether it passed."""
        judge = Verifier(roster)
        speech = speech_in(SETTINGS.endpoints, column(audio), RATE_HZ)
        heard = [item for part in speech for item in judge.hear(part)]
        if attempts := [item for item in heard if isinstance(item, Attempt)]:
            best = max(attempts, key=lambda attempt: (attempt.match.passed, attempt.match.score))
            return best.take.speech, best.match.passed
        spoken = [item.utterance.speech for item in heard if isinstance(item, Ended)]
        return max(spoken, key=len, default=np.zeros(0, np.float32)), False

    def copies(self, quiet, door):
        sign, change = self.rng.choice([-1, 1]), self.rng.uniform(0.9, 1.1)
        changed = {
            "MP3, 32 kbit/s": through_mp3(quiet),
            "300-3,400 Hz": band_limited(quiet, 300, 3400),
            "700-7,000 Hz, overdriven": np.tanh(band_limited(quiet, 700, 7000) * 20),
            "speed within 10%": at_speed(quiet, change),
            "speed 10% off": at_speed(quiet, 1 + 0.1 * sign),
            "tempo within 10%, sox": at_tempo(quiet, change),
            "tempo 10% off, sox": at_tempo(quiet, 1 + 0.1 * sign),
            "tempo within 10%, atempo": through_ffmpeg(quiet, f"atempo={change}"),
            "tempo within 10%, vocoder": through_ffmpeg(quiet, f"rubberband=tempo={change}"),
            "pitch 5% off": through_ffmpeg(quiet, f"rubberband=pitch={1 + 0.05 * sign}"),
            "nothing below 1.5 kHz": band_limited(quiet, 1500, 7000, order=16),
        }
        return {"door file": door} | {name: self.at_door(audio) for name, audio in changed.items()}


def column(audio):
    return audio.astype(np.float32)[:, None]


def measure(trials, split):
    """For each kind of trial: whether it was flagged by each memory, and whether the engine passed it."""
    simulation, outcomes = Simulation(trials, split), defaultdict(list)
    takes = [file.relative_to(trials / "quiet") for file in spans_s(trials) if file.parts[-4] == "quiet"]
    phrases = {phrase: simulation.enrol(phrase) for phrase in dict.fromkeys(take.parent for take in takes)}
    heard = {take: simulation.hear(phrases[take.parent][0], read(trials / "quiet" / take)) for take in takes}
    remembered = {take: make_print(samples) for take, (samples, _) in heard.items()}
    doors = {take: simulation.hear(phrases[take.parent][0], read(trials / "door" / take)) for take in takes}
    door_prints = {take: make_print(samples) for take, (samples, _) in doors.items()}
    fillers = {phrase: list(simulation.fillers(phrase)) for phrase in phrases}
    mixed = [data for group in zip(*fillers.values(), strict=True) for data in group][:CAPACITY]
    enrolled = [data for _, prints in phrases.values() for data in prints]

    fresh_scores = []

    def note(name, samples, passed, memories, *original):
        sound = Sound(samples)
        rows = [print_rows([*memory, *original]) for memory in memories]
        outcomes[name].append([*map(sound.is_copy, rows), passed])
        if not original:
            fresh_scores.append([sound.likeness(rows[-1]), sound.stretched_likeness(rows[-1])])

    for take in takes:
        roster, own = phrases[take.parent]
        others = [other for other in takes if other != take]
        alike = [prints[o] for o in others if o.parent == take.parent for prints in (remembered, door_prints)]
        memories = (
            enrolled + ([remembered[other] for other in others] + mixed)[:CAPACITY],
            own + (alike + fillers[take.parent])[:CAPACITY],
        )
        quiet, door = (read(trials / name / take) for name in ("quiet", "door"))
        at_door = doors[take]
        note("fresh, quiet", *heard[take], memories)
        note("fresh, door", *at_door, memories)
        for name, audio in simulation.copies(quiet, door).items():
            note(name, *simulation.hear(roster, audio), memories, remembered[take])
        note(
            "door after another door",
            *simulation.hear(roster, simulation.at_door(quiet)),
            memories,
            door_prints[take],
        )
        change = simulation.rng.uniform(0.9, 1.1)
        for name, alter in (("speed", at_speed), ("tempo", at_tempo)):
            copy = simulation.hear(roster, simulation.at_door(alter(quiet, change)))
            note(f"{name}, after another door", *copy, memories, door_prints[take])
        tones = sounded(remembered[take])
        tones = tones / max(1e-9, 4 * np.abs(tones).max()) + simulation.rng.normal(0, 2.5e-4, len(tones))
        note("a print, sounded", *simulation.hear(roster, tones), memories, remembered[take])
    print("highest scores of fresh takes, plain and stretched:", *np.sort(fresh_scores, 0)[-4:].T.round(2))
    return outcomes, costs([samples for samples, _ in heard.values()], mixed)


def costs(takes, prints):
    """Median CPU milliseconds."""
    entries = [AttemptPrint(serial, "owner", "passed", data) for serial, data in enumerate(prints)]
    rows, sounds = print_rows(prints), [Sound(take) for take in takes]
    jobs = {
        "make a print": (Sound, takes),
        "search a full memory": (lambda sound: sound.is_copy(rows), sounds),
        "load a full memory": (lambda saved: ReplayMemory(CAPACITY, saved), [entries] * 20),
    }
    return {name: np.median([cpu_ms(job, item) for item in items]) for name, (job, items) in jobs.items()}


def cpu_ms(job, item):
    began_s = time.process_time()
    job(item)
    return 1000 * (time.process_time() - began_s)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    outcomes, costs_ms = measure(Path(sys.argv[1]), Path(sys.argv[2]).resolve())
    print(f"{'':26} trials  flagged %: everyone  one phrase   engine passed %   opened %")
    for name, rows in outcomes.items():
        everyone, one_phrase, passed = np.array(rows).T
        shares = [100 * flags.mean() for flags in (everyone, one_phrase, passed, passed & ~one_phrase)]
        print(
            f"{name:26} {len(rows):6} {shares[0]:20.1f} {shares[1]:11.1f} {shares[2]:17.1f} {shares[3]:10.1f}"
        )
    for name, cost_ms in costs_ms.items():
        print(f"{name:26} {cost_ms:6.2f} ms")
