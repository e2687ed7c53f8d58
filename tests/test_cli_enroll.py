import dataclasses

import numpy as np
import pytest
import soxr
from fixtures.stores import contents, take_files
from fixtures.voices import GUEST, OTHER_PHRASE, STRANGER, save, speak

from edgevoice.adapters.store import Store
from edgevoice.adapters.store.recipes import digit_models, recipes_for, take_prints
from edgevoice.settings import Challenge, Settings


@pytest.fixture
def enroll(cli, tmp_path):
    """Enrols in the same folder that `owner_store` fills."""
    return lambda *args: cli("enroll", *args, "--store", tmp_path / "store")


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


def noise(seconds, level):
    return np.random.default_rng(0).normal(0, level, int(seconds * 16_000))


def digit_files(folder, takes):
    return [save(folder / f"{d}-{take}.wav", speak(str(d), take=take)) for d in range(10) for take in takes]


def test_enrolment_reports_strength_and_caches_what_the_daemon_needs(enroll, store, tmp_path):
    outcome = enroll("Zoe\u0308 B", *take_files(tmp_path))
    assert (outcome.status, outcome.err) == (0, "")
    assert outcome.out.startswith("Enrolled Zo\u00eb B: 3 takes of") and outcome.out.endswith(" phrase.\n")
    for recipe in recipes_for(Settings(), digits=False):
        assert store.models.derive(dataclasses.replace(recipe, build=None))["Zo\u00eb B"]
    assert len(take_prints(store)["Zo\u00eb B"]) == 3


def test_a_user_is_replaced_only_when_asked(cli, enroll, owner_store, tmp_path):
    before, new = contents(owner_store), take_files(tmp_path, text=OTHER_PHRASE, takes=range(4))
    outcome = enroll("owner", *new[:3])
    assert outcome.status == 2 and "--replace" in outcome.err
    assert enroll("owner", new[0], new[0], new[0], "--replace").status == 1
    assert contents(owner_store) == before
    assert enroll("owner", *new[:3], "--replace").status == 0
    rows = cli("verify", *take_files(tmp_path, takes=[3]), new[3], "--json", "--store", owner_store).rows
    assert [row["decision"] for row in rows] == ["reject", "accept"]


HOPELESS = {
    "no speech": lambda: noise(3, 1e-3),
    "same recording": lambda: np.pad(speak(take=0), 123) / 2,
    "too short": lambda: np.pad(speak(take=2)[12_000:16_800], 16_000),
    "too long": lambda: speak(", ".join([OTHER_PHRASE] * 8)),
    "clipped": lambda: np.clip(speak(take=2) * 100, -1, 1),
    "another phrase": lambda: speak(OTHER_PHRASE, take=2),
}


@pytest.mark.parametrize("reason", HOPELESS)
def test_a_hopeless_take_is_named_and_never_kept(enroll, store, tmp_path, reason):
    good, bad = take_files(tmp_path, takes=[0, 1, 3]), save(tmp_path / "bad.wav", HOPELESS[reason]())
    outcome = enroll("al", *good[:2], bad)
    assert outcome.status == 1 and not store.exists()
    assert any("bad.wav: left out" in line and reason in line for line in outcome.err.splitlines())
    assert enroll("al", *good, bad).status == 0 and store.user("al").takes == 3


FLAWED = {
    "clipped": lambda audio: np.clip(audio * 5, -1, 1),
    "too noisy": lambda audio: audio + noise(9, 0.012)[: len(audio)],
    "unlike the others": lambda _: speak(voice=STRANGER, take=2),
    "one take a file": lambda audio: np.concatenate([audio, speak(take=3)]),
}


@pytest.mark.parametrize("reason", FLAWED)
def test_a_flawed_take_is_kept_with_a_warning(enroll, tmp_path, reason):
    flawed = save(tmp_path / "flawed.wav", FLAWED[reason](speak(take=2)))
    outcome = enroll("al", *take_files(tmp_path, takes=[0, 1]), flawed)
    assert outcome.status == 0
    assert any("flawed.wav: warning" in line and reason in line for line in outcome.err.splitlines())


def test_a_copy_in_another_format_is_not_a_second_take(enroll, tmp_path):
    copy = save(tmp_path / "copy.mp3", soxr.resample(speak(take=0), 16_000, 44_100), 44_100)
    assert "same recording" in enroll("al", *take_files(tmp_path, takes=[0, 1]), copy).err


@pytest.mark.parametrize("gap_s", [0.5, 1.5])
@pytest.mark.parametrize("burst_s", [0.01, 0.3])
def test_a_loud_cough_or_click_does_not_spoil_a_take(cli, enroll, store, tmp_path, burst_s, gap_s):
    audio = np.concatenate([noise(1, 3e-4), speak(take=2), noise(1, 3e-4)])
    loud = np.flatnonzero(np.abs(audio) > 0.005)
    burst = noise(burst_s, 0.4) * np.linspace(1, 0, int(burst_s * 16_000))
    for start in (loud[0] - int(gap_s * 16_000) - len(burst), loud[-1] + int(gap_s * 16_000)):
        audio[max(0, start) : max(0, start) + len(burst)] += burst
    coughed = save(tmp_path / "cough.wav", np.clip(audio, -1, 1))
    outcome = enroll("al", *take_files(tmp_path, takes=[0, 1]), coughed)
    assert (outcome.status, outcome.err) == (0, "")
    assert len(store.enrollment("al").takes[2].speech) < loud[-1] - loud[0] + 6400
    assert cli("verify", *take_files(tmp_path, takes=[3]), "--store", store.directory).status == 0


