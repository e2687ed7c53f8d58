"""The options with which `access` and `enroll` change a user's rule."""

from collections.abc import Iterable
from datetime import date, timedelta
from functools import wraps
from typing import Any, get_args

import click
import msgspec

from edgevoice.adapters.mqtt.topics import device_name
from edgevoice.adapters.store import Store, User
from edgevoice.cli import warn
from edgevoice.cli.options import Callback
from edgevoice.policy.rules import ALWAYS, changed, describe, effective_rules, lapsed
from edgevoice.settings import MOST_USES, SecurityLevel, Settings

_DAYS_AHEAD = {"today": 0, "tomorrow": 1}


def _day(_context: click.Context, _option: click.Parameter, text: str | None) -> date | None:
    if text is None:
        return None
    if (word := text.strip().lower()) in _DAYS_AHEAD:
        return date.today() + timedelta(days=_DAYS_AHEAD[word])
    try:
        return msgspec.convert(word, date)
    except msgspec.ValidationError:
        raise click.BadParameter("write year-month-day, such as 2030-12-31, or today or tomorrow") from None


_OPTIONS = (
    click.option("--hours", metavar="TEXT", multiple=True, help="Such as 'tue 08:00-12:00'. Repeatable."),
    click.option("--from", "starts", metavar="DATE", callback=_day, help="The first day."),
    click.option("--until", "expires", metavar="DATE", callback=_day, help="The last day."),
    click.option("--uses", type=click.IntRange(0, MOST_USES), metavar="N", help="Allow N more entries."),
    click.option("--door", "doors", metavar="DEVICE", multiple=True, help="Only at this door. Repeatable."),
    click.option(
        "--security",
        type=click.Choice(get_args(SecurityLevel), case_sensitive=False),
        help="This user's own level.",
    ),
    click.option("--suspend", is_flag=True, help="Keep them out until --resume."),
    click.option("--resume", is_flag=True, help="End a suspension."),
    click.option("--always", is_flag=True, help="Clear the rule, before any other option applies."),
)


def with_rule_changes(callback: Callback) -> Callback:
    """The command gets the options checked and merged, as `changes`."""

    @wraps(callback)
    def merged(
        hours: tuple[str, ...],
        doors: tuple[str, ...],
        suspend: bool,
        resume: bool,
        always: bool,
        **given: Any,
    ) -> Any:
        if suspend and resume:
            raise click.UsageError("give --suspend or --resume, not both")
        values = {key: given.pop(key) for key in ("starts", "expires", "uses", "security")} | {
            "hours": hours or None,
            "doors": tuple(map(device_name, doors)) or None,
            "suspended": suspend if suspend or resume else None,
        }
        changes = msgspec.structs.asdict(ALWAYS) if always else {}
        changes |= {key: value for key, value in values.items() if value is not None}
        changed(ALWAYS, changes)
        return callback(changes=changes, **given)

    command: Callback = merged
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def show_rule(settings: Settings, store: Store, user: User) -> None:
    rule = effective_rules(settings.access, {user.name: user.rule})[user.name]
    click.echo(f"{user.name}: {describe(user.rule)}")
    if rule != user.rule:
        click.echo(f"With the config's limits: {describe(rule)}")
    if lapsed(rule, date.today()) == "expired":
        warn(f"{user.name} cannot enter: their last day has passed")
    if user.rule.doors:
        _warn_of_new_doors(user.rule.doors, {settings.device, *store.memory.devices()})


def _warn_of_new_doors(doors: Iterable[str], known: set[str]) -> None:
    for door in doors:
        if door.lower() not in map(str.lower, known):
            warn(f"no door named {door!r} has used this store yet; it knows {', '.join(sorted(known))}")
