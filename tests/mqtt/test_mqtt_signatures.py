"""Anyone may publish on the broker. Only the lock can sign."""

import json
import re
import shutil
import stat
import subprocess
from datetime import UTC, datetime

import pytest
from fixtures.broker import KEY, SIGNER, decision_fields
from fixtures.daemon import CHECKOUT, verdicts
from fixtures.voices import STRANGER, speak

from edgevoice.adapters.mqtt.freshness import Ignored, Sieve
from edgevoice.adapters.mqtt.messages import Message
from edgevoice.events import Decision
from edgevoice.signing import Signer, signed_bytes

DECISION = "edgevoice/door/decision"
PUBLIC_KEY_DER = bytes.fromhex("302a300506032b6570032100")


def sift(fields, sieve=None):
    return (sieve or Sieve(KEY, "door")).sift(Message("t", json.dumps(fields).encode()), datetime.now(UTC))


@pytest.mark.parametrize(
    "forged",
    [
        lambda: decision_fields(signature=None),
        lambda: decision_fields(signature=""),
        lambda: decision_fields(signature="zz" * 64),
        lambda: decision_fields(signature="00" * 64),
        lambda: decision_fields(signature="ab" * 65),
        lambda: decision_fields(signer=Signer(bytes(32))),
        lambda: decision_fields(device="shed"),
        lambda: decision_fields(user="bob") | {"user": "alice"},
        lambda: decision_fields() | {"id": "another"},
        lambda: decision_fields(age_s=60) | {"time": datetime.now(UTC).isoformat()},
        lambda: decision_fields(event_type="reject") | {"event_type": "accept"},
        lambda: decision_fields(reason="replay") | {"reason": "match"},
    ],
)
def test_a_decision_that_the_lock_did_not_sign_just_so_is_ignored(forged):
    assert sift(forged()) == Ignored("unsigned")


def test_a_forgery_does_not_use_up_a_real_decisions_id():
    sieve, real = Sieve(KEY, "door"), decision_fields()
    assert sift(real | {"user": "mallory"}, sieve) == Ignored("unsigned")
    assert sift(real, sieve).user == "alice"


def test_the_documented_vector_is_ours_and_openssl_verifies_it(tmp_path):
    page = (CHECKOUT / "docs/mqtt.md").read_text()
    text = re.search(r"```text\n(edgevoice decision 1\n.*?)\n```", page, re.DOTALL)[1]
    key, signature = (
        re.search(rf"{name} +([0-9a-f]{{64,}})", page)[1] for name in ("public key", "signature")
    )
    _, device, event_type, user, reason, time, unique_id = text.split("\n")
    decision = Decision(event_type, user, None, None, reason, unique_id, time, 0, 0, 0)
    assert signed_bytes(device, decision) == text.encode()
    assert (KEY.hex(), SIGNER.signed(device, decision).signature) == (key, signature)
    files = {"key": PUBLIC_KEY_DER + bytes.fromhex(key), "sig": bytes.fromhex(signature), "in": text.encode()}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    command = "openssl pkeyutl -verify -pubin -keyform DER -inkey key -rawin -in in -sigfile sig"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)


@pytest.mark.parametrize("given", ["--store", "--key"])
def test_watch_shows_the_locks_decisions_and_no_others(piped_lock, owner_store, broker, launch, cli, given):
    value = owner_store if given == "--store" else cli("key", "--store", owner_store).out
    watch = launch("watch", "--broker", broker.url, "--json", "--count", 2, "--max-age", 60, given, value)
    watch.wait_for_log("watching")
    broker.collect().publish(DECISION, decision_fields(user="mallory"))
    lock = piped_lock(owner_store, broker=broker)
    lock.feed(speak(take=3), speak(voice=STRANGER))
    assert (lock.finish(), watch.finish()) == (0, 0)
    assert verdicts(watch.rows) == ["owner", "no_match"]
    assert watch.rows == lock.rows == cli("history", "--json", "--store", owner_store).rows
    assert watch.log.count("without this lock's signature") == 1


def test_watch_without_a_key_says_where_to_get_one(cli, broker):
    done = cli("watch", "--broker", broker.url)
    assert done.status == 2 and "`edgevoice key`" in done.err


def test_each_store_has_its_own_private_key_which_no_backup_holds(cli, owner_store, tmp_path):
    key_file, key = owner_store / "edgevoice.key", cli("key", "--store", owner_store).out
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
    cli("export", tmp_path / "backup", "--store", owner_store)
    assert key_file.read_bytes()[4:] not in (tmp_path / "backup").read_bytes()
    cli("import", tmp_path / "backup", "--store", tmp_path / "new")
    assert cli("key", "--store", owner_store).out == key != cli("key", "--store", tmp_path / "new").out


def test_a_damaged_key_is_named_and_never_silently_replaced(cli, launch, owner_store):
    shutil.copy("/dev/null", owner_store / "edgevoice.key")
    assert "is damaged" in cli("key", "--store", owner_store).err
    lock = launch("run", "--store", owner_store, "--broker", "none", "--input", "-")
    assert lock.finish() == 2 and "is damaged" in lock.log
