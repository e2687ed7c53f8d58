"""`edgevoice bench`."""

import json
import platform
import resource
import statistics
import time
import timeit
from collections.abc import Sequence
from itertools import cycle, islice

import click
import numpy as np

from edgevoice.adapters import speaker_model
from edgevoice.adapters.config import store_path
from edgevoice.adapters.store import Store
from edgevoice.cli.judging import load_models
from edgevoice.cli.options import json_option, with_settings
from edgevoice.engines import load_engine, speaker_embedding
from edgevoice.settings import Settings
from edgevoice.stopwatch import Stopwatch, listening_share
from edgevoice.values import RATE_HZ, Utterance

ROUNDS = 30
LINES = {
    "machine": "{machine}, {engine} engine, {users} enrolled",
    "load_ms": "Time to load {scorer}: {load_ms} ms",
    "decision_ms": "CPU for a {phrase_s} s phrase, replay memory full: {decision_ms} ms",
    "speaker_model_ms": "Wait for CAM++, each time that a try needs it: {speaker_model_ms} ms",
    "listening_percent": (
        "CPU while listening at 48 kHz stereo, before the sound driver's: {listening_percent}% of a core"
    ),
    "peak_memory_mb": "Peak memory of this command: {peak_memory_mb} MB",
}


@click.command("bench")
@json_option
@with_settings(engine=True)
def command(settings: Settings, as_json: bool) -> None:
    """Time this machine on the takes of an enrolled user. Changes nothing, and opens no door."""
    speaker_model.use_every_core()  # As the lock does.
    store, began_s = Store.open(store_path(settings)), time.perf_counter()
    engine = load_engine(settings)
    load_s = time.perf_counter() - began_s
    models = load_models(store, engine)
    takes = store.enrollment(next(iter(models))).takes
    stopwatch = Stopwatch(settings, engine, models, takes)
    recordings = [np.pad(take.samples, (0, RATE_HZ))[:, None] for take in takes]
    times_s = [stopwatch.decide(audio)[0] for audio in islice(cycle(recordings), ROUNDS)]
    figures = {
        "machine": platform.machine(),
        "engine": settings.engine,
        "scorer": engine.description,
        "load_ms": round(1000 * load_s),
        "users": len(models),
        "phrase_s": round(statistics.median(len(take.speech) for take in takes) / RATE_HZ, 1),
        "decision_ms": round(1000 * statistics.median(times_s), 2),
        "speaker_model_ms": _speaker_model_ms(settings, takes),
        "listening_percent": round(100 * listening_share(settings), 3),
        "peak_memory_mb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024),
    }
    lines = (line.format(**figures) for figure, line in LINES.items() if figures[figure] is not None)
    click.echo(json.dumps(figures) if as_json else "\n".join(lines))


def _speaker_model_ms(settings: Settings, takes: Sequence[Utterance]) -> float | None:
    """Timed by itself, since an enrolled take passes without it; and by the clock, as it uses every core."""
    if settings.engine != "fused" or not speaker_model.chosen_path(settings):
        return None
    speech = cycle(take.speech for take in takes)
    times_s = timeit.repeat(lambda: speaker_embedding(settings, next(speech)), number=1, repeat=ROUNDS)
    return round(1000 * statistics.median(times_s), 2)
