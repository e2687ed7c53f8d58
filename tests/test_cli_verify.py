import os

import numpy as np
import pytest
from fixtures.stores import contents, take_files
from fixtures.voices import GUEST, OTHER_PHRASE, STRANGER, save, speak


@pytest.fixture
def two_users(cli, owner_store, tmp_path):
    assert (
        cli("enroll", "guest", *take_files(tmp_path, GUEST, OTHER_PHRASE), "--store", owner_store).status == 0
    )
    return owner_store


def test_each_file_gets_one_decision_in_order(cli, owner_store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("owner.wav", speak(take=3))
    save("stranger.wav", speak(voice=STRANGER, take=3))
    save("phrase.wav", speak(OTHER_PHRASE, take=3))
    save("silence.wav", np.zeros(16_000))
    files = ["./owner.wav", "stranger.wav", "phrase.wav", "silence.wav"]
    outcome = cli("verify", *files, "--json", "--store", owner_store)
    assert (outcome.status, outcome.err) == (1, "")
    assert [list(row) for row in outcome.rows] == [
        ["file", "decision", "user", "score", "threshold", "reason"]
    ] * 4
    assert [(row["file"], row["decision"], row["user"], row["reason"]) for row in outcome.rows] == [
        ("./owner.wav", "accept", "owner", "match"),
        ("stranger.wav", "reject", None, "no_match"),
        ("phrase.wav", "reject", None, "no_match"),
        ("silence.wav", "reject", None, "no_speech"),
    ]
    owner, stranger, _, silence = outcome.rows
    assert owner["score"] >= owner["threshold"] > stranger["score"] and silence["score"] is None


def test_an_unreadable_file_is_rejected_and_the_rest_are_judged(cli, owner_store, tmp_path):
    (good,) = take_files(tmp_path, takes=[3])
    (cut := tmp_path / "cut.wav").write_bytes(good.read_bytes()[:30])
    outcome = cli("verify", cut, good, "--json", "--store", owner_store)
    assert [(row["decision"], row["reason"]) for row in outcome.rows] == [
        ("reject", "unreadable"),
        ("accept", "match"),
    ]
    assert outcome.status == 2 and "cut.wav: it is not a recording" in outcome.err
    outcome = cli("identify", cut, good, "--json", "--store", owner_store)
    assert (outcome.status, [len(row["ranking"]) for row in outcome.rows]) == (2, [0, 1])


def test_a_hostile_file_name_stays_text(cli, owner_store, tmp_path):
    (good,) = take_files(tmp_path, takes=[3])
    odd = good.rename(tmp_path / os.fsdecode(b"\x1b[2J\n\xff.wav"))
    assert "\\x1b[2J\\n\\udcff.wav: accept owner (score" in cli("verify", odd, "--store", owner_store).out
    assert cli("verify", odd, "--json", "--store", owner_store).rows[0]["file"] == str(odd)


def test_user_narrows_the_decision(cli, two_users, tmp_path):
    args = ["verify", *take_files(tmp_path, takes=[3]), "--store", two_users, "--user"]
    assert [cli(*args, name).status for name in ("owner", "guest", "ownr", "")] == [0, 1, 2, 2]
    assert "did you mean 'owner'" in cli(*args, "ownr").err


@pytest.mark.parametrize("engine", ["fused", "tespap", "symbolic"])
def test_every_engine_ranks_from_one_enrolment_and_changes_nothing(cli, two_users, tmp_path, engine):
    files = [*take_files(tmp_path, takes=[3]), *take_files(tmp_path, GUEST, OTHER_PHRASE, [3])]
    before = contents(two_users)
    outcome = cli("identify", *files, "--json", "--engine", engine, "--store", two_users)
    assert outcome.status == 0
    assert [(row["file"], row["ranking"][0]["user"]) for row in outcome.rows] == [
        (str(files[0]), "owner"),
        (str(files[1]), "guest"),
    ]
    for row in outcome.rows:
        assert row["ranking"] == sorted(row["ranking"], key=lambda place: -place["score"])
    assert len(cli("verify", *files, "--json", "--engine", engine, "--store", two_users).rows) == 2
    assert contents(two_users) == before
