"""Only a decision that the lock has just made opens anything."""

import json
from datetime import timedelta

import pytest
from conftest import eventually, shows
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from homeassistant.components import mqtt
from homeassistant.helpers import issue_registry as ir
from homeassistant.helpers.trigger import async_validate_trigger_config
from homeassistant.util import dt as dt_util
from probatio import Invalid

TOPIC, EVENT, ALLOWED = (
    "edgevoice/door/decision",
    "event.edgevoice_door_decision",
    "switch.edgevoice_door_zoe_allowed",
)


@pytest.fixture
def accept(lock, entry):
    """Makes an accept with the lock's own key, as if the broker had held a real one back."""
    own_key = Ed25519PrivateKey.from_private_bytes((lock.store / "edgevoice.key").read_bytes()[4:])
    present_run = entry.runtime_data.data.id[:16]

    def make(count, user="Zo\u00eb", age_s=0, key=own_key, device="door", run=present_run):
        sent = (dt_util.utcnow() - timedelta(seconds=age_s)).isoformat()
        fields = {
            "event_type": "accept",
            "user": user,
            "reason": "match",
            "time": sent,
            "id": f"{run}{count:016x}",
        }
        data = "\n".join(("edgevoice decision 1", device, *fields.values())).encode()
        return json.dumps(fields | {"signature": key.sign(data).hex()})

    return make


async def publish(hass, *payloads):
    """Returns once they have come back through the broker."""
    arrived = []
    stop = await mqtt.async_subscribe(hass, "edgevoice/door/microphone", arrived.append)
    for payload in payloads:
        await mqtt.async_publish(hass, TOPIC, payload)
    await mqtt.async_publish(hass, "edgevoice/door/microphone", "the end")
    await eventually(lambda: any(message.payload == "the end" for message in arrived))
    stop()
    await hass.async_block_till_done()


async def test_a_voice_opens_once_and_no_replay_or_restart_opens_again(hass, lock, entry, opened):
    heard = []
    await mqtt.async_subscribe(hass, TOPIC, heard.append)
    await lock.hear("stranger")
    await eventually(lambda: hass.states.get(EVENT).attributes.get("reason") == "no_match")
    assert opened == []
    await lock.hear("owner")
    await eventually(lambda: len(opened) == 2)
    assert sorted((call.data["door"], call.data["user"]) for call in opened) == [
        ("front", "Zoë"),
        ("safe", "Zoë"),
    ]

    real = heard[-1].payload
    await publish(hass, real)
    await hass.config_entries.async_reload(entry.entry_id)
    await publish(hass, real)
    await shows(hass, ALLOWED, "on")
    await publish(hass, real)
    lock.stop()
    await shows(hass, EVENT, "unavailable")
    await lock.start()
    await shows(hass, ALLOWED, "on")
    await publish(hass, real)
    assert len(opened) == 2
    await lock.hear("owner")
    await eventually(lambda: len(opened) == 4)


async def test_forged_late_and_malformed_accepts_change_nothing(hass, opened, accept, monkeypatch):
    early = accept(103, age_s=-30)
    await publish(
        hass,
        accept(900, key=Ed25519PrivateKey.generate()),
        accept(901, device="gate"),
        accept(902, user="bob").replace("bob", "mallory"),
        json.dumps(json.loads(accept(903)) | {"signature": None}),
        accept(904, run="0" * 16),
        accept(102, age_s=3),
        early,
        *(b"", b"\xff", "[]", "null", "[" * 100_000, '{"event_type": 1}'),
    )
    with monkeypatch.context() as patch:
        later = dt_util.utcnow() + timedelta(seconds=30)
        patch.setattr(dt_util, "utcnow", lambda: later)
        await publish(hass, early)
    assert (opened, hass.states.get(EVENT).state) == ([], "unknown")
    await publish(hass, accept(105, user="Gus"), accept(104))
    assert [call.data for call in opened] == [{"door": "front", "user": "Gus"}]


async def test_an_accept_from_before_home_assistant_started_is_refused_even_if_its_time_fits(
    hass, entry, opened, accept
):
    await hass.config_entries.async_reload(entry.entry_id)
    await shows(hass, ALLOWED, "on")
    await publish(hass, accept(1))
    assert opened == []


async def test_an_old_report_cannot_be_played_again(hass, entry):
    reports = []
    await mqtt.async_subscribe(hass, "edgevoice/door/report", reports.append)
    for action in ("turn_off", "turn_on"):
        await hass.services.async_call("switch", action, {"entity_id": ALLOWED}, blocking=True)
    await mqtt.async_publish(hass, "edgevoice/door/report", reports[0].payload)
    await publish(hass)
    assert '\\"suspended\\":true' in reports[0].payload and hass.states.is_state(ALLOWED, "on")


async def test_a_wrong_clock_shuts_the_door_and_raises_a_repair(hass, lock, entry, opened, monkeypatch):
    issues, real = ir.async_get(hass), dt_util.utcnow
    with monkeypatch.context() as patch:
        patch.setattr(dt_util, "utcnow", lambda: real() + timedelta(seconds=20))
        await lock.hear("owner")
        await eventually(lambda: issues.async_get_issue("edgevoice", f"clock_{entry.entry_id}"))
        with pytest.raises(Exception, match="in the future"):
            await hass.services.async_call("switch", "turn_off", {"entity_id": ALLOWED}, blocking=True)
    await entry.runtime_data.async_refresh()
    assert (opened, issues.async_get_issue("edgevoice", f"clock_{entry.entry_id}")) == ([], None)


async def test_an_emptied_list_of_users_is_an_error(hass, device_id):
    trigger = {"platform": "edgevoice.accepted", "options": {"device_id": device_id, "users": []}}
    with pytest.raises(Invalid, match="at least 1"):
        await async_validate_trigger_config(hass, [trigger])
