"""Home Assistant's own harness, with a real broker and a real lock. Run it with scripts/test-home-assistant.

The lock runs in the Python that $EDGEVOICE_PYTHON names, and hears synthetic speech on its standard input.
"""

import asyncio
import getpass
import json
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest
from homeassistant.components import mqtt
from homeassistant.helpers import device_registry as dr
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import MockConfigEntry, async_mock_service

import custom_components.edgevoice  # noqa: F401 (before the harness's own custom_components can be found)

CHECKOUT = Path(__file__).parents[1]
PYTHON = os.environ["EDGEVOICE_PYTHON"]
ENV = os.environ | {
    "EDGEVOICE_CONFIG": os.devnull,
    "EDGEVOICE_SPEAKER_MODEL": "builtin",
    "PYTHONPATH": f"{CHECKOUT}:{CHECKOUT / 'tests'}",
}
RECORD = """
from pathlib import Path
from fixtures.daemon import hiss, pcm
from fixtures.stores import run_cli, take_files
from fixtures.voices import *
assert run_cli("enroll", "Zo\\u00eb", *take_files(Path()), "--store", "store").status == 0
cast = ("owner", PHRASE, OWNER), ("stranger", PHRASE, STRANGER), ("guest", OTHER_PHRASE, GUEST)
Path("alike0").write_bytes(pcm(speak(PHRASE, "en+m4", 3), hiss(0.5)))
for who, text, voice in cast:
    for take in range(3, 11):
        Path(f"{who}{take - 3}").write_bytes(pcm(speak(text, voice, take), hiss(0.5)))
"""


async def eventually(condition, timeout_s=30):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        await asyncio.sleep(0.02)
    return value


async def shows(hass, entity_id, state):
    await eventually(lambda: hass.states.is_state(entity_id, state))


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    subprocess.run([PYTHON, "-c", RECORD], cwd=folder, env=ENV, check=True)
    return folder


@pytest.fixture
def broker_port(tmp_path, socket_enabled):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    config = tmp_path / "mosquitto.conf"
    config.write_text(f"user {getpass.getuser()}\nlistener {port} 127.0.0.1\nallow_anonymous true\n")
    program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
    with subprocess.Popen([program, "-c", config], stderr=subprocess.PIPE, text=True) as broker:
        assert any(" running" in line for line in broker.stderr)
        yield port
        broker.kill()


class Lock:
    def __init__(self, folder, recordings, port):
        self.store = shutil.copytree(recordings / "store", folder / "store")
        self._config, self._recordings, self._port = folder / "lock.yaml", recordings, port
        self._takes, self._process = {}, None

    async def start(self, **settings):
        settings |= {"store": str(self.store), "mqtt": {"broker": f"mqtt://127.0.0.1:{self._port}"}}
        self._config.write_text(json.dumps(settings))
        command = [PYTHON, "-m", "edgevoice", "run", "--input", "-", "--config", self._config]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, env=ENV)
        assert await asyncio.to_thread(any, (b"listening" in line for line in self._process.stderr))

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None

    async def cli(self, *args):
        command = [PYTHON, "-m", "edgevoice", *args, "--config", self._config]
        return await asyncio.to_thread(subprocess.check_output, command, env=ENV, text=True)

    async def hear(self, who):
        """Each time, a take that it has not heard."""
        self._takes[who] = take = self._takes.get(who, -1) + 1
        await self.feed((self._recordings / f"{who}{take}").read_bytes())

    async def feed(self, pcm):
        await asyncio.to_thread(self._process.stdin.write, pcm)
        self._process.stdin.flush()


@pytest.fixture
def settings():
    """Parametrize this to configure the lock."""
    return {}


@pytest.fixture
def expected_lingering_timers():
    """The MQTT client's."""
    return True


@pytest.fixture
async def lock(broker_port, hass, enable_custom_integrations, tmp_path, recordings, settings, monkeypatch):
    """Running, on the broker that Home Assistant is connected to."""
    for cooldown in (
        "DISCOVERY_COOLDOWN",
        "INITIAL_SUBSCRIBE_COOLDOWN",
        "SUBSCRIBE_COOLDOWN",
        "UNSUBSCRIBE_COOLDOWN",
    ):
        monkeypatch.setattr(mqtt.client, cooldown, 0.01)
    hass.config.config_dir = str(tmp_path)
    (tmp_path / "configuration.yaml").touch()
    client = MockConfigEntry(
        domain="mqtt", data={"broker": "127.0.0.1", "port": broker_port, "protocol": "5"}
    )
    client.add_to_hass(hass)
    assert await hass.config_entries.async_setup(client.entry_id)
    lock = Lock(tmp_path, recordings, broker_port)
    try:
        await lock.start(**settings)
        yield lock
    finally:
        lock.stop()
        await hass.config_entries.async_unload(client.entry_id)


@pytest.fixture
async def found(hass, lock):
    """The id of the flow that discovery began."""
    (flow,) = await eventually(lambda: hass.config_entries.flow.async_progress_by_handler("edgevoice"))
    return flow["flow_id"]


@pytest.fixture
async def entry(hass, lock, found):
    """Paired, and answering."""
    done = await hass.config_entries.flow.async_configure(found, {"code": await lock.cli("pair")})
    await shows(hass, "switch.edgevoice_door_zoe_allowed", "on")
    return done["result"]


@pytest.fixture
def device_id(hass, entry):
    (device,) = dr.async_entries_for_config_entry(dr.async_get(hass), entry.entry_id)
    return device.id


@pytest.fixture
async def opened(hass, device_id):
    """The calls of two automations: one opens the `front` for anyone, and one the `safe` for Zoe alone."""
    automations = [
        {
            "mode": "parallel",
            "triggers": {"trigger": "edgevoice.accepted", "options": {"device_id": device_id, **users}},
            "actions": {"action": "test.open", "data": {"door": door, "user": "{{ trigger.user }}"}},
        }
        for door, users in (("front", {}), ("safe", {"users": ["bob", " ZOE\u0308"]}))
    ]
    assert await async_setup_component(hass, "automation", {"automation": automations})
    return async_mock_service(hass, "test", "open")
