"""The unit, the installer, the demo, and the package as a user installs it."""

import os
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile
from fixtures.corpus import CAMPPLUS
from fixtures.daemon import CHECKOUT, EDGEVOICE, run_args, verdicts
from fixtures.stores import take_files
from fixtures.voices import STRANGER

LAST_RELEASE = "a4c6919"
UNIT = CHECKOUT / "systemd" / "edgevoice.service"


def sh(*command, status=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def copy_checkout(target):
    """What a clone holds, so that nothing is built in the checkout and no build product is relied on."""
    for name in sh("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=CHECKOUT).split("\0")[:-1]:
        if (CHECKOUT / name).is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, target / name)
    return target


def test_the_unit_verifies_and_is_hardened(tmp_path):
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("/opt/edgevoice/current/bin/edgevoice", sys.executable))
    assert UNIT.name not in sh("systemd-analyze", "verify", unit)
    sh("systemd-analyze", "security", "--offline=true", "--threshold=25", unit)


def test_the_relays_unit_verifies(tmp_path):
    shipped = UNIT.with_name("edgevoice-relay.service")
    unit = tmp_path / shipped.name
    unit.write_text(shipped.read_text().replace("/opt/edgevoice-relay/bin/python", sys.executable))
    assert unit.name not in sh("systemd-analyze", "verify", unit)


def test_the_unit_avoids_the_known_traps():
    settings = dict(line.split("=", 1) for line in UNIT.read_text().splitlines() if "=" in line)
    wanted = {"Type": "notify", "Restart": "always", "StartLimitIntervalSec": "0", "LimitCORE": "0"}
    assert settings.items() >= (wanted | {"User": "edgevoice", "DeviceAllow": "char-alsa rw"}).items()
    assert settings.keys() >= {"WatchdogSec", "LoadCredential"}
    assert not settings.keys() & {"PrivateDevices", "ProtectClock", "MemoryDenyWriteExecute", "MemorySwapMax"}
    assert "AF_UNIX" in settings["RestrictAddressFamilies"]


def test_the_scripts_pass_shellcheck():
    assert sh("shellcheck", "-x", "scripts/setup.sh", "scripts/install", "scripts/demo", cwd=CHECKOUT) == ""


def test_the_demo_shows_an_accept_and_a_reject():
    shown = sh(CHECKOUT / "scripts" / "demo", env=os.environ | {"EDGEVOICE_VENV": sys.prefix})
    assert "SYNTHETIC" in shown
    assert "accept  owner" in shown.partition("reached the subscriber")[2]


