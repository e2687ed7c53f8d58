import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from fixtures.stores import contents, noise_enrollment, outcome
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from edgevoice.adapters.store import Entry, Recipe, Store, memory
from edgevoice.adapters.store.records import StoredTake, StoredTakes
from edgevoice.errors import StoreError
from edgevoice.events import AttemptPrint, Cue, GuardState, Outcome, SavePrint


@pytest.fixture
def store(tmp_path):
    return Store.open(tmp_path / "a store?#%20", create=True)


def counting_recipe(version, built):
    def build(enrollment):
        built.append(version)
        return {"head": enrollment.takes[0].speech[:6].reshape(2, 3).T, "count": np.array(3, np.int8)}

    return Recipe("test", version, build)


def test_the_store_is_private_and_a_shared_folder_is_left_open(store, tmp_path):
    assert [stat.S_IMODE(path.stat().st_mode) for path in (store.directory, store.file)] == [0o700, 0o600]
    tmp_path.chmod(0o755)
    Store.open(tmp_path, create=True)
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o755


@given(level=st.floats(1e-6, 1e4), seed=st.integers(0, 99))
def test_a_take_keeps_its_span_and_80_db_at_any_level(level, seed):
    take = noise_enrollment(seed, level).takes[0]
    kept = StoredTake.of(take).utterance()
    assert (kept.offset, kept.start, kept.end) == (take.offset, take.start, take.end)
    assert np.std(kept.samples - take.samples) < 1e-4 * np.std(take.samples)
    assert StoredTake.of(kept) == StoredTake.of(take)


def test_a_user_is_overwritten_only_when_asked(store):
    store.save("Zoe\u0308", noise_enrollment(1))
    first = store.stored_takes("Zo\u00eb")
    with pytest.raises(StoreError, match="already enrolled"):
        store.save("Zo\u00eb", noise_enrollment(2))
    with pytest.raises(StoreError, match="only in case"):
        store.save("ZO\u00cb", noise_enrollment(2), replace=True)
    assert store.stored_takes("Zo\u00eb") == first
    store.save("Zo\u00eb", noise_enrollment(2), replace=True)
    assert store.stored_takes("Zo\u00eb") != first


def test_adding_takes_does_not_undo_a_removal_made_meanwhile(store):
    store.save("al", noise_enrollment())
    read = store.user("al")
    store.remove("al")
    with pytest.raises(StoreError, match="meanwhile"):
        store.save("al", noise_enrollment(), extends=read)
    assert store.users() == []


def test_a_batch_is_saved_whole_or_not_at_all(store):
    store.save("bo", noise_enrollment())
    with pytest.raises(StoreError):
        store.save_all(Entry.of(name, StoredTakes.of(noise_enrollment())) for name in ("al", "bo"))
    assert [user.name for user in store.users()] == ["bo"]


def test_simultaneous_first_enrolments_all_arrive(tmp_path):
    def enrol(name):
        Store.open(tmp_path / "new", create=True).save(name, noise_enrollment())

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(enrol, "abcdef"))
    assert [user.name for user in Store(tmp_path / "new").users()] == list("abcdef")


def test_models_are_rebuilt_only_when_stale_and_saved_only_when_asked(store):
    built = []
    old, new = counting_recipe("1", built), counting_recipe("2", built)
    store.save("al", noise_enrollment(), [old])
    cached, before = store.models.derive(old)["al"], contents(store.directory)
    rebuilt = store.models.derive(new)["al"]
    assert built == ["1", "2"] and contents(store.directory) == before
    for key, array in rebuilt.items():
        np.testing.assert_array_equal(cached[key], array, strict=True)
    store.models.derive(new, cache=True)
    store.models.derive(new)
    assert built == ["1", "2", "2"]


def test_a_model_of_takes_replaced_while_it_was_built_is_not_cached(store):
    def replace_meanwhile(_):
        store.save("al", noise_enrollment(2), replace=True)
        return {"stale": np.zeros(1)}

    store.save("al", noise_enrollment(1))
    store.models.derive(Recipe("test", "1", replace_meanwhile), cache=True)
    assert "stale" not in store.models.derive(counting_recipe("1", []))["al"]


