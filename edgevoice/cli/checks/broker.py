"""The way to the broker."""

from collections.abc import Iterator

from edgevoice.adapters.mqtt import cures
from edgevoice.adapters.mqtt.probe import may_publish, probe
from edgevoice.adapters.mqtt.topics import Topics
from edgevoice.cli.checks import CheckResult
from edgevoice.errors import BrokerError
from edgevoice.settings import Settings


def check_broker(settings: Settings) -> Iterator[CheckResult]:
    try:
        reached, topic = probe(settings.mqtt), Topics(settings.device).decision
        allowed = reached and may_publish(reached, topic)
    except BrokerError as error:
        yield CheckResult("tls" if "certificate" in str(error) else "broker", "fail", str(error))
        return
    if reached is None:
        yield CheckResult("broker", "warn", "none, so no decision is published: set mqtt.broker")
        return
    if allowed:
        yield CheckResult("broker", "ok", f"connected to {reached}, which lets the lock publish decisions")
    elif allowed is None:
        cure = "speak to the lock while `edgevoice watch` runs"
        yield CheckResult("broker", "warn", f"{reached} does not say whether {topic} may be written: {cure}")
    else:
        yield CheckResult("broker", "fail", cures.for_denial(reached, "write", topic))
    if reached.tls:
        yield CheckResult("tls", "ok", "the broker's certificate is trusted")
    elif settings.mqtt.allow_plaintext:
        yield CheckResult(
            "tls", "warn", "off, so the network can read the login and send commands: use mqtts://"
        )
    else:
        yield CheckResult("tls", "ok", "not needed for a broker on this machine")
