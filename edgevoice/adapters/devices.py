"""PortAudio's devices, chosen by name."""

import ctypes
import re
import sys
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from edgevoice.errors import AudioError

Kind: TypeAlias = Literal["microphone", "speaker"]

_CARD_NUMBER = re.compile(r" \(hw:\d+,\d+\)$")


@dataclass(frozen=True, slots=True)
class Device:
    index: int
    name: str
    """Without the card number, which changes from one boot to the next."""
    channels: int
    rate_hz: int
    default: bool


def portaudio() -> Any:
    """The sounddevice module. Importing it loads PortAudio and fixes the device list, so that is put off."""
    try:
        if sys.platform == "linux" and "sounddevice" not in sys.modules:
            _forget_heavy_plugins()
        import sounddevice
    except Exception as error:  # A failed start raises sounddevice's own class, which is then out of reach.
        raise AudioError(f"cannot start PortAudio ({error}); try: sudo apt install libportaudio2") from error
    return sounddevice


def _forget_heavy_plugins() -> None:
    """PortAudio tries every ALSA device, and these two would load 20 MB of FFmpeg for good."""
    alsa = ctypes.CDLL("libasound.so.2")
    if alsa.snd_config_update() < 0:
        return
    node = ctypes.c_void_p()
    for key in (b"pcm.a52", b"pcm.lavrate"):
        if alsa.snd_config_search(ctypes.c_void_p.in_dll(alsa, "snd_config"), key, ctypes.byref(node)) == 0:
            alsa.snd_config_delete(node)


def list_devices(kind: Kind) -> list[Device]:
    sounddevice = portaudio()
    side = "input" if kind == "microphone" else "output"
    return [
        Device(
            index=info["index"],
            name=_CARD_NUMBER.sub("", info["name"]),
            channels=info[f"max_{side}_channels"],
            rate_hz=round(info["default_samplerate"]),
            default=info["index"] == sounddevice.default.device[side],
        )
        for info in sounddevice.query_devices()
        if info[f"max_{side}_channels"]
    ]


def choose_device(kind: Kind, name: str | None, devices: list[Device]) -> Device:
    """The device with this name or part of a name. With no name, the default, or else the first."""
    if not devices:
        raise AudioError(
            f"no {kind} found: plug one in, stop any program that holds it, "
            "and check that this user is in the audio group"
        )
    if name is None:
        found = [device for device in devices if device.default] or devices[:1]
    else:
        wanted = _CARD_NUMBER.sub("", name.strip()).casefold()
        found = [device for device in devices if wanted == device.name.casefold()]
        found = found or [device for device in devices if wanted in device.name.casefold()]
    if len(found) == 1:
        return found[0]
    problem = f"several {kind}s match" if found else f"no free {kind} is named"
    raise AudioError(f"{problem} {name!r}; choose from: {', '.join(repr(d.name) for d in found or devices)}")


def find_device(kind: Kind, name: str | None) -> Device:
    return choose_device(kind, name, list_devices(kind))
