"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, TypeAlias, get_args

import click
from msgspec.structs import replace

from edgevoice.adapters.config import SYSTEM_CONFIG, load_settings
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
engine_option = click.option(
    "--engine", type=click.Choice(get_args(EngineName)), help="Use this engine, not the configured one."
)


def with_settings(*, store: bool = True, engine: bool = False) -> Callable[[Callback], Callback]:
    """Add --config, and --store and --engine as asked. The command gets them merged, as `settings`."""

    def decorate(callback: Callback) -> Callback:
        @wraps(callback)
        def merged(config: Path | None, **given: Any) -> Any:
            chosen = {key: given.pop(key) for key, added in (("store", store), ("engine", engine)) if added}
            if chosen.get("store") == "":
                raise click.BadParameter("it cannot be empty", param_hint="--store")
            overrides = {key: value for key, value in chosen.items() if value is not None}
            return callback(settings=replace(load_settings(config), **overrides), **given)

        command: Callback = config_option(merged)
        command = store_option(command) if store else command
        return engine_option(command) if engine else command

    return decorate