def test_a_phrase_too_short_to_be_safe_is_refused(enroll, store, tmp_path):
    outcome = enroll("al", *take_files(tmp_path, text="go"))
    assert outcome.status == 1 and "too short" in outcome.err and not store.exists()


def test_an_unreadable_file_saves_nothing(enroll, store, tmp_path):
    outcome = enroll("al", *take_files(tmp_path), tmp_path / "missing.wav")
    assert outcome.status == 2 and "missing.wav" in outcome.err and not store.exists()


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["al", "a.wav", "b.wav"], "3 to 20 takes"),
        (["al", *["a.wav"] * 21], "3 to 20 takes"),
        (["al", "--takes", "1"], "3 to 20 takes"),
        (["al", "a.wav", "--takes", "4"], "for the microphone"),
        (["al", "--add", "--replace"], "not both"),
        (["a\tl", "a.wav"], "control"),
        (["al", "a.wav", "--add"], "not enrolled"),
        (["al", "--digits", "0.wav"], "not enrolled"),
        (["owner", "--digits", "10.wav"], "begin with its digit"),
        (["owner", "--digits", "zero-1.wav", "0_b.wav", "1.wav"], "takes of the digit 1, not 1"),
    ],
)
def test_bad_usage_is_refused_before_any_audio_is_read(enroll, owner_store, args, words):
    outcome = enroll(*args)
    assert outcome.status == 2 and words in outcome.err


def test_add_keeps_only_fresh_takes_of_the_same_voice_and_phrase(enroll, owner_store, store, tmp_path):
    for misfit in ({"voice": STRANGER, "takes": [4]}, {"text": OTHER_PHRASE, "takes": [4]}, {"takes": [0]}):
        assert enroll("owner", *take_files(tmp_path, **misfit), "--add").status == 1
    before = store.stored_takes("owner").phrase
    assert enroll("owner", *take_files(tmp_path, takes=[4]), "--add").status == 0
    assert store.stored_takes("owner").phrase[:-1] == before


def test_only_users_who_could_be_confused_are_warned_of(enroll, owner_store, tmp_path):
    assert enroll("guest", *take_files(tmp_path, GUEST, OTHER_PHRASE)).err == ""
    outcome = enroll("twin", *take_files(tmp_path, takes=[3, 4, 5]))
    assert outcome.status == 0 and "twin could be confused with owner;" in outcome.err


def test_digits_are_enrolled_extended_and_kept(cli, enroll, owner_store, store, tmp_path):
    challenge = Settings(challenge=Challenge(enabled=True))
    assert digit_models(store, challenge) == {}
    files = digit_files(tmp_path, [0, 1])
    assert "too few usable takes of 9" in enroll("owner", "--digits", *files[:-1], files[-2]).err
    assert enroll("owner", "--digits", *files).status == 0
    assert "--replace" in enroll("owner", "--digits", *files).err
    assert enroll("owner", "--digits", "--add", digit_files(tmp_path, [2])[7]).status == 0
    assert enroll("owner", *take_files(tmp_path, text=OTHER_PHRASE), "--replace").status == 0
    assert [len(takes) for takes in store.enrollment("owner").digits] == [2] * 7 + [3, 2, 2]
    assert list(digit_models(store, challenge)) == ["owner"]
    cli("export", tmp_path / "backup", "--store", owner_store)
    cli("import", tmp_path / "backup", "--store", tmp_path / "new")
    assert Store(tmp_path / "new").stored_takes("owner") == store.stored_takes("owner")


def test_real_speakers_are_enrolled_and_recognised(cli, enroll, store, trials):
    folders = sorted(trials.glob("enroll/*/*"))
    for folder in folders:
        assert enroll("/".join(folder.parts[-2:]), *sorted(folder.iterdir())).status == 0
    later = [trials / "quiet" / user.name / "04.wav" for user in store.users()]
    rows = cli("identify", *later, "--json", "--store", store.directory).rows
    right = sum(f"/{row['ranking'][0]['user']}/" in row["file"] for row in rows)
    assert right >= len(folders) - 1 > 10


def test_a_take_by_another_real_speaker_is_pointed_out(enroll, trials):
    pairs = list(zip(sorted(trials.glob("enroll/ar01/*")), sorted(trials.glob("enroll/ar03/*")), strict=True))
    warned = [
        "ar03" in enroll("al", "--replace", mine / "01.wav", mine / "02.wav", theirs / "01.wav").err
        for mine, theirs in pairs
    ]
    assert sum(warned) >= len(pairs) - 1 > 0
