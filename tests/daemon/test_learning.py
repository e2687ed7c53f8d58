"""What the lock keeps of the tries that it hears: learned takes and near misses."""

import time

import numpy as np
import pytest
from fixtures.daemon import hiss
from fixtures.rig import Rig
from fixtures.stores import contents, take_files
from fixtures.voices import GUEST, OTHER_PHRASE, OWNER, STRANGER, speak

from edgevoice.adapters.added_takes import claim_near_miss
from edgevoice.adapters.store import Store
from edgevoice.adapters.store.recipes import enrolled_model
from edgevoice.errors import StoreError
from edgevoice.events import Lesson
from edgevoice.learning import MOST_LEARNED, new_takes, varied
from edgevoice.pipeline import utterances_in
from edgevoice.settings import Access, Learning, NearMisses, Settings, Sounds

KEEPING = NearMisses(enabled=True)


def take_of(audio):
    return utterances_in(Settings().endpoints, audio[:, None], 16_000)[0]


def noisy(take, level):
    audio = speak(take=take)
    return audio + hiss(9, level)[: len(audio)]


@pytest.fixture
def learned(cli, owner_store):
    return lambda store=owner_store: cli("users", "--json", "--store", store).rows[0]["learned"]


def test_accepts_become_a_bounded_set_beside_the_enrolled_takes(owner_store, learned):
    rig, enrolled = Rig(owner_store, learning=Learning()), Store(owner_store).stored_takes("owner").phrase
    for take in range(3, 10):
        rig.hear(speak(take=take))
    assert (rig.verdicts, learned()) == (["owner"] * 7, MOST_LEARNED)
    assert rig.store.stored_takes("owner").phrase == enrolled


def test_learning_can_be_turned_off(owner_store, learned):
    rig = Rig(owner_store, learning=Learning(enabled=False))
    rig.hear(speak(take=3))
    assert (rig.verdicts, learned()) == (["owner"], 0)


def test_backups_forgetting_and_replacing_cover_learned_takes(cli, owner_store, learned, tmp_path):
    def score(store):
        return cli("verify", *take_files(tmp_path, takes=[4]), "--json", "--store", store).rows[0]["score"]

    before, copy = score(owner_store), tmp_path / "copy"
    Rig(owner_store, learning=Learning()).hear(speak(take=3))
    (take,) = Store(owner_store).stored_takes("owner").learned
    cli("export", tmp_path / "backup", "--store", owner_store)
    cli("import", tmp_path / "backup", "--store", copy)
    assert learned(copy) == 1 and score(copy) == score(owner_store) != before
    restored = Rig(copy)
    restored.hear(speak(take=3))
    assert restored.verdicts == ["replay"]

    assert "1 learned take" in cli("forget", "OWNER", "--store", owner_store).out
    assert (learned(), score(owner_store)) == (0, before)
    assert take.pcm[20_000:20_100] not in b"".join(contents(owner_store).values())
    cli("enroll", "owner", "--add", *take_files(tmp_path, takes=[5]), "--store", copy)
    assert learned(copy) == 1
    cli("enroll", "owner", "--replace", *take_files(tmp_path, text=OTHER_PHRASE), "--store", copy)
    assert learned(copy) == 0


@pytest.mark.parametrize(
    ("take", "miss", "count"), [(OWNER, OWNER, 2), (OWNER, GUEST, 1), (STRANGER, OWNER, 0)]
)
def test_a_lesson_is_judged_against_the_enrolled_takes(owner_store, take, miss, count):
    store = Store(owner_store)
    lesson = Lesson("owner", take_of(speak(voice=take, take=3)), take_of(speak(voice=miss, take=4)))
    assert len(new_takes(Settings(), enrolled_model(store, Settings(), store.user("owner")), lesson)) == count


def test_learned_takes_cannot_vouch_for_another_voice(owner_store, learned):
    store = Store(owner_store)
    store.change_learned(
        store.user("owner"), lambda _: [take_of(speak(voice=GUEST, take=take)) for take in range(4)], []
    )
    rig = Rig(owner_store, learning=Learning())
    rig.hear(speak(voice=GUEST, take=5))
    assert (rig.verdicts, learned()) == (["owner"], 4)


