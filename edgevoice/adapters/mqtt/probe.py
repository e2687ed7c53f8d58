"""One try at the broker, for `doctor`."""

import secrets

from edgevoice.adapters.mqtt.broker import Broker, broker_from
from edgevoice.adapters.mqtt.session import Session
from edgevoice.settings import Mqtt


def probe(settings: Mqtt) -> Broker | None:
    """The broker that let us in (None for `broker: none`), or a BrokerError that names the cure.

    It has its own client id and publishes nothing, so a running lock is not disturbed.
    """
    if broker := broker_from(settings):
        session = Session(broker, f"edgevoice-doctor-{secrets.token_hex(4)}", lambda _: None)
        try:
            session.open()
            session.close()
        finally:
            session.abort()
    return broker
