"""`edgevoice import`."""

from pathlib import Path

import click

from edgevoice.adapters.backup import SavedUser, read_backup
from edgevoice.adapters.config import store_path
from edgevoice.adapters.store import Entry, Store, check_vacancy
from edgevoice.adapters.store.recipes import recipes_for
from edgevoice.cli.options import with_settings
from edgevoice.enrollment import flaws_of
from edgevoice.errors import StoreError
from edgevoice.names import suggestion, user_name
from edgevoice.settings import Settings


@click.command("import")
@click.argument("file", type=click.Path(path_type=Path, readable=False))
@click.option("--user", "names", metavar="NAME", multiple=True, help="Import only this user. Repeatable.")
@click.option("--replace", is_flag=True, help="Overwrite users who are already enrolled.")
@with_settings(engine=True)
def command(settings: Settings, file: Path, names: tuple[str, ...], replace: bool) -> None:
    """Restore users from a FILE made by `export`: all of them or, if anything is wrong, none."""
    found = [_usable(user, file).name for user in read_backup(file)]
    wanted = {user_name(name) for name in names} or set(found)
    for name in sorted(wanted.difference(found)):
        raise StoreError(f"{file} does not hold {name!r}{suggestion(name, found)}")
    store = Store(store_path(settings))
    taken = {user.name.casefold(): user.name for user in store.users()} if store.exists() else {}
    for name in sorted(wanted):
        check_vacancy(name, taken, replace=replace)

    # Models are slow to build, so they come after the commit, when the daemon is not kept waiting.
    store = Store.open(store.directory, create=True)
    users = (user for user in read_backup(file) if user.name in wanted)
    store.save_all(
        (Entry.of(user.name, user.takes, enrolled=user.enrolled) for user in users), replace=replace
    )
    click.echo(f"Imported {len(wanted)} user{'s' * (len(wanted) != 1)}.")
    for recipe in recipes_for(settings, digits=any(user.digits for user in store.users())):
        store.derive(recipe, cache=True)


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
