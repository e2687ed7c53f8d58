"""The way to the broker."""

from collections.abc import Iterator

from edgevoice.adapters.mqtt.probe import probe
from edgevoice.cli.checks import Finding
from edgevoice.errors import BrokerError
from edgevoice.settings import Settings


def check_broker(settings: Settings) -> Iterator[Finding]:
    try:
        reached = probe(settings.mqtt)
    except BrokerError as error:
        yield Finding("tls" if "certificate" in str(error) else "broker", "fail", str(error))
        return
    if reached is None:
        yield Finding("broker", "warn", "none, so no decision is published: set mqtt.broker")
        return
    yield Finding("broker", "ok", f"connected to {reached}")
    if reached.tls:
        yield Finding("tls", "ok", "the broker's certificate is trusted")
    elif settings.mqtt.allow_plaintext:
        yield Finding("tls", "warn", "off, so the network could forge an accept: use mqtts://")
    else:
        yield Finding("tls", "ok", "not needed for a broker on this machine")
