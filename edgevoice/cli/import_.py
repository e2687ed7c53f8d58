"""`edgevoice import`."""

import zlib
from collections.abc import Iterator
from pathlib import Path

import click

from edgevoice.adapters.backup import SavedUser, built_entries, read_backup
from edgevoice.adapters.config import store_path
from edgevoice.adapters.store import Entry, Store, check_vacancy
from edgevoice.cli.options import with_settings
from edgevoice.enrollment import flaws_of
from edgevoice.errors import StoreError
from edgevoice.names import name_key, strangers_in, suggestion, user_name
from edgevoice.settings import Settings


@click.command("import")
@click.argument("file", type=click.Path(path_type=Path, readable=False))
@click.option("--user", "names", metavar="NAME", multiple=True, help="Import only this user. Repeatable.")
@click.option("--replace", is_flag=True, help="Overwrite users who are already enrolled.")
@with_settings(engine=True)
def command(settings: Settings, file: Path, names: tuple[str, ...], replace: bool) -> None:
    """Restore users from a FILE made by `export`: all of them or, if anything is wrong, none."""
    found = {name_key(user.name): _usable(user, file).name for user in read_backup(file)}
    for name in strangers_in(map(user_name, names), found):
        raise StoreError(f"{file} does not hold {name!r}{suggestion(name, found.values())}")
    wanted = {found[name_key(user_name(name))] for name in names} or set(found.values())
    store = Store(store_path(settings))
    store.check_not_mirror()
    taken = store.taken_names()
    for name in sorted(wanted):
        check_vacancy(name, taken, replace=replace)
        taken[name_key(name)] = name
    store = Store.open(store.directory, create=True)
    store.check_writable()

    def users() -> Iterator[SavedUser]:
        return (user for user in read_backup(file) if user.name in wanted)

    # Models are slow to build, so that is done first, with the store unlocked. A running lock then has only
    # to load them. The takes are read again rather than held.
    built = {
        (entry.user.name, zlib.crc32(entry.takes)): (entry.user, entry.models)
        for entry in built_entries(settings, users())
    }

    def entries() -> Iterator[Entry]:
        for user in users():
            takes = user.entry().takes
            if not (ready := built.pop((user.name, zlib.crc32(takes)), None)):
                raise StoreError(f"{file} changed while it was being imported")
            yield Entry(ready[0], takes, ready[1])

    store.save_all(entries(), replace=replace)
    click.echo(f"Imported {len(wanted)} user{'s' * (len(wanted) != 1)}.")


def _usable(user: SavedUser, file: Path) -> SavedUser:
    """A well-formed file could still hold silence or a blip, from which no safe model comes."""
    enrollment = user.takes.enrollment()
    flaws = [flaw for take in enrollment.takes for flaw in flaws_of(take)]
    flaws += [flaw for takes in enrollment.digits for take in takes for flaw in flaws_of(take, digit=True)]
    for flaw in flaws:
        if flaw.hopeless:
            raise StoreError(
                f"cannot import {file}: a take of {user.name!r} is {flaw.reason.partition(':')[0]}"
            )
    return user
