"""Finds a lock on MQTT, and pairs with it by a code that only the lock's own command line gives."""

import asyncio
from typing import Any

import probatio
from homeassistant.components import mqtt
from homeassistant.config_entries import SOURCE_RECONFIGURE, ConfigEntry, ConfigFlow, ConfigFlowResult
from homeassistant.const import CONF_CODE, CONF_DEVICE
from homeassistant.core import callback
from homeassistant.exceptions import HomeAssistantError, ServiceValidationError
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.service_info.mqtt import MqttServiceInfo

from .channel import Channel
from .const import CONF_LOCK_KEY, CONF_PRIVATE_KEY, DOMAIN
from .protocol import DEVICE_NAME, Pairing, parse_code
from .users_flow import UsersFlow

WITHDRAWAL_POLLS, POLL_S = 60, 0.05
PLAIN_ENTITIES = ("decision", "last_user", "lockout", "microphone", "status", "arm")


class PairingFlow(ConfigFlow, domain=DOMAIN):
    _device: str

    @staticmethod
    @callback
    def async_get_options_flow(config_entry: ConfigEntry) -> UsersFlow:
        return UsersFlow()

    async def async_step_mqtt(self, discovery_info: MqttServiceInfo) -> ConfigFlowResult:
        device = discovery_info.topic.split("/")[1]
        if discovery_info.payload != "online" or not DEVICE_NAME.fullmatch(device):
            return self.async_abort(reason="not_a_lock")
        await self.async_set_unique_id(device)
        return await self._async_begin(device)

    async def async_step_user(self, user_input: dict[str, Any] | None = None) -> ConfigFlowResult:
        errors = {}
        if user_input is not None:
            if DEVICE_NAME.fullmatch(device := user_input[CONF_DEVICE].strip()):
                await self.async_set_unique_id(device, raise_on_progress=False)
                return await self._async_begin(device)
            errors[CONF_DEVICE] = "invalid_device"
        schema = probatio.Schema({probatio.Required(CONF_DEVICE, default="door"): str})
        return self.async_show_form(step_id="user", data_schema=schema, errors=errors)

    async def async_step_reconfigure(self, user_input: dict[str, Any] | None = None) -> ConfigFlowResult:
        """Pairs again, and keeps the entities and automations."""
        self._device = self._get_reconfigure_entry().data[CONF_DEVICE]
        return await self.async_step_pair()

    async def async_step_pair(self, user_input: dict[str, Any] | None = None) -> ConfigFlowResult:
        errors = {}
        if user_input is not None:
            if not (code := parse_code(user_input[CONF_CODE])):
                errors[CONF_CODE] = "invalid_code"
            elif not await mqtt.async_wait_for_mqtt_client(self.hass):
                errors["base"] = "no_mqtt"
            else:
                try:
                    return await self._async_pair(Pairing(self._device, code))
                except ServiceValidationError:
                    errors["base"] = "not_saved"
                except HomeAssistantError:
                    errors["base"] = "no_answer"
        return self.async_show_form(
            step_id="pair",
            data_schema=probatio.Schema({probatio.Required(CONF_CODE): str}),
            description_placeholders={"device": self._device},
            errors=errors,
        )

    async def _async_begin(self, device: str) -> ConfigFlowResult:
        self._abort_if_unique_id_configured()
        self._device = device
        self.context["title_placeholders"] = {"name": f"edgevoice {device}"}
        return await self.async_step_pair()

    async def _async_pair(self, pairing: Pairing) -> ConfigFlowResult:
        channel = Channel(self.hass, pairing)
        async with channel.opened():
            report = await channel.async_ask(pairing.action)
        await self._async_wait_for_withdrawal()
        data = {CONF_DEVICE: self._device, CONF_LOCK_KEY: report.key, CONF_PRIVATE_KEY: pairing.private_key}
        if self.source == SOURCE_RECONFIGURE:
            return self.async_update_reload_and_abort(self._get_reconfigure_entry(), data=data)
        return self.async_create_entry(title=f"edgevoice {self._device}", data=data)

    async def _async_wait_for_withdrawal(self) -> None:
        """A paired lock withdraws its plain entities. Ours want their ids, and would be given a `_2`."""
        entities = er.async_get(self.hass).entities
        own = {f"{DOMAIN}_{self._device}_{key}" for key in PLAIN_ENTITIES}
        for _ in range(WITHDRAWAL_POLLS):
            await asyncio.sleep(POLL_S)
            if not any(e.platform == mqtt.DOMAIN and e.unique_id in own for e in entities.values()):
                return
