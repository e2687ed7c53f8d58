"""`edgevoice status`."""

import json
from contextlib import suppress
from typing import Any

import click
import msgspec

from edgevoice.adapters.config import store_path
from edgevoice.adapters.control import Status, ask
from edgevoice.adapters.store import Store
from edgevoice.cli import REJECTED
from edgevoice.cli.options import json_option, with_settings
from edgevoice.errors import StoreError
from edgevoice.events import Decision
from edgevoice.names import printable
from edgevoice.settings import Settings

STORE_WAIT_S = 2


@click.command("status")
@json_option
@with_settings(device=True)
def command(settings: Settings, as_json: bool) -> None:
    """Show the running lock's state. The exit status is 1 if it is not running."""
    store, last = Store(store_path(settings), wait_s=STORE_WAIT_S), None
    reply = ask(store.directory, settings.device, "status") if store.exists() else None
    status = reply.status if reply else None
    with suppress(StoreError):  # The lock's state matters most when its store is in trouble.
        last = next((outcome.decision for outcome in store.memory_of(settings.device).history(last=1)), None)
    if as_json:
        fields = {"device": settings.device, "running": status is not None} | _fields(status)
        click.echo(json.dumps(fields | {"last_decision": msgspec.to_builtins(last)}))
    else:
        lines = {"lock": f"{settings.device}, {'running' if status else 'not running'}"} | _lines(status)
        for label, text in (lines | {"last decision": _decision(last)}).items():
            click.echo(f"{label:15}{printable(text)}")
    if not status:
        raise SystemExit(REJECTED)


def _fields(status: Status | None) -> dict[str, Any]:
    fields: dict[str, Any] = msgspec.to_builtins(status) or {}
    guard: dict[str, Any] = fields.pop("guard", {})
    return fields | guard


def _lines(status: Status | None) -> dict[str, str]:
    if not status:
        return {}
    guard = status.guard
    wait = f"{guard.wait_s} s left; `edgevoice clear-lockout` ends it" if guard.locked_out else "none"
    return {
        "microphone": f"{status.microphone} ({status.source})",
        "broker": status.broker,
        "paired": "yes" if status.paired else "no",
        "scorer": status.scorer,
        "arming": guard.arming,
        "lockout": wait + (f" (failed tries: {guard.failures})" if guard.failures else ""),
        "clock": "wrong, so users with hours or dates are refused" if guard.clock_wrong else "believed",
    }


def _decision(last: Decision | None) -> str:
    return f"{last.time}  {last.event_type}  {last.user or last.reason}" if last else "none"
