"""Rules, guests, arming and repairs, from Home Assistant to the door and back."""

import json

import pytest
from conftest import eventually, shows
from homeassistant.core import Context
from homeassistant.exceptions import HomeAssistantError, ServiceValidationError, Unauthorized
from homeassistant.helpers import issue_registry as ir
from probatio import Invalid

from custom_components.edgevoice import channel

ALLOWED, RULE = "switch.edgevoice_door_zoe_allowed", "sensor.edgevoice_door_zoe_rule"


async def call(hass, action, entity_id=ALLOWED, context=None, **data):
    data |= {"entity_id": entity_id} if entity_id else {}
    await hass.services.async_call(*action.split("."), data, blocking=True, context=context)


async def reason_for(hass, lock, who):
    before = hass.states.get("event.edgevoice_door_decision").attributes.get("id")
    await lock.hear(who)
    await eventually(lambda: hass.states.get("event.edgevoice_door_decision").attributes.get("id") != before)
    return hass.states.get("event.edgevoice_door_decision").attributes["reason"]


async def test_the_switch_and_actions_set_the_rule(hass, lock, entry, hass_read_only_user):
    await call(hass, "switch.turn_off")
    assert await reason_for(hass, lock, "owner") == "suspended"
    await call(hass, "switch.turn_on")
    await call(hass, "edgevoice.set_access", hours="daily", expires="2099-01-01", uses=1)
    assert await lock.cli("access", "Zoë") == "Zoë: daily; until 2099-01-01; 1 use left\n"
    assert await reason_for(hass, lock, "owner") == "match"
    await shows(hass, RULE, "daily; until 2099-01-01; 0 uses left")
    await eventually(lambda: hass.states.get("sensor.edgevoice_door_zoe_last_entry").state != "unknown")

    with pytest.raises(ServiceValidationError, match="needs am or pm"):
        await call(hass, "edgevoice.set_access", hours="9-5")
    with pytest.raises(Invalid):
        await call(hass, "edgevoice.set_access", hours=[""], uses=1)
    with pytest.raises(Unauthorized):
        await call(hass, "edgevoice.set_access", context=Context(user_id=hass_read_only_user.id), clear=True)
    await call(hass, "edgevoice.set_access", clear=True)
    assert hass.states.is_state(RULE, "always")
    await lock.cli("access", "Zoë", "--suspend")
    await shows(hass, ALLOWED, "off")
    await call(hass, "edgevoice.remove_user")
    await eventually(lambda: not [name for name in hass.states.async_entity_ids() if "zoe" in name])


@pytest.mark.parametrize("settings", [{"arming": {"required": True}, "lockout": {"tries": 1}}])
async def test_arming_and_clearing_a_lockout(hass, lock, device_id):
    assert await reason_for(hass, lock, "owner") == "not_armed"
    await call(hass, "button.press", "button.edgevoice_door_arm")
    assert hass.states.is_state("binary_sensor.edgevoice_door_armed", "on")
    assert await reason_for(hass, lock, "stranger") == "no_match"
    await shows(hass, "binary_sensor.edgevoice_door_lockout", "on")
    await call(hass, "button.press", "button.edgevoice_door_clear_lockout")
    await call(hass, "edgevoice.arm_for", None, device_id=device_id, user="zoë")
    assert await reason_for(hass, lock, "owner") == "match"
    lock.stop()
    await lock.start()
    await eventually(lambda: not hass.states.get("button.edgevoice_door_arm"))


async def test_a_guest_is_enrolled_with_progress_and_confirmed(hass, lock, entry, opened):
    flow = hass.config_entries.options
    flow_id = (await flow.async_init(entry.entry_id))["flow_id"]
    await flow.async_configure(flow_id, {"next_step_id": "guest"})
    refused = await flow.async_configure(flow_id, {"user": "Gus", "hours": ["9-5"]})
    assert "needs am or pm" in refused["description_placeholders"]["cause"]
    step = await flow.async_configure(flow_id, {"user": "Gus", "uses": 1})
    for takes in range(5):
        progress = "sensor.edgevoice_door_enrolment"
        await eventually(lambda: hass.states.get(progress).attributes["takes"] == takes)  # noqa: B023
        assert (await flow.async_configure(flow_id))["description_placeholders"]["takes"] == str(takes)
        await lock.hear("guest")
    await eventually(lambda: flow.async_get(flow_id)["step_id"] == "confirm")
    await shows(hass, "switch.edgevoice_door_gus_allowed", "off")
    assert await reason_for(hass, lock, "guest") == "suspended"
    assert (await flow.async_configure(flow_id))["menu_options"] == ["allow", "erase"]
    step = await flow.async_configure(flow_id, {"next_step_id": "allow"})
    assert step["description_placeholders"] == {"user": "Gus", "rule": "1 use left"}
    assert [await reason_for(hass, lock, "guest") for _ in range(2)] == ["match", "used_up"]
    assert [call.data for call in opened] == [{"door": "front", "user": "Gus"}]


