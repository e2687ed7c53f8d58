"""The lock, `doctor` and guided enrolment on a camera's stream, in real time."""

import base64
import os
import shutil
import socket
import sys
import tempfile
import threading
from contextlib import closing
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from signal import SIGCONT, SIGSTOP
from urllib.parse import parse_qs, urlsplit

import av
import numpy as np
import pytest
from fixtures.broker import eventually
from fixtures.cameras import HTTP_FORMATS, HttpCamera, RtspCamera
from fixtures.daemon import hiss, pcm, run_args, verdicts
from fixtures.ears import likeness
from fixtures.proxy import Proxy
from fixtures.voices import STRANGER, save, speak

from edgevoice.adapters.microphone import open_microphone
from edgevoice.settings import Microphone

PASSWORD = "s3cr@t:/#%41 ü+"


def saved_password(path, password=PASSWORD):
    path.touch(0o600)
    path.write_text(f"\ufeff{password}\r\n")
    return str(path)


def opened(**settings):
    return closing(open_microphone(Microphone(**settings), pytest.fail))


def first_fault(**settings):
    with opened(**settings) as microphone:
        return microphone.read(urgent=True).fault


def wait_for_health(heard, health):
    eventually(lambda: heard.events("microphone")[-1:] == [{"health": health}], 30)


@pytest.fixture
def stream_lock(launch, owner_store, write_config, broker):
    def start(url, env=None, **microphone):
        config = write_config(microphone={"url": url, **microphone})
        return launch(*run_args(owner_store, broker), *config, env=env).wait_for_log("listening")

    return start


@pytest.mark.parametrize(
    ("kind", "form"),
    [(RtspCamera, codec) for codec in ("g711", "aac", "opus")]
    + [(HttpCamera, form) for form in HTTP_FORMATS],
)
def test_each_kind_of_stream_is_heard_whole(camera, kind, form):
    door, blocks = camera(kind, form), []
    with opened(url=door.url) as microphone:
        door.start_playing(speak(take=3))
        while sum(block.length_s for block in blocks) < 5:
            blocks.append(microphone.read(urgent=len(blocks) > 4))
            assert not (blocks[-1].fault or blocks[-1].after_gap)
    assert likeness(np.concatenate([block.audio for block in blocks]), 16_000, speak(take=3)) > 0.93


def test_video_is_never_decoded(camera):
    door = camera(HttpCamera, "mpeg-ts with video")
    av.logging.set_level(av.logging.DEBUG)
    try:
        with av.logging.Capture(local=False) as lines:
            assert not first_fault(url=door.url)
    finally:
        av.logging.set_level(None)
    assert {line for _, source, line in lines if source == "h264" and "whitelist" in line}
    assert not {line for _, source, line in lines if source == "h264" and "Reinit context" in line}


def test_a_stream_that_is_joined_in_mid_packet_is_heard(camera):
    door = camera(HttpCamera)
    door.missed_bytes = 150
    assert not first_fault(url=door.url)


def test_the_owner_enters_and_a_killed_camera_is_reported_and_found_again(camera, stream_lock, broker):
    door, heard = camera(RtspCamera), broker.collect()
    lock = stream_lock(door.url)
    door.play(speak(voice=STRANGER))
    assert lock.wait_for_verdicts(1) == ["no_match"]
    door.kill()
    wait_for_health(heard, "stalled")
    door.start()
    wait_for_health(heard, "ok")
    door.play(speak(take=3))
    assert lock.wait_for_verdicts(2) == ["no_match", "owner"]
    assert "libportaudio" not in Path(f"/proc/{lock.popen.pid}/maps").read_text()
    assert lock.stop() == 0


