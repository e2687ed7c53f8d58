"""`edgevoice key`."""

import click

from edgevoice.adapters.config import store_path
from edgevoice.adapters.store import Store
from edgevoice.cli.options import with_settings
from edgevoice.settings import Settings


@click.command("key")
@with_settings()
def command(settings: Settings) -> None:
    """Print the public key with which subscribers check this lock's decisions. It is no secret."""
    click.echo(Store.open(store_path(settings)).signer().public_key.hex())
