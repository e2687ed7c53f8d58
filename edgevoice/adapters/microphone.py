"""Live capture at the device's own rate and channels.

Audio waits in the driver's ring buffer until it is read. A callback would wake a thread for every period,
which doubles the idle cost; here an idle lock wakes three times a second.
"""

import ctypes
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

from edgevoice.adapters.devices import Device, find_device, open_stream, portaudio
from edgevoice.errors import AudioError
from edgevoice.settings import Microphone as MicrophoneSettings
from edgevoice.values import Floats

PERIOD_S = 0.04
PERIODS = 32
NAP_S = 0.32
STALE_S = 1.5
"""Audio older than this is never judged: whoever spoke may have gone."""
STALL_S = 4
MOST_CARD_CHANNELS = 16
"""Sound servers and ALSA plug-ins claim 32 or more, and have no native count."""
CLOCK_DRIFT = 0.02


def uptime_s() -> float:
    """Never set back or forward, and runs on while the machine is suspended."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


@dataclass(frozen=True, slots=True)
class Fault:
    """Why a source that mends itself gives no audio for now."""

    health: str
    message: str


@dataclass(frozen=True, slots=True)
class Block:
    audio: Floats
    """Of shape (frames, channels)."""
    captured_s: float | None = None
    """The uptime at its last frame, if it is live."""
    after_gap: bool = False
    """Audio was lost just before it."""
    length_s: float = 0.0
    fault: Fault | None = None

    @property
    def stale(self) -> bool:
        return self.captured_s is not None and uptime_s() - (self.captured_s - self.length_s) > STALE_S


class Microphone(Protocol):
    name: str
    rate_hz: int
    channels: int

    def read(self, urgent: bool) -> Block: ...

    def close(self) -> None: ...


class SoundCard:
    """`on_stall` is called from another thread when PortAudio hangs. It must end the process."""

    def __init__(self, name: str | None, on_stall: Callable[[AudioError], None]) -> None:
        self._device = find_device("microphone", name)
        self.name = self._device.name
        self.channels = self._device.channels if self._device.channels <= MOST_CARD_CHANNELS else 2
        self._calls = 0
        self._closed = threading.Event()
        threading.Thread(target=self._watch, args=(on_stall,), daemon=True).start()
        with self._in_portaudio():
            self._stream = _open(self._device, self.channels)
            self._stream.start()
        self.rate_hz: int = round(self._stream.samplerate)
        self._nap_s = min(NAP_S, self._stream.latency / 3)
        self._read_s = 0.0
        self._captured_s: float | None = None

    def read(self, urgent: bool) -> Block:
        """All that has been captured: at the next period if `urgent`, or else after a nap."""
        if not urgent:
            time.sleep(max(0.0, self._read_s + self._nap_s - uptime_s()))
        with self._in_portaudio():
            audio, overflowed = self._stream.read(max(self._stream.read_available, self._stream.blocksize))
            self._read_s = uptime_s()
            length_s = len(audio) / self.rate_hz
            # Counting samples from the first block dates them even when they arrive late.
            first_s = self._read_s - length_s if self._captured_s is None else self._captured_s
            if overflowed or self._read_s - first_s > STALE_S:
                # A sound server keeps a backlog and reports no overflow. Only a restart empties it.
                self._stream.abort()
                self._stream.start()
                self._captured_s = None
                return Block(audio[:0], after_gap=True)
        self._captured_s = min(self._read_s, first_s + length_s * (1 + CLOCK_DRIFT))
        return Block(audio, self._captured_s, length_s=length_s)

    def close(self) -> None:
        with self._in_portaudio():
            self._stream.close()
        self._closed.set()

    @contextmanager
    def _in_portaudio(self) -> Iterator[None]:
        self._calls += 1
        try:
            yield
        except portaudio().PortAudioError as error:
            raise AudioError(f"the microphone {self.name!r} failed: {error.args[0]}") from error
        finally:
            self._calls += 1

    def _watch(self, on_stall: Callable[[AudioError], None]) -> None:
        # The count is odd during a call. Counting ticks, not time, spares a process that was suspended.
        seen, ticks = 0, 0
        while not self._closed.wait(1):
            ticks = ticks + 1 if self._calls == seen and seen % 2 else 0
            seen = self._calls
            if ticks == STALL_S:
                on_stall(AudioError(f"the microphone {self.name!r} has stalled; is it unplugged?"))


def open_microphone(settings: MicrophoneSettings, on_stall: Callable[[AudioError], None]) -> Microphone:
    if not settings.url:
        return SoundCard(settings.name, on_stall)
    from edgevoice.adapters.network.address import stream_address
    from edgevoice.adapters.network.microphone import NetworkMicrophone

    return NetworkMicrophone(stream_address(settings))


def _open(device: Device, channels: int) -> Any:
    sounddevice = portaudio()

    def at(rate_hz: int) -> Any:
        with _many_periods():
            return sounddevice.InputStream(
                device=device.index,
                samplerate=rate_hz,
                channels=channels,
                dtype="float32",
                blocksize=round(PERIOD_S * rate_hz),
                latency=PERIOD_S * (PERIODS - 1),
            )

    return open_stream(device, at)


@contextmanager
def _many_periods() -> Iterator[None]:
    """PortAudio cuts ALSA's buffer in four, so a long buffer would deliver speech late.

    The call is part of PortAudio's public pa_linux_alsa.h, which sounddevice does not wrap.
    """
    if sys.platform != "linux":
        yield
        return
    set_periods = ctypes.CDLL("libportaudio.so.2").PaAlsa_SetNumPeriods
    set_periods(PERIODS)
    try:
        yield
    finally:
        set_periods(4)
