import json
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import pytest
from fixtures.broker import PATIENCE_S, eventually, free_port
from fixtures.links import accept

from edgevoice.adapters.mqtt import link as link_module
from edgevoice.adapters.mqtt.commands import Arm
from edgevoice.adapters.mqtt.heartbeat import Heartbeat
from edgevoice.events import LockoutStatus, Prompt

ARM = "edgevoice/door/arm"
STATUS = "edgevoice/door/status"


def python(*lines, **options):
    preamble = "from edgevoice.adapters.mqtt.link import Link; from edgevoice.settings import Mqtt, Settings"
    return subprocess.Popen([sys.executable, "-c", "\n".join((preamble, *lines))], **options)


def commands_until(link, user):
    commands = []
    eventually(lambda: commands.extend(link.take_commands()) or Arm(user) in commands)
    return commands


def test_events_go_at_qos_0_with_an_expiry_and_are_not_retained(broker, open_link):
    heard = broker.collect()
    link, decision = open_link(broker.url), accept()
    assert link.publish(decision)
    assert link.publish(Prompt((1, 2, 3, 4), 10, "p", decision.time))
    assert heard.wait_for("edgevoice/door/prompt")[0]["digits"] == [1, 2, 3, 4]
    assert heard.events("edgevoice/door/decision") == [json.loads(decision.to_json())]
    for message in heard.messages[-2:]:
        assert (message.qos, message.retain) == (0, False)
        assert message.properties.MessageExpiryInterval <= 2
    assert broker.retained("edgevoice/#") == {STATUS: b"online"}


def test_the_latest_state_is_retained_and_restored_to_a_broker_that_lost_it(broker, open_link):
    link = open_link(broker.url)
    link.report_microphone("dead")
    link.publish(LockoutStatus(False, 0))
    broker.stop(kill=True)
    eventually(lambda: not link.wait(0))
    link.publish(LockoutStatus(True, 30))
    broker.start()
    assert link.wait(PATIENCE_S)
    assert broker.retained("edgevoice/#") == {
        STATUS: b"online",
        "edgevoice/door/microphone": b'{"health":"dead"}',
        "edgevoice/door/lockout": b'{"locked":true,"wait_s":30}',
    }


def test_a_clean_exit_flushes_decisions_in_order_and_then_says_offline(broker, open_link):
    heard = broker.collect()
    link, decisions = open_link(broker.url), [accept() for _ in range(200)]
    for decision in decisions:
        link.publish(decision)
    link.report_microphone("stalled")
    link.close()
    assert not link.publish(accept())
    heard.sync()
    assert [event["id"] for event in heard.events()] == [decision.id for decision in decisions]
    assert heard.events("microphone") == [{"health": "stalled"}]
    assert heard.payloads("status") == [b"online", b"offline"]
    assert broker.retained(STATUS) == {STATUS: b"offline"}
    eventually(lambda: "Client edgevoice-door disconnected." in broker.log.read_text())


def test_a_killed_lock_leaves_its_will(broker):
    heard = broker.collect()
    with python(f"Link(Settings(mqtt=Mqtt({broker.url!r})))", "input()", stdin=subprocess.PIPE) as lock:
        heard.wait_for_status("online")
        lock.kill()
    heard.wait_for_status("offline")
    assert broker.retained(STATUS) == {STATUS: b"offline"}


def test_no_broker_loads_neither_paho_nor_ssl_nor_numpy():
    process = python(
        "import sys",
        "with Link(Settings(mqtt=Mqtt('none'))) as link:",
        "    link.report_microphone('ok')",
        "    assert link.wait() and link.take_commands() == []",
        "assert not {'paho', 'ssl', 'numpy'} & set(sys.modules)",
    )
    assert process.wait(PATIENCE_S) == 0


