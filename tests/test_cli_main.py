import os
import signal
import subprocess
import sys
from importlib.metadata import version

import pytest
from fixtures.stores import take_files
from fixtures.voices import save, speak
from hypothesis import given
from hypothesis import strategies as st

from edgevoice.cli import COMMANDS
from edgevoice.errors import EdgevoiceError
from edgevoice.names import printable, user_name

EDGEVOICE = [sys.executable, "-m", "edgevoice"]


def after_main(expression, *args, env=None):
    """Run the command in a fresh interpreter, and then evaluate an expression there."""
    script = (
        f"import atexit, os, sys; atexit.register(lambda: print({expression}))\nimport edgevoice.__main__"
    )
    done = subprocess.run([sys.executable, "-c", script, *args], capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[-1]


def test_help_imports_nothing_heavy():
    assert after_main("{'numpy', 'yaml', 'msgspec', 'sqlite3'} & sys.modules.keys()", "--help") == "set()"


def test_verify_uses_one_thread_and_no_sound_card(owner_store, tmp_path):
    probe = "len(os.listdir('/proc/self/task')), 'sounddevice' in sys.modules"
    args = ["verify", *take_files(tmp_path, takes=[3]), "--store", owner_store]
    assert after_main(probe, *args, env=os.environ | {"OPENBLAS_NUM_THREADS": "4"}) == "1 False"


def test_the_version_is_the_packages(cli):
    assert cli("--version").out == f"edgevoice {version('edgevoice')}\n"


@pytest.mark.parametrize("name", COMMANDS)
def test_every_listed_command_exists_and_takes_a_config(cli, name):
    outcome = cli(name, *["status"] * (name == "model"), "--help")
    assert outcome.status == 0 and "--config" in outcome.out and name in cli("--help").out


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["enrol"], "did you mean 'enroll'"),
        (["verify"], "Missing argument"),
        (["verify", "a.wav", "--engine", "best"], "'fused'"),
        (["users", "--store", ""], "cannot be empty"),
        (["users", "--config", "no\nsuch.yaml"], "cannot read no\\nsuch.yaml"),
        (["verify", "a.wav"], "there is no store"),
    ],
)
def test_bad_usage_has_status_2(cli, args, words):
    outcome = cli(*args)
    assert (outcome.status, outcome.out) == (2, "") and words in outcome.err


def test_an_option_beats_the_config_which_the_environment_may_name(cli, owner_store, tmp_path, monkeypatch):
    (tmp_path / "a.yaml").write_text(f"store: {owner_store.name}")
    monkeypatch.setenv("EDGEVOICE_CONFIG", str(tmp_path / "a.yaml"))
    assert "owner" in cli("users").out
    assert cli("users", "--store", tmp_path / "other").out == ""


def test_a_closed_pipe_ends_quietly_and_never_as_a_success(owner_store):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [*EDGEVOICE, "users", "--store", owner_store], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (2, b"")


def test_a_full_output_is_one_line(owner_store):
    with open("/dev/full", "wb") as full:  # noqa: PTH123
        done = subprocess.run(
            [*EDGEVOICE, "users", "--store", owner_store], stdout=full, stderr=subprocess.PIPE
        )
    assert (done.returncode, done.stderr) == (2, b"edgevoice: No space left on device\n")


def test_ctrl_c_is_one_line(owner_store, tmp_path):
    files = [save(tmp_path / "a.wav", speak(take=3)).name] * 20_000
    with subprocess.Popen(
        [*EDGEVOICE, "verify", *files, "--store", owner_store],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1] == b"edgevoice: interrupted\n"
    assert process.returncode == 130


@pytest.mark.parametrize(
    "name", ["\u674e\u660e", "O'Neil; --", "../a/#+", "\u0639\u0644\u06cc\u200c\u0631", "007"]
)
def test_any_sensible_text_is_a_name(name):
    assert user_name(f" {name} ") == name


@pytest.mark.parametrize("name", ["", " ", "\u200d", "a\nb", "\x1b[2J", "a\u202eb", "a\udcff", "a" * 65])
def test_a_name_that_could_mislead_is_refused(name):
    with pytest.raises(EdgevoiceError, match="user name"):
        user_name(name)


@given(st.text(max_size=8))
def test_a_stored_name_is_its_own_spelling(text):
    try:
        name = user_name(text)
    except EdgevoiceError:
        return
    assert user_name(name) == name == printable(name)
