"""`edgevoice access`."""

import click
import msgspec

from edgevoice.adapters.config import store_path
from edgevoice.adapters.store import Store
from edgevoice.cli.options import json_option, with_settings
from edgevoice.cli.rule_options import show_rule, with_rule_changes
from edgevoice.policy.rules import Changes, effective_rules
from edgevoice.settings import Settings


@click.command("access")
@click.argument("name")
@with_rule_changes
@json_option
@with_settings()
def command(settings: Settings, name: str, changes: Changes, as_json: bool) -> None:
    """Change when, where and how often NAME may enter, from their next try. With no option, show it.

    Each option replaces that part of the rule and keeps the rest. Limits in the config hold as well.
    """
    store = Store.open(store_path(settings))
    if changes:
        store.check_not_mirror()
    user = store.change_rule(name, changes) if changes else store.user(name)
    if as_json:
        rule = effective_rules(settings.access, {user.name: user.rule})[user.name]
        click.echo(msgspec.json.encode({"user": user.name, "rule": user.rule, "effective": rule}))
    else:
        show_rule(settings, store, user)
