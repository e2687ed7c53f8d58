"""The lock at a microphone, through real PortAudio and ALSA."""

import os
import signal
import socket
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from fixtures.daemon import EDGEVOICE, run_args, verdicts
from fixtures.voices import STRANGER, speak

from edgevoice.adapters import microphone
from edgevoice.adapters.devices import Device, choose_device
from edgevoice.errors import AudioError

CARDS = [
    Device(0, "USB PnP Sound Device: Audio", 1, 44_100, False),
    Device(1, "seeed-2mic-voicecard: bcm2835-i2s", 2, 48_000, False),
    Device(2, "sysdefault", 128, 48_000, False),
    Device(3, "default", 128, 48_000, True),
]

# Four channels and no fewer, like a HAT. It opens, but this stack of plug-ins passes no audio.
HAT = """
pcm.hat {
  type multi
  slaves.a { pcm { type mmap_emul slave.pcm pulse } channels 4 }
  bindings { 0 { slave a channel 0 } 1 { slave a channel 1 } 2 { slave a channel 2 } 3 { slave a channel 3 } }
}
"""


@pytest.mark.parametrize(
    ("name", "index"),
    [(None, 3), ("default", 3), (" usb pnp ", 0), ("USB PnP Sound Device: Audio (hw:7,0)", 0), ("seeed", 1)],
)
def test_a_device_is_chosen_by_name_whatever_its_card_number(name, index):
    assert choose_device("microphone", name, CARDS).index == index


@pytest.mark.parametrize(
    ("name", "devices", "words"),
    [("blue", CARDS, "choose from: 'USB"), ("ic", CARDS, "several"), (None, [], "audio group")],
)
def test_a_name_that_fits_no_one_device_is_explained(name, devices, words):
    with pytest.raises(AudioError, match=words):
        choose_device("microphone", name, devices)


def test_devices_lists_both_kinds(launch, doorway):
    listing = launch("devices", "--json", env=doorway.env)
    assert listing.finish() == 0
    assert {row["kind"] for row in listing.rows if row["name"] == "pulse"} == {"microphone", "speaker"}


def test_an_i2s_like_microphone_opens_natively_and_systemd_is_told(
    live_lock, doorway, owner_store, broker, tmp_path, write_config
):
    heard = broker.collect()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(doorway.home / "notify"))
        env = {"NOTIFY_SOCKET": systemd.getsockname(), "WATCHDOG_USEC": "8000000"}
        lock = live_lock(owner_store, *write_config(microphone={"name": "PULSE"}), broker=broker, env=env)
        assert doorway.captures()[0].endswith("float32le 2ch 48000Hz")
        # An offset, 30 dB too little level, and a live channel that changes sides.
        for take, sides in ((3, [1, 0]), (4, [0, 1])):
            doorway.play((speak(take=take)[:, None] / 32 + 0.05) * sides)
        heard.wait_for(count=2)
        assert lock.stop() == 0
        systemd.settimeout(5)
        messages = list(iter(lambda: systemd.recv(999), b"STOPPING=1"))
    assert [event["user"] for event in heard.events() if event["user"]] == ["owner", "owner"]
    assert messages.index(b"READY=1") < messages.index(b"WATCHDOG=1")
    heard.wait_for_status("offline")


def test_a_card_is_opened_with_all_its_channels(live_lock, doorway, owner_store, write_config):
    with (doorway.home / ".asoundrc").open("a") as file:
        file.write(HAT)
    lock = live_lock(owner_store, *write_config(microphone={"name": "hat"}))
    assert "4 ch" in lock.log


def test_listening_loads_no_video_codec(live_lock, owner_store):
    libraries = Path(f"/proc/{live_lock(owner_store).popen.pid}/maps").read_text()
    assert "libportaudio" in libraries and "libavcodec" not in libraries


def test_a_card_that_refuses_48_khz_is_opened_at_its_own_rate(launch, doorway, owner_store):
    # No ALSA plug-in refuses a rate, so the lock asks for one that PulseAudio cannot give.
    code = (
        "from edgevoice.adapters import devices; devices.PREFERRED_RATE_HZ = 999_999;"
        "from edgevoice.cli import main; main()"
    )
    lock = launch(*run_args(owner_store), command=(sys.executable, "-c", code), env=doorway.env)
    lock.wait_for_log("44100 Hz")
    doorway.play(speak(take=3))
    assert lock.wait_for_verdicts(1) == ["owner"]


