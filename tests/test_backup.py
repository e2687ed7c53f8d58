import stat
from datetime import UTC, datetime

import msgspec
import pytest
from fixtures.stores import contents, noise_enrollment, take_files
from hypothesis import given
from hypothesis import strategies as st

from edgevoice.adapters.backup import SavedUser, read_backup, write_backup
from edgevoice.adapters.store import Store
from edgevoice.adapters.store.records import StoredTakes
from edgevoice.errors import StoreError


@pytest.fixture
def backup(cli, owner_store, tmp_path):
    store = Store(owner_store)
    store.save("twin", store.enrollment("owner"))
    assert cli("export", tmp_path / "backup", "--store", owner_store).status == 0
    return tmp_path / "backup"


def test_a_copy_at_another_door_decides_the_same(cli, owner_store, backup, tmp_path):
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert cli("import", backup, "--store", tmp_path / "new").out == "Imported 2 users.\n"
    for args in (["users"], ["verify", *take_files(tmp_path, takes=[3])]):
        assert cli(*args, "--json", "--store", tmp_path / "new") == cli(
            *args, "--json", "--store", owner_store
        )


def test_users_can_be_chosen_on_either_side(cli, owner_store, backup, tmp_path):
    cli("export", tmp_path / "one", "--user", "twin", "--user", "twin", "--store", owner_store)
    assert [user.name for user in read_backup(tmp_path / "one")] == ["twin"]
    assert "did you mean 'twin'" in cli("import", backup, "--user", "twins", "--store", tmp_path / "new").err
    cli("import", backup, "--user", "twin", "--store", tmp_path / "new")
    assert [user.name for user in Store(tmp_path / "new").users()] == ["twin"]


def test_nothing_is_overwritten_unasked(cli, owner_store, backup):
    cli("remove", "owner", "--store", owner_store)
    before = contents(owner_store), backup.read_bytes()
    for command in ("export", "import"):
        outcome = cli(command, backup, "--store", owner_store)
        assert outcome.status == 2 and "--replace" in outcome.err
    assert cli("export", owner_store / "edgevoice.db", "--replace", "--store", owner_store).status == 2
    assert (contents(owner_store), backup.read_bytes()) == before
    assert cli("import", backup, "--replace", "--store", owner_store).status == 0
    assert len(Store(owner_store).users()) == 2


def changed_bytes(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


def changed_last_user(change):
    """The checksums are right, as in a file made on purpose."""

    def rewrite(path):
        users = [msgspec.msgpack.decode(msgspec.msgpack.encode(user)) for user in read_backup(path)]
        change(users[-1], users[-1]["takes"]["phrase"][0])
        write_backup(path, users)

    return rewrite


MALFORMED = {
    "No such file": lambda path: path.unlink(),
    "not a file from": changed_bytes(lambda data: b"RIFF" + data),
    "format 3": changed_bytes(lambda data: data[:20] + b"\3" + data[21:]),
    "truncated": changed_bytes(lambda data: data[:-8]),
    "follows its end": changed_bytes(lambda data: data * 2),
    "more than 128 MiB": changed_bytes(lambda data: data[:21] + b"\xff" + data[22:]),
    "checksum": changed_bytes(lambda data: data[:-999] + bytes([data[-999] ^ 1]) + data[-998:]),
    "twice": changed_last_user(lambda user, _: user.update(name="OWNER")),
    "control": changed_last_user(lambda user, _: user.update(name="a\x1b")),
    "cannot read the hours": changed_last_user(lambda user, _: user["rule"].update(hours=["9-5"])),
    "missing required field": changed_last_user(lambda user, _: user.pop("takes")),
    "length >= 3": changed_last_user(lambda user, _: user["takes"]["phrase"].pop()),
    "all 10 digits": changed_last_user(lambda user, take: user["takes"].update(digits=[[take] * 2])),
    "peak": changed_last_user(lambda _, take: take.update(peak=float("nan"))),
    "outside its audio": changed_last_user(lambda _, take: take.update(end=10**9)),
    "too short": changed_last_user(lambda _, take: take.update(end=take["start"] + 1)),
    "too noisy": changed_last_user(lambda _, take: take.update(pcm=bytes(len(take["pcm"])))),
}


@pytest.mark.parametrize("cause", MALFORMED)
def test_a_malformed_file_changes_nothing(cli, owner_store, backup, tmp_path, cause):
    MALFORMED[cause](backup)
    before = contents(owner_store)
    for directory in (owner_store, tmp_path / "new"):
        outcome = cli("import", backup, "--replace", "--store", directory)
        assert outcome.status == 2 and cause in outcome.err.replace(str(tmp_path), "")
    assert contents(owner_store) == before and not (tmp_path / "new").exists()


@pytest.fixture(scope="module")
def small_backup(tmp_path_factory):
    path, takes = tmp_path_factory.mktemp("backup") / "small", StoredTakes.of(noise_enrollment(samples=600))
    users = [SavedUser(name, datetime(2030, 1, 2, tzinfo=UTC), takes) for name in ("al", "bo")]
    write_backup(path, users)
    assert list(read_backup(path)) == users
    return path


@given(position=st.integers(0, 10_000), flip=st.integers(1, 255), cut=st.booleans())
def test_any_flip_or_cut_is_noticed(small_backup, position, flip, cut):
    data = bytearray(small_backup.read_bytes())
    position %= len(data)
    data[position] ^= flip
    (damaged := small_backup.with_name("damaged")).write_bytes(data[:position] if cut else data)
    with pytest.raises(StoreError, match="cannot import"):
        list(read_backup(damaged))
