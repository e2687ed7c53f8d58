"""Remembers what the lock has heard, to refuse a recording of it.

Prints are grouped by user and kind. When the memory is full, the group furthest over its share loses its
oldest print. So playing copies or near misses at the door, however many, leaves most of the memory to the
attempts that passed, and one user cannot push out another's. Enrolment takes are never evicted.
"""

import secrets
from collections import defaultdict, deque
from collections.abc import Container, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from edgevoice.events import AttemptPrint, PrintKind, SavePrint
from edgevoice.policy.prints import PRINT_BYTES, PRINT_VERSION, Sound
from edgevoice.values import Attempt

SHARES: dict[PrintKind, int] = {"passed": 16, "near": 4, "copy": 1}


def print_rows(prints: Sequence[bytes]) -> NDArray[np.uint8]:
    """Prints as `Sound.is_copy` takes them."""
    return np.frombuffer(b"".join(prints), np.uint8).reshape(-1, PRINT_BYTES)[:, 1:].copy()


class ReplayMemory:
    """`saved` come oldest first."""

    def __init__(self, capacity: int, saved: Iterable[AttemptPrint]) -> None:
        entries = list(saved)
        usable = [entry for entry in entries if _usable(entry)]
        self._capacity = capacity
        self._unusable = [entry.serial for entry in entries if not _usable(entry)]
        # The takes' rows come first, then a slot for each attempt. A blank row is like no sound.
        self._rows = np.zeros((max(capacity, len(usable)), PRINT_BYTES - 1), np.uint8)
        self._rows[: len(usable)] = print_rows([entry.data for entry in usable])
        self._takes = 0
        self._slots_used = len(usable)
        self._blank_slots: list[int] = []
        self._groups: defaultdict[tuple[str, PrintKind], deque[tuple[int, int]]] = defaultdict(deque)
        for slot, entry in enumerate(usable):
            self._groups[entry.user, entry.kind].append((entry.serial, slot))
        self._open_misses: list[tuple[int, int]] = []
        self._own: deque[int] = deque(maxlen=capacity)
        """Serials made here that have not yet come back from the store."""

    def protect(self, takes: Sequence[bytes]) -> None:
        """Replace the prints of the enrolment takes."""
        self._rows = np.concatenate([print_rows(takes), self._rows[self._takes :]])
        self._takes = len(takes)

    def forget_all_but(self, users: Container[str]) -> None:
        for group in [group for group in self._groups if group[0] not in users]:
            for _, slot in self._groups.pop(group):
                self._blank(slot)

    def remember(self, saved: Iterable[AttemptPrint]) -> None:
        """Take in what has been saved since, by any door. Each has deleted what its own prints displaced."""
        for entry in saved:
            if entry.serial in self._own:
                self._own.remove(entry.serial)
            elif _usable(entry):
                self._make_room()
                self._add(entry)

    def hear(self, attempt: Attempt) -> SavePrint:
        """Remember the attempt. The print's kind is `copy` if it has been heard before."""
        match, sound = attempt.match, Sound(attempt.take.speech)
        # An engine may judge one stretch of speech twice. That is not a copy of itself.
        self._open_misses = [(end, slot) for end, slot in self._open_misses if end > match.start]
        rows = self._rows[: self._takes + self._slots_used]
        if self._open_misses:
            rows = np.delete(rows, [self._takes + slot for _, slot in self._open_misses], axis=0)
        copied = sound.is_copy(rows)
        kind: PrintKind = "copy" if copied else "passed" if match.passed else "near"

        evicted, self._unusable = self._unusable + self._make_room(), []
        added = AttemptPrint(secrets.randbits(63), match.user, kind, sound.print)
        self._own.append(added.serial)
        slot = self._add(added)
        if not match.passed:
            self._open_misses.append((match.end, slot))
        return SavePrint(added, tuple(evicted))

    def end_utterance(self) -> None:
        self._open_misses = []

    def _make_room(self) -> list[int]:
        surplus = self._slots_used - len(self._blank_slots) - self._capacity
        return [self._evict() for _ in range(surplus + 1)]

    def _add(self, entry: AttemptPrint) -> int:
        slot = self._blank_slots.pop() if self._blank_slots else self._slots_used
        self._slots_used = max(self._slots_used, slot + 1)
        self._rows[self._takes + slot] = print_rows([entry.data])
        self._groups[entry.user, entry.kind].append((entry.serial, slot))
        return slot

    def _evict(self) -> int:
        fullest = max(self._groups, key=lambda group: len(self._groups[group]) / SHARES[group[1]])
        serial, slot = self._groups[fullest].popleft()
        self._blank(slot)
        return serial

    def _blank(self, slot: int) -> None:
        self._rows[self._takes + slot] = 0
        self._blank_slots.append(slot)
        self._open_misses = [miss for miss in self._open_misses if miss[1] != slot]


def _usable(entry: AttemptPrint) -> bool:
    return len(entry.data) == PRINT_BYTES and entry.data[0] == PRINT_VERSION and entry.kind in SHARES
