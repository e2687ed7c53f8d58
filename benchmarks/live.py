"""The running lock, through real PortAudio (48 kHz stereo, from a private PulseAudio) and a real mosquitto.

usage: python -m benchmarks.live TRIALS [latency|cpu|start ...]

CPU is the whole process's, all threads included. The sound server's own is not counted: a card needs none.
"""

import bisect
import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from benchmarks.dev import CORPUS, read, spans_s
from edgevoice.values import RATE_HZ

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from fixtures.broker import Mosquitto, eventually
from fixtures.daemon import EDGEVOICE, Process, hiss, run_args
from fixtures.pulse import Doorway


def enrol(trials: Path, store: Path, users: int = 20) -> list[str]:
    """Enrol each speaker's first phrase until there are enough. Returns each as speaker/phrase."""
    enrolled = []
    for speaker in sorted((trials / "enroll").iterdir()):
        phrase = min(speaker.iterdir())
        command = [*EDGEVOICE, "enroll", speaker.name, *sorted(phrase.iterdir()), "--store", store]
        if len(enrolled) < users and subprocess.run(command, capture_output=True).returncode == 0:
            enrolled.append(f"{speaker.name}/{phrase.name}")
    if len(enrolled) < users:
        raise SystemExit(f"only {len(enrolled)} of {users} users could be enrolled from {trials}")
    return enrolled


