"""Whether each user is allowed in. The actions on a user take this entity as their target."""

from typing import Any

from homeassistant.components.switch import SwitchEntity
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import ServiceValidationError
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .const import DOMAIN
from .coordinator import LockEntry
from .entity import UserEntity, async_follow_lock
from .limits import rule_changes

PARALLEL_UPDATES = 1


async def async_setup_entry(
    hass: HomeAssistant, entry: LockEntry, add_entities: AddConfigEntryEntitiesCallback
) -> None:
    async_follow_lock(entry, add_entities, for_each_user=[Allowed])


class Allowed(UserEntity, SwitchEntity):
    key = "allowed"

    @property
    def is_on(self) -> bool:
        return not self.user.effective["suspended"]

    async def async_turn_on(self, **kwargs: Any) -> None:
        await self._change({"suspended": False})
        if not self.is_on:
            raise ServiceValidationError(translation_domain=DOMAIN, translation_key="suspended_in_config")

    async def async_turn_off(self, **kwargs: Any) -> None:
        await self._change({"suspended": True})

    async def async_set_access(self, clear: bool, **limits: Any) -> None:
        await self._change(rule_changes(limits, lift_others=clear))

    async def async_claim_try(self, decision: str) -> None:
        await self.coordinator.async_ask("claim", user=self.user.name, decision=decision)

    async def async_remove_user(self) -> None:
        await self.coordinator.async_ask("remove", user=self.user.name)

    async def _change(self, rule: dict[str, Any]) -> None:
        await self.coordinator.async_ask("access", user=self.user.name, rule=rule)
