"""Pulse a relay for each fresh, signed accept. docs/relay.md has the set-up.

python relay.py --config relay.yaml --pin 17 --user alice
"""

import logging
import signal
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from gpiozero import Device, DigitalOutputDevice, GPIOZeroError
from msgspec.structs import replace

from edgevoice.adapters.config import load_settings
from edgevoice.adapters.mqtt.freshness import Ignored
from edgevoice.adapters.mqtt.subscriber import Status, Subscriber
from edgevoice.adapters.trust import trusted_key
from edgevoice.errors import EdgevoiceError
from edgevoice.events import Decision
from edgevoice.names import name_key, user_name

log = logging.getLogger("relay")


def resting_relay(number: int, active_low: bool) -> DigitalOutputDevice:
    """On lgpio, gpiozero drives a new output low before it sets it, which closes an active-low relay."""
    Device.ensure_pin_factory()
    if type(Device.pin_factory).__name__ == "LGPIOFactory":
        import lgpio

        class QuietPin(Device.pin_factory.pin_class):
            def output_with_state(self, state: bool) -> None:
                lgpio.gpio_claim_output(self.factory._handle, self._number, int(state))

        Device.pin_factory.pin_class = QuietPin
    return DigitalOutputDevice(number, active_high=not active_low, initial_value=False)


def serve(subscriber: Subscriber, relay: DigitalOutputDevice, pulse_ms: int, users: set[str]) -> None:
    while True:
        match subscriber.receive():
            case Decision(event_type="accept", user=user) if not users or name_key(user or "") in users:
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
@click.option("--key", metavar="KEY", help="What `edgevoice key` prints on the lock. Default: the store's.")
@click.option("--store", metavar="DIR", help="The lock's store, if it is on this machine.")
@click.option("--pin", type=int, required=True, help="The relay's GPIO number (BCM, not the header's).")
@click.option("--active-low", is_flag=True, help="For a relay board that closes when the pin is low.")
@click.option("--pulse-ms", type=click.IntRange(50, 30_000), default=3000, show_default=True)
@click.option("--user", "users", multiple=True, metavar="NAME", help="Open only for NAME. May be repeated.")
def main(
    config: Path,
    key: str | None,
    store: str | None,
    pin: int,
    active_low: bool,
    pulse_ms: int,
    users: tuple[str, ...],
) -> None:
    """Pulse a relay for each fresh, signed accept."""
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    # Dying in the middle of a pulse would leave the pin as it is, and the door open.
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda *_: sys.exit())
    try:
        allowed = {name_key(user_name(user)) for user in users}
        settings = load_settings(config)
        trusted = trusted_key(replace(settings, store=store or settings.store), key)
        with (
            Subscriber(settings, trusted) as subscriber,
            # lgpio makes its pipes in the working folder, and fails if it cannot.
            TemporaryDirectory() as scratch,
            chdir(scratch),
            resting_relay(pin, active_low) as relay,
        ):
            try:
                serve(subscriber, relay, pulse_ms, allowed)
            finally:
                relay.off()
    except (EdgevoiceError, GPIOZeroError) as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
