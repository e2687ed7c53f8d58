import asyncio
import json

import pytest
from conftest import eventually, shows
from homeassistant.components import mqtt
from homeassistant.helpers import entity_registry as er

from custom_components.edgevoice import channel, config_flow
from custom_components.edgevoice.diagnostics import async_get_config_entry_diagnostics

ALLOWED = "switch.edgevoice_door_zoe_allowed"


def platforms(hass):
    return {entity.entity_id: entity.platform for entity in er.async_get(hass).entities.values()}


async def test_pairing_replaces_the_plain_entities_and_removal_brings_them_back(hass, lock, found):
    await eventually(lambda: platforms(hass).get("event.edgevoice_door_decision") == "mqtt")
    typed = (await lock.cli("pair")).lower().replace("-", " ").replace("0", "o")
    entry = (await hass.config_entries.flow.async_configure(found, {"code": typed}))["result"]
    assert entry.data["lock_key"] == (await lock.cli("key")).strip()
    await shows(hass, ALLOWED, "on")
    assert set(platforms(hass).values()) == {"edgevoice"}
    assert not [entity_id for entity_id in platforms(hass) if entity_id.endswith("_2")]
    diagnostics = await async_get_config_entry_diagnostics(hass, entry)
    assert diagnostics["users"] == 1 and entry.data["private_key"] not in str(diagnostics)

    await hass.config_entries.async_remove(entry.entry_id)
    await eventually(lambda: set(platforms(hass).values()) == {"mqtt"})
    assert not json.loads(await lock.cli("status", "--json"))["paired"]


@pytest.mark.parametrize("settings", [{"arming": {"required": True}}])
async def test_pairing_waits_for_its_own_plain_entities_and_no_other_doors(hass, lock, found, monkeypatch):
    registry = er.async_get(hass)
    own = {f"edgevoice_door_{key}" for key in config_flow.PLAIN_ENTITIES}
    await eventually(lambda: {entity.unique_id for entity in registry.entities.values()} == own)
    registry.async_get_or_create("event", "mqtt", "edgevoice_door_x_decision")
    monkeypatch.setattr(config_flow, "WITHDRAWAL_POLLS", 10**6)
    async with asyncio.timeout(60):
        await hass.config_entries.flow.async_configure(found, {"code": await lock.cli("pair")})
    await shows(hass, ALLOWED, "on")


@pytest.mark.parametrize("settings", [{"arming": {"required": True}}])
async def test_the_plain_arm_button_goes_when_arming_is_turned_off(hass, lock, caplog):
    await eventually(lambda: "button.edgevoice_door_arm" in platforms(hass))
    lock.stop()
    await lock.start()
    await eventually(lambda: "button.edgevoice_door_arm" not in platforms(hass))
    assert "event.edgevoice_door_decision" in platforms(hass)
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


async def test_a_wrong_code_or_an_impostors_answer_pairs_nothing(hass, lock, monkeypatch):
    flow = hass.config_entries.flow
    step = await flow.async_init("edgevoice", context={"source": "user"})

    async def submit(**fields):
        return await flow.async_configure(step["flow_id"], fields)

    async def impostor(message):
        body = {"answers": json.loads(json.loads(message.payload)["body"])["id"], "key": "0" * 64}
        await mqtt.async_publish(
            hass, "edgevoice/door/report", json.dumps({"body": json.dumps(body), "signature": "00"})
        )

    assert (await submit(device="#"))["errors"] == {"device": "invalid_device"}
    assert (await submit(device="door "))["step_id"] == "pair"
    assert (await submit(code="1234"))["errors"] == {"code": "invalid_code"}
    await mqtt.async_subscribe(hass, "edgevoice/door/command", impostor)
    code = await lock.cli("pair")
    with monkeypatch.context() as patch:
        patch.setattr(channel, "ANSWER_S", 0.5)
        assert (await submit(code="0" * 16))["errors"] == {"base": "no_answer"}
    assert (await submit(code=code))["result"].data["lock_key"] == (await lock.cli("key")).strip()
    step = await flow.async_init("edgevoice", context={"source": "user"})
    assert (await submit(device="door"))["reason"] == "already_configured"


async def test_a_lock_with_a_new_key_is_ignored_until_it_is_paired_again(hass, lock, entry, opened, caplog):
    lock.stop()
    await shows(hass, ALLOWED, "unavailable")
    (lock.store / "edgevoice.key").unlink()
    await lock.start()
    await lock.hear("owner")
    await eventually(lambda: "lacks this lock's signature" in caplog.text)
    context = {"source": "reconfigure", "entry_id": entry.entry_id}
    step = await hass.config_entries.flow.async_init("edgevoice", context=context)
    done = await hass.config_entries.flow.async_configure(step["flow_id"], {"code": await lock.cli("pair")})
    assert (done["reason"], opened) == ("reconfigure_successful", [])
    await shows(hass, ALLOWED, "on")
    await lock.hear("owner")
    await eventually(lambda: len(opened) == 2)


async def test_pairing_says_when_there_is_no_broker(hass, enable_custom_integrations):
    step = await hass.config_entries.flow.async_init("edgevoice", context={"source": "user"})
    for fields in ({"device": "door"}, {"code": "0" * 16}):
        step = await hass.config_entries.flow.async_configure(step["flow_id"], fields)
    assert step["errors"] == {"base": "no_mqtt"}


async def test_pairing_says_when_the_lock_cannot_save_it(hass, lock, found):
    code = await lock.cli("pair")
    (lock.store / "edgevoice.db").write_bytes(b"")
    step = await hass.config_entries.flow.async_configure(found, {"code": code})
    assert step["errors"] == {"base": "not_saved"}
