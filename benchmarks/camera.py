"""The running lock on GStreamer's RTSP server and a real mosquitto, all on loopback, with 20 users.

usage: python -m benchmarks.camera TRIALS [cpu|latency ...]

CPU is the lock's alone. Latency runs from when the camera hears the phrase's last 20 ms to the accept at a
subscriber, so it includes the camera's encoder.
"""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from benchmarks.dev import read, spans_s
from benchmarks.live import cost_while_hearing, enrol, scenes
from edgevoice.values import RATE_HZ

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from fixtures.broker import Mosquitto
from fixtures.cameras import PACKET, RtspCamera
from fixtures.daemon import Process, run_args


@contextmanager
def _door(store: Path, codec: str) -> Iterator[tuple[RtspCamera, Mosquitto, Process]]:
    with (
        tempfile.TemporaryDirectory() as folder,
        RtspCamera(codec) as camera,
        closing(Mosquitto(Path(folder))) as broker,
    ):
        broker.start()
        config = Path(folder, "config.yaml")
        config.write_text(json.dumps({"lockout": {"tries": 100}, "microphone": {"url": camera.url}}))
        with Process(
            *run_args(shutil.copytree(store, Path(folder, "store")), broker), "--config", config
        ) as lock:
            yield camera, broker, lock.wait_for_log("listening").wait_for_log("connected")


def cpu(store: Path, codec: str) -> None:
    with _door(store, codec) as (camera, _, lock):
        for name in ("quiet", "speech"):
            audio = scenes(24)[name]
            camera.start_playing(audio)
            cost = cost_while_hearing(lock, len(audio) / RATE_HZ)
            print(
                f"{codec:5} {name:7} {cost['cpu_percent']:.2f}% of a core, {cost['peak_mb']:.0f} MB",
                flush=True,
            )


def latency(trials: Path, store: Path, enrolled: list[str], codec: str) -> None:
    spans, delays_ms = spans_s(trials), []
    with _door(store, codec) as (camera, broker, _):
        subscriber = broker.collect("edgevoice/+/decision")
        for user in enrolled:
            file, earlier = min((trials / "quiet" / user).iterdir()), len(subscriber.messages)
            ended_s = camera.play(read(file))[int(spans[file][1] * RATE_HZ) // PACKET]
            accepts = (
                message for message in subscriber.messages[earlier:] if json.loads(message.payload)["user"]
            )
            delays_ms += [1000 * (message.timestamp - ended_s) for message in accepts]
    figures = np.percentile(delays_ms, (50, 95, 100)).round() if delays_ms else "unknown"
    print(
        f"{codec:5} {len(delays_ms)} of {len(enrolled)} accepted; median, p95 and worst ms: {figures}",
        flush=True,
    )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    trials, parts = Path(sys.argv[1]), sys.argv[2:] or ["cpu", "latency"]
    with tempfile.TemporaryDirectory() as folder:
        enrolled = enrol(trials, Path(folder, "store"))
        for codec in ("g711", "aac", "opus"):
            if "cpu" in parts:
                cpu(Path(folder, "store"), codec)
            if "latency" in parts:
                latency(trials, Path(folder, "store"), enrolled, codec)
