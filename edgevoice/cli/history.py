"""`edgevoice history`."""

import click

from edgevoice.adapters.config import store_path
from edgevoice.adapters.store import Store
from edgevoice.cli import warn
from edgevoice.cli.options import json_option, with_settings
from edgevoice.names import printable
from edgevoice.settings import Settings


@click.command("history")
@click.option("--user", metavar="NAME", help="List only this user's accepts.")
@click.option("--last", "-n", type=click.IntRange(min=1), metavar="N", help="List only the last N.")
@json_option
@with_settings()
def command(settings: Settings, user: str | None, last: int | None, as_json: bool) -> None:
    """List the daemon's recent decisions, oldest first."""
    store = Store.open(store_path(settings))
    name = None if user is None else store.user(user).name
    decisions = [decision for decision in store.memory.history() if name in (None, decision.user)]
    if not decisions:
        warn("there are no decisions to list")
    for decision in decisions[-last:] if last else decisions:
        score = "" if decision.score is None else f"{decision.score:.2f}"
        line = f"{decision.time}  {decision.event_type}  {score:>7}  {decision.user or decision.reason}"
        click.echo(decision.to_json() if as_json else printable(line))
