"""What the entities of a lock and of its users have in common."""

from collections.abc import Sequence

from homeassistant.core import callback
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.device_registry import DeviceInfo
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback, async_get_current_platform
from homeassistant.helpers.update_coordinator import CoordinatorEntity

from .coordinator import LockCoordinator, LockEntry
from .protocol import Report, User


class LockEntity(CoordinatorEntity[LockCoordinator]):
    _attr_has_entity_name = True
    key: str

    @staticmethod
    def suits(report: Report) -> bool:
        """Whether a lock that is set up like this has such an entity."""
        return True

    def __init__(self, coordinator: LockCoordinator) -> None:
        super().__init__(coordinator)
        self._attr_translation_key = self.key
        self._attr_unique_id = f"{coordinator.config_entry.unique_id}/{self.key}"
        self._attr_device_info = DeviceInfo(identifiers=coordinator.identifiers)


class ArmingEntity(LockEntity):
    @staticmethod
    def suits(report: Report) -> bool:
        return report.arming != "off"


class UserEntity(LockEntity):
    def __init__(self, coordinator: LockCoordinator, user_key: str) -> None:
        super().__init__(coordinator)
        self._user_key = user_key
        self._attr_unique_id = f"{self._attr_unique_id}/{user_key}"
        self._attr_translation_placeholders = {"user": self.user.name}

    @property
    def available(self) -> bool:
        return self._user_key in (self.coordinator.users or {})

    @property
    def user(self) -> User:
        return (self.coordinator.data.users or {})[self._user_key]


@callback
def async_follow_lock(
    entry: LockEntry,
    add_entities: AddConfigEntryEntitiesCallback,
    *,
    always: Sequence[type[LockEntity]] = (),
    optional: Sequence[type[LockEntity]] = (),
    for_each_user: Sequence[type[UserEntity]] = (),
) -> None:
    """Keep one platform's entities in step with the lock, as its users and its settings change."""
    coordinator, domain = entry.runtime_data, async_get_current_platform().domain
    registry = er.async_get(coordinator.hass)
    fixed = [kind(coordinator) for kind in always]
    add_entities(fixed)
    added: set[str | None] = set()

    @callback
    def follow() -> None:
        if coordinator.users is None:
            return
        wanted = [kind(coordinator) for kind in optional if kind.suits(coordinator.data)]
        kinds = [kind for kind in for_each_user if kind.suits(coordinator.data)]
        wanted += [kind(coordinator, user_key) for user_key in coordinator.users for kind in kinds]
        add_entities([entity for entity in wanted if entity.unique_id not in added])
        added.clear()
        added.update(entity.unique_id for entity in (*fixed, *wanted))
        for registered in er.async_entries_for_config_entry(registry, entry.entry_id):
            if registered.domain == domain and registered.unique_id not in added:
                registry.async_remove(registered.entity_id)

    entry.async_on_unload(coordinator.async_add_listener(follow))
