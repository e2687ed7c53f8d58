"""`edgevoice export`."""

import signal
import sys
from functools import partial
from pathlib import Path

import click

from edgevoice.adapters.backup import SavedUser, write_backup
from edgevoice.adapters.config import store_path
from edgevoice.adapters.store import Store
from edgevoice.cli.options import with_settings
from edgevoice.errors import StoreError
from edgevoice.policy.rules import ALWAYS
from edgevoice.settings import Settings


@click.command("export")
@click.argument("file", type=click.Path(path_type=Path, readable=False))
@click.option("--user", "names", metavar="NAME", multiple=True, help="Export only this user. Repeatable.")
@click.option("--replace", is_flag=True, help="Overwrite FILE if it exists.")
@with_settings()
def command(settings: Settings, file: Path, names: tuple[str, ...], replace: bool) -> None:
    """Back users and their rules up to FILE. It holds their passphrases, so guard it like a key."""
    store = Store.open(store_path(settings))
    users = list(dict.fromkeys(map(store.user, names))) if names else store.users()
    if not users:
        raise StoreError(f"nobody is enrolled in {store.directory}")
    if file.exists():
        if not file.is_file() or file.samefile(store.file):
            raise StoreError(f"{file} cannot be overwritten; name a new file")
        if not replace:
            raise StoreError(f"{file} exists; --replace overwrites it")
    # On a file system where the draft needs a name, only an orderly exit removes it.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
            click.get_current_context().call_on_close(partial(signal.signal, number, signal.SIG_DFL))
    saved = (SavedUser.of(store, user) for user in users)
    write_backup(file.resolve(), saved, rules=any(user.rule != ALWAYS for user in users))
    click.echo(f"Exported {len(users)} user{'s' * (len(users) != 1)}.")
