"""`edgevoice watch`: the reference subscriber. Only decisions that may be acted on reach stdout."""

import json
import logging
import math
import time
from datetime import datetime

import click
from msgspec.structs import asdict, replace

from edgevoice.adapters.mqtt.freshness import MAX_AGE_S, Ignored
from edgevoice.adapters.mqtt.subscriber import Status, Subscriber
from edgevoice.adapters.mqtt.topics import Topics
from edgevoice.adapters.trust import trusted_key
from edgevoice.cli import warn
from edgevoice.cli.options import json_option, with_settings
from edgevoice.errors import BrokerError
from edgevoice.events import Decision
from edgevoice.names import printable
from edgevoice.settings import Settings

LONGEST_WAIT_S = 3600.0


def _seconds(_context: click.Context, _option: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise click.BadParameter("it must be a number of seconds above 0")
    return value


@click.command("watch")
@click.option(
    "--broker", metavar="URL", help="mqtt://HOST:PORT or mqtts://HOST:PORT, not the configured one."
)
@click.option("--key", metavar="KEY", help="What `edgevoice key` prints on the lock. Default: the store's.")
@click.option("--count", type=click.IntRange(min=1), metavar="N", help="Exit after N decisions.")
@click.option(
    "--timeout",
    "timeout_s",
    type=float,
    callback=_seconds,
    metavar="SECONDS",
    help="Exit after this long, with status 1 if --count was not reached.",
)
@click.option(
    "--max-age",
    "max_age_s",
    type=float,
    callback=_seconds,
    default=MAX_AGE_S,
    metavar="SECONDS",
    help=f"Ignore decisions dated further than this from our clock. Default: {MAX_AGE_S:g}.",
)
@json_option
@with_settings(device=True)
def command(
    settings: Settings,
    broker: str | None,
    key: str | None,
    count: int | None,
    timeout_s: float | None,
    max_age_s: float,
    as_json: bool,
) -> None:
    """Show decisions as they reach the broker.

    Unsigned, retained, stale, future-dated, duplicate and malformed ones are only noted on stderr.
    """
    if broker is not None:
        settings = replace(settings, mqtt=replace(settings.mqtt, broker=broker))
    logging.basicConfig(format="edgevoice: %(message)s", level=logging.INFO)
    deadline = time.monotonic() + (timeout_s or math.inf)
    shown = 0
    with Subscriber(settings, trusted_key(settings, key), max_age_s) as subscriber:
        while not subscriber.wait(wait_s := _wait_s(deadline)):
            if not wait_s:
                raise BrokerError(f"no connection to the broker in {timeout_s:g} s")
        warn(f"watching {Topics(settings.device).decision}")
        while shown != count and (wait_s := _wait_s(deadline)):
            match subscriber.receive(wait_s):
                case Decision() as decision:
                    click.echo(json.dumps(asdict(decision)) if as_json else _line(decision))
                    shown += 1
                case Ignored() as ignored:
                    warn(f"ignored {ignored}")
                case Status(online):
                    warn(f"{settings.device} is {'online' if online else 'offline'}")
    if count and shown < count:
        warn(f"{shown} of {count} decisions came in {timeout_s:g} s")
        raise SystemExit(1)


def _wait_s(deadline: float) -> float:
    return min(max(0.0, deadline - time.monotonic()), LONGEST_WAIT_S)


def _line(decision: Decision) -> str:
    who_or_why = decision.user if decision.event_type == "accept" else decision.reason
    line = f"{datetime.now():%Y-%m-%d %H:%M:%S}  {decision.event_type}  {who_or_why}"
    if decision.score is not None and decision.threshold is not None:
        line += f"  (score {decision.score:.2f}, threshold {decision.threshold:.2f})"
    return printable(line)
