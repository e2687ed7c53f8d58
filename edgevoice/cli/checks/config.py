"""The settings, and what they select."""

from collections.abc import Iterator
from pathlib import Path

from edgevoice.cli.checks import Finding
from edgevoice.settings import Settings


def check_config(settings: Settings, path: Path | None) -> Iterator[Finding]:
    yield Finding("config", "ok", str(path or "no file, so the defaults"))
    if settings.engine != Settings().engine:
        yield Finding("config", "warn", f"the {settings.engine} engine is for study: remove the engine line")
    if not settings.replay.enabled:
        yield Finding("config", "warn", "a recording would open the door: set replay.enabled to true")
