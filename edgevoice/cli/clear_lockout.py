"""`edgevoice clear-lockout`."""

import click
from msgspec.structs import replace

from edgevoice.adapters.config import store_path
from edgevoice.adapters.control import ask
from edgevoice.adapters.store import Store
from edgevoice.cli.options import with_settings
from edgevoice.settings import Settings


@click.command("clear-lockout")
@with_settings(device=True)
def command(settings: Settings) -> None:
    """End every wait at this door, and forget its failed tries."""
    store = Store.open(store_path(settings))
    if ask(store.directory, settings.device, "clear-lockout"):
        click.echo(f"Cleared the lockout of {settings.device}.")
        return
    memory = store.memory_of(settings.device)
    if (state := memory.guard_state()).failures or state.wait_s or state.users:
        memory.record([replace(state, failures=0, wait_s=0.0, users={})])
    click.echo(f"The lock of {settings.device} is not running. It will start with no lockout.")
