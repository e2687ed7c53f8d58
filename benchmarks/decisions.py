"""CPU for an owner's try and for an hour at a door, beside the peer. Both hear 16 kHz mono from memory."""

import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.dev import CORPUS, models_of, read, takes_in
from benchmarks.peer import Peer
from edgevoice.adapters import speaker_model
from edgevoice.engines import load_engine
from edgevoice.settings import Settings
from edgevoice.stopwatch import Stopwatch
from edgevoice.values import RATE_HZ

SETTINGS = Settings()
USERS = (1, 20, 200)
TRIES = {"quiet": ("04", "05", "06", "07"), "door": ("08", "09", "10")}
"""Other takes in each, as the replay check would know a take that came twice."""


def _peer(folders) -> Peer:
    users = {str(folder): [take.speech for take in takes_in(folder)] for folder in folders}
    return Peer(speaker_model.chosen_path(SETTINGS), users)


def decision_ms(trials: Path) -> dict[str, dict[str, float]]:
    """Refused tries count too. The other users are other speakers' models, repeated to make 200."""
    engine = load_engine(SETTINGS)
    models, times_s = models_of(engine, trials), defaultdict(lambda: defaultdict(list))
    heard, peer = [takes_in(folder)[0] for folder in models], _peer([min(models)])
    for index, folder in enumerate(models):
        others = [other for other in models if other.parent != folder.parent]
        locks = {"1 user, nothing to replay yet": Stopwatch(SETTINGS, engine, {"owner": models[folder]}, [])}
        companies = {f"users: {count}": (count, others) for count in USERS}
        companies["users: 200, none with this phrase"] = 200, [o for o in others if o.name != folder.name]
        for name, (count, pool) in companies.items():
            users = {str(n): models[pool[(index + n) % len(pool)]] for n in range(1, count)}
            locks[name] = Stopwatch(SETTINGS, engine, {"owner": models[folder]} | users, heard)
        for kind, takes in TRIES.items():
            for take in takes:
                audio = read(trials / kind / folder.parent.name / folder.name / f"{take}.wav")
                times_s["peer"][kind].append(peer.decide(audio)[0])
                for name, lock in locks.items():
                    times_s[name][kind].append(lock.decide(audio[:, None])[0])
    return {
        name: {
            f"{kind} {average.__name__}": 1000 * float(average(times))
            for kind, times in by_kind.items()
            for average in (np.mean, np.median)
        }
        for name, by_kind in times_s.items()
    }


def hour_s(trials: Path) -> dict[str, float]:
    """Ten times over, a minute of read speech, two of real noise, a try and quiet. Ten users are enrolled."""
    engine, rng, minute = load_engine(SETTINGS), np.random.default_rng(0), 60 * RATE_HZ
    folders = sorted(trials.glob("enroll/*/*"))[::8]
    talk, noise = (
        np.resize(
            np.concatenate([read(path) for path in sorted(CORPUS.glob(pattern))]), (10, minutes * minute)
        )
        for pattern, minutes in (("train/voices/ls-*", 1), ("dev/noise/*", 2))
    )
    hour = rng.normal(0, 3e-4, (10, 6 * minute)).astype(np.float32)
    for scene, folder, *sounds in zip(hour, folders, talk, noise, strict=True):
        attempt = read(trials / "quiet" / folder.parent.name / folder.name / "04.wav")
        for at, sound in zip((0, 2, 5), (*sounds, attempt), strict=True):
            scene[at * minute :][: len(sound)] += sound * (0.03 / sound.std())
    models = {str(folder): engine.enroll(takes_in(folder)) for folder in folders}
    lock, peer = Stopwatch(SETTINGS, engine, models, takes_in(folders[0])), _peer(folders)
    figures = {}
    for name, decisions in (
        ("edgevoice", lock.decisions(hour.reshape(-1, 1))),
        ("peer", peer.decisions(hour.ravel())),
    ):
        began_s = time.process_time()
        figures[f"{name}, decisions"] = len(list(decisions))
        figures[f"{name}, CPU seconds"] = time.process_time() - began_s
    return figures
