"""A thread receives the stream and reconnects, so that the lock never waits for the network.

As with a sound card, an idle lock wakes three times a second, and audio waits in the socket meanwhile.
"""

import threading
from contextlib import closing

import numpy as np

from edgevoice.adapters.microphone import NAP_S, PERIOD_S, STALE_S, Block, Fault
from edgevoice.adapters.network.address import Address
from edgevoice.adapters.network.connection import CONNECT_S, Arrival, LoginRefused, receive
from edgevoice.errors import AudioError
from edgevoice.values import RATE_HZ, Floats

FIRST_RETRY_S, LONGEST_RETRY_S = 0.25, 4
LOGIN_RETRY_S = 60
"""Cameras lock an account after a few quick failures."""

_NOTHING = np.empty((0, 1), np.float32)


class NetworkMicrophone:
    """Its format is fixed, so that the lock can start before the camera does."""

    rate_hz, channels = RATE_HZ, 1

    def __init__(self, address: Address) -> None:
        self.name = address.name
        self._lock = threading.Lock()
        self._unread: list[Floats] = []
        self._frames = 0
        self._captured_s = 0.0
        self._gap = self._heard = False
        self._fault: Fault | None = None
        self._ready, self._urgent, self._closed = threading.Event(), threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, args=(address,), name="stream", daemon=True)
        self._thread.start()
        if not self._ready.wait(3 * CONNECT_S):
            self._fail("it does not answer")

    def read(self, urgent: bool) -> Block:
        """All that has arrived, which is nothing while the stream is down."""
        if urgent:
            self._urgent.set()
        else:
            self._urgent.clear()
        if not self._ready.wait(2 * NAP_S) and not self._thread.is_alive():
            raise AudioError(f"the stream {self.name} cannot be read")
        with self._lock:
            self._ready.clear()
            unread, gap, captured_s, fault = self._unread, self._gap, self._captured_s, self._fault
            self._unread, self._frames, self._gap = [], 0, False
        if not unread:
            return Block(_NOTHING, after_gap=gap, fault=fault)
        audio = np.concatenate(unread)
        block = Block(audio, captured_s, gap, len(audio) / RATE_HZ)
        return Block(_NOTHING, after_gap=True) if block.stale else block

    def close(self) -> None:
        self._closed.set()
        self._urgent.set()
        self._thread.join(1)

    def _run(self, address: Address) -> None:
        retry_s = FIRST_RETRY_S
        while not self._closed.is_set():
            try:
                with closing(receive(address)) as arrivals:
                    for arrival in arrivals:
                        if self._closed.is_set():
                            return
                        self._keep(arrival)
            except AudioError as error:
                retry_s = min(2 * retry_s, LONGEST_RETRY_S) if self._fault else FIRST_RETRY_S
                self._fail(str(error))
                self._closed.wait(LOGIN_RETRY_S if isinstance(error, LoginRefused) else retry_s)

    def _keep(self, arrival: Arrival) -> None:
        with self._lock:
            if arrival.audio is None or self._frames > STALE_S * RATE_HZ:
                self._drop_unread()
            if not arrival.audio:
                return
            self._unread += arrival.audio
            self._frames += sum(map(len, arrival.audio))
            self._captured_s, self._fault, self._heard = arrival.captured_s, None, True
            urgent = self._urgent.is_set()
            nap = arrival.newest and not urgent
            if nap or self._frames >= (0.9 * PERIOD_S if urgent else 1.5 * NAP_S) * RATE_HZ:
                self._ready.set()
        if nap:
            self._urgent.wait(NAP_S)

    def _fail(self, cause: str) -> None:
        with self._lock:
            self._drop_unread()
            health = "stalled" if self._heard else "missing"
            self._fault = Fault(health, f"cannot hear the stream {self.name}: {cause}")
            self._ready.set()

    def _drop_unread(self) -> None:
        self._unread, self._frames = [], 0
        self._gap |= self._heard and not self._fault