@pytest.mark.skipif(os.geteuid() != 0, reason="the installer needs root, even in a scratch root")
def test_install_upgrade_and_failed_upgrades(tmp_path, no_packages_env):
    source, root = copy_checkout(tmp_path / "source"), tmp_path / "scratch root"
    command, config = root / "usr/local/bin/edgevoice", root / "etc/edgevoice/config.yaml"
    current = root / "opt/edgevoice/current"
    # A systemd on which the service is running, and whose restarts fail while a marker exists.
    systemctl = tmp_path / "systemctl"
    systemctl.write_text('#!/bin/sh\n[ "$1" != restart ] || ! rm "$0.fail" 2>/dev/null\n')
    systemctl.chmod(0o755)
    env = no_packages_env | {"SYSTEMCTL": str(systemctl), "EDGEVOICE_CONFIG": str(config)}

    def install(status, model="none"):
        return sh(source / "scripts/install", "--root", root, "--model", model, status=status, env=env)

    def only_release():
        assert list((current.parent / "releases").iterdir()) == [current.resolve()]
        assert config.read_text().endswith("# mine\n")
        assert "owner" in sh(command, "users", env=env)
        return current.resolve()

    assert "could NOT be fetched" in install(0, tmp_path / "missing.onnx")
    assert (root / "etc/systemd/system/edgevoice@.service").exists()
    sh(command, "enroll", "owner", *take_files(tmp_path), env=env)
    config.write_text(config.read_text() + "# mine\n")
    uid = int((root / "etc/passwd").read_text().split(":")[2])
    store = root / "var/lib/edgevoice"
    assert {(p.stat().st_uid, p.stat().st_mode & 0o077) for p in (store, *store.iterdir())} == {(uid, 0)}
    assert (root / "etc/systemd/system/multi-user.target.wants/edgevoice.service").is_symlink()
    first = only_release()

    Path(f"{systemctl}.fail").touch()
    assert "the old one is back" in install(1)
    assert only_release() == first

    install(0, CAMPPLUS if CAMPPLUS.exists() else "none")
    assert ("Scoring with the CAM++" in sh(command, "model", "status", env=env)) == CAMPPLUS.exists()
    second = only_release()
    assert second != first

    (source / "edgevoice/daemon/service.py").write_text("raise SystemExit('broken')")
    assert "nothing was switched: broken" in install(1)
    assert only_release() == second


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory, no_packages_env):
    """Options for `launch` that run the installed command, away from the checkout."""
    folder = tmp_path_factory.mktemp(request.param)
    source = copy_checkout(folder / "source")
    if request.param == "wheel":
        sh(sys.executable, "-m", "build", "--no-isolation", source)
        (package,) = source.glob("dist/*-abi3-*.whl")
    else:
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "test"]):
            sh("git", *identity, *step, cwd=source)
        package = f"git+{source.as_uri()}"
    python = folder / "venv/bin/python"
    sh(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    sh(python, "-m", "pip", "install", package, env=no_packages_env)
    shutil.rmtree(source)
    where = sh(python, "-c", "import edgevoice.kernel as k; print(k)", env=no_packages_env, cwd=folder)
    assert str(folder / "venv") in where
    return {"command": [folder / "venv/bin/edgevoice"], "cwd": folder}


@pytest.fixture(params=["synthetic", "real"])
def recordings(request, tmp_path):
    """Takes to enrol, fresh takes by the owner, and the same phrase from others."""
    if request.param == "synthetic":
        others = take_files(tmp_path, STRANGER, takes=[0])
        return take_files(tmp_path), take_files(tmp_path, takes=[3, 4]), others
    trials = request.getfixturevalue("trials")
    phrase = min((trials / "enroll/ar01").iterdir())
    others = [min((trials / "quiet" / speaker / phrase.name).iterdir()) for speaker in ("ar02", "ar03")]
    return sorted(phrase.iterdir()), sorted((trials / "quiet/ar01" / phrase.name).iterdir()), others


def test_the_installed_package_decides_as_verify_does_and_mosquitto_hears(
    installed, recordings, launch, broker, no_packages_env, tmp_path, write_config
):
    enrol, owners, others = recordings
    options, store = installed | {"env": no_packages_env}, tmp_path / "store"
    assert launch("enroll", "alice", *enrol, "--store", store, **options).finish() == 0
    verify = launch("verify", *owners, *others, "--store", store, "--json", **options)
    verify.finish()
    opened = [row["user"] for row in verify.rows]
    assert opened.count("alice") >= len(owners) / 2
    assert not any(opened[len(owners) :])

    heard, config = broker.collect(), write_config(lockout={"tries": 100}, learning={"enabled": False})
    for file, row in zip([*owners, *others], verify.rows, strict=True):
        lock = launch(*run_args(store, broker), "--input", file, *config, **options)
        assert lock.finish() == 0
        assert verdicts(lock.rows) == verdicts([row])
        assert lock.rows[0]["score"] == pytest.approx(row["score"], abs=1e-3)
    assert [event["user"] for event in heard.wait_for(count=len(opened))] == opened


@pytest.mark.parametrize("installed", ["wheel"], indirect=True)
def test_the_installed_package_opens_through_portaudio(
    installed, recordings, launch, broker, doorway, no_packages_env, tmp_path
):
    enrol, owners, others = recordings
    options, store = installed | {"env": no_packages_env | doorway.env}, tmp_path / "store"
    options["env"]["PYTHONPATH"] = no_packages_env["PYTHONPATH"]
    assert launch("enroll", "alice", *enrol, "--store", store, **options).finish() == 0
    verify = launch("verify", *owners, "--store", store, "--json", **options)
    verify.finish()
    clearest = max(verify.rows, key=lambda row: row["score"])["file"]
    heard = broker.collect()
    doorway.start_background()
    launch(*run_args(store, broker), **options).wait_for_log("listening")
    for count, file in enumerate((others[0], clearest), 1):
        doorway.play(*soundfile.read(file))
        heard.wait_for(count=count)
    assert [event["user"] for event in heard.events()] == [None, "alice"]


@pytest.mark.parametrize("installed", ["wheel"], indirect=True)
def test_a_released_store_guards_an_intercom_with_campplus(
    installed, intercom_trials, campplus, launch, broker, doorway, no_packages_env, tmp_path
):
    """The last release enrols, and this one decides. The two speakers sound much alike."""
    if subprocess.run(["git", "cat-file", "-e", LAST_RELEASE], cwd=CHECKOUT).returncode:
        pytest.skip("needs the history of the last release")
    old, store = tmp_path / "old", tmp_path / "store"
    old.mkdir()
    sh("git", "archive", "-o", tmp_path / "old.tar", LAST_RELEASE, cwd=CHECKOUT)
    sh("tar", "-xf", tmp_path / "old.tar", cwd=old)
    sh(sys.executable, "setup.py", "build_ext", "--inplace", cwd=old)
    phrase = min((intercom_trials / "enroll/ar08").iterdir())
    sh(*EDGEVOICE, "enroll", "alice", *sorted(phrase.iterdir()), "--store", store, cwd=old)
    assert sqlite3.connect(store / "edgevoice.db").execute("PRAGMA user_version").fetchone() == (1,)

    env = no_packages_env | doorway.env | {"PYTHONPATH": no_packages_env["PYTHONPATH"]}
    env["EDGEVOICE_SPEAKER_MODEL"] = str(campplus)
    heard, options = broker.collect(), installed | {"env": env}
    doorway.start_background()
    lock = launch(*run_args(store, broker), **options).wait_for_log("listening")
    assert "scoring with the CAM++" in lock.log
    for count, speaker in enumerate(("ar28", "ar08"), 1):
        doorway.play(*soundfile.read(intercom_trials / "quiet" / speaker / phrase.name / "04.wav"))
        heard.wait_for(count=count)
    assert [event["user"] for event in heard.events()] == [None, "alice"]
