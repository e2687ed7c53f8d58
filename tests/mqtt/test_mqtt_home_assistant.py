"""Discovery over a real broker; templates under Jinja, with stand-ins for Home Assistant's functions."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from fixtures.broker import decision_fields
from fixtures.links import accept, settings_for
from jinja2 import StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

from edgevoice.adapters.mqtt.commands import Arm, arm_in
from edgevoice.adapters.mqtt.home_assistant import discovery
from edgevoice.adapters.mqtt.messages import Message
from edgevoice.events import LockoutStatus
from edgevoice.settings import Arming, Mqtt, Settings

BLUEPRINT = Path(__file__).parents[2] / "config" / "home-assistant" / "edgevoice-accept.yaml"
CONFIG = "homeassistant/device/edgevoice_door/config"


def render(template, **variables):
    return (
        ImmutableSandboxedEnvironment(undefined=StrictUndefined)
        .from_string(template)
        .render(variables)
        .strip()
    )


def components(**settings):
    return json.loads(discovery(Settings(**settings)).payload)["components"]


def test_discovery_is_retained_and_sent_again_only_when_home_assistant_says_online(broker, open_link):
    heard, link = broker.collect("#"), open_link(broker.url)
    config = json.loads(broker.retained()[CONFIG])
    assert config["device"]["identifiers"] and config["origin"]["name"]
    heard.publish("homeassistant/status", "offline")
    heard.publish("homeassistant/status", "online")
    heard.wait_for(CONFIG, 2)
    link.close()
    heard.sync()
    assert heard.events(CONFIG) == [config, config]


def test_discovery_can_be_turned_off_or_moved(broker, open_link):
    open_link(broker.url, home_assistant=False)
    assert list(broker.retained()) == ["edgevoice/door/status"]
    moved = discovery(Settings("gate", mqtt=Mqtt("none", discovery_prefix="ha/x")))
    assert moved.topic == "ha/x/device/edgevoice_gate/config"


def test_components_are_unique_across_locks_and_the_button_needs_arming():
    door, gate = components(), components(device="gate", arming=Arming(required=True))
    assert (door.pop("arm"), gate["arm"]["command_topic"]) == ({"platform": "button"}, "edgevoice/gate/arm")
    both = [*door.values(), *gate.values()]
    assert len({component["unique_id"] for component in both if component["platform"]}) == len(both)
    assert door["decision"]["event_types"] == ["accept", "reject"]


def test_entities_follow_what_the_link_publishes_and_nothing_retained_names_a_user(broker, open_link):
    heard, link = broker.collect(), open_link(broker.url)

    def states(name):
        component, shown = components()[name], ["unknown"]
        for event in heard.wait_for(component["state_topic"], 2):
            this = SimpleNamespace(state=shown[-1])
            shown.append(render(component["value_template"], value_json=event, this=this))
        return shown[1:]

    for count, (health, locked) in enumerate((("ok", True), ("dead", False)), 1):
        link.report_microphone(health)
        link.publish(LockoutStatus(locked, 30))
        heard.wait_for("lockout", count)
    link.publish(accept())
    link.publish(accept(event_type="reject", user=None, reason="no_match"))
    assert states("microphone") == ["OFF", "ON"]
    assert states("lockout") == ["ON", "OFF"]
    assert states("last_user") == ["alice", "alice"]
    retained = broker.retained()
    assert b"alice" not in b"".join(retained.values())
    assert [topic for topic, payload in retained.items() if b"accept" in payload] == [CONFIG]


class BlueprintLoader(yaml.SafeLoader):
    pass


BlueprintLoader.add_constructor("!input", lambda _loader, node: node.value)


def as_timestamp(value, default=None):
    try:
        return datetime.fromisoformat(str(value)).timestamp()
    except ValueError:
        return default


def state(value="2027-01-01T00:00:00.000+00:00", **changes):
    return SimpleNamespace(state=value, attributes=decision_fields(**changes))


def blank(value):
    return SimpleNamespace(state=value, attributes={})


def opens(before, after, users=("alice", "bob")):
    automation = yaml.load(BLUEPRINT.read_text(), BlueprintLoader)
    (trigger,) = automation["triggers"]
    if (before and before.state in trigger["not_from"]) or (after and after.state in trigger["not_to"]):
        return False
    variables = {
        "trigger": SimpleNamespace(from_state=before, to_state=after),
        "users": users,
        "max_age_s": automation["blueprint"]["input"]["max_age_s"]["default"],
        "now": lambda: datetime.now(UTC),
        "as_timestamp": as_timestamp,
    }
    return all(render(each["value_template"], **variables) == "True" for each in automation["conditions"])


def test_the_blueprint_opens_for_a_new_accept_and_for_the_first_one_ever():
    assert opens(state(), state())
    assert opens(blank("unknown"), state(user="bob"))
    assert opens(state(), state(), users="alice")
    assert opens(state(), state(user="Bob"), users=["BOB"])


def test_the_blueprint_ignores_restarts_and_repeats_even_of_a_fresh_accept():
    assert not opens(blank("unavailable"), state())
    assert not opens(None, state())
    assert not opens(state(), None)
    assert not opens(state(), blank("unavailable"))
    assert not opens(state(id="same"), state(id="same"))


@pytest.mark.parametrize(
    "changes",
    [
        *({"age_s": 3}, {"age_s": -60}, {"time": None}, {"time": "soon"}, {"id": None}),
        *(
            {"event_type": "reject"},
            {"reason": "replay"},
            {"user": "mallory"},
            {"user": "al"},
            {"user": None},
        ),
    ],
    ids=str,
)
@pytest.mark.parametrize("users", ["alice", ["alice"]], ids=["text", "list"])
def test_the_blueprint_checks_age_reason_and_user(changes, users):
    assert not opens(state(), state(**changes), users)


def test_the_arm_button_dates_its_press():
    button = json.loads(discovery(settings_for("none", armed=True)).payload)["components"]["arm"]
    pressed = datetime.now(UTC)
    press = Message("t", render(button["command_template"], now=lambda: pressed).encode())
    assert arm_in(press, pressed) == Arm()
    assert arm_in(press, pressed + timedelta(seconds=3)).flaw == "stale"
