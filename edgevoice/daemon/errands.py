"""Work that other threads need done on the lock's, between two blocks of audio."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from edgevoice.adapters.mqtt.freshness import MAX_AGE_S
from edgevoice.errors import EdgevoiceError

Result = TypeVar("Result")


class Errands:
    def __init__(self) -> None:
        self._waiting: deque[tuple[Callable[[], Any], Future[Any]]] = deque()

    def call(self, work: Callable[[], Result]) -> Result:
        """From another thread. Work that cannot begin promptly is never done."""
        future: Future[Result] = Future()
        self._waiting.append((work, future))
        try:
            return future.result(MAX_AGE_S)
        except TimeoutError:
            if future.cancel():
                raise EdgevoiceError("the lock is busy; try again") from None
            return future.result()

    def run(self) -> None:
        while self._waiting:
            work, future = self._waiting.popleft()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except EdgevoiceError as error:
                    future.set_exception(error)
