"""The edgevoice voice lock. The lock decides; this shows what it has signed, and signs what it is told."""

import logging

from homeassistant.components import mqtt
from homeassistant.const import Platform
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import ConfigEntryNotReady, HomeAssistantError
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers import issue_registry as ir
from homeassistant.helpers.typing import ConfigType

from .channel import HELLO, Channel
from .const import DOMAIN
from .coordinator import ISSUES, LockCoordinator, LockEntry, session_of
from .services import async_setup_services

CONFIG_SCHEMA = cv.config_entry_only_config_schema(DOMAIN)
PLATFORMS = [Platform.BINARY_SENSOR, Platform.BUTTON, Platform.EVENT, Platform.SENSOR, Platform.SWITCH]

_LOGGER = logging.getLogger(__name__)


async def async_setup(hass: HomeAssistant, config: ConfigType) -> bool:
    async_setup_services(hass)
    return True


async def async_setup_entry(hass: HomeAssistant, entry: LockEntry) -> bool:
    """An offline lock does not fail the set-up, or the door would stay shut until the next retry."""
    if not await mqtt.async_wait_for_mqtt_client(hass):
        raise ConfigEntryNotReady(translation_domain=DOMAIN, translation_key="no_mqtt")
    entry.runtime_data = LockCoordinator(hass, entry)
    await hass.config_entries.async_forward_entry_setups(entry, PLATFORMS)
    await entry.runtime_data.async_start()
    return True


async def async_unload_entry(hass: HomeAssistant, entry: LockEntry) -> bool:
    for kind in ISSUES:
        ir.async_delete_issue(hass, DOMAIN, f"{kind}_{entry.entry_id}")
    return await hass.config_entries.async_unload_platforms(entry, PLATFORMS)


async def async_remove_entry(hass: HomeAssistant, entry: LockEntry) -> None:
    channel = Channel(hass, session_of(entry))
    try:
        async with channel.opened():
            await channel.async_ask(HELLO)
            await channel.async_ask({"type": "unpair"})
    except HomeAssistantError as error:
        _LOGGER.warning("%s is still paired; run `edgevoice pair --forget` on it: %s", entry.title, error)
