"""Rules in the store: `access`, `enroll`'s options, counted uses and backups."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date, timedelta

import pytest
from fixtures.rig import Rig
from fixtures.stores import contents, take_files
from fixtures.voices import speak

from edgevoice.adapters.store import Store
from edgevoice.settings import Access


@pytest.fixture
def access(cli, owner_store):
    return lambda *args: cli("access", "Owner", *args, "--store", owner_store)


def test_options_combine_keep_the_rest_and_always_clears(access):
    assert access().out == "owner: always\n"
    access("--hours", "tue 8am-noon", "--hours", "sat all day", "--from", "2030-01-01", "--uses", 2)
    shown = access("--until", "2030-02-01", "--suspend", "--door", "door", "--security", "Strict").out
    assert (
        shown
        == access().out
        == (
            "owner: suspended; tue 8am-noon, sat all day; from 2030-01-01; until 2030-02-01; 2 uses left; "
            "at door; strict security\n"
        )
    )
    assert access("--resume").out == shown.replace("suspended; ", "")
    assert access("--always", "--uses", 1).out == "owner: 1 use left\n"


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (("--hours", "9-5"), "needs am or pm"),
        (("--hours", ""), "empty"),
        (("--hours", "tue", "--hours", "08:00-12:00"), "separate entries"),
        (("--until", "01/02/2030"), "year-month-day"),
        (("--from", "2030-01-02", "--until", "2030-01-01"), "after the last"),
        (("--uses", -1), "--uses"),
        (("--suspend", "--resume"), "not both"),
        (("--door", "a/b"), "not a device name"),
    ],
)
def test_a_slip_changes_nothing(access, owner_store, args, cause):
    before, done = contents(owner_store), access(*args)
    assert done.status == 2 and cause in done.err
    assert contents(owner_store) == before


def test_each_rule_holds_from_the_next_try(access, owner_store):
    rig, yesterday = Rig(owner_store), date.today() - timedelta(days=1)
    other_day = f"{date.today() + timedelta(days=3):%a}"
    rules = {
        "suspended": ["--suspend"],
        "expired": ["--until", yesterday],
        "not_started": ["--from", "2099-01-01"],
        "outside_hours": ["--hours", other_day],
        "wrong_door": ["--door", "gate"],
        "used_up": ["--uses", 0],
        "owner": ["--from", "today", "--until", "tomorrow", "--door", "DOOR"],
    }
    for take, options in enumerate(rules.values(), 3):
        access("--always", *options)
        rig.hear(speak(take=take))
    assert rig.verdicts == list(rules)


def test_no_command_loosens_the_config(access, owner_store, cli, write_config):
    config = write_config(access={"OWNER": {"expires": "2026-01-01"}})
    assert "With the config's limits: until 2026-01-01" in access("--until", "2099-01-01", *config).out
    rig = Rig(owner_store, access={"OWNER": Access(expires=date(2026, 1, 1))})
    rig.hear(speak(take=3))
    assert rig.verdicts == ["expired"]
    assert "until 2026-01-01" in cli("users", "--store", owner_store, *config).out


def test_a_use_is_spent_before_the_door_opens_and_only_once(access, owner_store, cli):
    access("--uses", 1)
    front, back, left = Rig(owner_store, device="front"), Rig(owner_store, device="back"), []
    front.on_decision = lambda: left.append(Store(owner_store).user("owner").rule.uses)
    front.hear(speak(take=0))
    front.hear(speak(take=3))
    back.hear(speak(take=4))
    assert (front.verdicts, left, back.verdicts) == (["replay", "owner"], [1, 0], ["used_up"])
    (row,) = cli("users", "--json", "--store", owner_store).rows
    assert (row["rule"]["uses"], row["last_entry"]) == (0, front.decisions[1].time)


def test_doors_that_race_share_the_uses(access, owner_store):
    access("--uses", 5)
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(Store(owner_store).spend_use, ["owner"] * 12)) == 5


def test_a_use_that_cannot_be_counted_opens_nothing(access, owner_store):
    access("--uses", 1)
    rig = Rig(owner_store)
    with closing(sqlite3.connect(owner_store / "edgevoice.db")) as connection:
        connection.execute("BEGIN IMMEDIATE")
        rig.hear(speak(take=3))
    rig.hear(speak(take=4))
    assert rig.verdicts == ["uncounted", "owner"]


def test_enrolment_takes_a_rule_and_new_takes_keep_it(cli, tmp_path):
    def enroll(takes, *options):
        return cli("enroll", "gus", *take_files(tmp_path, takes=takes), *options, "--store", tmp_path / "s")

    assert enroll([0, 1, 2], "--hours", "9-5").status == 2 and not (tmp_path / "s").exists()
    assert "gus: 1 use left" in enroll([0, 1, 2], "--uses", 1).out
    enroll([3], "--add", "--suspend")
    enroll([4, 5, 6], "--replace")
    assert Store(tmp_path / "s").user("gus").rule == Access(uses=1, suspended=True)


def test_a_backup_holds_the_rule_but_gives_no_spent_use_back(access, cli, owner_store, tmp_path):
    cli("export", tmp_path / "unlimited", "--store", owner_store)
    access("--uses", 2, "--hours", "tue")
    cli("export", tmp_path / "limited", "--store", owner_store)
    assert [(tmp_path / name).read_bytes()[20] for name in ("unlimited", "limited")] == [1, 2]
    cli("import", tmp_path / "limited", "--store", tmp_path / "new")
    assert Store(tmp_path / "new").user("owner").rule == Access(("tue",), uses=2)
    Store(owner_store).spend_use("owner")
    for name in ("limited", "unlimited"):
        assert cli("import", tmp_path / name, "--replace", "--store", owner_store).status == 0
        assert access().out == "owner: tue; 1 use left\n"
