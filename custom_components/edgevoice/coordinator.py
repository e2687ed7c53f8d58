"""Follows one paired lock: its reports, its decisions and its faults."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Any, TypeAlias

from homeassistant.components import mqtt
from homeassistant.config_entries import ConfigEntry
from homeassistant.const import CONF_DEVICE
from homeassistant.core import HomeAssistant, callback
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import issue_registry as ir
from homeassistant.helpers.dispatcher import async_dispatcher_send
from homeassistant.helpers.update_coordinator import DataUpdateCoordinator, UpdateFailed
from homeassistant.util import dt as dt_util
from homeassistant.util.json import json_loads_object
from homeassistant.util.signal_type import SignalType

from .channel import HELLO, Channel
from .const import CONF_LOCK_KEY, CONF_PRIVATE_KEY, DOMAIN
from .protocol import MAX_AGE_S, Decision, IgnoredError, OutOfStepError, Report, Session, User

LockEntry: TypeAlias = "ConfigEntry[LockCoordinator]"

ISSUES = ("microphone", "clock")
HEALTHS = ("ok", "dead", "stalled", "missing")
WARN_EVERY_S = 60
HELLO_EVERY_S, HELLO_GAP_S = 60, 0.5

_LOGGER = logging.getLogger(__name__)


def session_of(entry: ConfigEntry) -> Session:
    return Session(entry.data[CONF_DEVICE], entry.data[CONF_LOCK_KEY], entry.data[CONF_PRIVATE_KEY])


def decision_signal(device_id: str) -> SignalType[Decision]:
    """Carries each decision that has passed every check, once. It holds no state that could come back."""
    return SignalType(f"{DOMAIN}_decision_{device_id}")


class LockCoordinator(DataUpdateCoordinator[Report]):
    """The lock pushes its changes. The slow poll notices a broker that drops them, or a clock adrift."""

    config_entry: LockEntry

    def __init__(self, hass: HomeAssistant, entry: LockEntry) -> None:
        super().__init__(hass, _LOGGER, config_entry=entry, name=entry.title)
        self.last_update_success = False  # There is no data until the lock has answered.
        self.microphone: str | None = None
        self._session = session_of(entry)
        self._hello_due = asyncio.Event()
        self._channel = Channel(hass, self._session, self.async_set_updated_data, self._greet)
        self._warn_from_s = 0.0
        self.identifiers = {(DOMAIN, self._session.device)}
        device = dr.async_get(hass).async_get_or_create(
            config_entry_id=entry.entry_id, identifiers=self.identifiers, name=entry.title, model="Voice lock"
        )
        self.signal = decision_signal(device.id)

    @property
    def users(self) -> dict[str, User] | None:
        return self.data.users if self.last_update_success else None

    async def async_start(self) -> None:
        hass, topic, on_unload = self.hass, self._channel.topic, self.config_entry.async_on_unload
        on_unload(await self._channel.async_subscribe())
        for leaf, heard in (
            ("decision", self._heard_decision),
            ("status", self._heard_status),
            ("microphone", self._heard_microphone),
        ):
            on_unload(await mqtt.async_subscribe(hass, topic(leaf), heard))
        on_unload(mqtt.async_on_subscribe_done(hass, topic("report"), 0, self._greet))
        on_unload(mqtt.async_subscribe_connection_status(hass, self._connection_changed))
        self.config_entry.async_create_background_task(hass, self._keep_greeting(), f"{self.name} hello")

    async def async_ask(self, kind: str, **fields: Any) -> Report:
        return await self._channel.async_ask({"type": kind, **fields})

    async def _async_update_data(self) -> Report:
        asked = dt_util.utcnow()
        try:
            report = await self._channel.async_ask(HELLO)
        except HomeAssistantError as error:
            raise UpdateFailed(error) from error
        # The lock read its clock at some moment between the question and the answer.
        apart = max(asked - report.time, report.time - dt_util.utcnow())
        wrong = report.clock_wrong or apart.total_seconds() > MAX_AGE_S
        self._set_issue("clock", wrong, time=f"{report.time:%Y-%m-%d %H:%M:%S %z}")
        return self.data  # A later report may have come since.

    async def _keep_greeting(self) -> None:
        """The coordinator's own timers would not do, since every pushed report cancels them."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._hello_due.wait(), HELLO_EVERY_S)
            self._hello_due.clear()
            await self.async_refresh()
            await asyncio.sleep(HELLO_GAP_S)

    @callback
    def _greet(self) -> None:
        self._hello_due.set()

    @callback
    def _connection_changed(self, connected: bool) -> None:
        if not connected:
            self.async_set_update_error(UpdateFailed("the broker is not connected"))

    @callback
    def _heard_status(self, message: mqtt.ReceiveMessage) -> None:
        # Anyone could have sent it, so only the lock's own answer makes it available.
        if message.payload in ("online", b"online"):
            self._greet()
        else:
            self.async_set_update_error(UpdateFailed("the lock is offline"))

    @callback
    def _heard_decision(self, message: mqtt.ReceiveMessage) -> None:
        if message.retain:
            return
        try:
            decision = self._session.decision(message.payload, dt_util.utcnow())
        except IgnoredError as flaw:
            if time.monotonic() >= self._warn_from_s:
                self._warn_from_s = time.monotonic() + WARN_EVERY_S
                _LOGGER.warning("Ignored a decision on %s: %s", message.topic, flaw)
            if isinstance(flaw, OutOfStepError):
                self._greet()
            return
        async_dispatcher_send(self.hass, self.signal, decision)

    @callback
    def _heard_microphone(self, message: mqtt.ReceiveMessage) -> None:
        """Unsigned and retained, since a lock without a microphone stops. It gives no access."""
        try:
            health = json_loads_object(message.payload).get("health")
        except ValueError:
            return
        if isinstance(health, str) and health in HEALTHS:
            self.microphone = health
            self._set_issue("microphone", health != "ok", health=health)
            self.async_update_listeners()

    @callback
    def _set_issue(self, kind: str, present: bool, **placeholders: str) -> None:
        issue_id = f"{kind}_{self.config_entry.entry_id}"
        if not present:
            ir.async_delete_issue(self.hass, DOMAIN, issue_id)
            return
        ir.async_create_issue(
            self.hass,
            DOMAIN,
            issue_id,
            is_fixable=False,
            severity=ir.IssueSeverity.ERROR,
            translation_key=kind,
            translation_placeholders={"device": self._session.device, **placeholders},
        )
