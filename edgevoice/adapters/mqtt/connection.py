"""A background thread that keeps a session open, and the rules for what it may send.

State (retained messages) is sent again after every reconnection. An event is sent now or never:

1. With no connection it is dropped.
2. It is written only once the broker has answered a round trip begun after it, and only while it is younger
   than SEND_WITHIN_S. So it never enters the buffers of a connection that had already stalled.
3. Unless a second round trip confirms it within SEND_WITHIN_S, the socket is reset to empty its buffer.

A stall that begins between the two round trips, or beyond the broker, can only be caught by the subscriber.
"""

import logging
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from edgevoice.adapters.mqtt.broker import Broker
from edgevoice.adapters.mqtt.heartbeat import Heartbeat
from edgevoice.adapters.mqtt.messages import Message
from edgevoice.adapters.throttle import Throttle
from edgevoice.errors import BrokerError

if TYPE_CHECKING:
    from edgevoice.adapters.mqtt.session import Session

SEND_WITHIN_S = 1.0
FIRST_RETRY_S, LONGEST_RETRY_S = 0.2, 4.0
CLOSE_WITHIN_S = 3.0
MAX_WAITING_EVENTS = 1000

log = logging.getLogger(__name__)


class Connection:
    """`on_message` runs on the background thread. The other methods may be called from any thread.

    With a `heartbeat`, messages that may have been held up are marked so.
    """

    def __init__(
        self,
        broker: Broker,
        client_id: str,
        subscriptions: Sequence[str],
        on_message: Callable[[Message], None],
        will: Message | None = None,
        heartbeat: Heartbeat | None = None,
    ) -> None:
        self._broker = broker
        self._client_id = client_id
        self._subscriptions = subscriptions
        self._on_message = on_message
        self._will = will
        self._heartbeat = heartbeat
        self._lock = threading.Lock()
        self._state: dict[str, Message] = {}
        self._unsent_state: dict[str, Message] = {}
        self._events: list[tuple[float, Message]] = []
        self._up = threading.Event()
        self._closing = threading.Event()
        self._bell, self._ringer = socket.socketpair()
        self._bell.setblocking(False)
        self._ringer.setblocking(False)
        self._throttle = Throttle(log)
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wait(self, timeout_s: float) -> bool:
        """Whether the broker is connected, with subscriptions and state in place, within `timeout_s`."""
        return self._up.wait(timeout_s)

    def publish(self, message: Message) -> bool:
        """Never blocks. False if an event was dropped at once."""
        with self._lock:
            if message.retained:
                self._state[message.topic] = self._unsent_state[message.topic] = message
            elif self._up.is_set() and len(self._events) < MAX_WAITING_EVENTS:
                self._events.append((time.monotonic(), message))
            else:
                self._report_dropped(message)
                return False
            self._ring()
        return True

    def close(self) -> None:
        """Sends what is still fresh, then the will: the broker sends none after a clean disconnection."""
        with self._lock:
            self._closing.set()
            self._ring()
        # A thread stuck connecting has nothing to flush, and must not hold up the exit.
        if self._up.is_set():
            self._thread.join(CLOSE_WITHIN_S)

    def _ring(self) -> None:
        with suppress(OSError):  # Already ringing, or closed.
            self._ringer.send(b"!")

    def _run(self) -> None:
        from edgevoice.adapters.mqtt.session import Session  # paho loads while the caller gets on.

        retry_s = FIRST_RETRY_S
        while not self._closing.is_set():
            session = Session(self._broker, self._client_id, self._heard)
            try:
                self._open(session)
                retry_s = FIRST_RETRY_S
                self._serve(session)
            except BrokerError as error:
                self._throttle.warning(str(error))
            finally:
                session.abort()
                with self._lock:
                    self._up.clear()
                    abandoned, self._events = self._events, []
                for _, message in abandoned:
                    self._report_dropped(message)
            self._closing.wait(retry_s)
            retry_s = min(2 * retry_s, LONGEST_RETRY_S)
        with self._lock:
            self._bell.close()
            self._ringer.close()

    def _heard(self, message: Message) -> None:
        held_up = self._heartbeat is not None and not self._heartbeat.vouches(time.monotonic())
        self._on_message(replace(message, held_up=held_up))

    def _beat(self, session: "Session") -> None:
        if self._heartbeat and not self._heartbeat.due_in_s(began_s := time.monotonic()):
            session.round_trip()
            self._heartbeat.answered(began_s, time.monotonic())

    def _open(self, session: "Session") -> None:
        session.open(self._will)
        self._beat(session)
        if self._subscriptions:
            session.subscribe(self._subscriptions)
        with self._lock:
            self._unsent_state = dict(self._state)
        self._send_state(session)
        session.round_trip()
        self._throttle.info(f"connected to {self._broker}")
        self._up.set()

    def _serve(self, session: "Session") -> None:
        while True:
            with suppress(BlockingIOError):
                self._bell.recv(4096)
            closing = self._closing.is_set()
            self._send_events(session)
            self._send_state(session)
            for denial in session.take_denials():
                self._throttle.warning(denial)
            if closing:
                break
            if self._heartbeat:
                session.poll(self._heartbeat.due_in_s(time.monotonic()), self._bell)
                self._beat(session)
            else:
                session.poll(wake=self._bell)
        if self._will:
            session.publish(self._will)
            session.round_trip()
        session.close()

    def _send_events(self, session: "Session") -> None:
        if not (count := len(self._events)):
            return
        session.round_trip()
        with self._lock:
            events, self._events = self._events[:count], self._events[count:]
        for made, message in events:
            if time.monotonic() - made <= SEND_WITHIN_S:
                session.publish(message)
            else:
                self._report_dropped(message)
        session.round_trip(SEND_WITHIN_S)

    def _send_state(self, session: "Session") -> None:
        with self._lock:
            unsent, self._unsent_state = self._unsent_state, {}
        for message in unsent.values():
            session.publish(message)

    def _report_dropped(self, message: Message) -> None:
        line = f"not sent on {message.topic}: {self._broker} is away or slow, and events are never sent late"
        self._throttle.warning(line)
