"""The parts of a rule that forms and actions can set. The lock checks them."""

from collections.abc import Mapping
from typing import Any

import probatio
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers import selector
from homeassistant.helpers.typing import VolDictType

MOST_USES = 100_000

_TEXTS = selector.TextSelector(selector.TextSelectorConfig(multiple=True))
_COUNT = selector.NumberSelectorConfig(min=0, max=MOST_USES, step=1, mode=selector.NumberSelectorMode.BOX)
FORM: VolDictType = {
    probatio.Optional("hours"): _TEXTS,
    probatio.Optional("starts"): selector.DateSelector(),
    probatio.Optional("expires"): selector.DateSelector(),
    probatio.Optional("uses"): selector.NumberSelector(_COUNT),
    probatio.Optional("doors"): _TEXTS,
}

# An empty list or text, such as from a template that went wrong, must not lift a limit.
_SOME_TEXTS = probatio.All(
    cv.ensure_list, [probatio.All(cv.string, probatio.Match(r"\s*\S"))], probatio.Length(min=1)
)
ACTION: VolDictType = {
    probatio.Optional("hours"): _SOME_TEXTS,
    probatio.Optional("starts"): cv.date,
    probatio.Optional("expires"): cv.date,
    probatio.Optional("uses"): cv.positive_int,
    probatio.Optional("doors"): _SOME_TEXTS,
}


def rule_changes(given: Mapping[str, Any], *, lift_others: bool) -> dict[str, Any]:
    """What was filled in, as the lock takes it."""
    limits = {
        "hours": _texts(given.get("hours") or []),
        "starts": str(given["starts"]) if given.get("starts") else None,
        "expires": str(given["expires"]) if given.get("expires") else None,
        "uses": None if given.get("uses") is None else int(given["uses"]),
        "doors": _texts(given.get("doors") or []),
    }
    return {key: value for key, value in limits.items() if lift_others or value is not None}


def _texts(rows: list[str]) -> list[str] | None:
    return [row.strip() for row in rows if row and row.strip()] or None
