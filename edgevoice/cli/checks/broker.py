"""The way to the broker."""

from collections.abc import Iterator

from edgevoice.adapters.mqtt import cures
from edgevoice.adapters.mqtt.probe import may_publish, probe
from edgevoice.adapters.mqtt.topics import Topics
from edgevoice.cli.checks import Finding
from edgevoice.errors import BrokerError
from edgevoice.settings import Settings


def check_broker(settings: Settings) -> Iterator[Finding]:
    try:
        reached, topic = probe(settings.mqtt), Topics(settings.device).decision
        allowed = reached and may_publish(reached, topic)
    except BrokerError as error:
        yield Finding("tls" if "certificate" in str(error) else "broker", "fail", str(error))
        return
    if reached is None:
        yield Finding("broker", "warn", "none, so no decision is published: set mqtt.broker")
        return
    if allowed:
        yield Finding("broker", "ok", f"connected to {reached}, which lets the lock publish decisions")
    elif allowed is None:
        cure = "speak to the lock while `edgevoice watch` runs"
        yield Finding("broker", "warn", f"{reached} does not say whether {topic} may be written: {cure}")
    else:
        yield Finding("broker", "fail", cures.for_denial(reached, "write", topic))
    if reached.tls:
        yield Finding("tls", "ok", "the broker's certificate is trusted")
    elif settings.mqtt.allow_plaintext:
        yield Finding("tls", "warn", "off, so the network can read the login and send commands: use mqtts://")
    else:
        yield Finding("tls", "ok", "not needed for a broker on this machine")
