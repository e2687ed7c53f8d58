"""CPU from audio to decision beside Resemblyzer, and CPU while listening beside Silero VAD."""

import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import soxr

from benchmarks import peers
from benchmarks.dev import model_of, models_of, read, takes_in
from edgevoice.engines import load_engine
from edgevoice.pipeline import FrontEnd, Verifier
from edgevoice.settings import Settings
from edgevoice.stopwatch import Stopwatch
from edgevoice.values import RATE_HZ

SETTINGS = Settings()
USERS = (1, 20, 200)


def decision_ms(trials: Path) -> dict[str, float]:
    """The mean over every owner's file, quiet and door. Beyond the 80 models, other users are repeats."""
    engine = load_engine(SETTINGS)
    models = models_of(engine, trials)
    heard, times_s = [takes_in(folder)[0] for folder in models], defaultdict(list)
    peers.resemblyzer_embedding(heard[0].samples)
    for index, folder in enumerate(models):
        others = [model for other, model in models.items() if other.parent != folder.parent]
        recordings = [
            read(path)[:, None] for path in sorted(trials.glob(f"[qd]*/{folder.parent.name}/{folder.name}/*"))
        ]
        for count in USERS:
            users = {"owner": models[folder]} | {
                str(n): others[(index + 3 * n) % len(others)] for n in range(1, count)
            }
            stopwatch = Stopwatch(SETTINGS, engine, users, heard)
            times_s[f"{count} users"] += [stopwatch.decide(audio)[0] for audio in recordings]
        new_lock = Stopwatch(SETTINGS, engine, {"owner": models[folder]}, [])
        times_s["1 user, replay memory empty at first"] += [new_lock.decide(audio)[0] for audio in recordings]
        for audio in recordings:
            began_s = time.process_time()
            peers.resemblyzer_embedding(audio[:, 0])
            times_s["resemblyzer"].append(time.process_time() - began_s)
    return {name: 1000 * float(np.mean(times)) for name, times in times_s.items()}


def listening_percent(trials: Path, scene: np.ndarray) -> dict[str, float]:
    """The pipeline and Silero on the same 48 kHz stereo, read from memory in blocks of 32 ms."""
    engine, folder = load_engine(SETTINGS), min(trials.glob("enroll/*/*"))
    judge = Verifier(engine.roster({"owner": model_of(engine, folder)}))
    audio = np.repeat(soxr.resample(scene.astype(np.float32), RATE_HZ, 48_000)[:, None], 2, axis=1)
    front_end = FrontEnd(SETTINGS.endpoints, 48_000, 2)
    began_s = time.process_time()
    for first in range(0, len(audio), 1536):
        for speech in front_end.push(audio[first : first + 1536]):
            judge.hear(speech)
    ours = 100 * (time.process_time() - began_s) * 48_000 / len(audio)
    return {"edgevoice": ours, "silero": peers.silero_core_percent(audio, 48_000)}
