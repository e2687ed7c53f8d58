"""The lock's Configure dialog: enrol a guest, or change a user's limits. The lock stores both."""

import asyncio
import re
from collections.abc import Mapping
from typing import Any

import probatio
from homeassistant.config_entries import ConfigEntryState, ConfigFlowResult, OptionsFlow
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import selector
from homeassistant.helpers.typing import VolDictType

from .coordinator import LockCoordinator
from .limits import FORM, rule_changes
from .protocol import User, name_key


class UsersFlow(OptionsFlow):
    _lock: LockCoordinator
    _user: User
    _guest: str
    _news: asyncio.Task[None] | None = None

    async def async_step_init(self, user_input: dict[str, Any] | None = None) -> ConfigFlowResult:
        if self.config_entry.state is not ConfigEntryState.LOADED:
            return self.async_abort(reason="offline")
        self._lock = self.config_entry.runtime_data
        if self._lock.users is None:
            return self.async_abort(reason="offline")
        return self.async_show_menu(
            step_id="init", menu_options=["guest", "choose"] if self._lock.users else ["guest"]
        )

    async def async_step_choose(self, user_input: dict[str, Any] | None = None) -> ConfigFlowResult:
        users = self._lock.users or {}
        if user_input is not None and (user := users.get(name_key(user_input["user"]))):
            self._user = user
            return await self.async_step_limits()
        names = selector.SelectSelectorConfig(options=[user.name for user in users.values()])
        return self._form("choose", {probatio.Required("user"): selector.SelectSelector(names)}, {}, "")

    async def async_step_limits(self, user_input: dict[str, Any] | None = None) -> ConfigFlowResult:
        before, cause = self._user.rule, ""
        if user_input is not None:
            # Only what was edited is sent, lest a use that was spent meanwhile be given back.
            typed, shown = (rule_changes(limits, lift_others=True) for limits in (user_input, before))
            rule = {key: value for key, value in typed.items() if value != shown[key]}
            if not (cause := await self._refusal("access", user=self._user.name, rule=rule)):
                return self._done("changed", self._user.name)
        filled = {key: value for key, value in before.items() if value is not None}
        return self._form(
            "limits", FORM, filled if user_input is None else user_input, cause, self._user.name
        )

    async def async_step_guest(self, user_input: dict[str, Any] | None = None) -> ConfigFlowResult:
        cause = ""
        if user_input is not None:
            self._guest, rule = user_input["user"], rule_changes(user_input, lift_others=False)
            if not (cause := await self._refusal("enroll", user=self._guest, rule=rule)):
                return await self.async_step_listen()
        return self._form("guest", {probatio.Required("user"): str, **FORM}, user_input or {}, cause)

    async def async_step_listen(self, user_input: dict[str, Any] | None = None) -> ConfigFlowResult:
        progress = self._progress()
        if not progress or progress["stage"] in ("done", "failed"):
            return self.async_show_progress_done(next_step_id="confirm")
        if not self._news or self._news.done():
            self._news = self.hass.async_create_task(self._next_news(), eager_start=False)
        self.async_update_progress(progress["takes"] / progress["wanted"])
        return self.async_show_progress(
            step_id="listen",
            progress_action="again" if progress["note"] else progress["stage"],
            description_placeholders=_plain(**progress),
            progress_task=self._news,
        )

    async def async_step_confirm(self, user_input: dict[str, Any] | None = None) -> ConfigFlowResult:
        if not (progress := self._progress()):
            return self.async_abort(reason="offline")
        if progress["stage"] != "done":
            return self._failed(progress["note"])
        return self.async_show_menu(
            step_id="confirm",
            menu_options=["allow", "erase"],
            description_placeholders=_plain(user=self._guest),
        )

    async def async_step_allow(self, user_input: dict[str, Any] | None = None) -> ConfigFlowResult:
        cause = await self._refusal("access", user=self._guest, rule={"suspended": False})
        return self._failed(cause) if cause else self._done("changed", self._guest)

    async def async_step_erase(self, user_input: dict[str, Any] | None = None) -> ConfigFlowResult:
        cause = await self._refusal("remove", user=self._guest)
        return self._failed(cause) if cause else self._done("erased", self._guest)

    def _progress(self) -> dict[str, Any] | None:
        progress = self._lock.data.enrollment if self._lock.last_update_success else None
        return progress if progress and name_key(progress["user"]) == name_key(self._guest) else None

    async def _next_news(self) -> None:
        news, shown = asyncio.Event(), self._progress()
        stop = self._lock.async_add_listener(news.set)
        try:
            if shown and shown["stage"] in ("listening", "saving"):
                await news.wait()
        finally:
            stop()

    async def _refusal(self, kind: str, **fields: Any) -> str:
        """Empty if the lock obeyed."""
        try:
            await self._lock.async_ask(kind, **fields)
        except HomeAssistantError as error:
            return str(error)
        return ""

    def _form(
        self, step_id: str, fields: VolDictType, values: Mapping[str, Any], cause: str, user: str = ""
    ) -> ConfigFlowResult:
        return self.async_show_form(
            step_id=step_id,
            data_schema=self.add_suggested_values_to_schema(probatio.Schema(fields), values),
            errors={"base": "failed"} if cause else None,
            description_placeholders={"cause": cause, "user": user},
        )

    def _done(self, reason: str, name: str) -> ConfigFlowResult:
        user = (self._lock.users or {}).get(name_key(name))
        return self.async_abort(
            reason=reason, description_placeholders=_plain(user=name, rule=user.summary if user else "")
        )

    def _failed(self, cause: str) -> ConfigFlowResult:
        return self.async_abort(reason="failed", description_placeholders=_plain(cause=cause))


def _plain(**values: object) -> dict[str, str]:
    """For texts that are shown as Markdown."""
    return {key: re.sub(r"([\\`*_~<>\[\]&|])", r"\\\1", str(value)) for key, value in values.items()}
