"""`edgevoice users`."""

import json

import click

from edgevoice.adapters.config import store_path
from edgevoice.adapters.store import Store
from edgevoice.cli import warn
from edgevoice.cli.options import json_option, with_settings
from edgevoice.names import strangers_in, suggestion
from edgevoice.settings import Settings


@click.command("users")
@json_option
@with_settings()
def command(settings: Settings, as_json: bool) -> None:
    """List the enrolled users."""
    store = Store(store_path(settings))
    users = store.users() if store.exists() else []
    if not users:
        warn(f"nobody is enrolled in {store.directory}")
    elif not as_json:
        click.echo("ENROLLED    TAKES  PHRASE  DIGITS  NAME")
    for user in users:
        if as_json:
            details = {key: getattr(user, key) for key in ("takes", "speech_s", "digits")}
            click.echo(json.dumps({"user": user.name, **details, "enrolled": user.enrolled.isoformat()}))
        else:
            day, digits = user.enrolled.astimezone().date(), "yes" if user.digits else "no"
            click.echo(f"{day}  {user.takes:5}  {user.speech_s:4.1f} s  {digits:6}  {user.name}")
    names = [user.name for user in users]
    for name in strangers_in(settings.access, names):
        warn(f"the config limits the access of {name!r}, who is not enrolled{suggestion(name, names)}")
