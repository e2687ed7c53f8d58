"""The trigger with which to open a door. It follows no entity's state, so no restart can fire it."""

import probatio
from homeassistant.const import CONF_DEVICE_ID, CONF_OPTIONS
from homeassistant.core import CALLBACK_TYPE, HomeAssistant, callback
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.dispatcher import async_dispatcher_connect
from homeassistant.helpers.trigger import (
    Trigger,
    TriggerActionRunner,
    TriggerConfig,
    TriggerNotTriggeredReporter,
)
from homeassistant.helpers.typing import ConfigType

from .coordinator import decision_signal
from .protocol import Decision, name_key

_SCHEMA = probatio.Schema(
    {
        probatio.Required(CONF_OPTIONS): {
            probatio.Required(CONF_DEVICE_ID): cv.string,
            # An emptied list must not come to mean everyone.
            probatio.Optional("users"): probatio.All(cv.ensure_list, [cv.string], probatio.Length(min=1)),
        }
    }
)


class Accepted(Trigger):
    @classmethod
    async def async_validate_config(cls, hass: HomeAssistant, config: ConfigType) -> ConfigType:
        valid: ConfigType = _SCHEMA(config)
        return valid

    def __init__(self, hass: HomeAssistant, config: TriggerConfig) -> None:
        super().__init__(hass, config)
        assert config.options is not None
        self._device_id = config.options[CONF_DEVICE_ID]
        self._users = set(map(name_key, config.options["users"])) if "users" in config.options else None

    async def async_attach_runner(
        self, run_action: TriggerActionRunner, did_not_trigger: TriggerNotTriggeredReporter | None = None
    ) -> CALLBACK_TYPE:
        @callback
        def heard(decision: Decision) -> None:
            if decision.event_type == "accept" and (
                self._users is None or name_key(decision.user) in self._users
            ):
                run_action({"user": decision.user, "device_id": self._device_id}, f"{decision.user} accepted")

        return async_dispatcher_connect(self._hass, decision_signal(self._device_id), heard)


async def async_get_triggers(hass: HomeAssistant) -> dict[str, type[Trigger]]:
    return {"accepted": Accepted}