def test_a_lesson_never_overwrites_a_new_enrolment(cli, owner_store, tmp_path):
    store = Store(owner_store)
    user = store.user("owner")
    cli("enroll", "owner", "--replace", *take_files(tmp_path, GUEST), "--store", owner_store)
    with pytest.raises(StoreError, match="changed meanwhile"):
        store.change_learned(user, lambda _: [take_of(speak(take=3))], [])


def test_a_full_set_keeps_its_odd_one_out():
    odd, usual = take_of(noisy(9, 0.02)), [take_of(speak(take=take)) for take in range(MOST_LEARNED)]
    kept = varied([odd, *usual[:-1]], usual[-1:])
    assert len(kept) == MOST_LEARNED and kept[0] is odd and kept[-1] is usual[-1]


@pytest.fixture
def missed(owner_store):
    """A voice much like the owner's has just been refused."""
    rig = Rig(owner_store, near_misses=KEEPING, access={"owner": Access(security="strict")})
    rig.hear(speak(voice="en+m4", take=3))
    assert rig.opened == []
    return rig.decisions[-1]


def test_a_near_miss_is_drawn_and_claimed(cli, owner_store, missed, tmp_path):
    drawn = cli("inspect", "--last", "-o", tmp_path / "last.png", "--store", owner_store)
    assert missed.time in drawn.out and (tmp_path / "last.png").stat().st_size
    claimed = cli("enroll", "owner", "--add", "--last", "--store", owner_store)
    assert "4 takes" in claimed.out, claimed.err
    assert "already one of the takes" in cli("enroll", "owner", "--add", "--last", "--store", owner_store).err


def test_the_history_says_what_to_change(cli, owner_store):
    Rig(owner_store).hear(np.clip(12 * speak(voice=STRANGER), -1, 1))
    assert "poor_audio  too loud: stand further back" in cli("history", "--store", owner_store).out
    assert cli("history", "--json", "--store", owner_store).rows[0]["hint"] == "too_loud"


def test_a_claim_names_its_decision(owner_store, missed):
    store = Store(owner_store)
    with pytest.raises(StoreError, match="no such near miss"):
        store.near_misses.last("owner", "another id")
    claim_near_miss(Settings(), store, store.user("owner"), store.near_misses.last("owner", missed.id))
    assert store.user("owner").takes == 4


@pytest.mark.parametrize("ending", ["expiry", "clock set back", "turned off", "forget", "remove"])
def test_a_near_miss_is_erased(cli, owner_store, missed, monkeypatch, tmp_path, write_config, ending):
    pcm, now_s = Store(owner_store).near_misses.last().take.pcm[20_000:20_100], time.time()
    assert pcm in b"".join(contents(owner_store).values())
    if ending in ("forget", "remove"):
        cli(ending, "owner", "--store", owner_store)
    else:
        hours = {"expiry": 25, "clock set back": -2, "turned off": 0}[ending]
        monkeypatch.setattr(time, "time", lambda: now_s + 3600 * hours)
        config, (talk,) = (
            write_config(near_misses={"enabled": bool(hours)}),
            take_files(tmp_path, text="hello", takes=[0]),
        )
        assert cli("run", "--input", talk, "--broker", "none", "--store", owner_store, *config).status == 0
    assert pcm not in b"".join(contents(owner_store).values())
    assert cli("inspect", "--last", "--store", owner_store).status == 2


def test_removing_a_user_erases_their_name_from_the_lockout(cli, owner_store):
    Rig(owner_store).hear(speak(voice=STRANGER))
    assert Store(owner_store).memory.guard_state().users == {"owner": (1, 0.0)}
    cli("remove", "owner", "--store", owner_store)
    assert b"owner" not in b"".join(contents(owner_store).values())


def test_a_refusal_is_due_a_fixed_time_after_its_audio(owner_store, monkeypatch):
    due = []

    class Loudspeaker:
        def play(self, sound, due_s):
            due.append((sound.sound, due_s))
            return False

    monkeypatch.setattr("fixtures.rig.uptime_s", lambda: 1e9)
    rig = Rig(owner_store, speaker=Loudspeaker(), sounds=Sounds(enabled=True))
    for audio in (speak(voice=STRANGER), speak(OTHER_PHRASE), speak(take=3)):
        rig.hear(audio)
    assert due[0] == due[1] and due[0][1] > 1e9 and due[2] == ("accept", 0)
