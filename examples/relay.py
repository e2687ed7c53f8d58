"""Pulse a relay for each fresh accept. docs/mqtt.md has the set-up.

python relay.py --config relay.yaml --pin 17 --user alice
"""

import logging
import signal
import sys
from pathlib import Path

import click
from gpiozero import DigitalOutputDevice, GPIOZeroError

from edgevoice.adapters.config import load_settings
from edgevoice.adapters.mqtt.freshness import Ignored
from edgevoice.adapters.mqtt.subscriber import Status, Subscriber
from edgevoice.errors import EdgevoiceError
from edgevoice.events import Decision
from edgevoice.names import user_name

log = logging.getLogger("relay")


def serve(subscriber: Subscriber, relay: DigitalOutputDevice, pulse_ms: int, users: set[str]) -> None:
    while True:
        match subscriber.receive():
            case Decision(event_type="accept", user=user) if not users or user in users:
                # The pulse runs in the background, so the next decision does not go stale behind it.
                relay.blink(on_time=pulse_ms / 1000, off_time=0, n=1)
                log.info("opened for %r", user)
            case Decision(event_type="accept", user=user):
                log.info("not opened for %r, who is not named by --user", user)
            case Ignored() as ignored:
                log.warning("ignored %s", ignored)
            case Status(online):
                log.info("the lock is %s", "online" if online else "offline")


@click.command()
@click.option("--config", type=Path, required=True, metavar="FILE", help="YAML with `device` and `mqtt`.")
@click.option("--pin", type=int, required=True, help="The relay's GPIO number (BCM, not the header's).")
@click.option("--active-low", is_flag=True, help="For a relay board that closes when the pin is low.")
@click.option("--pulse-ms", type=click.IntRange(50, 30_000), default=3000, show_default=True)
@click.option("--user", "users", multiple=True, metavar="NAME", help="Open only for NAME. May be repeated.")
def main(config: Path, pin: int, active_low: bool, pulse_ms: int, users: tuple[str, ...]) -> None:
    """Pulse a relay for each fresh accept."""
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    # Dying in the middle of a pulse would leave the pin as it is, and the door open.
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda *_: sys.exit())
    try:
        allowed = {user_name(user) for user in users}
        with (
            DigitalOutputDevice(pin, active_high=not active_low, initial_value=False) as relay,
            Subscriber(load_settings(config)) as subscriber,
        ):
            try:
                serve(subscriber, relay, pulse_ms, allowed)
            finally:
                relay.off()
    except (EdgevoiceError, GPIOZeroError) as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
