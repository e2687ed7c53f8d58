"""`edgevoice model`."""

import os
import signal
import sys
from collections.abc import Iterator

import click

from edgevoice.adapters import speaker_model
from edgevoice.cli.options import with_settings
from edgevoice.engines import load_engine
from edgevoice.errors import SpeakerModelError
from edgevoice.names import printable
from edgevoice.settings import Settings


@click.group("model")
def command() -> None:
    """The CAM++ speaker model, which lets owners in far more often than the built-in scorer."""


@command.command("fetch")
@click.option("--from", "source", metavar="URL|FILE", help="Take it from here, not from its hub.")
@with_settings(store=False)
def fetch(settings: Settings, source: str | None) -> None:
    """Download the model (28 MB), check its hash and install it. Nobody need enrol again."""
    path = speaker_model.fetched_path()
    nearest = next(folder for folder in path.parents if folder.exists())
    if not os.access(nearest, os.W_OK):
        raise SpeakerModelError(f"cannot write to {nearest}; use sudo")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    speaker_model.install(_with_progress(source or speaker_model.HUB_URL), path)
    click.echo(printable(f"Installed CAM++ at {path}. A running lock uses it once restarted."))
    if speaker_model.chosen_path(settings) != path:
        click.echo("It is not in use: speaker_model or EDGEVOICE_SPEAKER_MODEL chooses another.")


@command.command("status")
@with_settings(store=False)
def status(settings: Settings) -> None:
    """Say which scorer is in use, after loading and checking it."""
    click.echo(printable(f"Scoring with {load_engine(settings).description}."))
    if not speaker_model.fetched_path().exists() and not speaker_model.chosen_path(settings):
        click.echo("CAM++ is not installed: `edgevoice model fetch` gets it.")


def _with_progress(source: str) -> Iterator[bytes]:
    size, hidden = speaker_model.MODEL_BYTES, not sys.stderr.isatty()
    with click.progressbar(length=size, label="Fetching CAM++", file=sys.stderr, hidden=hidden) as bar:
        for block in speaker_model.blocks_of(source):
            yield block
            bar.update(len(block))
