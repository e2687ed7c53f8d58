"""`edgevoice bench`."""

import json
import platform
import resource
import statistics
from itertools import cycle, islice

import click
import numpy as np

from edgevoice.adapters.config import store_path
from edgevoice.adapters.store import Store
from edgevoice.cli.judging import load_models
from edgevoice.cli.options import json_option, with_settings
from edgevoice.settings import Settings
from edgevoice.stopwatch import Stopwatch, listening_share
from edgevoice.values import RATE_HZ

ROUNDS = 30


@click.command("bench")
@json_option
@with_settings(engine=True)
def command(settings: Settings, as_json: bool) -> None:
    """Time this machine on the takes of an enrolled user. Changes nothing, and opens no door."""
    engine, models = load_models(settings)
    takes = Store.open(store_path(settings)).enrollment(next(iter(models))).takes
    stopwatch = Stopwatch(settings, engine, models, takes)
    recordings = [np.pad(take.samples, (0, RATE_HZ))[:, None] for take in takes]
    times_s = [stopwatch.decide(audio)[0] for audio in islice(cycle(recordings), ROUNDS)]
    figures = {
        "machine": platform.machine(),
        "engine": settings.engine,
        "users": len(models),
        "phrase_s": round(statistics.median(len(take.speech) for take in takes) / RATE_HZ, 1),
        "decision_ms": round(1000 * statistics.median(times_s), 2),
        "listening_percent": round(100 * listening_share(settings), 3),
        "peak_memory_mb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024),
    }
    report = (
        "{machine}, {engine} engine, {users} enrolled\n"
        "CPU for a {phrase_s} s phrase, replay memory full: {decision_ms} ms\n"
        "CPU while listening at 48 kHz stereo, before the sound driver's: {listening_percent}% of a core\n"
        "Peak memory of this command: {peak_memory_mb} MB"
    )
    click.echo(json.dumps(figures) if as_json else report.format(**figures))
