"""`edgevoice pair`."""

import textwrap

import click

from edgevoice.adapters.config import store_path
from edgevoice.adapters.control import ask
from edgevoice.adapters.store import Store
from edgevoice.cli import warn
from edgevoice.cli.options import with_settings
from edgevoice.errors import EdgevoiceError
from edgevoice.settings import Settings


@click.command("pair")
@click.option("--forget", is_flag=True, help="Stop obeying the paired Home Assistant.")
@with_settings(device=True)
def command(settings: Settings, forget: bool) -> None:
    """Print the code that pairs Home Assistant with the running lock, in place of any other."""
    store = Store.open(store_path(settings))
    reply = ask(store.directory, settings.device, "unpair" if forget else "pair")
    if forget:
        if not reply:
            store.controller_of(settings.device).set_key(None)
        click.echo(f"{settings.device} is not paired.")
    elif reply and reply.code:
        click.echo("-".join(textwrap.wrap(reply.code, 4)))
        warn(
            f"type this into the edgevoice integration for {settings.device!r}. It works once, for 10 minutes"
        )
    else:
        raise EdgevoiceError(f"the lock of {settings.device!r} is not running; start it, or give --device")