def test_speech_heard_while_the_process_was_suspended_never_opens(live_lock, doorway, owner_store):
    doorway.start_background()
    lock = live_lock(owner_store)
    doorway.play(speak(voice=STRANGER))
    lock.wait_for_verdicts(1)
    lock.popen.send_signal(signal.SIGSTOP)
    doorway.play(speak(take=3))
    lock.popen.send_signal(signal.SIGCONT)
    lock.wait_for_log("dropped (1 so far)")
    # Had the backlog been judged, this would be a second accept or a replay.
    doorway.play(speak(take=3))
    lock.wait_for_verdicts(2)
    assert (lock.stop(), verdicts(lock.rows)) == (0, ["no_match", "owner"])


def test_a_stall_is_reported_and_ends_the_process(live_lock, doorway, owner_store, broker):
    heard = broker.collect()
    lock = live_lock(owner_store, broker=broker)
    doorway.freeze()
    assert lock.finish() == 2
    heard.wait_for_status("offline")
    assert heard.events("microphone")[-1] == {"health": "stalled"}
    assert lock.log.count("stalled") == 1


def test_a_device_that_fails_is_reported_in_a_few_lines(live_lock, doorway, owner_store):
    lock = live_lock(owner_store)
    doorway.server.kill()
    assert lock.finish() == 2
    assert "the microphone 'default'" in lock.log
    assert len(lock.log.splitlines()) < 12


def test_a_missing_microphone_is_published(launch, doorway, owner_store, broker, write_config):
    lock = launch(
        *run_args(owner_store, broker), *write_config(microphone={"name": "usb 9"}), env=doorway.env
    )
    assert lock.finish() == 2
    assert "no free microphone is named 'usb 9'" in lock.log
    assert b"missing" in broker.retained()["edgevoice/door/microphone"]


def test_a_read_only_store_still_opens_and_remembers(launch, doorway, owner_store):
    (owner_store / "edgevoice.db").chmod(0o400)
    owner_store.chmod(0o500)
    # Root ignores permissions until it gives up this capability.
    humble = ("setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override") * (os.geteuid() == 0)
    lock = launch(*run_args(owner_store), command=(*humble, *EDGEVOICE), env=doorway.env)
    lock.wait_for_log("listening")
    doorway.play(np.tile(speak(take=3), 2))
    assert lock.wait_for_verdicts(2) == ["owner", "replay"]
    assert lock.stop() == 0
    assert lock.log.count("read-only") == 1


def test_a_second_lock_on_one_store_is_refused(live_lock, launch, doorway, owner_store):
    live_lock(owner_store)
    second = launch(*run_args(owner_store), env=doorway.env)
    assert second.finish() == 2
    assert "holds the microphone" in second.log


class Card:
    """Stands in for PortAudio's stream, to report what only real hardware does."""

    samplerate, blocksize, latency, read_available = 48_000, 1920, 0.03, 0

    def __init__(self, overflows):
        self.overflows, self.starts = iter(overflows), 0

    def read(self, frames):
        return np.zeros((frames, 1), np.float32), next(self.overflows)

    def start(self):
        self.starts += 1

    def abort(self):
        pass

    close = abort


def open_card(monkeypatch, card):
    monkeypatch.setattr(microphone, "find_device", lambda *_: CARDS[0])
    monkeypatch.setattr(microphone, "_open", lambda *_: card)
    return microphone.SoundCard(None, on_stall=pytest.fail)


def test_an_overflow_restarts_the_stream_and_is_marked(monkeypatch):
    card = Card([False, True, False])
    source = open_card(monkeypatch, card)
    blocks = [source.read(urgent=True) for _ in range(3)]
    source.close()
    assert [(len(block.audio), block.after_gap) for block in blocks] == [(1920, 0), (0, 1), (1920, 0)]
    assert card.starts == 2


@pytest.mark.parametrize(("pace", "late"), [(1.0, False), (1.01, False), (0.99, False), (1.5, True)])
def test_audio_that_falls_behind_the_clock_is_dropped_but_drift_is_not(monkeypatch, pace, late):
    source = open_card(monkeypatch, Card([False] * 9000))
    gaps = 0
    for period in range(9000):
        monkeypatch.setattr(time, "clock_gettime", lambda _, period=period: period * 0.04 * pace)
        gaps += source.read(urgent=True).after_gap
    source.close()
    assert bool(gaps) == late
