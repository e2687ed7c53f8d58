"""What `doctor` checks. Whatever is not ok names its cure."""

from typing import Literal

from msgspec import Struct


class CheckResult(Struct, frozen=True):
    check: str
    status: Literal["ok", "warn", "fail"]
    detail: str
