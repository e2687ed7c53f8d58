"""Decisions on long streams: the trials through `run`, phrases after other sounds, and unrelated sound.

usage: python -m benchmarks.streams TRIALS CORPUS [trials|partial|lead-ins|unrelated ...]
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from edgevoice.engines.fused.judging import Panel
from edgevoice.engines.fused.roster import FusedRoster

from benchmarks.dev import models_of, read
from edgevoice.engines import load_engine
from edgevoice.engines.fused.phrase.template import from_model
from edgevoice.pipeline import Verifier, best_match, speech_in
from edgevoice.settings import Settings
from edgevoice.values import RATE_HZ, Attempt
from training.trials import loud_samples

SETTINGS = Settings()
SHARES_SAID = (50, 60, 70, 80, 90)
BACKGROUND = 11_200
"""Each file begins and ends with at least this much."""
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


def partial_phrases(trials: Path, _corpus: Path) -> Counter:
    """Owners who stop part of the way through, and owners who begin late, against their whole sayings."""
    engine, counts = load_engine(SETTINGS), Counter()
    for folder, model in models_of(engine, trials).items():
        roster = engine.roster({"owner": model})
        for path in trials.glob(f"[qd]*/{folder.parent.name}/{folder.name}/*.wav"):
            take, condition = read(path), path.parts[-4]
            loud = loud_samples(read(trials.joinpath("quiet", *path.parts[-3:])))
            sayings = {"whole": take}
            for percent in SHARES_SAID:
                said = len(loud) * percent // 100
                sayings[f"first {percent}%"] = np.r_[take[: loud[said]], take[-BACKGROUND:]]
                sayings[f"last {percent}%"] = np.r_[take[:BACKGROUND], take[loud[-said] :]]
            for name, audio in sayings.items():
                counts[f"{condition}, {name}: accepted"] += opens(engine, roster, audio)
            counts[f"{condition} takes"] += 1
    return counts


def opens(engine, roster, audio: np.ndarray) -> bool:
    speech = speech_in(SETTINGS.endpoints, audio.astype(np.float32)[:, None], RATE_HZ)
    match = best_match(Verifier(roster), speech)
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
                counts[f"accepted {name}"] += opens(engine, roster, np.r_[take[:7680], sound, take[7680:]])
            counts["takes"] += 1
    return counts


def unrelated(trials: Path, corpus: Path) -> Counter:
    """Against all 80 models, each at a lone user's threshold; and through `run` at its defaults with 20."""
    engine, counts = load_engine(SETTINGS), Counter()
    users = {str(folder): from_model(model) for folder, model in models_of(engine, trials).items()}
    roster = FusedRoster(
        Panel(engine.encoder, engine.calibration, users, engine.calibration.threshold("standard"))
    )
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


PARTS = {"trials": streamed_trials, "partial": partial_phrases, "lead-ins": lead_ins, "unrelated": unrelated}

if __name__ == "__main__":
    if len(sys.argv) < 3:
        raise SystemExit(__doc__)
    for part in sys.argv[3:] or PARTS:
        for name, count in sorted(PARTS[part](Path(sys.argv[1]), Path(sys.argv[2])).items()):
            print(f"{name}: {count}", flush=True)
