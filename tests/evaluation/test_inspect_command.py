import re
import subprocess
import sys

import numpy as np
import pytest
from fixtures.stores import take_files
from fixtures.voices import GUEST, OTHER_PHRASE, PHRASE, RATE_HZ, save, speak
from matplotlib.image import imread

ENGINES = ["fused", "tespap", "symbolic"]


@pytest.fixture
def inspect(cli, owner_store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda audio, *options: cli("inspect", save("take.wav", audio), "--store", owner_store, *options)


@pytest.mark.parametrize("engine", ENGINES)
def test_it_draws_the_decision_and_threshold_that_verify_gives(cli, inspect, owner_store, tmp_path, engine):
    for audio, verdict in (
        (speak(take=3), "Accepted as owner."),
        (speak(OTHER_PHRASE, GUEST), "Rejected as owner:"),
    ):
        outcome = inspect(audio, "--engine", engine, "-o", "why.svg")
        (row,) = cli("verify", "take.wav", "--json", "--engine", engine, "--store", owner_store).rows
        assert outcome.status == 0 and outcome.out.startswith(verdict)
        assert verdict.lower().startswith(row["decision"])
        picture = (tmp_path / "why.svg").read_text()
        for words in (
            "Waveform",
            "epochs",
            "Intervals" if engine == "symbolic" else "DTW path",
            f"{row['threshold']:.3f}",
        ):
            assert words in picture


def test_it_says_whether_the_voice_or_the_phrase_was_wrong(inspect):
    assert "passphrase" in inspect(speak(OTHER_PHRASE)).out
    assert "the phrase is right" in inspect(speak(voice="en-us+f4")).out


@pytest.mark.parametrize("engine", ["fused", "tespap"])
@pytest.mark.parametrize(
    ("words", "half"), [("shoes a fizzy gate tonight", 0), ("open the garden fish machine", 1)]
)
def test_the_costliest_stretch_is_where_the_wrong_words_are(inspect, engine, words, half):
    audio = speak(words)
    start_s, end_s = map(
        float, re.search(r"from (\S+) to (\S+) s", inspect(audio, "--engine", engine).out).groups()
    )
    middle_s = np.flatnonzero(np.abs(audio) > 0.01)[[0, -1]].mean() / RATE_HZ
    assert ((start_s + end_s) / 2 > middle_s) == half


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("samples", [1, RATE_HZ])
def test_silence_is_explained_and_drawn(inspect, tmp_path, samples):
    assert "no speech" in inspect(np.zeros(samples)).out
    assert imread(tmp_path / "take.inspect.png").std() > 0.01


def test_a_flaw_in_the_recording_is_named(inspect):
    assert "clipped" in inspect(np.clip(speak(OTHER_PHRASE) * 30, -1, 1)).out


def test_a_named_user_is_compared_and_their_name_stays_text(cli, inspect, owner_store, tmp_path):
    name = r"$\nope{ & <王>$"
    assert cli("enroll", name, *take_files(tmp_path, GUEST, OTHER_PHRASE), "--store", owner_store).status == 0
    outcome = inspect(speak(PHRASE, take=3), "--user", name)
    assert outcome.status == 0 and outcome.out.startswith(f"Rejected as {name}:")


def test_the_picture_never_overwrites_a_recording(inspect):
    outcome = inspect(speak(), "-o", "take.wav")
    assert outcome.status == 2 and ".png" in outcome.err


def test_neither_the_daemon_nor_evaluate_imports_matplotlib(owner_store, tmp_path):
    def imports(*args):
        command = [sys.executable, "-X", "importtime", "-c", "from edgevoice.cli import main; main()", *args]
        return subprocess.run(command, capture_output=True, text=True, check=True).stderr

    take = save(tmp_path / "take.wav", speak(take=3))
    for listed in (
        imports("run", "--input", take, "--broker", "none", "--store", owner_store),
        imports("evaluate", "-h"),
    ):
        assert "numpy" in listed and "matplotlib" not in listed