@pytest.mark.parametrize("stalled", ["camera", "network", "lock"])
def test_a_phrase_that_was_held_up_never_opens(camera, stream_lock, stalled):
    door = camera(RtspCamera)
    with closing(Proxy(door.port)) as network:
        lock = stream_lock(network.url.replace("mqtt", "rtsp") + "/door")
        stall, resume = {
            "camera": (door.freeze, door.thaw),
            "network": (network.stall, network.resume),
            "lock": (lambda: lock.popen.send_signal(SIGSTOP), lambda: lock.popen.send_signal(SIGCONT)),
        }[stalled]
        stall()
        door.play(np.concatenate([speak(take=3), hiss(0.5)]))
        resume()
        lock.wait_for_log("the stream is back")
        door.play(hiss(1.5))
        assert lock.rows == []
        # Had the backlog been judged, this would be a replay.
        door.play(speak(take=3))
        assert lock.wait_for_verdicts(1) == ["owner"]


def test_a_phrase_that_a_server_kept_for_each_new_listener_never_opens(camera, stream_lock):
    door = camera(HttpCamera)
    door.backlog = pcm(hiss(1), speak(take=3)[:-16_000])
    lock = stream_lock(door.url)
    door.play(hiss(1.5))
    door.hang_up()
    lock.wait_for_log("the stream is back")
    door.play(hiss(1.5))
    assert lock.rows == []
    door.play(speak(take=3))
    assert lock.wait_for_verdicts(1) == ["owner"]


def test_a_lock_that_starts_before_its_camera_waits_and_feeds_the_watchdog(camera, stream_lock, broker):
    door, heard = camera(RtspCamera), broker.collect()
    door.kill()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")
        systemd.settimeout(20)
        env = {"NOTIFY_SOCKET": "@" + systemd.getsockname()[1:].decode(), "WATCHDOG_USEC": "4000000"}
        lock = stream_lock(door.url, env=os.environ | env)
        assert b"READY=1" in iter(lambda: systemd.recv(999), b"WATCHDOG=1")
        assert systemd.recv(999) in (b"WATCHDOG=1", b"STATUS=microphone missing, 0 overflows")
    wait_for_health(heard, "missing")
    assert {"health": "ok"} not in heard.events("microphone")
    assert lock.log.count("Connection refused") == 1
    door.start()
    wait_for_health(heard, "ok")


def test_the_password_comes_from_a_credential_and_is_shown_nowhere(
    camera, stream_lock, launch, owner_store, write_config, tmp_path
):
    door = camera(RtspCamera, login=("admin", PASSWORD))
    saved_password(tmp_path / "microphone_password")
    env = os.environ | {"CREDENTIALS_DIRECTORY": str(tmp_path)}
    lock = stream_lock(door.url, env=env, username="admin")
    config = write_config(microphone={"url": door.url, "username": "admin"})
    doctor = launch("doctor", "--store", owner_store, "--broker", "none", *config, env=env)
    doctor.wait_for_log("Say a few words")
    door.play(speak(take=3))
    assert doctor.finish() == 0, doctor.out
    door.kill()
    lock.wait_for_log("trying again")
    borrower = launch("doctor", "--store", owner_store, "--broker", "none", *config, env=env)
    assert borrower.finish() == 1 and "cannot hear the stream" in "".join(borrower.out)
    lock.wait_for_log("the microphone is back", 2)
    assert (lock.stop(), verdicts(lock.rows)) == (0, [])
    shown = "".join([lock.log, doctor.log, borrower.log, *doctor.out, *borrower.out])
    assert "through the running lock" in shown and "s3cr" not in shown


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become the service user")
def test_doctor_under_sudo_reads_the_credential_that_is_roots_alone(
    camera, launch, owner_store, write_config, tmp_path
):
    door = camera(RtspCamera, login=("admin", PASSWORD))
    saved_password(tmp_path / "microphone_password")
    env = os.environ | {"CREDENTIALS_DIRECTORY": str(tmp_path)}
    config = write_config(microphone={"url": door.url, "username": "admin"})
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        store = shutil.copytree(owner_store, Path(folder, "store"))
        for path in (store, *store.iterdir()):
            shutil.chown(path, "nobody")
        # Loaded beforehand, as this Python may be in a folder that is closed to other users.
        program = "import edgevoice.adapters.network.microphone; from edgevoice.cli import main; main()"
        arguments = "doctor", "--store", store, "--broker", "none", "--json", *config
        doctor = launch(*arguments, command=(sys.executable, "-c", program), env=env)
        doctor.finish()
    assert "checking as nobody" in "".join(doctor.out)
    assert [row["status"] for row in doctor.rows if row["check"] == "microphone"] == ["ok"], doctor.out[-1]