@contextmanager
def _door(store: Path) -> Iterator[tuple[Doorway, Mosquitto, Path]]:
    """With a copy of the store, so that no measure remembers another's attempts."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Doorway() as doorway,
        closing(Mosquitto(Path(folder))) as broker,
    ):
        broker.start()
        yield doorway, broker, shutil.copytree(store, Path(folder, "store"))


def _lock(doorway: Doorway, broker: Mosquitto, store: Path, settings: str = "") -> Process:
    # Lockout stays on, but a few owners rejected in a row must not shut out those who follow.
    config = store.with_name("config.yaml")
    config.write_text("lockout: {tries: 100}\n" + settings)
    return Process(*run_args(store, broker), "--config", config, env=doorway.env)


class _Witness:
    """A second listener with a 5 ms buffer, which dates each sample's arrival at the microphone."""

    def __init__(self, doorway: Doorway) -> None:
        command = ["parec", "--format=float32le", "--channels=1", f"--rate={RATE_HZ}", "--latency-msec=5"]
        self._recorder = subprocess.Popen(command, env=doorway.env, stdout=subprocess.PIPE, bufsize=0)
        self._data, self._counts, self._times_s = bytearray(), [], []
        self._thread = threading.Thread(target=self._record)
        self._thread.start()

    def _record(self) -> None:
        while data := self._recorder.stdout.read(1 << 16):
            self._times_s.append(time.monotonic())
            self._data += data
            self._counts.append(len(self._data) // 4)

    def close(self) -> None:
        self._recorder.terminate()
        self._thread.join()

    def time_of(self, audio: np.ndarray, position: int, after: int) -> tuple[float, int]:
        """When `audio[position]` arrived, and where. `audio` must begin within 10 s of sample `after`."""
        heard = np.frombuffer(self._data, "<f4", len(self._data) // 4)[
            after : after + len(audio) + 10 * RATE_HZ
        ]
        size = len(heard) + len(audio)
        fit = np.fft.irfft(np.fft.rfft(heard, size) * np.fft.rfft(audio, size).conj(), size)[: len(heard)]
        energy = np.cumsum(np.pad(heard, (1, len(audio))).astype(float) ** 2)
        fit /= np.sqrt(energy[len(audio) : -1] - energy[: len(heard)] + 1e-6)
        at = after + int(fit.argmax()) + position
        return self._times_s[bisect.bisect_left(self._counts, at)], at


@contextmanager
def _held_to(share: float, lock: Process, period_s: float = 0.01) -> Iterator[None]:
    """A slow board's stand-in: the lock has one core, and runs for only this share of each period."""
    done = threading.Event()

    def hold() -> None:
        while share < 1 and not done.wait(share * period_s):
            lock.popen.send_signal(signal.SIGSTOP)
            time.sleep((1 - share) * period_s)
            lock.popen.send_signal(signal.SIGCONT)

    for thread in Path(f"/proc/{lock.popen.pid}/task").iterdir() if share < 1 else ():
        os.sched_setaffinity(int(thread.name), {max(os.sched_getaffinity(0))})
    holder = threading.Thread(target=hold)
    holder.start()
    try:
        yield
    finally:
        done.set()
        holder.join()


def latency(
    trials: Path, store: Path, enrolled: list[str], share: float = 1, takes: int = 2
) -> dict[str, float]:
    """From the true end of speech at the microphone to the accept at a subscriber, on `quiet` takes."""
    spans = spans_s(trials)
    files = [file for user in enrolled for file in sorted((trials / "quiet" / user).iterdir())[:takes]]
    clips = [read(file) for file in files]
    with _door(store) as (doorway, broker, copy), _lock(doorway, broker, copy) as lock:
        subscriber = broker.collect("edgevoice/+/decision")
        lock.wait_for_log("listening").wait_for_log("connected")
        with closing(_Witness(doorway)) as witness, _held_to(share, lock):
            doorway.play(np.concatenate([hiss(1), *clips, hiss(2)]))
        peak_mb = lock.memory_mb()
    accepts = [(message.timestamp, json.loads(message.payload)["user"]) for message in subscriber.messages]
    delays_ms, position = [], 0
    for file, clip in zip(files, clips, strict=True):
        ended_s, position = witness.time_of(clip, round(spans[file][1] * RATE_HZ), position)
        speaker = file.parents[1].name
        delays_ms += [
            1000 * (at - ended_s) for at, user in accepts if user == speaker and -1 < at - ended_s < 2
        ]
    if not delays_ms or len(delays_ms) != sum(user is not None for _, user in accepts):
        raise SystemExit(f"{len(delays_ms)} accepts could be matched to their takes:\n{lock.log}")
    median_ms, p95_ms = np.percentile(delays_ms, (50, 95))
    counts = {"accepted": len(delays_ms), "takes": len(files), "drops": lock.log.count("dropped")}
    return {"median_ms": median_ms, "p95_ms": p95_ms, **counts, "peak_mb": peak_mb}


def scenes(seconds: float = 30) -> dict[str, np.ndarray]:
    """What the lock is made to listen to, at 16 kHz."""
    readers = sorted((CORPUS / "train" / "voices").glob("ls-*.opus"))[: round(seconds)]
    speech = np.concatenate([read(file) for file in readers])
    quiet = hiss(seconds)
    return {"quiet": quiet, "steady_noise": hiss(seconds, 0.03), "speech": speech[: len(quiet)] + quiet}


def listening_cost(store: Path, audio: np.ndarray, settings: str = "") -> dict[str, float]:
    """Per cent of one core while `audio` plays, and the peak resident memory."""
    with _door(store) as (doorway, broker, copy), _lock(doorway, broker, copy, settings) as lock:
        lock.wait_for_log("listening").wait_for_log("connected")
        doorway.start_playing(audio)
        return cost_while_hearing(lock, len(audio) / RATE_HZ)


def cost_while_hearing(lock: Process, seconds: float, settle_s: float = 4) -> dict[str, float]:
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(lock.popen.pid, ctypes.byref(clock))
    time.sleep(settle_s)
    cpu_s, wall_s = time.clock_gettime(clock.value), time.monotonic()
    time.sleep(seconds - settle_s)
    share = (time.clock_gettime(clock.value) - cpu_s) / (time.monotonic() - wall_s)
    if lock.popen.poll() is not None or "dropped" in lock.log or "cannot hear" in lock.log:
        raise SystemExit(f"the lock did not hear it all, so the figure would flatter it:\n{lock.log}")
    return {"cpu_percent": 100 * share, "peak_mb": lock.memory_mb()}


def start(store: Path, runs: int = 7) -> dict[str, float]:
    """From the command to an open microphone, with warm file caches."""
    times_s = []
    with _door(store) as (doorway, broker, copy):
        for _ in range(runs):
            began_s = time.monotonic()
            with _lock(doorway, broker, copy) as lock:
                eventually(lambda lock=lock: "listening" in lock.log)
                times_s.append(time.monotonic() - began_s)
    return {"median_s": float(np.median(times_s))}


def measure(trials: Path, parts=("latency", "cpu", "start")) -> dict[str, dict[str, float]]:
    """All with 20 users. It takes about eight minutes, mostly in real time."""
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "store")
        enrolled = enrol(trials, store)
        if "start" in parts:
            figures["start"] = start(store)
        if "cpu" in parts:
            figures |= {name: listening_cost(store, audio) for name, audio in scenes().items()}
        if "latency" in parts:
            figures["latency"] = latency(trials, store, enrolled)
            figures["latency at 1/5"] = latency(trials, store, enrolled, share=0.2)
    return figures


if __name__ == "__main__":
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    for name, figures in measure(Path(sys.argv[1]), *filter(None, [sys.argv[2:]])).items():
        print(f"{name:15}", *(f"{key} {value:.3g}" for key, value in figures.items()), sep="  ")
