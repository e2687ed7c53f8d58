"""Kills, full and read-only disks, and damage. Children are forked, so each starts warm."""

import itertools
import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
from fixtures.disks import fork, in_child
from fixtures.stores import contents, noise_enrollment, outcome, take_files
from fixtures.voices import GUEST, OTHER_PHRASE, STRANGER

from edgevoice.adapters.store import Entry, Recipe, Store
from edgevoice.adapters.store.records import StoredTakes
from edgevoice.errors import StoreError
from edgevoice.events import AttemptPrint, GuardState, SavePrint

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs to change user")
SERVICE_ID = 54_321
RECIPE = Recipe("test", "1", lambda enrollment: {"head": enrollment.takes[0].speech[:50]})


def write_until_killed(directory, round_number, report):
    """Announce the start, and then each commit."""
    os.write(report, b"s")
    store = Store.open(directory, create=True)
    for step in itertools.count():
        store.save(f"{round_number}.{step}", noise_enrollment(step), [RECIPE])
        os.write(report, b"u")
        store.save("regular", noise_enrollment(step % 2), [RECIPE], replace=True)
        added = AttemptPrint(round_number * 1000 + step, "regular", "near", bytes(600))
        store.memory.record([GuardState(added.serial), SavePrint(added, ()), outcome("regular")])
        os.write(report, b"m")


def test_200_kills_lose_nothing_that_was_committed(tmp_path):
    chance, interrupted_writes = random.Random(0), 0
    whole_takes = [StoredTakes.of(noise_enrollment(seed)) for seed in (0, 1)]
    for round_number in range(200):
        if round_number % 20 == 0:
            store, committed, serial = Store(tmp_path / str(round_number)), set(), 0
        reader, writer = os.pipe()
        child = fork(lambda: write_until_killed(store.directory, round_number, writer))  # noqa: B023
        os.close(writer)
        with os.fdopen(reader, "rb", buffering=0) as pipe:
            reported = b"".join(pipe.read(1) for _ in range(1 + round_number % 4))
            time.sleep(chance.uniform(0, 0.006))
            os.kill(child, signal.SIGKILL)
            assert os.waitpid(child, 0)[1] == signal.SIGKILL
            reported += pipe.read()
        interrupted_writes += any(store.directory.glob("*-journal"))
        committed |= {f"{round_number}.{step}" for step in range(reported.count(b"u"))}
        serial = round_number * 1000 + reported.count(b"m") - 1 if b"m" in reported else serial
        if not committed:
            continue
        store.check()
        models, prints = store.models.derive(RECIPE), store.memory.prints()
        assert committed <= models.keys()
        assert serial <= store.memory.guard_state().failures == (prints[-1].serial if prints else 0)
        if "regular" in models:
            assert store.stored_takes("regular") in whole_takes
    assert interrupted_writes >= 5


def test_a_file_size_limit_loses_nothing(cli, owner_store, tmp_path):
    files = take_files(tmp_path, GUEST, OTHER_PHRASE)

    def work():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        done = cli("enroll", "guest", *files, "--store", owner_store)
        assert done.status == 2 and "full" in done.err

    in_child(work)
    Store(owner_store).check()
    assert [user.name for user in Store(owner_store).users()] == ["owner"]


@pytest.mark.parametrize("free_bytes", [0, 100_000])
def test_a_full_disk_loses_nothing(cli, owner_store, tmp_path, small_disk, free_bytes):
    directory = shutil.copytree(owner_store, small_disk / "store")
    (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free - free_bytes))
    done = cli("enroll", "guest", *take_files(tmp_path, GUEST, OTHER_PHRASE), "--store", directory)
    assert done.status == 2 and "full" in done.err
    done = cli("export", directory / "backup", "--store", directory)
    assert done.status == 2 and "No space" in done.err
    assert sorted(contents(directory)) == ["edgevoice.db", "edgevoice.key"]
    Store(directory).check()
    assert list(Store(directory).models.derive(RECIPE, cache=True)) == ["owner"]
    assert cli("verify", *take_files(tmp_path, takes=[3]), "--store", directory).status == 0


def test_a_read_only_disk_still_verifies(cli, owner_store, tmp_path, small_disk):
    directory = shutil.copytree(owner_store, small_disk / "store")
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    assert cli("verify", *take_files(tmp_path, takes=[3]), "--store", directory).status == 0
    for args in (["enroll", "guest"], ["remove", "owner"]):
        done = cli(*args, "--store", directory)
        assert done.status == 2 and "read-only" in done.err


