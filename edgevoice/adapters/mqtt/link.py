"""The daemon's side of MQTT. Only `wait` and `close` block, and only the constructor raises."""

import logging
import queue
import time
from collections import deque
from contextlib import suppress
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

    def __init__(self, settings: Settings, paired: bool = False) -> None:
        self._settings = settings
        self.paired = paired
        self.inbox: queue.Queue[Message] = queue.Queue(MAX_WAITING_COMMANDS)
        """What came on the command topic, unchecked."""
        self._topics = topics = Topics(settings.device)
        self._commands: deque[tuple[float, Arm]] = deque(maxlen=MAX_WAITING_COMMANDS)
        self._throttle = Throttle(log)
        self._connection: Connection | None = None
        if not (broker := broker_from(settings.mqtt)):
            return
        subscriptions = [topics.command, topics.arm] if settings.arming.required else [topics.command]
        if settings.mqtt.home_assistant:
            subscriptions.append(home_assistant.birth_topic(settings))
        will = Message(topics.status, b"offline", retained=True)
        heartbeat = Heartbeat() if settings.arming.required else None
        # A fixed id makes the broker end our previous session now. Its will would otherwise follow `online`.
        self._connection = Connection(
            broker, f"edgevoice-{settings.device}", subscriptions, self._heard, will, heartbeat
        )
        self._announce()
        self._send(Message(topics.status, b"online", retained=True))
        self._connection.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def state(self) -> str:
        return "none" if self._connection is None else "connected" if self.wait(0) else "disconnected"

    def set_paired(self, paired: bool) -> None:
        self.paired = paired
        self._announce()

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

    def send_report(self, payload: bytes) -> None:
        self._send(Message(self._topics.report, payload))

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

    def _announce(self) -> None:
        if self._settings.mqtt.home_assistant:
            self._send(home_assistant.discovery(self._settings, self.paired))

    def _heard(self, message: Message) -> None:
        if message.topic == self._topics.command:
            with suppress(queue.Full):
                self.inbox.put_nowait(message)
        elif message.topic == self._topics.arm and self.paired and not self._settings.arming.plain_button:
            self._throttle.warning(
                f"ignored an unsigned command on {message.topic}: this lock is paired, so arm it from "
                "Home Assistant, or set arming.plain_button"
            )
        elif message.topic == self._topics.arm:
            command = arm_in(message, datetime.now(UTC))
            if isinstance(command, Ignored):
                self._throttle.warning(
                    f"ignored a {command.flaw} command on {message.topic}: "
                    'send {} or {"user": "NAME"}, promptly and not retained'
                )
            else:
                self._commands.append((time.monotonic(), command))
        elif message.payload == b"online" and not self.paired:
            self._announce()
