"""Each user's rule and last entry, and how a guest's enrolment is going."""

from datetime import datetime
from typing import Any

from homeassistant.components.sensor import SensorDeviceClass, SensorEntity
from homeassistant.const import MAX_LENGTH_STATE_STATE, EntityCategory
from homeassistant.core import HomeAssistant
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .coordinator import LockEntry
from .entity import LockEntity, UserEntity, async_follow_lock

PARALLEL_UPDATES = 0


async def async_setup_entry(
    hass: HomeAssistant, entry: LockEntry, add_entities: AddConfigEntryEntitiesCallback
) -> None:
    async_follow_lock(entry, add_entities, always=[Enrollment], for_each_user=[LastEntry, Rule])


class Enrollment(LockEntity, SensorEntity):
    key = "enrollment"
    _attr_device_class = SensorDeviceClass.ENUM
    _attr_entity_category = EntityCategory.DIAGNOSTIC
    _attr_options = ["idle", "listening", "saving", "done", "failed"]  # noqa: RUF012 (Home Assistant's convention)

    @property
    def native_value(self) -> str:
        progress = self.coordinator.data.enrollment
        return progress["stage"] if progress else "idle"

    @property
    def extra_state_attributes(self) -> dict[str, Any]:
        return {
            key: value for key, value in (self.coordinator.data.enrollment or {}).items() if key != "stage"
        }


class LastEntry(UserEntity, SensorEntity):
    key = "last_entry"
    _attr_device_class = SensorDeviceClass.TIMESTAMP

    @property
    def native_value(self) -> datetime | None:
        return self.user.last_entry


class Rule(UserEntity, SensorEntity):
    key = "rule"

    @property
    def native_value(self) -> str:
        return self.user.summary[:MAX_LENGTH_STATE_STATE]

    @property
    def extra_state_attributes(self) -> dict[str, Any]:
        return self.user.effective
