"""Where the settings and the store are found."""

import os
from pathlib import Path

from edgevoice.errors import ConfigError
from edgevoice.settings import Settings

SYSTEM_CONFIG = Path("/etc/edgevoice/config.yaml")
LARGEST_CONFIG_BYTES = 256 * 1024


def load_settings(path: Path | None = None) -> Settings:
    """Read `path`, or else the service's file if there is one, or else give the defaults."""
    source = path or SYSTEM_CONFIG
    try:
        with source.open("rb") as file:
            text = file.read(LARGEST_CONFIG_BYTES + 1)
    except OSError as error:
        if path is None and isinstance(error, FileNotFoundError):
            return Settings()
        cure = "; use sudo, or give --config" if isinstance(error, PermissionError) else ""
        raise ConfigError(f"cannot read {source}: {error.strerror}{cure}") from error
    if len(text) > LARGEST_CONFIG_BYTES:
        raise ConfigError(f"{source} is over {LARGEST_CONFIG_BYTES // 1024} KiB, too large for a config")

    from edgevoice.adapters.config_yaml import parse_settings

    return parse_settings(text, source)


def data_home() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")


def store_path(settings: Settings) -> Path:
    return Path(settings.store) if settings.store else data_home() / "edgevoice"