def test_the_revision_follows_the_users_and_nothing_else(store):
    seen = [store.revision()]
    for again in (False, True):
        store.save("al", noise_enrollment(), replace=again)
        seen.append(store.revision())
    store.memory.record([GuardState(1), outcome("al")])
    store.models.derive(counting_recipe("1", []), cache=True)
    store.check_writable()
    assert store.revision() == seen[-1]
    store.remove("al")
    assert len({*seen, store.revision()}) == 4


def test_the_daemons_memory_is_kept_and_bounded(store, monkeypatch):
    monkeypatch.setitem(memory.HISTORY_ROWS, "try", 5)
    store.save("al", noise_enrollment())
    assert store.memory.guard_state() == GuardState()
    prints = [AttemptPrint(serial, "al", "near", b"print") for serial in range(3)]
    decisions = [outcome(None, str(number)) for number in range(8)]
    store.memory.record([GuardState(6, 60.0, 1e9), *(SavePrint(p, ()) for p in prints[:2]), *decisions])
    store.memory.record([SavePrint(prints[2], (0,))])
    store.save("al", noise_enrollment(), replace=True)
    assert store.memory.guard_state() == GuardState(6, 60.0, 1e9)
    assert (store.memory.prints(), store.memory.history()) == (prints[1:], decisions[3:])


def test_an_idle_daemon_writes_nothing(store):
    written_ns = store.directory.stat().st_mtime_ns, store.file.stat().st_mtime_ns
    store.memory.record([Cue("accept")])
    store.revision()
    assert (store.directory.stat().st_mtime_ns, store.file.stat().st_mtime_ns) == written_ns


def test_remove_leaves_no_byte_of_a_person(store):
    traces = [b"Rumpelstiltskin", b"his print", b"his signature"]
    for seed in range(3):
        store.save(f"other {seed}", noise_enrollment(seed + 9))
        store.save("Rumpelstiltskin", noise_enrollment(seed), [counting_recipe("1", [])], replace=True)
        pcm = store.stored_takes("Rumpelstiltskin").phrase[0].pcm
        traces += [pcm[start : start + 16] for start in range(0, len(pcm), 500)]
    his = [SavePrint(AttemptPrint(n, "Rumpelstiltskin", "passed", b"his print" * 60), ()) for n in range(99)]
    others = outcome("other 1")
    entry = outcome("Rumpelstiltskin", "entry")
    entry = replace(entry, decision=replace(entry.decision, signature="his signature"))
    refusal = replace(outcome(None, "refusal"), user="Rumpelstiltskin")
    store.memory.record([*his, entry, refusal, others])
    assert sum(trace in store.file.read_bytes() for trace in traces) > 10

    store.remove("Rumpelstiltskin")
    store.erase_removed()
    store.memory.record([his[0], entry])
    everything = b"".join(contents(store.directory).values())
    assert [trace for trace in traces if trace in everything] == []
    assert (len(store.users()), store.retired_prints(["Rumpelstiltskin"])) == (3, {"Rumpelstiltskin": []})
    nameless = Outcome(replace(entry.decision, user=None, signature=None), "accept", None)
    assert store.memory.history() == [nameless, outcome(None, "refusal"), others, nameless]


def test_a_newer_format_is_refused_untouched(store):
    with closing(sqlite3.connect(store.file)) as connection:
        connection.execute("PRAGMA user_version = 3")
    before = contents(store.directory)
    with pytest.raises(StoreError, match=r"format 3.*upgrade"):
        Store.open(store.directory, create=True)
    assert contents(store.directory) == before


def test_a_locked_store_is_reported_as_busy(store):
    with closing(sqlite3.connect(store.file)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        with pytest.raises(StoreError, match="busy"):
            Store(store.directory, wait_s=0).users()


def test_noise_pushes_out_neither_entries_nor_tries_and_tries_push_out_no_entry(store, monkeypatch):
    monkeypatch.setattr(memory, "HISTORY_ROWS", dict.fromkeys(memory.HISTORY_ROWS, 3))
    store.save("al", noise_enrollment())
    store.memory_of("gate").record([outcome(None, kind="noise")])
    store.memory.record([outcome("al"), *[outcome(None)] * 9, *[outcome(None, kind="noise")] * 9])
    assert [entry.kind for entry in store.memory.history()] == ["accept", *["try"] * 3, *["noise"] * 3]
    assert len(store.memory_of("gate").history()) == 1
