"""Taking access away, and where voices may be left behind."""

import os
import resource
import shutil
import signal
from pathlib import Path

import pytest
from fixtures.disks import fork, in_child
from fixtures.rig import Rig
from fixtures.stores import contents, noise_enrollment, outcome, take_files
from fixtures.voices import speak

from edgevoice.adapters import private_files
from edgevoice.adapters.store import Store

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def remove_without_room(cli, directory):
    def work():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
        done = cli("remove", "owner", "--store", directory)
        assert done.status == 0 and "not yet wholly erased" in done.err

    in_child(work)


@pytest.mark.parametrize("number", [1, 2])
def test_remove_shuts_a_person_out_on_a_full_disk(cli, small_disk, tmp_path, number):
    source = Path(__file__).parent / f"data/store-format-{number}"
    store = Store(shutil.copytree(source, small_disk / "store"))
    (user,) = store.users()
    voice = store.stored_takes(user.name).phrase[0].pcm[20_000:20_032]
    (filler := small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free))
    done = cli("remove", user.name, "--store", store.directory)
    assert done.status == 0 and "cannot enter" in done.err and "full" in done.err
    assert store.users() == [] and voice in store.file.read_bytes()
    assert cli("export", tmp_path / "backup", "--store", store.directory).status == 2
    filler.unlink()
    assert cli("remove", user.name, "--store", store.directory).err == ""
    assert voice not in store.file.read_bytes()
    assert set(contents(store.directory)) <= {"edgevoice.db", "edgevoice.key"}


def test_a_running_lock_and_a_restarted_one_obey_a_removal_that_found_no_room(cli, owner_store):
    running = Rig(owner_store)
    remove_without_room(cli, owner_store)
    for rig in (running, Rig(owner_store)):
        rig.hear(speak(take=3))
        assert (rig.opened, len(rig.decisions)) == ([], 1)


def test_remove_needs_no_free_inode(owner_store, monkeypatch):
    def no_inode(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "touch", no_inode)
    store = Store(owner_store)
    store.remove("owner")
    assert store.users() == []
    store.erase_removed()
    assert sorted(contents(owner_store)) == ["edgevoice.db", "edgevoice.key"]


def test_a_name_whose_erasing_is_overdue_can_be_given_to_someone_else(cli, owner_store, tmp_path):
    Store(owner_store).memory.record([outcome("owner")])
    remove_without_room(cli, owner_store)
    assert cli("enroll", "Owner", *take_files(tmp_path, takes=[3, 4, 5]), "--store", owner_store).status == 0
    Store(owner_store).erase_removed()
    assert [user.name for user in Store(owner_store).users()] == ["Owner"]
    assert cli("history", "--store", owner_store).out.endswith("  (a removed user)\n")


def test_a_misspelt_removal_leaves_no_mark(cli, owner_store):
    before = contents(owner_store)
    assert cli("remove", "ownre", "--store", owner_store).status == 2
    assert contents(owner_store) == before


def test_erasing_puts_nothing_in_the_systems_temporary_folder(launch, tmp_path):
    store = Store.open(tmp_path / "Al's store", create=True)
    for name in "abcd":
        store.save(name, noise_enrollment(samples=400_000))
    (scratch := tmp_path / "tmp").mkdir()
    os.utime(scratch, (0, 0))
    env = os.environ | {"TMPDIR": str(scratch), "SQLITE_TMPDIR": str(scratch)}
    assert launch("remove", "a", "--store", store.directory, env=env).finish() == 0
    assert store.file.stat().st_size < 8_000_000
    assert scratch.stat().st_mtime == 0


@pytest.mark.parametrize(
    ("ending", "nameless"),
    [(signal.SIGKILL, True), (signal.SIGTERM, True), (signal.SIGTERM, False), (signal.SIGHUP, False)],
)
def test_an_export_that_is_stopped_leaves_nothing(cli, owner_store, tmp_path, monkeypatch, ending, nameless):
    (folder := tmp_path / "backups").mkdir()
    monkeypatch.setattr(os, "fsync", lambda _: os.kill(os.getpid(), ending))
    if not nameless:
        monkeypatch.setattr(private_files, "_nameless_file", lambda _: None)

    def work():
        for number in (signal.SIGHUP, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        os._exit(cli("export", folder / "backup", "--store", owner_store).status)

    assert os.waitstatus_to_exitcode(os.waitpid(fork(work), 0)[1]) in (-ending, 128 + ending)
    assert contents(folder) == {}
