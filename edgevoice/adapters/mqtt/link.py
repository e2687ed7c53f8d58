"""The daemon's side of MQTT. Only `wait` and `close` block, and only the constructor raises."""

import logging
import time
from collections import deque
from datetime import UTC, datetime
from typing import Self

import msgspec

from edgevoice.adapters.mqtt import home_assistant
from edgevoice.adapters.mqtt.broker import broker_from
from edgevoice.adapters.mqtt.commands import Arm, arm_in
from edgevoice.adapters.mqtt.connection import Connection
from edgevoice.adapters.mqtt.freshness import MAX_AGE_S, Ignored
from edgevoice.adapters.mqtt.heartbeat import Heartbeat
from edgevoice.adapters.mqtt.messages import Message
from edgevoice.adapters.mqtt.topics import Topics
from edgevoice.adapters.throttle import Throttle
from edgevoice.events import Decision, LockoutStatus, Prompt
from edgevoice.settings import Settings

FIRST_WAIT_S = 3.0
MAX_WAITING_COMMANDS = 16

log = logging.getLogger(__name__)


class Link:
    """Starts connecting in the background at once. With `broker: none` every method does nothing."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._topics = topics = Topics(settings.device)
        self._commands: deque[tuple[float, Arm]] = deque(maxlen=MAX_WAITING_COMMANDS)
        self._throttle = Throttle(log)
        self._connection: Connection | None = None
        if not (broker := broker_from(settings.mqtt)):
            return
        subscriptions = [topics.arm] if settings.arming.required else []
        if settings.mqtt.home_assistant:
            subscriptions.append(home_assistant.birth_topic(settings))
        will = Message(topics.status, b"offline", retained=True)
        heartbeat = Heartbeat() if settings.arming.required else None
        # A fixed id makes the broker end our previous session now. Its will would otherwise follow `online`.
        self._connection = Connection(
            broker, f"edgevoice-{settings.device}", subscriptions, self._heard, will, heartbeat
        )
        if settings.mqtt.home_assistant:
            self._send(home_assistant.discovery(settings))
        self._send(Message(topics.status, b"online", retained=True))
        self._connection.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def wait(self, timeout_s: float = FIRST_WAIT_S) -> bool:
        """False if the broker is still not connected after `timeout_s`. The link keeps trying."""
        return self._connection is None or self._connection.wait(timeout_s)

    def publish(self, event: Decision | Prompt | LockoutStatus) -> bool:
        """A decision or prompt goes now or never; False if it was dropped at once. Lockout is retained."""
        topics = self._topics
        topic = {Decision: topics.decision, Prompt: topics.prompt, LockoutStatus: topics.lockout}[type(event)]
        return self._send(Message(topic, event.to_json().encode(), retained=isinstance(event, LockoutStatus)))

    def report_microphone(self, health: str) -> None:
        """`ok`, or one word for the fault, such as `dead` or `stalled`. Retained."""
        self._send(Message(self._topics.microphone, msgspec.json.encode({"health": health}), retained=True))

    def take_commands(self) -> list[Arm]:
        """Those received since the last call, oldest first, less any that have waited too long."""
        commands = []
        while self._commands:
            received, command = self._commands.popleft()
            if time.monotonic() - received <= MAX_AGE_S:
                commands.append(command)
            else:
                self._throttle.warning("ignored a command that waited while the lock was busy")
        return commands

    def close(self) -> None:
        """Flushes what was published and says `offline`."""
        if self._connection:
            self._connection.close()

    def _send(self, message: Message) -> bool:
        return self._connection is None or self._connection.publish(message)

    def _heard(self, message: Message) -> None:
        if message.topic == self._topics.arm:
            command = arm_in(message, datetime.now(UTC))
            if isinstance(command, Ignored):
                self._throttle.warning(
                    f"ignored a {command.flaw} command on {message.topic}: "
                    'send {} or {"user": "NAME"}, promptly and not retained'
                )
            else:
                self._commands.append((time.monotonic(), command))
        elif message.payload == b"online":
            self._send(home_assistant.discovery(self._settings))
