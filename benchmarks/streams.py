"""Decisions on long streams: the trials through `run`, phrases after other sounds, and unrelated sound.

usage: python -m benchmarks.streams TRIALS CORPUS [trials|lead-ins|unrelated ...]
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.dev import models_of, read
from edgevoice.engines import load_engine
from edgevoice.pipeline import Verifier, speech_in, verify
from edgevoice.settings import Settings
from edgevoice.values import RATE_HZ, Attempt

SETTINGS = Settings()
# Lockout and the replay memory would hide false accepts.
UNGUARDED = "lockout: {tries: 100}\nreplay: {enabled: false}\n"


def edgevoice(store: Path, *words, audio: np.ndarray | None = None) -> list[dict]:
    pcm = b"" if audio is None else np.rint(audio.clip(-1, 1) * 32_767).astype("<i2").tobytes()
    command = [sys.executable, "-m", "edgevoice", *words, "--store", store]
    done = subprocess.run(command, input=pcm, capture_output=True)
    if done.returncode > (words[0] == "verify"):
        raise SystemExit(done.stderr.decode())
    return [json.loads(line) for line in done.stdout.splitlines()] if "--json" in words else []


def run(store: Path, audio: np.ndarray, config: str = "") -> list[dict]:
    (path := store.with_name("config.yaml")).write_text(config)
    return edgevoice(
        store, "run", "--input", "-", "--broker", "none", "--json", "--config", path, audio=audio
    )


def stream_one(folder: Path) -> Counter:
    trials, owner, phrase, counts = folder.parents[2], folder.parent.name, folder.name, Counter()
    for condition in ("quiet", "door"):
        kinds = {
            path: "impostor"
            if path.parts[-3] != owner
            else "owner"
            if path.parts[-2] == phrase
            else "other phrase"
            for path in sorted(trials.glob(f"{condition}/{owner[:2]}*/*/*.wav"))
            if path.parts[-2] == phrase or (path.parts[-3] == owner and path.stem in ("04", "05"))
        }
        clips = list(map(read, kinds))
        with tempfile.TemporaryDirectory() as scratch:
            store = Path(scratch, "store")
            edgevoice(store, "enroll", "owner", *sorted(folder.iterdir()))
            verified = edgevoice(store, "verify", *kinds, "--json")
            events = run(store, np.concatenate(clips), UNGUARDED)
        counts["locked out"] += sum(event["reason"] == "locked_out" for event in events)
        ends_s = np.cumsum([len(clip) for clip in clips]) / RATE_HZ
        opened = {int(np.searchsorted(ends_s, event["end_s"])) for event in events if event["user"]}
        for index, (kind, row) in enumerate(zip(kinds.values(), verified, strict=True)):
            counts[f"{condition} {kind} trials"] += 1
            counts[f"{condition} {kind} accepted by run"] += index in opened
            counts[f"{condition} {kind} accepted by verify"] += bool(row["user"])
            counts[f"{condition} {kind} disagreements"] += (index in opened) != bool(row["user"])
    return counts


def streamed_trials(trials: Path, _corpus: Path) -> Counter:
    """Each model's trials, joined end to end."""
    with ThreadPoolExecutor(2) as pool:
        return sum(pool.map(stream_one, sorted(trials.glob("enroll/*/*"))), Counter())


def opens(roster, audio: np.ndarray) -> bool:
    speech = speech_in(SETTINGS.endpoints, audio.astype(np.float32)[:, None], RATE_HZ)
    match = verify(roster, speech)
    return bool(match and match.passed)


def lead_ins(trials: Path, corpus: Path) -> Counter:
    """Quiet owner takes that begin 0.3 s after another person's talk, or after a synthetic cough."""
    engine, rng, counts = load_engine(SETTINGS), np.random.default_rng(0), Counter()
    readers = sorted(corpus.glob("train/voices/ls-*.opus"))
    for folder, model in models_of(engine, trials).items():
        roster, talk = engine.roster({"owner": model}), read(readers[rng.integers(len(readers))])
        for path in sorted(trials.glob(f"quiet/{folder.parent.name}/{folder.name}/*.wav")):
            take = read(path)
            cough = np.convolve(rng.normal(size=5000), np.hanning(6), "same") * np.exp(
                -np.arange(5000) / 1200
            )
            sounds = {
                "alone": take[:0],
                "after talk": np.resize(talk, rng.integers(1, 14) * RATE_HZ),
                "after a cough": cough,
            }
            for name, sound in sounds.items():
                sound = sound * 0.05 / sound.std() if len(sound) else sound
                counts[f"accepted {name}"] += opens(roster, np.r_[take[:7680], sound, take[7680:]])
            counts["takes"] += 1
    return counts


def unrelated(trials: Path, corpus: Path) -> Counter:
    """Against all 80 models, and through `run` at its defaults with 20."""
    engine, counts = load_engine(SETTINGS), Counter()
    roster = engine.roster({str(folder): model for folder, model in models_of(engine, trials).items()})
    sources = {"strangers": "dev/strangers/*", "noise": "dev/noise/*", "speech": "train/voices/ls-*"}
    for name, pattern in sources.items():
        audio = np.concatenate([read(path) for path in sorted(corpus.glob(pattern))])
        counts[f"{name} minutes"] = len(audio) // RATE_HZ // 60
        judge = Verifier(roster)
        heard = (
            heard
            for speech in speech_in(SETTINGS.endpoints, audio[:, None], RATE_HZ)
            for heard in judge.hear(speech)
        )
        tries = [attempt.match for attempt in heard if isinstance(attempt, Attempt)]
        counts[f"{name}, 80 models: tries"] = len(tries)
        counts[f"{name}, 80 models: accepts"] = sum(match.passed for match in tries)
        with tempfile.TemporaryDirectory() as scratch:
            store = Path(scratch, "store")
            for index, folder in enumerate(sorted(trials.glob("enroll/*/*"))[::4]):
                edgevoice(store, "enroll", str(index), *sorted(folder.iterdir()))
            reasons = [event["reason"] for event in run(store, audio)]
        counts[f"{name}, run: accepts"] = reasons.count("match")
        counts[f"{name}, run: locked out"] = reasons.count("locked_out")
    return counts


PARTS = {"trials": streamed_trials, "lead-ins": lead_ins, "unrelated": unrelated}

if __name__ == "__main__":
    if len(sys.argv) < 3:
        raise SystemExit(__doc__)
    for part in sys.argv[3:] or PARTS:
        for name, count in sorted(PARTS[part](Path(sys.argv[1]), Path(sys.argv[2])).items()):
            print(f"{name}: {count}", flush=True)
