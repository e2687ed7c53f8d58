"""Tries at the broker, for `doctor`. Each has its own client id, so a running lock is not disturbed."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from edgevoice.adapters.mqtt.broker import Broker, broker_from
from edgevoice.adapters.mqtt.session import Session
from edgevoice.settings import Mqtt


def probe(settings: Mqtt) -> Broker | None:
    """The broker that let us in (None for `broker: none`), or a BrokerError that names the cure."""
    if broker := broker_from(settings):
        with _session(broker) as session:
            session.close()
    return broker


def may_publish(broker: Broker, topic: str) -> bool | None:
    """None if the broker will not say."""
    with _session(broker) as session:
        return session.may_publish(topic)


@contextmanager
def _session(broker: Broker) -> Iterator[Session]:
    session = Session(broker, f"edgevoice-doctor-{secrets.token_hex(4)}", lambda _: None)
    try:
        session.open()
        yield session
    finally:
        session.abort()
