"""One TCP connection to the broker, driven by one thread.

Each session has its own paho client. paho resends what an old connection left unacknowledged, so nothing may
outlive the socket that it was meant for.
"""

import select
import socket
import ssl
import struct
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, cast

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from edgevoice.adapters.mqtt import cures
from edgevoice.adapters.mqtt.broker import Broker
from edgevoice.adapters.mqtt.messages import MAX_PACKET_BYTES, Message
from edgevoice.errors import BrokerError

KEEPALIVE_S = 10
ANSWER_S = 4.0
EXPIRY_S = 2
UNACKNOWLEDGED_MS = 2000
NEVER_SUBSCRIBED = "edgevoice/round-trip"
PUBLISH_AT_QOS_2, PUBREC, DISCONNECT, NOT_AUTHORIZED = 0x34, b"\x50", b"\xe0", b"\x87"


class Session:
    """Any method may raise BrokerError, after which only `abort` is of use."""

    def __init__(self, broker: Broker, client_id: str, on_message: Callable[[Message], None]) -> None:
        self._broker = broker
        self._on_message = on_message
        self._greeting: ReasonCode | None = None
        self._farewell: ReasonCode | None = None
        self._answers: dict[int, list[ReasonCode]] = {}
        self._unconfirmed: dict[int, str] = {}
        self._denials: list[str] = []
        self._client = client = Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=MQTTProtocolVersion.MQTTv5
        )
        client.connect_timeout = ANSWER_S
        client.on_socket_open = _tune
        client.on_connect = self._greeted
        client.on_disconnect = self._dismissed
        client.on_subscribe = client.on_unsubscribe = self._answered
        client.on_publish = self._confirmed
        client.on_message = self._received
        if broker.tls:
            client.tls_set_context(broker.tls)
        if broker.username:
            client.username_pw_set(broker.username, broker.password)

    def open(self, will: Message | None = None) -> None:
        if will:
            self._client.will_set(will.topic, will.payload, qos=1, retain=will.retained)
        limits = _properties(PacketTypes.CONNECT, MaximumPacketSize=MAX_PACKET_BYTES)
        try:
            self._client.connect(
                self._broker.host, self._broker.port, KEEPALIVE_S, clean_start=True, properties=limits
            )
        except OSError as error:
            raise BrokerError(cures.for_socket_error(self._broker, error)) from None
        self._await(lambda: self._greeting is not None, ANSWER_S)

    def subscribe(self, topics: Sequence[str]) -> None:
        """At QoS 0 in a clean session, so the broker keeps nothing for us while we are away."""
        # Without retainAsPublished, a retained message looks like any other to those already subscribed.
        options = SubscribeOptions(qos=0, retainAsPublished=True)
        _, packet_id = self._client.subscribe([(topic, options) for topic in topics])
        for topic, answer in zip(topics, self._answer_to(packet_id, ANSWER_S), strict=False):
            if answer.is_failure:
                self._denials.append(cures.for_denial(self._broker, "read", topic))

    def publish(self, message: Message) -> None:
        """State is retained and acknowledged. An event goes at QoS 0, which is never resent, and expires."""
        if message.retained:
            sent = self._client.publish(message.topic, message.payload, qos=1, retain=True)
            self._unconfirmed[sent.mid] = message.topic
        else:
            expiry = _properties(PacketTypes.PUBLISH, MessageExpiryInterval=EXPIRY_S)
            self._client.publish(message.topic, message.payload, properties=expiry)

    def round_trip(self, timeout_s: float = ANSWER_S) -> None:
        """Returns once the broker has read everything sent so far.

        paho has no public ping. An unsubscribe is answered just the same, and changes nothing.
        """
        _, packet_id = self._client.unsubscribe(NEVER_SUBSCRIBED)
        self._answer_to(packet_id, timeout_s)

    def may_publish(self, topic: str) -> bool | None:
        """Whether the broker lets us write `topic`, or None if it will not say. Only `abort` may follow.

        This begins an empty QoS 2 publication and never releases it: mosquitto answers for its ACL at once,
        and delivers nothing. paho would release it, so the two packets are handled here.
        """
        body = struct.pack("!H", len(name := topic.encode())) + name + b"\xff\xff\x00"  # Id, no properties.
        link = self._socket()
        link.settimeout(ANSWER_S)
        try:
            link.sendall(bytes([PUBLISH_AT_QOS_2, len(body)]) + body)
            answer = link.recv(MAX_PACKET_BYTES)
        except OSError:
            return None
        if answer[:1] not in (PUBREC, DISCONNECT) or not 0 < int.from_bytes(answer[1:2]) < 0x80:
            return None
        if answer[:1] == DISCONNECT:
            return False if answer[2:3] == NOT_AUTHORIZED else None
        return answer[4:5] < b"\x80"  # A success may leave its reason out.

    def take_denials(self) -> list[str]:
        """A line for each subscription or retained message that the broker refused since the last call."""
        denials, self._denials = self._denials, []
        return denials

    def poll(self, timeout_s: float = KEEPALIVE_S / 4, wake: socket.socket | None = None) -> None:
        """Sleeps until the broker or `wake` has something to read, and handles the broker's part."""
        client, link = self._client, self._socket()
        decrypted = isinstance(link, ssl.SSLSocket) and link.pending() > 0
        waiting = select.poll()
        waiting.register(link, select.POLLIN | (select.POLLOUT if client.want_write() else 0))
        if wake:
            waiting.register(wake, select.POLLIN)
        waiting.poll(0 if decrypted else timeout_s * 1000)
        try:
            client.loop_read()
            client.loop_write()
            client.loop_misc()
        except Exception:  # paho lets IndexError, KeyError and more escape when the bytes are not MQTT.
            raise BrokerError(cures.for_hang_up(self._broker)) from None
        self._socket()

    def close(self) -> None:
        """A clean end, for which the broker sends no will."""
        self._client.disconnect()
        self.abort()

    def abort(self) -> None:
        """Resets the connection: after a plain close the kernel would go on sending what it still holds."""
        if link := cast(socket.socket | None, self._client.socket()):
            with suppress(OSError):
                link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            link.close()

    def _socket(self) -> socket.socket:
        if link := self._client.socket():
            return cast(socket.socket, link)
        if self._greeting is None:
            raise BrokerError(cures.for_hang_up(self._broker))
        if self._greeting.is_failure:
            raise BrokerError(cures.for_refusal(self._broker, str(self._greeting)))
        raise BrokerError(cures.for_loss(self._broker, str(self._farewell)))

    def _await(self, done: Callable[[], bool], timeout_s: float) -> None:
        deadline = time.monotonic() + timeout_s
        while not done():
            if (left_s := deadline - time.monotonic()) <= 0:
                raise BrokerError(cures.for_silence(self._broker))
            self.poll(left_s)

    def _answer_to(self, packet_id: int | None, timeout_s: float) -> list[ReasonCode]:
        self._await(lambda: packet_id in self._answers, timeout_s)
        return self._answers.pop(cast(int, packet_id))

    def _greeted(self, _client: Client, _data: None, _flags: Any, reason: ReasonCode, _extra: Any) -> None:
        self._greeting = reason

    def _dismissed(self, _client: Client, _data: None, _flags: Any, reason: ReasonCode, _extra: Any) -> None:
        self._farewell = reason

    def _answered(
        self, _client: Client, _data: None, packet_id: int, reasons: list[ReasonCode], _extra: Any
    ) -> None:
        self._answers[packet_id] = reasons

    def _confirmed(
        self, _client: Client, _data: None, packet_id: int, reason: ReasonCode, _extra: Any
    ) -> None:
        if (topic := self._unconfirmed.pop(packet_id, None)) and reason.is_failure:
            self._denials.append(cures.for_denial(self._broker, "write", topic))

    def _received(self, _client: Client, _data: None, message: MQTTMessage) -> None:
        self._on_message(Message(message.topic, bytes(message.payload), bool(message.retain)))


def _tune(_client: Client, _data: None, opened: Any) -> None:
    opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if hasattr(socket, "TCP_USER_TIMEOUT"):
        # Holds even if this process is frozen or killed: the kernel would retransmit for 15 minutes.
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, UNACKNOWLEDGED_MS)


def _properties(packet_type: int, **values: int) -> Properties:
    properties = Properties(packet_type)  # type: ignore[no-untyped-call]
    for name, value in values.items():
        setattr(properties, name, value)
    return properties