def test_doctor_names_a_wrong_password_and_a_narrow_band(camera, launch, owner_store, write_config, tmp_path):
    door = camera(RtspCamera, "g711", login=("admin", PASSWORD))

    def doctor(password):
        login = {"url": door.url.replace("//", "//admin@")}
        config = write_config(
            microphone=login | {"password_file": saved_password(tmp_path / "key", password)}
        )
        return launch("doctor", "--store", owner_store, "--broker", "none", "--json", *config)

    refused = doctor("s3cr-wrong")
    assert refused.finish() == 1
    assert "refuses the login" in refused.rows[-1]["detail"] and "s3cr" not in f"{refused.out}{refused.log}"
    admitted = doctor(PASSWORD).wait_for_log("Say a few words")
    door.play(speak(take=3))
    assert admitted.finish() == 0
    (bandwidth,) = (row for row in admitted.rows if row["check"] == "bandwidth")
    assert bandwidth["status"] == "warn" and "AAC or Opus" in bandwidth["detail"]


def test_someone_enrolled_through_a_g711_doorbell_enters_by_it(camera, launch, write_config, tmp_path):
    door = camera(RtspCamera, "g711")
    config = write_config(microphone={"url": door.url})
    guided = launch("enroll", "owner", "--takes", 3, "--store", tmp_path / "new", *config)
    for take in range(3):
        guided.wait_for_log(f"Take {take + 1} of 3")
        door.play(speak(take=take))
    guided.wait_for_log("Try it now")
    door.play(speak(take=4))
    assert guided.finish() == 0 and "Accepted" in guided.log, guided.log
    lock = launch(*run_args(tmp_path / "new"), *config).wait_for_log("listening")
    door.play(np.concatenate([speak(voice=STRANGER), speak(take=3)]))
    eventually(lambda: "owner" in verdicts(lock.rows))
    assert verdicts(lock.rows).count("owner") == 1 and lock.rows[-1]["user"] == "owner"


def test_a_password_stays_text_in_a_login_and_a_query(camera, tmp_path):
    door, file = camera(HttpCamera), saved_password(tmp_path / "key")
    door.challenges = True
    assert not first_fault(url=door.url + "?password={password}", username="a@b", password_file=file)
    path, login = door.requests[-1]
    assert parse_qs(urlsplit(path).query) == {"password": [PASSWORD]}
    assert base64.b64decode(login.split()[1]).decode() == f"a@b:{PASSWORD}"


def test_tls_trusts_only_the_named_authority(camera, authority):
    door = camera(HttpCamera, certificate=authority.issue("camera"))
    assert "ca_file" in first_fault(url=door.url).message
    assert not door.requests
    assert not first_fault(url=door.url, ca_file=authority.certificate)


@pytest.mark.parametrize(("path", "cause"), [("/door", "audio is turned on"), ("/dor", "no such stream")])
def test_a_stream_that_cannot_be_heard_says_why(camera, path, cause):
    fault = first_fault(url=camera(RtspCamera, "no audio").url.replace("/door", path))
    assert fault.health == "missing" and cause in fault.message


def test_a_recording_on_a_web_server_is_never_heard(tmp_path):
    save(tmp_path / "take.wav", speak(take=3))
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with opened(url=f"http://127.0.0.1:{server.server_port}/take.wav") as microphone:
            blocks = [microphone.read(urgent=True) for _ in range(3)]
        server.shutdown()
    assert all("not a live stream" in block.fault.message and not len(block.audio) for block in blocks)
