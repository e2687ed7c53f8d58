"""What crosses the wire, without the cost of importing paho."""

from dataclasses import dataclass

MAX_PACKET_BYTES = 8192
"""The broker is asked to drop anything larger before it reaches us."""


@dataclass(frozen=True, slots=True)
class Message:
    topic: str
    payload: bytes
    retained: bool = False
