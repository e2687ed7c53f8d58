import io
import sys

import pytest
from fixtures.daemon import EDGEVOICE
from fixtures.rig import Rig
from fixtures.stores import contents, noise_enrollment, take_files
from fixtures.voices import speak

from edgevoice.adapters import mirror as mirroring
from edgevoice.adapters.store import Store
from edgevoice.settings import Access


@pytest.fixture
def copy(tmp_path):
    return tmp_path / "copy"


@pytest.fixture
def mirror(cli, owner_store, copy, monkeypatch):
    def run(*args, spoil=lambda data: data):
        mirroring.send(Store(owner_store), sent := io.BytesIO())
        stdin = io.TextIOWrapper(io.BytesIO(spoil(sent.getvalue())))
        monkeypatch.setattr(sys, "stdin", stdin)
        return cli("mirror", *args, "--store", copy)

    return run


def test_the_documented_pipe(launch, owner_store, copy):
    script = '"$@" mirror --send --store "$FROM" | "$@" mirror --store "$TO"'
    shell = ("env", f"FROM={owner_store}", f"TO={copy}", "sh", "-c", script, "sh", *EDGEVOICE)
    done = launch(command=shell)
    assert (done.finish(), done.out) == (0, ["Mirrored 1 user: 1 new or changed, 0 removed.\n"])
    assert Store(copy).stored_takes("owner") == Store(owner_store).stored_takes("owner")


def test_a_running_mirror_follows_users_replays_rules_and_removals(mirror, owner_store, copy, cli, tmp_path):
    back = Rig(Store.open(copy, create=True).directory, device="back")
    cli("enroll", "owner", *take_files(tmp_path, takes=[3, 4, 5]), "--replace", "--store", owner_store)
    Rig(owner_store).hear(speak(take=6))
    mirror()
    for take in (0, 6, 7):  # Replaced, heard at the other door, and new.
        back.hear(speak(take=take))
    before = contents(copy)
    assert "0 new or changed" in mirror().out and contents(copy) == before
    Store(owner_store).change_rule("owner", {"suspended": True})
    mirror()
    for take in (7, 8):
        back.hear(speak(take=take))
    assert back.verdicts == ["replay", "replay", "owner", "replay", "suspended"]
    Store(owner_store).remove("owner")
    assert "1 removed" in mirror().out
    assert b"owner" not in b"".join(contents(copy).values())


def test_two_boards_never_spend_one_use_twice(mirror, owner_store, copy):
    Store(owner_store).change_rule("owner", {"uses": 1})
    assert "owner cannot enter here" in mirror().err
    assert not Store(copy).spend_use("owner")
    Store(owner_store).change_rule("owner", {"uses": 1, "doors": ["back"]})
    mirror()
    assert Store(copy).spend_use("owner")
    mirror()
    assert Store(copy).user("owner").rule == Access(uses=0, doors=("back",))


@pytest.mark.parametrize(
    "spoil", [lambda data: b"", lambda data: data[:-8], lambda data: b"Welcome\n" + data]
)
def test_a_broken_stream_removes_nobody(mirror, copy, spoil):
    mirror()
    before, done = contents(copy), mirror(spoil=spoil)
    assert done.status == 2 and "nothing was changed" in done.err
    assert contents(copy) == before


def test_a_store_with_its_own_users_is_overwritten_only_if_asked(mirror, copy):
    Store.open(copy, create=True).save("al", noise_enrollment())
    assert "--replace" in mirror().err
    assert "1 removed" in mirror("--replace").out


def test_a_mirror_refuses_changes_that_would_be_undone(mirror, copy, cli):
    mirror()
    for args in (("access", "owner", "--suspend"), ("enroll", "gus")):
        assert "make the change there" in cli(*args, "--store", copy).err
    cli("mirror", "--stop", "--store", copy)
    assert cli("access", "owner", "--suspend", "--store", copy).status == 0
