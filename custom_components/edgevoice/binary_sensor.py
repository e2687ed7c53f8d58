"""Lockout, arming and the microphone."""

from typing import Any

from homeassistant.components.binary_sensor import BinarySensorEntity
from homeassistant.components.binary_sensor.const import BinarySensorDeviceClass
from homeassistant.const import EntityCategory
from homeassistant.core import HomeAssistant
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .coordinator import LockEntry
from .entity import ArmingEntity, LockEntity, async_follow_lock

PARALLEL_UPDATES = 0


async def async_setup_entry(
    hass: HomeAssistant, entry: LockEntry, add_entities: AddConfigEntryEntitiesCallback
) -> None:
    async_follow_lock(entry, add_entities, always=[Lockout, Microphone], optional=[Armed])


class Lockout(LockEntity, BinarySensorEntity):
    key = "lockout"
    _attr_device_class = BinarySensorDeviceClass.PROBLEM

    @property
    def is_on(self) -> bool:
        return self.coordinator.data.locked_out


class Armed(ArmingEntity, BinarySensorEntity):
    key = "armed"

    @property
    def is_on(self) -> bool:
        return self.coordinator.data.arming == "armed"


class Microphone(LockEntity, BinarySensorEntity):
    key = "microphone"
    _attr_device_class = BinarySensorDeviceClass.PROBLEM
    _attr_entity_category = EntityCategory.DIAGNOSTIC

    @property
    def available(self) -> bool:
        """A stalled microphone stops the lock, and the fault should stay in view."""
        return self.coordinator.microphone is not None

    @property
    def is_on(self) -> bool:
        return self.coordinator.microphone != "ok"

    @property
    def extra_state_attributes(self) -> dict[str, Any]:
        return {"health": self.coordinator.microphone}
