"""Where one lock's messages go. config/mosquitto/edgevoice.acl grants exactly these."""

import msgspec

from edgevoice.errors import ConfigError
from edgevoice.settings import Settings


def device_name(text: str) -> str:
    """`text`, if the config would allow it as `device`. A wildcard would follow every lock at once."""
    try:
        return msgspec.convert({"device": text}, Settings).device
    except msgspec.ValidationError:
        raise ConfigError(f"{text!r} is not a device name: use 1 to 64 letters, digits, - and _") from None


class Topics:
    def __init__(self, device: str) -> None:
        root = f"edgevoice/{device}"
        self.decision = f"{root}/decision"
        self.prompt = f"{root}/prompt"
        self.status = f"{root}/status"
        self.lockout = f"{root}/lockout"
        self.microphone = f"{root}/microphone"
        self.arm = f"{root}/arm"
        self.command = f"{root}/command"
        self.report = f"{root}/report"
