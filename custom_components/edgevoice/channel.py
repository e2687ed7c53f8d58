"""Commands to one lock and its reports, through Home Assistant's MQTT client."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from homeassistant.components import mqtt
from homeassistant.core import HomeAssistant, callback
from homeassistant.exceptions import HomeAssistantError, ServiceValidationError
from homeassistant.util import dt as dt_util

from .const import DOMAIN
from .protocol import IgnoredError, OutOfStepError, Pairing, Report, Session

ANSWER_S = 6.0
SLOW_ANSWER_S = {"claim": 60.0, "remove": 60.0}
"""These rebuild a model, or rewrite the store."""
HELLO = {"type": "hello"}

_LOGGER = logging.getLogger(__name__)


class Channel:
    def __init__(
        self,
        hass: HomeAssistant,
        session: Session | Pairing,
        on_report: Callable[[Report], None] = lambda _: None,
        on_out_of_step: Callable[[], None] = lambda: None,
    ) -> None:
        self._hass, self._session = hass, session
        self._on_report, self._on_out_of_step = on_report, on_out_of_step
        # With one command at a time, no answer from an earlier run of the lock can pass for a live one.
        self._turn = asyncio.Lock()
        self._awaited: str | None = None
        self._answer: asyncio.Future[Report] | None = None

    def topic(self, leaf: str) -> str:
        return f"edgevoice/{self._session.device}/{leaf}"

    async def async_subscribe(self) -> Callable[[], None]:
        return await mqtt.async_subscribe(self._hass, self.topic("report"), self._heard)

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        """For a short exchange. A subscription takes a moment, and an earlier answer would be lost."""
        unsubscribe, ready = await self.async_subscribe(), asyncio.Event()
        stop_waiting = mqtt.async_on_subscribe_done(self._hass, self.topic("report"), 0, ready.set)
        try:
            async with self._in_time(ANSWER_S):
                await ready.wait()
            yield
        finally:
            stop_waiting()
            unsubscribe()

    async def async_ask(self, action: dict[str, Any]) -> Report:
        """Raises if the lock refuses, or does not answer."""
        asked = dt_util.utcnow()  # So that a command which had to wait its turn is refused as late.
        async with self._in_time(SLOW_ANSWER_S.get(action["type"], ANSWER_S)), self._turn:
            self._awaited, payload = self._session.command(action, asked)
            self._answer = self._hass.loop.create_future()
            try:
                await mqtt.async_publish(self._hass, self.topic("command"), payload)
                report = await self._answer
            finally:
                self._awaited = self._answer = None
        if report.error:
            raise ServiceValidationError(
                translation_domain=DOMAIN,
                translation_key="refused",
                translation_placeholders={"cause": report.error},
            )
        return report

    @asynccontextmanager
    async def _in_time(self, limit_s: float) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(limit_s):
                yield
        except TimeoutError as error:
            raise HomeAssistantError(
                translation_domain=DOMAIN,
                translation_key="no_answer",
                translation_placeholders={"device": self._session.device},
            ) from error

    @callback
    def _heard(self, message: mqtt.ReceiveMessage) -> None:
        try:
            report = self._session.report(message.payload, self._awaited)
        except IgnoredError as flaw:
            _LOGGER.debug("Ignored a message on %s: %s", message.topic, flaw)
            if isinstance(flaw, OutOfStepError):
                self._on_out_of_step()
            return
        self._on_report(report)
        if self._answer and report.answers == self._awaited and not self._answer.done():
            self._answer.set_result(report)
