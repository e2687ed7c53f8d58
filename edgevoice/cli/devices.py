"""edgevoice devices"""

import click
import msgspec

from edgevoice.adapters.devices import Kind, list_devices
from edgevoice.cli import warn
from edgevoice.cli.options import json_option, with_settings
from edgevoice.names import printable
from edgevoice.settings import Settings

KINDS: tuple[Kind, ...] = ("microphone", "speaker")


@click.command("devices")
@json_option
@with_settings(store=False)
def command(settings: Settings, as_json: bool) -> None:
    """List the names that microphone.name and sounds.speaker accept. Part of a name will do.

    A device that another program holds, such as the running lock, is not listed. Identical cards are
    listed with their USB ports.
    """
    for kind in KINDS:
        devices = list_devices(kind)
        if not devices:
            warn(f"no free {kind} found; `edgevoice doctor` says more")
        for device in devices:
            name = device.name_among(devices)
            if as_json:
                fields = {field: getattr(device, field) for field in ("channels", "rate_hz", "default")}
                click.echo(msgspec.json.encode({"kind": kind, "name": name, **fields}).decode())
            else:
                default = "  (default)" if device.default else ""
                click.echo(f"{kind:<10}  {printable(name)}{default}")
