"""`edgevoice remove`."""

import click

from edgevoice.adapters.config import store_path
from edgevoice.adapters.store import Store
from edgevoice.cli import warn
from edgevoice.cli.options import with_settings
from edgevoice.errors import StoreError
from edgevoice.settings import Settings


@click.command("remove")
@click.argument("name")
@with_settings()
def command(settings: Settings, name: str) -> None:
    """Shut NAME out, and erase their voice and name. Backups made earlier still hold them.

    The history keeps the time of each entry.
    """
    store = Store(store_path(settings))
    if not store.exists():
        raise StoreError(f"there is no store at {store.directory}")
    name = store.remove(name)
    click.echo(f"Removed {name}.")
    try:
        store.erase_removed()
        if store.original.key():
            warn(f"this store is a mirror: remove {name} from the original too, or they will come back")
    except StoreError as error:
        warn(f"{name} cannot enter, but is not yet wholly erased: {error}. The running lock keeps trying")
