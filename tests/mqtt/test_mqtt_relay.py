"""examples/relay.py, run as a program on gpiozero's mock pins."""

from pathlib import Path

import pytest
from fixtures.broker import KEY, decision_fields
from fixtures.links import accept

RELAY = Path(__file__).parents[2] / "examples" / "relay.py"
DECISION = "edgevoice/door/decision"
ON_MOCK_PINS = f"""
import runpy
from gpiozero import Device
from gpiozero.pins.mock import MockFactory, MockPin

class TalkingPin(MockPin):
    def _set_state(self, value):
        super()._set_state(value)
        print(self.info.name, "high" if value else "low", flush=True)

Device.pin_factory = MockFactory(pin_class=TalkingPin)
runpy.run_path({str(RELAY)!r}, run_name="__main__")
"""


@pytest.fixture
def start_relay(broker, start_program, tmp_path):
    def start(*options):
        config = tmp_path / "relay.yaml"
        config.write_text(f"mqtt:\n  broker: {broker.url}\n")
        return start_program(
            "-c", ON_MOCK_PINS, "--config", config, "--key", KEY.hex(), "--pin", 17, *options
        )

    return start


def test_one_pulse_for_a_fresh_accept_and_none_for_anything_else(broker, start_relay, open_link):
    sender = broker.collect()
    sender.publish(DECISION, decision_fields(), retain=True)
    link, relay = open_link(broker.url), start_relay("--pulse-ms", 50, "--user", "ALICE")
    relay.wait_for("the lock is online")
    link.publish(fresh := accept())
    relay.wait_for("low", 2)
    for payload in (
        fresh.to_json(),
        decision_fields(age_s=10),
        decision_fields(age_s=-60),
        decision_fields(event_type="reject", reason="no_match"),
        decision_fields(reason="replay"),
        "accept",
        decision_fields(signature=None),
        decision_fields(user="bob") | {"user": "alice"},
        decision_fields(user="al"),
    ):
        sender.publish(DECISION, payload)
    relay.wait_for("not opened for 'al'")
    assert relay.out.splitlines() == ["GPIO17 low", "GPIO17 high", "GPIO17 low"]


def test_stopping_during_a_pulse_releases_an_active_low_relay(broker, start_relay, open_link):
    link, relay = open_link(broker.url), start_relay("--active-low", "--pulse-ms", 30_000)
    relay.wait_for("the lock is online")
    link.publish(accept())
    relay.wait_for("GPIO17 low")
    relay.process.terminate()
    assert relay.status() == 0
    assert relay.out.splitlines() == ["GPIO17 high", "GPIO17 low", "GPIO17 high"]


def test_a_pin_that_does_not_exist_is_named(start_relay):
    relay = start_relay("--pin", 99)
    assert relay.status() == 1
    assert "Error: 99 is not a valid pin" in relay.err


ON_LGPIO = f"""
import os, runpy, sys
from unittest.mock import MagicMock

# gpiozero's real driver, over a stand-in for the library that would need a Pi.
lgpio = sys.modules["lgpio"] = MagicMock(error=OSError)
lgpio.gpiochip_open = lambda chip: print("folder", os.getcwd(), flush=True) or 0
lgpio.gpio_get_mode.return_value = 2
lgpio.gpio_claim_output = lgpio.gpio_write = lambda chip, pin, level=0: print("level", int(level), flush=True)
from gpiozero.pins import local
local.get_pi_revision = lambda: 0xA02082
os.environ["GPIOZERO_PIN_FACTORY"] = "lgpio"
os.chdir("/proc")
runpy.run_path({str(RELAY)!r}, run_name="__main__")
"""


def test_on_lgpio_an_active_low_relay_is_never_pulsed_by_a_start_or_stop(
    broker, start_program, owner_store, tmp_path
):
    (config := tmp_path / "relay.yaml").write_text(f"mqtt:\n  broker: {broker.url}\n")
    broker.collect().publish("edgevoice/door/status", "online", retain=True)
    relay = start_program(
        "-c", ON_LGPIO, "--config", config, "--store", owner_store, "--pin", 17, "--active-low"
    )
    relay.wait_for("the lock is online")
    folder = Path(relay.out.splitlines()[0].removeprefix("folder "))
    (folder / "pipe").touch()
    relay.process.terminate()
    assert relay.status() == 0
    assert set(relay.out.splitlines()[1:]) == {"level 1"}
