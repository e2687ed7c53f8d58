"""Pairing, signed commands and guests' enrolment: a real lock and broker, and a controller of our own."""

import json
import time

import pytest
from fixtures.broker import eventually
from fixtures.controller import Controller
from fixtures.daemon import hiss
from fixtures.voices import GUEST, OTHER_PHRASE, STRANGER, speak

from edgevoice.adapters.store import Store

CONFIG = "homeassistant/device/edgevoice_door/config"
SUSPEND = {"type": "access", "user": "owner", "rule": {"suspended": True}}
RESUME = {"type": "access", "user": "owner", "rule": {"suspended": False}}


@pytest.fixture
def start(piped_lock, owner_store, broker, write_config):
    def start(**settings):
        return piped_lock(owner_store, *write_config(**settings), broker=broker).wait_for_log("connected to")

    return start


@pytest.fixture
def home(broker):
    return Controller(broker)


def suspended(store):
    return Store(store).user("owner").rule.suspended


def test_a_code_pairs_once_and_the_pairing_outlasts_a_restart(start, home, owner_store, broker, cli):
    lock, other = start(), Controller(broker)
    cli("pair", "--store", owner_store)
    other.send(guessed := other.pair_request("0" * 16))
    lock.wait_for_log("wrong or old pairing code")
    code = home.pair(owner_store)
    assert bytes(home.lock_key).hex() == cli("key", "--store", owner_store).out.strip()
    other.send(again := other.pair_request(code))
    home.hello()
    assert not other.answered(guessed) and not other.answered(again)
    assert code.encode() not in b"".join(message.payload for message in home.heard.messages)

    before_restart = home.envelope(SUSPEND, age_s=-1)
    lock.stop()
    start()
    assert "before the lock restarted" in home.exchange(before_restart)["error"]
    assert [user["name"] for user in home.hello()["users"]] == ["owner"]
    assert CONFIG not in broker.retained()

    assert cli("pair", "--forget", "--store", owner_store).status == 0
    eventually(lambda: CONFIG in broker.retained())
    assert Store(owner_store).controller_of("door").key() is None


def test_a_command_changes_the_next_try_and_is_in_the_history(start, home, owner_store, cli):
    lock = start(access={"owner": {"expires": "2099-01-01"}})
    home.pair(owner_store)
    (user,) = home.ask("access", user="OWNER", rule={"uses": 1})["state"]["users"]
    assert (user["rule"]["expires"], user["summary"]) == (None, "until 2099-01-01; 1 use left")
    lock.feed(speak(take=3), speak(take=4))
    assert lock.wait_for_verdicts(2) == ["owner", "used_up"]
    eventually(lambda: home.state["users"][0]["last_entry"] == lock.rows[0]["time"])
    assert home.ask("remove", user="owner")["state"]["users"] == []
    rows = cli("history", "--json", "--store", owner_store).rows
    assert [row.get("command") or row["reason"] for row in rows] == [
        "pair",
        "access",
        "match",
        "used_up",
        "remove",
    ]
    assert rows[1]["detail"] == "1 use left" and "owner" not in json.dumps(rows)


def test_forged_replayed_reordered_late_and_retained_commands_change_nothing(
    start, home, owner_store, broker
):
    start()
    home.pair(owner_store)
    used, overtaken = home.envelope(RESUME), home.envelope(RESUME)
    assert home.exchange(used)["error"] is None
    assert home.exchange(home.envelope(SUSPEND))["error"] is None
    for envelope in (used, overtaken):
        assert "a repeat" in home.exchange(envelope)["error"]
    assert "stale" in home.exchange(home.envelope(RESUME, age_s=3))["error"]
    assert "in the future" in home.exchange(early := home.envelope(RESUME, age_s=-3))["error"]
    time.sleep(1.2)
    assert "a repeat" in home.exchange(early)["error"]

    stranger = Controller(broker)
    stranger.run, stranger.count = home.run, 1000
    edited = home.envelope(SUSPEND)
    edited["body"] = edited["body"].replace("true", "false")
    unanswered = [stranger.envelope(RESUME), home.envelope(RESUME, device="gate"), edited]
    for envelope in (*unanswered, "", "[", b"\xff", {"body": "{}", "signature": "\u00e9"}):
        home.send(envelope)
    home.send(retained := home.envelope(RESUME), retain=True)
    home.hello()
    assert not any(map(home.answered, (*unanswered, retained)))
    assert suspended(owner_store)
    assert home.exchange(home.envelope(RESUME))["error"] is None and not suspended(owner_store)