def test_an_absent_broker_is_retried_ever_more_slowly_and_logged_once(open_link, caplog, monkeypatch):
    from edgevoice.adapters.mqtt.session import Session

    tries, real_open = [], Session.open
    monkeypatch.setattr(Session, "open", lambda *given: tries.append(time.monotonic()) or real_open(*given))
    link = open_link(f"mqtt://127.0.0.1:{free_port()}", wait=False)
    eventually(lambda: len(tries) >= 4)
    assert not link.wait(0)
    assert tries[3] - tries[2] >= 0.8
    assert caplog.text.count("refused the connection: start the broker") == 1


def test_arm_commands_are_handed_over_once(broker, open_link):
    link, sender = open_link(broker.url, armed=True), broker.collect()
    sender.publish(ARM, "{}")
    sender.publish(ARM, {"user": "Zoe\u0308 ", "time": accept().time})
    assert commands_until(link, "Zoë") == [Arm(), Arm("Zoë")]
    assert link.take_commands() == []


def test_retained_malformed_and_oversized_commands_are_ignored_and_the_link_lives(broker, open_link, caplog):
    sender = broker.collect(STATUS)
    sender.publish(ARM, {"user": "before"}, retain=True)
    link = open_link(broker.url, armed=True)
    sender.publish(ARM, {"user": "after"}, retain=True)
    for payload in (
        *(b"", b"\xff\xfe", b'{"user": "\xff"}', "{", "[]", "null", "1", "[" * 1000, "\x1b[2J"),
        *({"usr": "alice"}, {"user": 7}, {"user": ""}, {"time": "2020-01-01T00:00:00Z"}, {"time": "soon"}),
        *({"user": "a" * 2000}, {"user": "a" * 2_000_000}),
    ):
        sender.publish(ARM, payload)
    sender.publish(ARM, {"user": "last"})
    assert commands_until(link, "last") == [Arm("last")]
    assert sender.payloads("status") == [b"online"]
    assert [caplog.text.count(f"a {flaw} command") for flaw in ("retained", "malformed", "stale")] == [
        1,
        1,
        1,
    ]


def test_a_flood_of_commands_keeps_only_the_newest(broker, open_link, caplog):
    link, sender = open_link(broker.url, armed=True), broker.collect(STATUS)
    for number in range(100):
        sender.publish(ARM, {"user": str(number)})
    sender.publish(ARM, "the end")
    eventually(lambda: "malformed" in caplog.text)
    assert link.take_commands() == [Arm(str(number)) for number in range(84, 100)]


@pytest.mark.parametrize(("waited_s", "expected"), [(0, [Arm()]), (3, [])])
def test_a_command_that_waited_for_the_lock_is_dropped(
    broker, open_link, caplog, monkeypatch, waited_s, expected
):
    link, sender = open_link(broker.url, armed=True), broker.collect(STATUS)
    sender.publish(ARM, "{}")
    sender.publish(ARM, "the end")
    eventually(lambda: "malformed" in caplog.text)
    monkeypatch.setattr(link_module, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + waited_s))
    assert link.take_commands() == expected


@pytest.mark.parametrize("frozen_s", [2.5, 6], ids=["a stall", "a lost connection"])
def test_a_command_held_up_in_the_broker_does_not_arm(broker, open_link, frozen_s):
    link, sender = open_link(broker.url, armed=True), broker.collect(STATUS)
    with broker.frozen():
        held = threading.Thread(target=sender.publish, args=(ARM, {"user": "late"}))
        held.start()
        time.sleep(frozen_s)
    held.join()
    commands = []
    eventually(lambda: sender.publish(ARM, "{}") or commands.extend(link.take_commands()) or commands)
    assert set(commands) == {Arm()}


def test_a_quiet_link_still_vouches_for_a_command():
    heartbeat = Heartbeat()
    for second in range(100):
        assert heartbeat.due_in_s(second) == 0
        heartbeat.answered(second, second + 0.3)
        assert heartbeat.vouches(second + 1.3) and not heartbeat.vouches(second + 2.1)
