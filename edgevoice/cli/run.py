"""edgevoice run"""

import logging
import os
import sys

import click
from msgspec.structs import replace

from edgevoice.cli.options import json_option, with_settings
from edgevoice.names import printable
from edgevoice.settings import Settings


class _OneLine(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = "warning: " if record.levelno == logging.WARNING else ""
        return f"edgevoice: {level}{printable(record.getMessage())}"


@click.command("run")
@click.option(
    "--input", "path", metavar="FILE|-", help="Stand in for the microphone; - is s16le mono 16 kHz."
)
@click.option("--broker", metavar="URL", help="mqtt://HOST:PORT, mqtts://HOST:PORT or none.")
@json_option
@with_settings(engine=True, device=True)
def command(settings: Settings, path: str | None, broker: str | None, as_json: bool) -> None:
    """Listen for passphrases, and publish each decision over MQTT."""
    from edgevoice.adapters.speaker_model import use_every_core
    from edgevoice.daemon.service import run_live, run_on_input

    # PortAudio's start-up points descriptor 2 at /dev/null, which would swallow what other threads log.
    stream = sys.stderr if path else os.fdopen(os.dup(2), "w", errors="backslashreplace")
    handler = logging.StreamHandler(stream)
    handler.setFormatter(_OneLine())
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    logging.raiseExceptions = False  # The log may be on a full disk.
    if broker is not None:
        settings = replace(settings, mqtt=replace(settings.mqtt, broker=broker))
    if path is None:
        use_every_core()
        run_live(settings, as_json)
    run_on_input(settings, path, as_json)