def test_a_bad_command_is_answered_with_its_cause(start, home, owner_store, cli):
    start()
    home.pair(owner_store)
    for kind, fields, cause in (
        ("access", {"user": "ownre", "rule": {}}, "did you mean 'owner'"),
        ("access", {"user": "owner", "rule": {"hours": ["9-5"]}}, "needs am or pm"),
        ("access", {"user": "owner", "rule": {"usess": 1}}, "unknown field"),
        ("enroll", {"user": "Owner", "rule": {}}, "already enrolled"),
        ("enroll", {"user": "guest", "rule": {"uses": -1}}, "not a rule"),
        ("arm", {}, "needs no arming"),
        ("open", {}, "does not know that command"),
    ):
        assert cause in home.ask(kind, **fields)["error"]
    assert len(cli("history", "--json", "--store", owner_store).rows) == 1


@pytest.mark.parametrize("plain_button", [False, True])
def test_once_paired_arming_must_be_signed(start, home, owner_store, plain_button):
    lock = start(arming={"required": True, "plain_button": plain_button})
    home.pair(owner_store)
    home.heard.publish("edgevoice/door/arm", {})
    eventually(lambda: home.state["arming"] == "armed" or "ignored an unsigned command" in lock.log)
    lock.feed(speak(take=3))
    assert lock.wait_for_verdicts(1) == ["owner" if plain_button else "not_armed"]
    assert home.ask("arm")["state"]["arming"] == "armed"
    lock.feed(speak(take=4))
    assert lock.wait_for_verdicts(2)[1] == "owner"


def test_a_lockout_is_reported_and_cleared(start, home, owner_store):
    lock = start(lockout={"tries": 1})
    home.pair(owner_store)
    lock.feed(speak(voice=STRANGER))
    eventually(lambda: home.state["locked_out"])
    assert not home.ask("clear_lockout")["state"]["locked_out"]
    lock.feed(speak(take=3))
    assert lock.wait_for_verdicts(2) == ["no_match", "owner"]


def stage(home):
    return (home.state["enrollment"] or {}).get("stage")


def test_a_guest_is_enrolled_at_the_door_and_waits_to_be_confirmed(start, home, owner_store):
    lock = start()
    home.pair(owner_store)
    assert home.ask("enroll", user="Gus", rule={"uses": 1, "suspended": False})["error"] is None
    assert "another guest" in home.ask("enroll", user="Hal", rule={})["error"]
    lock.feed(*(speak(OTHER_PHRASE, GUEST, take) for take in (0, 1, 1)), hiss(0.5))
    eventually(lambda: "a recording" in home.state["enrollment"]["note"])
    assert home.state["enrollment"]["takes"] == 2
    lock.feed(*(speak(OTHER_PHRASE, GUEST, take) for take in (2, 3, 4)), hiss(0.5))
    eventually(lambda: stage(home) == "done", 120)
    assert lock.rows == []
    lock.feed(speak(OTHER_PHRASE, GUEST, 5))
    assert lock.wait_for_verdicts(1) == ["suspended"]
    home.ask("access", user="Gus", rule={"suspended": False})
    lock.feed(speak(OTHER_PHRASE, GUEST, 6), speak(OTHER_PHRASE, GUEST, 7))
    assert lock.wait_for_verdicts(3)[1:] == ["Gus", "used_up"]
    assert max(len(message.payload) for message in home.heard.messages) < 4000


def test_a_member_is_never_enrolled_as_the_guest_and_cancelling_gives_the_door_back(start, home, owner_store):
    lock = start()
    home.pair(owner_store)
    home.ask("enroll", user="Gus", rule={})
    lock.feed(*(speak(take=take) for take in range(3, 8)), hiss(0.5))
    eventually(lambda: stage(home) == "failed", 120)
    assert "too like those of an enrolled user" in home.state["enrollment"]["note"]
    home.ask("enroll", user="Gus", rule={})
    home.ask("cancel_enroll")
    lock.feed(hiss(1), speak(take=8))
    assert lock.wait_for_verdicts(1) == ["owner"]
    assert [user["name"] for user in home.hello()["users"]] == ["owner"]
