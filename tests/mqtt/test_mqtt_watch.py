import json

import pytest
from fixtures.broker import KEY, decision_fields, free_port

DECISION = "edgevoice/door/decision"
HOSTILE = "Zoë\x1b[2J\x9b31m\r\n\u202e accept mallory"


def test_only_fresh_new_decisions_are_printed_and_counted(broker, start_watch):
    sender = broker.collect()
    sender.publish(DECISION, decision_fields(), retain=True)
    watch = start_watch(broker.url, "--json", "--count", 2, "--max-age", 60)
    first, last = decision_fields(), decision_fields(event_type="reject", user=None, reason="replay")
    for payload in (first, first, decision_fields(age_s=90), decision_fields(age_s=-200), "{", b"\xff"):
        sender.publish(DECISION, payload)
    sender.publish(DECISION, decision_fields(), retain=True)
    sender.publish("edgevoice/garage/decision", decision_fields())
    sender.publish(DECISION, last)
    assert watch.status() == 0
    assert [json.loads(line) for line in watch.out.splitlines()] == [first, last]
    flaws = ("retained", "duplicate", "stale", "in the future", "malformed")
    assert [watch.err.count(flaw) for flaw in flaws] == [2, 1, 1, 1, 2]


def test_people_see_who_was_accepted_or_why_not_and_the_status(broker, start_watch):
    watch, sender = start_watch(broker.url, "--count", 2, "--device", "gate"), broker.collect()
    sender.publish("edgevoice/gate/status", "online", retain=True)
    reject = decision_fields(event_type="reject", user=None, reason="locked_out", score=None, device="gate")
    for decision in (decision_fields(device="gate"), reject):
        sender.publish("edgevoice/gate/decision", decision)
    assert watch.status() == 0
    assert [line.split("  ", 1)[1] for line in watch.out.splitlines()] == [
        "accept  alice  (score 2.50, threshold 1.00)",
        "reject  locked_out",
    ]
    assert "gate is online" in watch.err


@pytest.mark.parametrize("options", [(), ("--json",)])
def test_remote_text_stays_text(broker, start_watch, options):
    watch, sender = start_watch(broker.url, "--count", 1, *options), broker.collect()
    sender.publish("edgevoice/door/status", HOSTILE)
    sender.publish(DECISION, HOSTILE)
    sender.publish(DECISION, decision_fields(user=HOSTILE, id=HOSTILE))
    assert watch.status() == 0
    assert watch.out.removesuffix("\n").isprintable()
    assert "mallory" not in watch.err
    assert json.loads(watch.out)["user"] == HOSTILE if options else "Zoë" in watch.out


def test_it_waits_for_a_broker_that_starts_late_and_follows_a_restart(broker, start_program):
    broker.stop()
    watch = start_program("-m", "edgevoice", "watch", "--broker", broker.url, "--key", KEY.hex())
    watch.wait_for("start the broker")
    broker.start()
    watch.wait_for("watching")
    broker.restart()
    broker.collect().publish("edgevoice/door/status", "online", retain=True)
    watch.wait_for("door is online")


@pytest.mark.parametrize(("options", "status"), [((), 0), (("--count", 1), 1)])
def test_a_timeout_fails_only_if_the_count_was_not_reached(broker, start_watch, options, status):
    assert start_watch(broker.url, "--timeout", 2, *options).status() == status


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--timeout", 0.1), "no connection to the broker"),
        (("--broker", "none"), "nothing to watch"),
        (("--device", "#"), "not a device name"),
        (("--key", "abc"), "64 hex digits"),
        (("--max-age", "nan"), "seconds above 0"),
    ],
)
def test_bad_usage_is_named(start_program, options, words):
    watch = start_program(
        "-m",
        "edgevoice",
        "watch",
        "--broker",
        f"mqtt://127.0.0.1:{free_port()}",
        "--key",
        KEY.hex(),
        *options,
    )
    assert watch.status() == 2
    assert words in watch.err
    assert "Traceback" not in watch.err
