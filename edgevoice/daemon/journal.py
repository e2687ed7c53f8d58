"""The guard's memory on the disk: what this door must save, and what other doors have saved."""

import logging
from collections import deque
from collections.abc import Iterable

from edgevoice.adapters.store import Store
from edgevoice.adapters.store.database import BusyError
from edgevoice.adapters.store.misses import MOST_A_DOOR
from edgevoice.adapters.throttle import Throttle
from edgevoice.errors import StoreError
from edgevoice.events import AttemptPrint, Event, GuardState, NearMiss, Obeyed, Outcome, Reason, SavePrint

MOST_UNSAVED = 2000
MOST_UNSAVED_NOISE = 100
LAST_WAIT_S = 8.0
"""Within the time that systemd allows for stopping."""
USE_WAIT_S = 0.4
"""Long enough for another door's write, and short enough that the accept is still fresh."""

log = logging.getLogger(__name__)


class Journal:
    """A failed write is logged and tried again. The guard's own memory is what decides."""

    def __init__(self, store: Store, device: str) -> None:
        self._memory = store.memory_of(device)
        self._patient_memory = Store(store.directory, wait_s=LAST_WAIT_S).memory_of(device)
        self._uses = Store(store.directory, wait_s=USE_WAIT_S)
        self._throttle = Throttle(log)
        self._arrival: int | None = None
        self._state: deque[GuardState] = deque(maxlen=1)
        self._prints: deque[SavePrint] = deque(maxlen=MOST_UNSAVED)
        self._outcomes: deque[Outcome | Obeyed] = deque(maxlen=MOST_UNSAVED)
        self._misses: deque[NearMiss] = deque(maxlen=MOST_A_DOOR)
        self.held_up = False
        """The last write found the store locked, so it is worth trying again soon."""

    def load(self) -> tuple[GuardState, list[AttemptPrint]]:
        prints, self._arrival = self._patient_memory.prints_after(None)
        return self._patient_memory.guard_state(), prints

    def new_prints(self) -> list[AttemptPrint]:
        try:
            prints, self._arrival = self._memory.prints_after(self._arrival)
        except StoreError as error:
            if not isinstance(error, BusyError):
                self._throttle.warning(f"what other doors hear is not known here: {error}")
            return []
        return prints

    def spend_use(self, user: str) -> Reason | None:
        """The one write that a decision waits for."""
        try:
            return None if self._uses.spend_use(user) else "used_up"
        except StoreError as error:
            self._throttle.warning(f"a user whose entries are counted cannot enter: {error}")
            return "uncounted"

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            match event:
                case GuardState():
                    self._state.append(event)
                case SavePrint():
                    self._prints.append(event)
                case NearMiss():
                    self._misses.append(event)
                case Obeyed():
                    self._outcomes.append(event)
                case Outcome(kind=kind) if kind != "noise" or len(self._outcomes) < MOST_UNSAVED_NOISE:
                    self._outcomes.append(event)

    def save(self, *, last: bool = False) -> None:
        unsaved = (self._state, self._prints, self._outcomes, self._misses)
        try:
            (self._patient_memory if last else self._memory).record(e for events in unsaved for e in events)
        except StoreError as error:
            self.held_up = isinstance(error, BusyError)
            if last or not self.held_up:
                self._throttle.warning(
                    f"lockout and replay memory hold, but would not survive a restart: {error}"
                )
            return
        self.held_up = False
        for events in unsaved:
            events.clear()
