"""What crosses the wire, without the cost of importing paho."""

from dataclasses import dataclass

MAX_PACKET_BYTES = 8192
"""The broker is asked to drop anything larger before it reaches us."""


@dataclass(frozen=True, slots=True)
class Message:
    topic: str
    payload: bytes
    retained: bool = False
    held_up: bool = False
    """It came out of a stall in the broker, the network or this process, so its age is unknown."""
