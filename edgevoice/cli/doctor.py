"""edgevoice doctor"""

import sys
from collections.abc import Iterator
from pathlib import Path

import click
import msgspec
from msgspec.structs import replace

from edgevoice.adapters.config import SYSTEM_CONFIG, load_settings
from edgevoice.cli.checks import CheckResult
from edgevoice.cli.checks.audio import check_microphone, check_sounds
from edgevoice.cli.checks.broker import check_broker
from edgevoice.cli.checks.config import check_config
from edgevoice.cli.checks.service_user import become_service_user
from edgevoice.cli.checks.store import check_clock, check_store
from edgevoice.cli.options import config_option, json_option, store_option
from edgevoice.errors import ConfigError
from edgevoice.names import printable

COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


@click.command("doctor")
@click.option("--broker", metavar="URL", help="Check this broker, not the configured one.")
@json_option
@store_option
@config_option
def command(config: Path | None, store: str | None, broker: str | None, as_json: bool) -> None:
    """Check config, broker, TLS, store, clock, microphone, acoustics and speaker, and name each cure.

    It works while the lock runs. Under sudo it checks as the user who owns the store, as the service would.
    """
    failed = False
    for result in _results(config, store, broker):
        failed |= result.status == "fail"
        if as_json:
            click.echo(msgspec.json.encode(result).decode())
        else:
            status = click.style(f"{result.status:<4}", fg=COLOURS[result.status])
            click.echo(f"{status}  {result.check:<10}  {printable(result.detail)}")
    sys.exit(failed)


def _results(config: Path | None, store: str | None, broker: str | None) -> Iterator[CheckResult]:
    try:
        settings = load_settings(config)
    except ConfigError as error:
        yield CheckResult("config", "fail", f"{error}; mend that, and the other checks can run")
        return
    settings = replace(
        settings,
        store=store or settings.store,
        mqtt=replace(settings.mqtt, broker=broker or settings.mqtt.broker),
    )
    config = config or (SYSTEM_CONFIG if SYSTEM_CONFIG.exists() else None)
    yield from check_config(settings, config)
    # Before giving up root, because it is root who hands the service its broker password.
    yield from check_broker(settings)
    yield from become_service_user(settings, config)
    yield from check_store(settings)
    yield from check_clock(settings)
    yield from check_microphone(settings)
    yield from check_sounds(settings)
