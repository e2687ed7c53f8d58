import os
import pwd
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
import soxr
from fixtures.ears import heard_in
from fixtures.voices import speak

from edgevoice.adapters.store import Store
from edgevoice.cli.checks import store as store_checks
from edgevoice.cli.checks.hearing import hearing_findings
from edgevoice.cli.listening import Heard
from edgevoice.events import GuardState
from edgevoice.settings import Settings
from edgevoice.values import Utterance

SPEECH = Utterance(0, np.zeros(9, np.float32), 0, 9)


def failures(rows):
    return {row["check"]: row["detail"] for row in rows if row["status"] == "fail"}


def test_a_sound_installation_passes_while_the_lock_runs(live_lock, launch, doorway, owner_store, broker):
    doorway.start_background()
    lock = live_lock(owner_store, broker=broker)
    doctor = launch("doctor", "--store", owner_store, "--broker", broker.url, "--json", env=doorway.env)
    doctor.wait_for_log("Say a few words")
    doorway.play(speak(take=3))
    assert doctor.finish() == 0, doctor.out
    found = {row["check"]: row for row in doctor.rows}
    assert set(found) == {
        "config",
        "scorer",
        "broker",
        "tls",
        "store",
        "clock",
        "microphone",
        "level",
        "noise",
        "bandwidth",
        "echo",
    }
    assert {row["status"] for check, row in found.items() if check != "clock"} == {"ok"}
    assert "through the running lock" in found["microphone"]["detail"]
    assert (lock.stop(), lock.rows) == (0, [])


def test_each_fault_is_named_with_its_cure(launch, doorway, broker, tmp_path):
    broker.stop()
    doctor = launch("doctor", "--store", tmp_path / "none", "--broker", broker.url, "--json", env=doorway.env)
    assert doctor.finish() == 1
    cures = {"broker": "start the broker", "store": "edgevoice enroll", "level": "alsamixer"}
    assert {
        check: cures[check] in detail for check, detail in failures(doctor.rows).items()
    } == dict.fromkeys(cures, True)
    assert not (tmp_path / "none").exists()


def test_a_bad_config_is_a_failed_check(cli, tmp_path):
    (tmp_path / "config.yaml").write_text("device: door\nsecurty: strict\n")
    outcome = cli("doctor", "--config", tmp_path / "config.yaml", "--broker", "none")
    assert outcome.status == 1
    assert outcome.out.startswith("fail  config") and "securty" in outcome.out


@pytest.mark.parametrize(
    ("speech", "clipped", "background_db", "speech_db", "statuses"),
    [
        (SPEECH, 0, -90, -55, ["ok", "ok"]),
        (SPEECH, 0.02, -50, -5, ["fail", "ok"]),
        (SPEECH, 0, -45, -38, ["ok", "warn"]),
        (None, 0, -25, -25, ["warn", "warn"]),
    ],
)
def test_level_and_noise(speech, clipped, background_db, speech_db, statuses):
    heard = Heard(speech, clipped, [background_db, speech_db] * 20, broken=False)
    assert [finding.status for finding in hearing_findings(heard, camera=False)][:2] == statuses


def in_a_stairwell(speech):
    echo = np.random.default_rng(0).normal(size=9600) * 10 ** (-3 * np.arange(9600) / 9600)
    return np.convolve(speech, echo / np.linalg.norm(echo))[: len(speech)]


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        (lambda x: x, {}),
        (lambda x: x / 100 + 0.2, {}),
        (lambda x: np.clip(x * 10, -1, 1), {"level": "lower the gain"}),
        (lambda x: np.clip(x * 10, -1, 1) / 5, {"level": "boost"}),
        (lambda x: soxr.resample(soxr.resample(x, 16_000, 8000), 8000, 16_000), {"bandwidth": "4 kHz only"}),
        (in_a_stairwell, {"echo": "away from walls"}),
    ],
    ids=["clean", "faint", "clipped", "clipped early", "telephone", "stairwell"],
)
def test_clipping_bandwidth_and_echo_are_each_named_with_a_cure(fault, named):
    findings = hearing_findings(heard_in(fault(speak("six short steps"))), camera=False)
    found = {finding.check: finding.detail for finding in findings if finding.status != "ok"}
    assert set(found) == set(named) and all(named[check] in found[check] for check in named), found


def test_a_clock_that_went_back_fails(owner_store, monkeypatch):
    monkeypatch.setattr(store_checks, "clock_synchronized", lambda: False)
    Store.open(owner_store).memory.record([GuardState(latest_unix_s=4e9)])
    (finding,) = store_checks.check_clock(Settings(store=str(owner_store)))
    assert finding.status == "fail" and "timedatectl" in finding.detail


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become the service user")
def test_under_sudo_it_finds_what_only_the_service_user_cannot_do(launch, doorway, owner_store, write_config):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        store = shutil.copytree(owner_store, Path(folder, "store"))
        for path in (store, *store.iterdir()):
            os.chown(path, pwd.getpwnam("nobody").pw_uid, -1)
        config = write_config(microphone={"name": "pulse"})
        config[1].chmod(0o600)
        doctor = launch("doctor", "--store", store, "--broker", "none", "--json", *config, env=doorway.env)
        assert doctor.finish() == 1, doctor.log
    failed = failures(doctor.rows)
    assert "nobody cannot read" in failed["user"]
    # Root's sound server is not the service's.
    assert set(failed) == {"user", "microphone"}
