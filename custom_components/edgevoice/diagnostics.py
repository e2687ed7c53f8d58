"""What a bug report needs, with no key, name or rule."""

from typing import Any

from homeassistant.core import HomeAssistant

from .coordinator import LockEntry


async def async_get_config_entry_diagnostics(hass: HomeAssistant, entry: LockEntry) -> dict[str, Any]:
    coordinator = entry.runtime_data
    known: dict[str, Any] = {
        "answering": coordinator.last_update_success,
        "microphone": coordinator.microphone,
    }
    if report := coordinator.data:
        known |= {key: getattr(report, key) for key in ("time", "arming", "locked_out", "clock_wrong")}
        known["users"] = None if report.users is None else len(report.users)
    return known
