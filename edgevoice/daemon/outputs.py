"""Where the guard's events go: first the broker, last the disk."""

import logging
from collections import deque
from collections.abc import Sequence

from edgevoice.adapters.mqtt.link import Link
from edgevoice.adapters.store import Store
from edgevoice.adapters.throttle import Throttle
from edgevoice.errors import StoreError
from edgevoice.events import Decision, Event, GuardState, LockoutStatus, Prompt, SavePrint

MOST_UNSAVED = 200

log = logging.getLogger(__name__)


class Outputs:
    """A failed write is logged and tried again. The guard's own memory is what decides."""

    def __init__(self, link: Link, store: Store, as_json: bool) -> None:
        self._link = link
        self._store = store
        self._as_json = as_json
        self._news, self._faults = Throttle(log), Throttle(log)
        self._state: deque[GuardState] = deque(maxlen=1)
        self._prints: deque[SavePrint] = deque(maxlen=MOST_UNSAVED)
        self._decisions: deque[Decision] = deque(maxlen=MOST_UNSAVED)

    def send(self, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, Decision | Prompt | LockoutStatus):
                self._link.publish(event)
        for event in events:
            match event:
                case Decision():
                    self._decisions.append(event)
                    self._show(event)
                case GuardState():
                    self._state.append(event)
                case SavePrint():
                    self._prints.append(event)
                case LockoutStatus(locked=True):
                    self._news.warning(f"locked out for {event.wait_s} s")

    def save(self) -> None:
        unsaved = (self._state, self._prints, self._decisions)
        if not any(unsaved):
            return
        try:
            self._store.memory.record([*self._state, *self._prints, *self._decisions])
        except StoreError as error:
            self._faults.warning(f"lockout and replay memory hold, but would not survive a restart: {error}")
            return
        for events in unsaved:
            events.clear()

    def _show(self, decision: Decision) -> None:
        if self._as_json:
            try:
                print(decision.to_json(), flush=True)
            except BrokenPipeError:
                raise
            except OSError as error:
                self._faults.warning(f"cannot print decisions: {error.strerror}")
        score = "" if decision.score is None else f", score {decision.score:.2f}"
        self._news.info(f"{decision.event_type}: {decision.user or decision.reason}{score}")
