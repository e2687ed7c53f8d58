"""`edgevoice history`."""

import click
import msgspec

from edgevoice.adapters.config import store_path
from edgevoice.adapters.store import Store
from edgevoice.cli import warn
from edgevoice.cli.hints import ADVICE
from edgevoice.cli.options import json_option, with_settings
from edgevoice.events import Obeyed, Outcome
from edgevoice.names import printable
from edgevoice.settings import Settings


@click.command("history")
@click.option("--user", metavar="NAME", help="List only this user's entries and refusals.")
@click.option("--last", "-n", type=click.IntRange(min=1), metavar="N", help="List only the last N.")
@json_option
@with_settings(device=True)
def command(settings: Settings, user: str | None, last: int | None, as_json: bool) -> None:
    """List the daemon's decisions and the paired side's commands, oldest first."""
    store, device = Store.open(store_path(settings)), settings.device
    outcomes = store.memory_of(device).history_and_commands(
        None if user is None else store.user(user).name, last
    )
    if not outcomes:
        others = ", ".join(other for other in store.memory.devices() if other != device)
        warn(
            f"there are no decisions to list{f' for {device}; --device can name {others}' if others else ''}"
        )
    else:
        click.echo("\n".join(map(_json if as_json else _line, outcomes)))


def _json(outcome: Outcome | Obeyed) -> str:
    if isinstance(outcome, Obeyed):
        return msgspec.json.encode({"event_type": "command"} | msgspec.to_builtins(outcome)).decode()
    refused = {"refused": outcome.user} if outcome.user and outcome.kind != "accept" else {}
    hint = {"hint": outcome.hint} if outcome.hint else {}
    return msgspec.json.encode(msgspec.to_builtins(outcome.decision) | refused | hint).decode()


def _line(outcome: Outcome | Obeyed) -> str:
    if isinstance(outcome, Obeyed):
        what = "  ".join(filter(None, (outcome.command, outcome.user, outcome.detail)))
        return f"{outcome.time}  {'command':15}  {printable(what)}"
    decision = outcome.decision
    if outcome.kind == "accept":
        what = outcome.user or "(a removed user)"
    else:
        what = "  ".join(
            filter(None, (decision.reason, outcome.user, outcome.hint and ADVICE.get(outcome.hint)))
        )
    score = "" if decision.score is None else f"{decision.score:.2f}"
    return f"{decision.time}  {decision.event_type}  {score:>7}  {printable(what)}"
