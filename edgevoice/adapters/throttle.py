"""A fault that repeats must not fill the journal or wear out the SD card."""

import logging
import threading
import time
from collections.abc import Callable

REPEAT_S = 60.0
MAX_LINES = 32


class Throttle:
    """Logs each distinct line at most once in REPEAT_S, and at most MAX_LINES of them in that time."""

    def __init__(self, log: logging.Logger, clock: Callable[[], float] = time.monotonic) -> None:
        self._log = log
        self._clock = clock
        self._lock = threading.Lock()
        self._logged_at: dict[str, float] = {}

    def info(self, line: str) -> None:
        self._emit(logging.INFO, line)

    def warning(self, line: str) -> None:
        self._emit(logging.WARNING, line)

    def _emit(self, level: int, line: str) -> None:
        with self._lock:
            now = self._clock()
            self._logged_at = {old: at for old, at in self._logged_at.items() if now - at < REPEAT_S}
            if line in self._logged_at or len(self._logged_at) >= MAX_LINES:
                return
            self._logged_at[line] = now
        self._log.log(level, "%s", line)
