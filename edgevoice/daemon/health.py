"""Whether the microphone is delivering, for the broker, the log and systemd."""

import logging

from edgevoice.adapters.microphone import NAP_S, Block, Fault
from edgevoice.adapters.mqtt.link import Link
from edgevoice.adapters.systemd import Notifier
from edgevoice.adapters.throttle import Throttle

DEAD_AFTER_S = 10
DEAD_CURE = "check the cable, and unmute it in alsamixer (F4) or the camera's settings"

log = logging.getLogger(__name__)


class Health:
    def __init__(self, link: Link, notifier: Notifier, rate_hz: int) -> None:
        self._link = link
        self._notifier = notifier
        self._rate_hz = rate_hz
        self._throttle = Throttle(log)
        self._frames = self._alive_at = self._gaps = 0
        self._dead = False
        self._fault: Fault | None = None
        self._waited_s = 0.0
        self._reported: tuple[str, int] | None = None

    @property
    def word(self) -> str:
        fault = self._fault
        return fault.health if fault else "dead" if self._dead else "ok"

    def observe(self, block: Block) -> None:
        if block.after_gap:
            self._count_gap()
        if block.fault:
            self._await_stream(block.fault)
        elif len(block.audio):
            self._hear(block)
        self._notifier.progress(self._frames / self._rate_hz + self._waited_s)
        self._report()

    def _await_stream(self, fault: Fault) -> None:
        # A restart would not bring a camera back, so waiting for one feeds the watchdog too.
        self._waited_s += 2 * NAP_S
        if fault != self._fault:
            self._throttle.warning(f"{fault.message}; trying again")
        self._fault = fault

    def _hear(self, block: Block) -> None:
        if self._fault:
            self._fault = None
            self._throttle.info("the stream is back")
        self._frames += len(block.audio)
        # Any working microphone hisses. A stuck one may sit at an offset, so this is no test for zero.
        samples = block.audio[:: 1 + len(block.audio) // 61].tobytes()
        frame_bytes = block.audio[0].nbytes
        if samples[frame_bytes:] != samples[:-frame_bytes]:
            self._alive_at = self._frames
        dead = self._frames - self._alive_at >= DEAD_AFTER_S * self._rate_hz
        if dead != self._dead:
            self._dead = dead
            if dead:
                self._throttle.warning(f"the microphone gives no signal at all: {DEAD_CURE}")
            else:
                self._throttle.info("the microphone gives a signal again")

    def _count_gap(self) -> None:
        self._gaps += 1
        if self._gaps.bit_count() == 1:  # The 1st, 2nd, 4th, 8th...: a failing device cannot flood the log.
            log.warning("audio overflowed or came late, and was dropped (%d so far)", self._gaps)

    def _report(self) -> None:
        health = self.word
        if (health, self._gaps) != self._reported:
            self._reported = health, self._gaps
            self._link.report_microphone(health)
            self._notifier.status(f"microphone {health}, {self._gaps} overflows")
