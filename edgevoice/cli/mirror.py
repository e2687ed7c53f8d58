"""`edgevoice mirror`."""

import sys

import click

from edgevoice.adapters import mirror
from edgevoice.adapters.config import store_path
from edgevoice.adapters.store import Store
from edgevoice.cli import warn
from edgevoice.cli.options import with_settings
from edgevoice.settings import Settings


@click.command("mirror")
@click.option("--send", is_flag=True, help="Write this store to stdout, for another's `mirror` to read.")
@click.option("--replace", is_flag=True, help="Make a mirror of a store that has users of its own.")
@click.option("--stop", is_flag=True, help="Keep the users, and stop being a mirror.")
@with_settings(engine=True)
def command(settings: Settings, send: bool, replace: bool, stop: bool) -> None:
    """Make this store mirror another's users, rules, removals and replay memory.

    \b
    ssh front-door sudo edgevoice mirror --send | sudo edgevoice mirror
    """
    if send + replace + stop > 1:
        raise click.UsageError("give one of --send, --replace and --stop")
    if stop:
        Store.open(store_path(settings)).original.set_key(None)
        click.echo("This store is not a mirror.")
    elif (sys.stdout if send else sys.stdin).isatty():
        raise click.UsageError("use a pipe: ssh HOST sudo edgevoice mirror --send | sudo edgevoice mirror")
    elif send:
        mirror.send(Store.open(store_path(settings)), sys.stdout.buffer)
    else:
        done = mirror.receive(
            Store.open(store_path(settings), create=True), sys.stdin.buffer, settings, replace
        )
        click.echo(
            f"Mirrored {done.users} user{'s' * (done.users != 1)}: "
            f"{done.saved} new or changed, {done.removed} removed."
        )
        for name in done.uncounted:
            warn(f"{name} cannot enter here: a mirror takes --uses only with one --door")
