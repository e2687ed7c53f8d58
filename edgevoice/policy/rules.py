"""Who may enter where and when. A user has a rule in the store, and maybe one in the config. Both bind."""

from collections.abc import Callable, Mapping
from datetime import date, datetime
from typing import Any, TypeAlias, TypeVar, get_args

import msgspec

from edgevoice.engines.protocol import Standing
from edgevoice.errors import ConfigError
from edgevoice.events import Reason
from edgevoice.names import name_key
from edgevoice.policy.hours import check_entries, common_hours, parse_hours
from edgevoice.settings import Access, SecurityLevel

Changes: TypeAlias = Mapping[str, Any]
"""New values for some fields of a rule. None lifts that limit."""
Limit = TypeVar("Limit")

ALWAYS = Access()


def refusal(rule: Access, door: str, wall: datetime | None) -> Reason | None:
    """Why the rule keeps its user out. `wall` is the local time, or None if the clock cannot be believed."""
    if reason := lapsed(rule, wall.date() if wall else None):
        return reason
    if rule.doors is not None and door.lower() not in map(str.lower, rule.doors):
        return "wrong_door"
    if wall is None:
        return "clock_wrong" if rule.starts or rule.expires or rule.hours is not None else None
    if rule.starts and wall.date() < rule.starts:
        return "not_started"
    if rule.hours is not None and not any(wall in parse_hours(text) for text in rule.hours):
        return "outside_hours"
    return None


def lapsed(rule: Access, today: date | None) -> Reason | None:
    """Why its user cannot enter at any door or hour until someone changes the rule."""
    if rule.suspended:
        return "suspended"
    if today and rule.expires and today > rule.expires:
        return "expired"
    return "used_up" if rule.uses == 0 else None


def standings_of(rules: Mapping[str, Access], today: date) -> dict[str, Standing]:
    standings = ((name, Standing(rule.security, bool(lapsed(rule, today)))) for name, rule in rules.items())
    return {name: standing for name, standing in standings if standing != Standing()}


def effective_rules(configured: Mapping[str, Access], stored: Mapping[str, Access]) -> dict[str, Access]:
    """For each of the `stored` users, the rule that allows only what both of theirs do."""
    limits = {name_key(name): rule for name, rule in configured.items()}
    return {
        name: _stricter(rule, limits[name_key(name)]) if name_key(name) in limits else rule
        for name, rule in stored.items()
    }


def changed(rule: Access, changes: Changes) -> Access:
    """Raises if the result could be misread, or is surely a slip."""
    try:
        rule = msgspec.convert(msgspec.structs.asdict(rule) | dict(changes), Access)
    except msgspec.ValidationError as error:
        raise ConfigError(f"that is not a rule: {error}") from None
    for text in rule.hours or ():
        parse_hours(text)
    check_entries(rule.hours or (), cut_at_commas=False)
    if rule.starts and rule.expires and rule.starts > rule.expires:
        raise ConfigError(f"the first day, {rule.starts}, would be after the last, {rule.expires}")
    return rule


def describe(rule: Access) -> str:
    parts = [
        rule.suspended and "suspended",
        rule.hours is not None and (", ".join(rule.hours) or "at no hour"),
        rule.starts and f"from {rule.starts}",
        rule.expires and f"until {rule.expires}",
        rule.uses is not None and f"{rule.uses} use{'s' * (rule.uses != 1)} left",
        rule.doors is not None and f"at {', '.join(rule.doors) or 'no door'}",
        rule.security and f"{rule.security} security",
    ]
    return "; ".join(part for part in parts if part) or "always"


def _stricter(first: Access, second: Access) -> Access:
    return Access(
        hours=_both(first.hours, second.hours, common_hours),
        expires=_both(first.expires, second.expires, min),
        starts=_both(first.starts, second.starts, max),
        uses=_both(first.uses, second.uses, min),
        suspended=first.suspended or second.suspended,
        doors=_both(first.doors, second.doors, _common_doors),
        security=_both(first.security, second.security, _higher_level),
    )


def _both(first: Limit | None, second: Limit | None, meet: Callable[[Limit, Limit], Limit]) -> Limit | None:
    if first is None or second is None:
        return second if first is None else first
    return meet(first, second)


def _common_doors(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(door for door in first if door.lower() in map(str.lower, second))


def _higher_level(first: SecurityLevel, second: SecurityLevel) -> SecurityLevel:
    return max(first, second, key=get_args(SecurityLevel).index)
