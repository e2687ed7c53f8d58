"""`edgevoice users`."""

import json
from datetime import datetime

import click
import msgspec

from edgevoice.adapters.config import store_path
from edgevoice.adapters.store import Store
from edgevoice.cli import warn
from edgevoice.cli.options import json_option, with_settings
from edgevoice.names import printable, strangers_in, suggestion
from edgevoice.policy.rules import describe, effective_rules
from edgevoice.settings import Settings


@click.command("users")
@json_option
@with_settings()
def command(settings: Settings, as_json: bool) -> None:
    """List the enrolled users, each with their last entry and what the store and config together allow."""
    store = Store(store_path(settings))
    users = store.users() if store.exists() else []
    rules = effective_rules(settings.access, {user.name: user.rule for user in users})
    entries = store.memory.last_entries() if users else {}
    width = max(len(name) for name in ("NAME", *rules))
    if not users:
        warn(f"nobody is enrolled in {store.directory}")
    elif not as_json:
        click.echo(
            f"ENROLLED    TAKES  LEARNED  PHRASE  DIGITS  LAST ENTRY        {'NAME':{width}}  MAY ENTER"
        )
    for user in users:
        rule, entry = rules[user.name], entries.get(user.name)
        if as_json:
            details = {key: getattr(user, key) for key in ("takes", "learned", "speech_s", "digits")}
            details |= {"enrolled": user.enrolled.isoformat(), "rule": msgspec.to_builtins(rule)}
            click.echo(json.dumps({"user": user.name, **details, "last_entry": entry}))
        else:
            day, digits = user.enrolled.astimezone().date(), "yes" if user.digits else "no"
            last = f"{datetime.fromisoformat(entry).astimezone():%Y-%m-%d %H:%M}" if entry else "never"
            takes = f"{day}  {user.takes:5}  {user.learned:7}  {user.speech_s:4.1f} s  {digits:6}"
            click.echo(f"{takes}  {last:16}  {user.name:{width}}  {printable(describe(rule))}")
    names = [user.name for user in users]
    for name in strangers_in(settings.access, names):
        warn(f"the config limits the access of {name!r}, who is not enrolled{suggestion(name, names)}")