def test_a_store_without_write_permission_still_gives_its_models(open_folder):
    store = Store.open(open_folder / "store", create=True)
    store.save("al", noise_enrollment())
    store.file.chmod(0o444)
    store.directory.chmod(0o555)

    def work():
        assert list(store.models.derive(RECIPE, cache=True)) == ["al"]
        with pytest.raises(StoreError, match="read-only"):
            store.memory.record([GuardState(1)])

    in_child(work, SERVICE_ID if os.geteuid() == 0 else None)


@needs_root
def test_what_sudo_writes_stays_usable_by_the_service(open_folder):
    os.chown(open_folder, SERVICE_ID, SERVICE_ID)
    store = Store.open(open_folder, create=True)
    store.save("al", noise_enrollment())
    store.save("bo", noise_enrollment())
    store.remove("bo")
    store.erase_removed()

    def entries_then_death():
        yield Entry.of("cy", StoredTakes.of(noise_enrollment(samples=400_000)))
        os._exit(0)

    def as_service():
        store.memory.record([GuardState(1)])
        assert store.signer()
        assert list(store.models.derive(RECIPE, cache=True)) == ["al"]

    def as_stranger():
        with pytest.raises(StoreError, match="Permission denied; use sudo"):
            Store.open(open_folder)

    in_child(lambda: store.save_all(entries_then_death()))
    assert any(open_folder.glob("*-journal"))
    in_child(as_service, SERVICE_ID)
    in_child(as_stranger, SERVICE_ID + 1)


def run_sql(statement):
    def damage(path):
        with closing(sqlite3.connect(path, isolation_level=None)) as connection:
            connection.executescript(statement)

    return damage


DAMAGE = {
    "emptied": lambda path: path.write_bytes(b""),
    "halved": lambda path: os.truncate(path, path.stat().st_size // 2),
    "noise": lambda path: path.write_bytes(random.Random(0).randbytes(50_000)),
    "zeroed pages": lambda path: path.write_bytes(path.read_bytes()[:4096].ljust(path.stat().st_size, b"\0")),
    "another program's": run_sql("PRAGMA application_id = 0"),
    "renamed user": run_sql("UPDATE users SET name = 'ownes'"),
    "lost table": run_sql("DROP TABLE users"),
    "lost takes": run_sql("DELETE FROM takes; DELETE FROM models"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_store_accepts_nobody_and_is_not_overwritten(cli, owner_store, tmp_path, damage):
    DAMAGE[damage](owner_store / "edgevoice.db")
    before, files = contents(owner_store), take_files(tmp_path, takes=[3, 4, 5])
    for args in (["verify", *files], ["enroll", "new", *files], ["export", tmp_path / "backup"]):
        done = cli(*args, "--store", owner_store)
        assert (done.status, done.out) == (2, "") and "is damaged" in done.err
    assert contents(owner_store) == before and not (tmp_path / "backup").exists()


def test_a_damaged_model_is_rebuilt_from_the_takes(cli, owner_store, tmp_path):
    files = [*take_files(tmp_path, takes=[3]), *take_files(tmp_path, STRANGER, takes=[3])]
    before = cli("verify", *files, "--json", "--store", owner_store)
    run_sql("UPDATE models SET data = randomblob(length(data))")(owner_store / "edgevoice.db")
    assert cli("verify", *files, "--json", "--store", owner_store) == before


def test_no_flipped_bit_changes_what_is_read(tmp_path):
    store = Store.open(tmp_path, create=True)
    for seed, name in enumerate(("al", "bo")):
        store.save(name, noise_enrollment(seed, samples=600), [RECIPE])
    store.memory.record([GuardState(5, 30), SavePrint(AttemptPrint(1, "al", "passed", b"print"), ())])
    readers = [
        store.users,
        store.memory.guard_state,
        store.memory.prints,
        lambda: {name: model["head"].tobytes() for name, model in store.models.derive(RECIPE).items()},
    ]
    sound, expected = store.file.read_bytes(), [read() for read in readers]
    chance, refusals = random.Random(0), 0
    page_headers = [page + offset for page in range(0, len(sound), 4096) for offset in range(12)]
    for position in page_headers + chance.sample([at for at, byte in enumerate(sound) if byte], 600):
        flipped = bytearray(sound)
        flipped[position] ^= 1 << chance.randrange(8)
        store.file.write_bytes(flipped)
        for read, value in zip(readers, expected, strict=True):
            try:
                assert read() == value, position
            except StoreError:
                refusals += 1
    assert refusals > 100
