"""Decisions, for the logbook and notifications. To open a door, use the trigger."""

from homeassistant.components.event import EventEntity
from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers.dispatcher import async_dispatcher_connect
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .coordinator import LockEntry
from .entity import LockEntity
from .protocol import Decision

PARALLEL_UPDATES = 0


async def async_setup_entry(
    hass: HomeAssistant, entry: LockEntry, add_entities: AddConfigEntryEntitiesCallback
) -> None:
    add_entities([Decisions(entry.runtime_data)])


class Decisions(LockEntity, EventEntity):
    key = "decision"
    _attr_event_types = ["accept", "reject"]  # noqa: RUF012 (Home Assistant's convention)

    async def async_added_to_hass(self) -> None:
        await super().async_added_to_hass()
        self.async_on_remove(async_dispatcher_connect(self.hass, self.coordinator.signal, self._heard))

    @callback
    def _heard(self, decision: Decision) -> None:
        details = {
            "user": decision.user or None,
            "reason": decision.reason,
            "time": decision.time,
            "id": decision.id,
        }
        self._trigger_event(decision.event_type, details)
        self.async_write_ha_state()
