"""What the lock tells systemd, as sd_notify(3) describes it."""

import os
import socket
from contextlib import suppress

PING_EVERY_S = 5.0


class Notifier:
    """Does nothing outside systemd, and never waits for it."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        watchdog_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6
        self._ping_every_s = min(PING_EVERY_S, watchdog_s / 4 or PING_EVERY_S)
        self._pinged_s = 0.0

    def ready(self) -> None:
        self._send("READY=1")

    def status(self, text: str) -> None:
        self._send("STATUS=" + " ".join(text.split()))

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def progress(self, heard_s: float) -> None:
        """Feed the watchdog. Time is counted in audio heard, so a lock that hears nothing is restarted."""
        if heard_s - self._pinged_s >= self._ping_every_s:
            self._pinged_s = heard_s
            self._send("WATCHDOG=1")

    def _send(self, message: str) -> None:
        if self._address:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
                channel.sendto(message.encode(), socket.MSG_DONTWAIT, self._address)
