"""Where the guard's events are announced: first the broker, then standard output and the log."""

import logging
from collections.abc import Sequence

from msgspec.structs import replace

from edgevoice.adapters.mqtt.link import Link
from edgevoice.adapters.throttle import Throttle
from edgevoice.events import Decision, Event, LockoutStatus, Outcome, Prompt
from edgevoice.signing import Signer

log = logging.getLogger(__name__)


class Outputs:
    def __init__(self, link: Link, signer: Signer | None, device: str, as_json: bool) -> None:
        self._link = link
        self._signer = signer
        self._device = device
        self._as_json = as_json
        self._news, self._faults = Throttle(log), Throttle(log)

    def send(self, events: Sequence[Event]) -> list[Event]:
        """The events as they were sent, each decision with its signature."""
        sent = [self._signed(event) for event in events]
        for event in sent:
            if isinstance(event, Outcome):
                self._link.publish(event.decision)
            elif isinstance(event, Prompt | LockoutStatus):
                self._link.publish(event)
        return sent

    def show(self, events: Sequence[Event]) -> None:
        for event in events:
            match event:
                case Outcome(decision):
                    self._show(decision)
                case LockoutStatus(locked=True):
                    self._news.warning(f"locked out for {event.wait_s} s")

    def _signed(self, event: Event) -> Event:
        if self._signer and isinstance(event, Outcome):
            return replace(event, decision=self._signer.signed(self._device, event.decision))
        return event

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
