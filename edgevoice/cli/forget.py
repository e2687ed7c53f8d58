"""`edgevoice forget`."""

import click

from edgevoice.adapters.config import store_path
from edgevoice.adapters.store import Store
from edgevoice.adapters.store.recipes import recipes_for
from edgevoice.cli.options import with_settings
from edgevoice.names import printable
from edgevoice.settings import Settings


@click.command("forget")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--all", "everyone", is_flag=True, help="For every user.")
@with_settings()
def command(settings: Settings, names: tuple[str, ...], everyone: bool) -> None:
    """Erase the takes that the lock has learned of NAME, and their near misses. The enrolled takes stay."""
    if bool(names) == everyone:
        raise click.UsageError("give one or more names, or --all")
    store = Store.open(store_path(settings))
    store.check_not_mirror()
    for user in store.users() if everyone else list(dict.fromkeys(map(store.user, names))):
        if user.learned:
            store.change_learned(user, lambda _: (), recipes_for(settings, digits=False))
        store.near_misses.erase(user=user.name)
        click.echo(
            printable(f"Forgot {user.learned} learned take{'s' * (user.learned != 1)} of {user.name}.")
        )
