"""The subscriber's side of MQTT, shared by `watch` and the relay recipe."""

import queue
import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from edgevoice.adapters.mqtt.broker import broker_from
from edgevoice.adapters.mqtt.connection import Connection
from edgevoice.adapters.mqtt.freshness import MAX_AGE_S, Ignored, Sieve
from edgevoice.adapters.mqtt.messages import Message
from edgevoice.adapters.mqtt.topics import Topics
from edgevoice.errors import BrokerError
from edgevoice.events import Decision
from edgevoice.settings import Settings

MAX_WAITING_MESSAGES = 1000


@dataclass(frozen=True, slots=True)
class Status:
    """The lock came or went."""

    online: bool


class Subscriber:
    """Follows the lock whose public key is `key`, and reconnects for ever."""

    def __init__(self, settings: Settings, key: bytes, max_age_s: float = MAX_AGE_S) -> None:
        if not (broker := broker_from(settings.mqtt)):
            raise BrokerError("the broker is `none`, so there is nothing to watch: name one in mqtt.broker")
        self._topics = topics = Topics(settings.device)
        self._sieve = Sieve(key, settings.device, max_age_s)
        self._inbox: queue.Queue[Message] = queue.Queue(MAX_WAITING_MESSAGES)
        client_id = f"edgevoice-watch-{secrets.token_hex(4)}"
        self._connection = Connection(broker, client_id, [topics.decision, topics.status], self._heard)
        self._connection.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def wait(self, timeout_s: float) -> bool:
        """Whether we are subscribed within `timeout_s`."""
        return self._connection.wait(timeout_s)

    def receive(self, timeout_s: float | None = None) -> Decision | Ignored | Status | None:
        """A Decision is signed, fresh and new at this moment, however long it waited: act on it at once."""
        try:
            message = self._inbox.get(timeout=timeout_s)
        except queue.Empty:
            return None
        if message.topic == self._topics.status:
            return Status(online=message.payload == b"online")
        return self._sieve.sift(message, datetime.now(UTC))

    def _heard(self, message: Message) -> None:
        with suppress(queue.Full):
            self._inbox.put_nowait(message)
