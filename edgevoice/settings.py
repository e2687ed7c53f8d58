"""Every setting, with its default and its range. config/edgevoice.yaml explains them."""

import re
from datetime import date
from typing import Annotated, Literal, TypeAlias
from urllib.parse import urlsplit

from msgspec import Meta, Struct

EngineName: TypeAlias = Literal["fused", "tespap", "symbolic"]
SecurityLevel: TypeAlias = Literal["relaxed", "standard", "strict"]
DeviceName: TypeAlias = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}\Z")]

MOST_USES = 100_000

PASSWORD_MARK = "{password}"
"""Stands for the password in the URL of a camera that wants it in the path or query."""


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelt key is an error, never a silent default."""


class Microphone(Section, frozen=True):
    name: str | None = None
    url: str | None = None
    username: str | None = None
    password_file: str | None = None
    ca_file: str | None = None

    def __post_init__(self) -> None:
        if self.name and (self.url or "://" in self.name):
            raise ValueError("give either a sound card's `name` or a stream's `url`")
        if self.url:
            _check_stream_url(self.url)
        elif self.username or self.password_file or self.ca_file:
            raise ValueError("a login or ca_file needs the stream's `url`")


def _check_stream_url(url: str) -> None:
    """No message repeats the URL, which may hold a secret."""
    # A password may hold any character, so a colon before an @ counts unless it clearly begins a port.
    in_login = re.match(r"\w+://[^/\[]*:(?!\d+/).*@", url)
    in_path = re.search(r"(?<![a-z])(password|passwd|pass|pwd)=(?!\{password\})[^&]", url, re.IGNORECASE)
    if in_login or in_path:
        raise ValueError(
            "the url must not hold a password, which other users could read: set `username` and "
            f"`password_file`, or write {PASSWORD_MARK} where the camera wants it in the path"
        )
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("rtsp", "rtsps", "http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not (valid and url.isprintable() and len(url) <= 900):
        raise ValueError("the url must be rtsp://, rtsps://, http:// or https://, then HOST[:PORT]/PATH")


class Sounds(Section, frozen=True):
    enabled: bool = False
    speaker: str | None = None
    accept: str | None = None
    reject: str | None = None
    armed: str | None = None
    locked_out: str | None = None


class Endpoints(Section, frozen=True):
    pre_roll_ms: Annotated[int, Meta(ge=100, le=1000)] = 400
    hangover_ms: Annotated[int, Meta(ge=200, le=2000)] = 800
    max_utterance_s: Annotated[int, Meta(ge=6, le=30)] = 12


class Tespap(Section, frozen=True):
    threshold: Literal["th1", "th2"] = "th2"


class Mqtt(Section, frozen=True):
    broker: str = "mqtt://localhost:1883"
    username: str | None = None
    password_file: str | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    allow_plaintext: bool = False
    home_assistant: bool = True
    discovery_prefix: Annotated[str, Meta(pattern=r"^[\w-]+(/[\w-]+)*\Z")] = "homeassistant"


class Lockout(Section, frozen=True):
    tries: Annotated[int, Meta(ge=1, le=100)] = 5
    wait_s: Annotated[int, Meta(ge=30, le=3600)] = 30
    max_wait_s: Annotated[int, Meta(ge=30, le=86_400)] = 900


class Replay(Section, frozen=True):
    enabled: bool = True
    attempts: Annotated[int, Meta(ge=2000, le=20_000)] = 2000


class Learning(Section, frozen=True):
    enabled: bool = True


class NearMisses(Section, frozen=True):
    enabled: bool = False
    keep_h: Annotated[int, Meta(ge=1, le=168)] = 24


class Challenge(Section, frozen=True):
    enabled: bool = False
    digits: Annotated[int, Meta(ge=4, le=8)] = 4
    answer_s: Annotated[int, Meta(ge=4, le=30)] = 10


class Arming(Section, frozen=True):
    required: bool = False
    window_s: Annotated[int, Meta(ge=3, le=300)] = 15
    plain_button: bool = False


class Access(Section, frozen=True):
    """One user's rule, in the config or the store. Times are local, and None sets no limit."""

    hours: Annotated[tuple[str, ...], Meta(max_length=100)] | None = None
    expires: date | None = None
    """The last day."""
    starts: date | None = None
    uses: Annotated[int, Meta(ge=0, le=MOST_USES)] | None = None
    """How many entries are left. Only the store can count them."""
    suspended: bool = False
    doors: Annotated[tuple[DeviceName, ...], Meta(max_length=100)] | None = None
    security: SecurityLevel | None = None


class Settings(Section, frozen=True):
    device: DeviceName = "door"
    store: str | None = None
    engine: EngineName = "fused"
    security: SecurityLevel = "standard"
    speaker_model: str = "auto"
    microphone: Microphone = Microphone()
    sounds: Sounds = Sounds()
    endpoints: Endpoints = Endpoints()
    tespap: Tespap = Tespap()
    mqtt: Mqtt = Mqtt()
    lockout: Lockout = Lockout()
    replay: Replay = Replay()
    learning: Learning = Learning()
    near_misses: NearMisses = NearMisses()
    challenge: Challenge = Challenge()
    arming: Arming = Arming()
    access: dict[str, Access] = {}

    @property
    def audible(self) -> bool:
        """The lock makes sounds."""
        return self.sounds.enabled or self.challenge.enabled
