"""Commands that need no details."""

from homeassistant.components.button import ButtonEntity
from homeassistant.const import EntityCategory
from homeassistant.core import HomeAssistant
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .coordinator import LockEntry
from .entity import ArmingEntity, LockEntity, UserEntity, async_follow_lock
from .protocol import Report

PARALLEL_UPDATES = 0  # A press that Home Assistant queued would arm the lock late.


async def async_setup_entry(
    hass: HomeAssistant, entry: LockEntry, add_entities: AddConfigEntryEntitiesCallback
) -> None:
    async_follow_lock(
        entry, add_entities, always=[ClearLockout, CancelEnrollment], optional=[Arm], for_each_user=[Claim]
    )


class CommandButton(LockEntity, ButtonEntity):
    async def async_press(self) -> None:
        await self.coordinator.async_ask(self.key)


class Arm(ArmingEntity, CommandButton):
    key = "arm"


class ClearLockout(CommandButton):
    key = "clear_lockout"


class CancelEnrollment(CommandButton):
    key = "cancel_enroll"
    _attr_entity_category = EntityCategory.CONFIG


class Claim(UserEntity, ButtonEntity):
    key = "claim"
    _attr_entity_category = EntityCategory.CONFIG

    @staticmethod
    def suits(report: Report) -> bool:
        return report.keeps_near_misses

    async def async_press(self) -> None:
        await self.coordinator.async_ask("claim", user=self.user.name)
