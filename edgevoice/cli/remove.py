"""`edgevoice remove`."""

import click

from edgevoice.adapters.config import store_path
from edgevoice.adapters.store import Store
from edgevoice.cli.options import with_settings
from edgevoice.names import user_name
from edgevoice.settings import Settings


@click.command("remove")
@click.argument("name")
@with_settings()
def command(settings: Settings, name: str) -> None:
    """Erase NAME's takes, models, replay memory and history. Backups made earlier still hold them."""
    Store.open(store_path(settings)).remove(name)
    click.echo(f"Removed {user_name(name)}.")