async def test_an_enrolment_begun_by_an_action_can_be_cancelled(hass, lock, device_id):
    await call(hass, "edgevoice.enroll_guest", None, device_id=device_id, user="Gus", hours="tue 8am-noon")
    assert hass.states.is_state("sensor.edgevoice_door_enrolment", "listening")
    await call(hass, "button.press", "button.edgevoice_door_cancel_enrolment")
    await shows(hass, "sensor.edgevoice_door_enrolment", "failed")
    assert await reason_for(hass, lock, "owner") == "match"


async def test_the_limits_form_gives_back_no_use_spent_while_it_was_open(hass, lock, entry):
    await call(hass, "edgevoice.set_access", uses=1, expires="2099-01-01")
    flow = hass.config_entries.options
    flow_id = (await flow.async_init(entry.entry_id))["flow_id"]
    await flow.async_configure(flow_id, {"next_step_id": "choose"})
    await flow.async_configure(flow_id, {"user": "Zoë"})
    assert await reason_for(hass, lock, "owner") == "match"
    done = await flow.async_configure(flow_id, {"uses": 1, "hours": ["tue 08:00-12:00", ""]})
    assert done["description_placeholders"]["rule"] == "tue 08:00-12:00; 0 uses left"


@pytest.mark.parametrize("settings", [{"access": {"zoë": {"expires": "2099-01-01"}}}])
async def test_the_config_shows_and_cannot_be_loosened(hass, lock, entry):
    await call(hass, "edgevoice.set_access", clear=True)
    assert hass.states.is_state(RULE, "until 2099-01-01")
    lock.stop()
    await lock.start(access={"zoë": {"suspended": True}})
    await shows(hass, ALLOWED, "off")
    with pytest.raises(ServiceValidationError, match="config file"):
        await call(hass, "switch.turn_on")


async def test_a_dead_microphone_raises_a_repair(hass, lock, entry):
    def issue():
        return ir.async_get(hass).async_get_issue("edgevoice", f"microphone_{entry.entry_id}")

    await lock.feed(bytes(2 * 16_000 * 11))
    assert (await eventually(issue)).translation_placeholders == {"device": "door", "health": "dead"}
    assert hass.states.is_state("binary_sensor.edgevoice_door_microphone", "on")
    await lock.hear("stranger")
    await eventually(lambda: not issue())


async def test_a_lock_that_is_offline_at_start_up_is_followed_once_it_is_back(hass, lock, entry, monkeypatch):
    monkeypatch.setattr(channel, "ANSWER_S", 0.5)
    lock.stop()
    assert await hass.config_entries.async_reload(entry.entry_id)
    assert (await hass.config_entries.options.async_init(entry.entry_id))["reason"] == "offline"
    with pytest.raises(HomeAssistantError, match="did not answer"):
        await entry.runtime_data.async_ask("clear_lockout")
    monkeypatch.setattr(channel, "ANSWER_S", 6)
    await lock.start()
    await shows(hass, ALLOWED, "on")


@pytest.mark.parametrize(("who", "reason"), [("guest", "erased"), ("owner", "failed")])
async def test_a_guest_who_is_declined_or_is_a_member_is_not_kept(hass, lock, entry, who, reason):
    flow = hass.config_entries.options
    flow_id = (await flow.async_init(entry.entry_id))["flow_id"]
    await flow.async_configure(flow_id, {"next_step_id": "guest"})
    await flow.async_configure(flow_id, {"user": "Gus"})
    for _ in range(5):
        await lock.hear(who)
    await eventually(lambda: flow.async_get(flow_id)["step_id"] == "confirm")
    step = await flow.async_configure(flow_id)
    if who == "guest":
        step = await flow.async_configure(flow_id, {"next_step_id": "erase"})
    assert step["reason"] == reason and "Gus" not in await lock.cli("users")


@pytest.mark.parametrize("settings", [{"near_misses": {"enabled": True}, "security": "strict"}])
async def test_a_near_miss_can_be_claimed_and_a_strangers_try_cannot(hass, lock, entry):
    button = "button.edgevoice_door_that_last_try_was_zoe"
    assert await reason_for(hass, lock, "stranger") == "no_match"
    with pytest.raises(ServiceValidationError, match="no near miss"):
        await call(hass, "button.press", button)
    assert await reason_for(hass, lock, "alike") == "no_match"
    with pytest.raises(ServiceValidationError, match="no such near miss"):
        await call(hass, "edgevoice.claim_try", decision="0" * 32)
    await call(hass, "button.press", button)
    assert json.loads(await lock.cli("users", "--json"))["takes"] == 4
    assert "claim  Zoë  the try at" in await lock.cli("history", "--last", "1")
    decision = hass.states.get("event.edgevoice_door_decision").attributes["id"]
    with pytest.raises(ServiceValidationError, match="already one of the takes"):
        await call(hass, "edgevoice.claim_try", decision=decision)
