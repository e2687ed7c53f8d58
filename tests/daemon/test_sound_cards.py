"""Loudspeakers through real PortAudio, and cards that only hardware could otherwise show."""

import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from fixtures.broker import eventually
from fixtures.daemon import hiss
from fixtures.voices import STRANGER, save, speak

from edgevoice.adapters import devices
from edgevoice.errors import AudioError

TWIN = "USB PnP Sound Device: Audio"
HUB = "devices/platform/scb/fd500000.pcie/pci0000:00/0000:00:00.0/0000:01:00.0/usb1/1-1"


def playing(doorway):
    """The format of each stream that ALSA's plug-in is playing."""
    listing = subprocess.check_output(["pactl", "list", "sink-inputs"], env=doorway.env, text=True)
    streams = [stream for stream in listing.split("Sink Input #") if "ALSA Playback" in stream]
    return [stream.split("Sample Specification: ")[1].splitlines()[0] for stream in streams]


def plug_in_speaker(doorway):
    """Returns the file that gets what the speaker `porch` plays."""
    played = doorway.home / "played.raw"
    with (doorway.home / ".asoundrc").open("a") as file:
        file.write(f'pcm.porch {{ type asym playback.pcm {{ type file file "{played}" slave.pcm pulse }} }}')
    return played


def test_a_sound_plays_at_the_rate_of_capture_and_loads_no_video_codec(
    live_lock, doorway, owner_store, write_config, tmp_path
):
    sounds = {"enabled": True, "reject": str(save(tmp_path / "long.wav", hiss(4), 22_050))}
    lock = live_lock(owner_store, *write_config(sounds=sounds))
    doorway.play(speak(voice=STRANGER))
    (stream,) = eventually(lambda: playing(doorway))
    assert stream.split()[-1] == doorway.captures()[0].split()[-1] == "48000Hz"
    assert "libavcodec" not in Path(f"/proc/{lock.popen.pid}/maps").read_text()


def test_a_speaker_that_is_plugged_in_late_is_found(live_lock, doorway, owner_store, write_config):
    doorway.start_background()
    lock = live_lock(owner_store, *write_config(sounds={"enabled": True, "speaker": "porch"}))
    doorway.play(speak(voice=STRANGER))
    lock.wait_for_log("no free speaker")
    played = plug_in_speaker(doorway)
    doorway.play(speak(take=3))
    eventually(lambda: played.exists() and any(played.read_bytes()))


def test_doctor_plays_through_the_speaker(launch, doorway, owner_store, write_config):
    def speaker_check():
        config = write_config(sounds={"enabled": True, "speaker": "porch"}, microphone={"name": "none such"})
        doctor = launch(
            "doctor", "--store", owner_store, "--broker", "none", "--json", *config, env=doorway.env
        )
        doctor.finish()
        return next(row["status"] for row in doctor.rows if row["check"] == "speaker")

    played = plug_in_speaker(doorway)
    assert speaker_check() == "ok" and any(played.read_bytes())
    # It is still listed, but takes no audio.
    played.unlink()
    played.mkdir()
    assert speaker_check() == "fail"


@pytest.fixture
def plug_in(monkeypatch, tmp_path):
    """Lays out sysfs and PortAudio's list for identical cards, given the port of each card number."""

    def plug(ports):
        cards = tmp_path / "-".join(ports)
        cards.mkdir()
        for number, port in enumerate(ports):
            (cards / f"card{number}").symlink_to(f"{tmp_path}/{HUB}/1-{port}/1-{port}:1.0/sound/card{number}")
        shape = {"max_input_channels": 1, "max_output_channels": 0, "default_samplerate": 44_100.0}
        listed = [{"index": n, "name": f"{TWIN} (hw:{n},0)", **shape} for n in range(len(ports))]
        default = SimpleNamespace(device={"input": -1, "output": -1})
        monkeypatch.setattr(devices, "CARDS", cards)
        monkeypatch.setattr(
            devices, "portaudio", lambda: SimpleNamespace(query_devices=lambda: listed, default=default)
        )

    return plug


def test_identical_cards_are_told_apart_by_port_whatever_their_numbers(cli, plug_in):
    plug_in(["1.2", "1.3"])
    hall, door = (row["name"] for row in cli("devices", "--json").rows)
    assert (hall, door) == (f"{TWIN} (usb-0000:01:00.0-1.2)", f"{TWIN} (usb-0000:01:00.0-1.3)")
    assert devices.find_device("microphone", f"{TWIN} (hw:1,0)").index == 1
    with pytest.raises(AudioError, match=r"several microphones match.*1\.2\).*1\.3\)"):
        devices.find_device("microphone", TWIN)
    for ports in (["1.3", "1.2"], ["1.4", "1.2", "1.3"], ["1.3"]):
        plug_in(ports)
        assert devices.find_device("microphone", door).index == ports.index("1.3")
    # The microphone in the hall must never stand in for the one at the door.
    plug_in(["1.2"])
    assert [row["name"] for row in cli("devices", "--json").rows] == [TWIN]
    with pytest.raises(AudioError, match="no free microphone"):
        devices.find_device("microphone", door)
