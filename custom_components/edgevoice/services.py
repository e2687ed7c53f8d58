"""The actions. Each gives or takes access, so only administrators and automations may call them."""

import probatio
from homeassistant.const import ATTR_DEVICE_ID, Platform
from homeassistant.core import HomeAssistant, ServiceCall, callback
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers import service
from homeassistant.helpers.typing import VolDictType

from .const import DOMAIN
from .coordinator import LockCoordinator
from .limits import ACTION, rule_changes


@callback
def async_setup_services(hass: HomeAssistant) -> None:
    on_a_user: dict[str, VolDictType | None] = {
        "set_access": {**ACTION, probatio.Optional("clear", default=False): cv.boolean},
        "claim_try": {probatio.Required("decision"): cv.string},
        "remove_user": None,
    }
    for name, schema in on_a_user.items():
        service.async_register_platform_entity_service(
            hass,
            DOMAIN,
            name,
            admin_only=True,
            entity_domain=Platform.SWITCH,
            func=f"async_{name}",
            schema=schema,
        )
    lock_and_user = {probatio.Required(ATTR_DEVICE_ID): cv.string, probatio.Required("user"): cv.string}
    service.async_register_admin_service(
        hass, DOMAIN, "enroll_guest", _async_enroll_guest, probatio.Schema({**lock_and_user, **ACTION})
    )
    service.async_register_admin_service(
        hass, DOMAIN, "arm_for", _async_arm_for, probatio.Schema(lock_and_user)
    )


async def _async_enroll_guest(call: ServiceCall) -> None:
    rule = rule_changes(call.data, lift_others=False)
    await _lock_of(call).async_ask("enroll", user=call.data["user"], rule=rule)


async def _async_arm_for(call: ServiceCall) -> None:
    await _lock_of(call).async_ask("arm", user=call.data["user"])


def _lock_of(call: ServiceCall) -> LockCoordinator:
    _, entry = service.async_get_device_and_config_entry(call.hass, DOMAIN, call.data[ATTR_DEVICE_ID])
    coordinator: LockCoordinator = entry.runtime_data
    return coordinator
