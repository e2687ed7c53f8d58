"""Whether the microphone is delivering, for the broker, the log and systemd."""

import logging

from edgevoice.adapters.microphone import Block
from edgevoice.adapters.mqtt.link import Link
from edgevoice.adapters.systemd import Notifier
from edgevoice.adapters.throttle import Throttle

DEAD_AFTER_S = 10
DEAD_CURE = "check the cable, and unmute it in alsamixer (F4)"

log = logging.getLogger(__name__)


class Health:
    def __init__(self, link: Link, notifier: Notifier, rate_hz: int) -> None:
        self._link = link
        self._notifier = notifier
        self._rate_hz = rate_hz
        self._throttle = Throttle(log)
        self._frames = self._alive_at = self._gaps = 0
        self._dead = False
        self._report()

    def observe(self, block: Block) -> None:
        if block.after_gap:
            self._count_gap()
        if not len(block.audio):
            return
        self._frames += len(block.audio)
        self._notifier.progress(self._frames / self._rate_hz)
        # Any working microphone hisses. A stuck one may sit at an offset, so this is no test for zero.
        samples = block.audio[:: 1 + len(block.audio) // 61].tobytes()
        frame_bytes = block.audio[0].nbytes
        if samples[frame_bytes:] != samples[:-frame_bytes]:
            self._alive_at = self._frames
        dead = self._frames - self._alive_at >= DEAD_AFTER_S * self._rate_hz
        if dead != self._dead:
            self._dead = dead
            self._report()
            if dead:
                self._throttle.warning(f"the microphone gives no signal at all: {DEAD_CURE}")
            else:
                self._throttle.info("the microphone gives a signal again")

    def _count_gap(self) -> None:
        self._gaps += 1
        self._report()
        if self._gaps.bit_count() == 1:  # The 1st, 2nd, 4th, 8th...: a failing device cannot flood the log.
            log.warning("audio overflowed or came late, and was dropped (%d so far)", self._gaps)

    def _report(self) -> None:
        health = "dead" if self._dead else "ok"
        self._link.report_microphone(health)
        self._notifier.status(f"microphone {health}, {self._gaps} overflows")
