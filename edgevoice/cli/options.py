"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, TypeAlias, get_args

import click
from msgspec.structs import replace

from edgevoice.adapters.config import SYSTEM_CONFIG, load_settings
from edgevoice.adapters.mqtt.topics import device_name
from edgevoice.settings import EngineName

Callback: TypeAlias = Callable[..., Any]

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")

config_option = click.option(
    "--config",
    type=click.Path(path_type=Path, readable=False),
    envvar="EDGEVOICE_CONFIG",
    metavar="FILE",
    help=f"YAML settings. Default: {SYSTEM_CONFIG}, if it exists.",
)
store_option = click.option("--store", metavar="DIR", help="Where the users are kept.")
device_option = click.option(
    "--device",
    metavar="NAME",
    callback=lambda _context, _option, text: None if text is None else device_name(text),
    help="This door, not the configured one.",
)
engine_option = click.option(
    "--engine", type=click.Choice(get_args(EngineName)), help="Use this engine, not the configured one."
)


def with_settings(
    *, store: bool = True, engine: bool = False, device: bool = False
) -> Callable[[Callback], Callback]:
    """Add --config, and --store, --engine and --device as asked. They come merged, as `settings`."""

    def decorate(callback: Callback) -> Callback:
        @wraps(callback)
        def merged(config: Path | None, **given: Any) -> Any:
            added = {"store": store, "engine": engine, "device": device}
            chosen = {key: given.pop(key) for key in added if added[key]}
            if chosen.get("store") == "":
                raise click.BadParameter("it cannot be empty", param_hint="--store")
            overrides = {key: value for key, value in chosen.items() if value is not None}
            return callback(settings=replace(load_settings(config), **overrides), **given)

        command: Callback = config_option(merged)
        command = store_option(command) if store else command
        command = device_option(command) if device else command
        return engine_option(command) if engine else command

    return decorate
