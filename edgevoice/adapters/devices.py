"""PortAudio's devices, chosen by name."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

from edgevoice.errors import AudioError

Kind: TypeAlias = Literal["microphone", "speaker"]

PREFERRED_RATE_HZ = 48_000
CARDS = Path("/sys/class/sound")

_ADDRESS = re.compile(r" ?\((hw:(\d+),\d+)\)$")
_USB_PORT = re.compile(r"/([^/]+)/usb\d+/(?:.*/)?\d+-([\d.]+):[\d.]+/")
# PortAudio opens every ALSA device to list it, and these two would load 20 MB of FFmpeg for good.
# An unknown key, or a library that is not one, makes each fail to open first.
_WITHOUT_HEAVY_PLUGINS = 'pcm.lavrate.unwanted true\npcm_type.a52.lib "/dev/null"\n'


@dataclass(frozen=True, slots=True)
class Device:
    index: int
    name: str
    """Without the card number, which changes from one boot to the next."""
    channels: int
    rate_hz: int
    default: bool
    address: str = ""
    """Such as hw:1,0, until the next boot."""
    port: str = ""
    """The USB socket that it is plugged into, which is all that tells two identical cards apart."""

    @property
    def full_name(self) -> str:
        place = self.port or self.address
        return f"{self.name} ({place})" if place else self.name

    def name_among(self, devices: list["Device"]) -> str:
        return self.full_name if sum(other.name == self.name for other in devices) > 1 else self.name


def portaudio() -> Any:
    """The sounddevice module. Importing it loads PortAudio and fixes the device list, so that is put off."""
    try:
        if sys.platform == "linux" and "sounddevice" not in sys.modules:
            with _alsa_config(_WITHOUT_HEAVY_PLUGINS):
                import sounddevice
        import sounddevice
    except Exception as error:  # A failed start raises sounddevice's own class, which is then out of reach.
        raise AudioError(f"cannot start PortAudio ({error}); try: sudo apt install libportaudio2") from error
    return sounddevice


@contextmanager
def _alsa_config(extra: str) -> Iterator[None]:
    """Adds to ALSA's configuration for a while. The file is in memory, as no folder may be writable."""
    before = os.environ.get("ALSA_CONFIG_PATH")
    with os.fdopen(os.memfd_create("alsa.conf"), "w") as file:
        print("" if before else "<confdir:alsa.conf>", extra, file=file, flush=True)
        os.environ["ALSA_CONFIG_PATH"] = ":".join(filter(None, (before, f"/proc/self/fd/{file.fileno()}")))
        try:
            yield
        finally:
            del os.environ["ALSA_CONFIG_PATH"]
            if before:
                os.environ["ALSA_CONFIG_PATH"] = before


def list_devices(kind: Kind) -> list[Device]:
    sounddevice = portaudio()
    side = "input" if kind == "microphone" else "output"
    return [
        Device(
            info["index"],
            _ADDRESS.sub("", info["name"]),
            info[f"max_{side}_channels"],
            round(info["default_samplerate"]),
            info["index"] == sounddevice.default.device[side],
            *_address_and_port(info["name"]),
        )
        for info in sounddevice.query_devices()
        if info[f"max_{side}_channels"]
    ]


def _address_and_port(name: str) -> tuple[str, str]:
    if not (address := _ADDRESS.search(name)):
        return "", ""
    # The controller's name and the path through the hubs. The bus number between them can change.
    usb = _USB_PORT.search(str((CARDS / f"card{address[2]}").resolve()))
    return address[1], f"usb-{usb[1]}-{usb[2]}" if usb else ""


def choose_device(kind: Kind, name: str | None, devices: list[Device]) -> Device:
    """The device with this name or part of a name. With no name, the default, or else the first."""
    if not devices:
        raise AudioError(
            f"no {kind} found: plug one in, stop any program that holds it, "
            "and check that this user is in the audio group"
        )
    found = _named(name.strip(), devices) if name else [d for d in devices if d.default][:1] or devices[:1]
    if len(found) == 1:
        return found[0]
    problem = f"several {kind}s match" if found else f"no free {kind} is named"
    choices = ", ".join(repr(device.name_among(devices)) for device in found or devices)
    raise AudioError(f"{problem} {name!r}; choose from: {choices}")


def _named(name: str, devices: list[Device]) -> list[Device]:
    wanted = _ADDRESS.sub("", name).casefold()
    found = [device for device in devices if wanted == device.name.casefold()]
    found = found or [device for device in devices if wanted in device.full_name.casefold()]
    # A card number counts only where nothing else decides.
    return [device for device in found if name.endswith(f"({device.address})")] or found


def find_device(kind: Kind, name: str | None) -> Device:
    return choose_device(kind, name, list_devices(kind))


def open_stream(device: Device, at_rate: Callable[[int], Any]) -> Any:
    """Capture and playback choose their rate alike, because an I2S card has one clock for both."""
    try:
        # PortAudio calls 44.1 kHz the default wherever it works, though sound servers run at 48.
        return at_rate(PREFERRED_RATE_HZ)
    except portaudio().PortAudioError:
        return at_rate(device.rate_hz)
