"""Remembers what the lock has heard, to refuse a recording of it."""

from collections.abc import Iterable, Sequence

from edgevoice.events import AttemptPrint, SavePrint
from edgevoice.policy.prints import make_print
from edgevoice.values import Attempt


class ReplayMemory:
    def __init__(self, capacity: int, prints: Iterable[AttemptPrint]) -> None:
        self._capacity = capacity
        self._prints = sorted(prints, key=lambda entry: entry.serial)
        self._takes: Sequence[bytes] = ()

    def protect(self, takes: Sequence[bytes]) -> None:
        self._takes = takes

    def forget(self, user: str) -> None:
        self._prints = [entry for entry in self._prints if entry.user != user]

    def hear(self, attempt: Attempt) -> tuple[bool, SavePrint]:
        data = make_print(attempt.samples)
        copied = data in self._takes or any(entry.data == data for entry in self._prints)
        serial = self._prints[-1].serial + 1 if self._prints else 1
        self._prints.append(AttemptPrint(serial, attempt.match.user, "passed", data))
        evicted = tuple(entry.serial for entry in self._prints[: -self._capacity])
        del self._prints[: -self._capacity]
        return copied, SavePrint(self._prints[-1], evicted)
