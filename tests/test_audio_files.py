import os
import subprocess
from functools import cache

import numpy as np
import pytest
import soxr
from fixtures.voices import STRANGER, save, speak
from hypothesis import given
from hypothesis import strategies as st

from edgevoice.adapters.audio_files import AudioFile, read_audio
from edgevoice.errors import AudioError

CONTAINERS = {
    "wav": {"format": "WAV"},
    "wavex": {"format": "WAVEX", "subtype": "PCM_24"},
    "rf64": {"format": "RF64"},
    "aiff": {"format": "AIFF"},
    "flac": {"format": "FLAC"},
    "ogg": {"format": "OGG", "subtype": "VORBIS"},
    "opus": {"format": "OGG", "subtype": "OPUS"},
    "mp3": {"format": "MP3"},
}


def bare(audio):
    loud = np.flatnonzero(np.abs(audio) > 0.005)
    return audio[loud[0] : loud[-1]]


# name: (suffix, rate in Hz, subtype, change)
FORMS = {
    "8 kHz": ("wav", 8000, "PCM_16", None),
    "8 bit": ("wav", 22_050, "PCM_U8", None),
    "24 bit": ("flac", 96_000, "PCM_24", None),
    "32 bit": ("wav", 48_000, "PCM_32", None),
    "float": ("wav", 44_100, "FLOAT", None),
    "float on an integer scale": ("wav", 16_000, "FLOAT", lambda x: x * 32_768),
    "vorbis": ("ogg", 44_100, "VORBIS", None),
    "opus": ("ogg", 48_000, "OPUS", None),
    "mp3": ("mp3", 44_100, None, None),
    "silent left": ("wav", 48_000, "PCM_16", lambda x: np.stack([0 * x, x], 1)),
    "one live of six": ("flac", 16_000, "PCM_16", lambda x: np.outer(x, [0, 0, 0, 1, 0, 0])),
    "dc offset": ("wav", 16_000, "PCM_16", lambda x: x + 0.3),
    "30 dB quiet": ("wav", 16_000, "PCM_16", lambda x: x / 31.6),
    "quiet with dc": ("wav", 48_000, "PCM_32", lambda x: x / 31.6 - 0.1),
    "no silence": ("wav", 16_000, "PCM_16", bare),
}


@cache
def encoded(container, folder):
    return save(folder / container, speak(take=3), **CONTAINERS[container]).read_bytes()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("audio")


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_files_decision(cli, owner_store, tmp_path, form):
    suffix, rate_hz, subtype, change = FORMS[form]
    files = []
    for name, clean in (("owner", speak(take=3)), ("stranger", speak(voice=STRANGER, take=3))):
        audio = soxr.resample(clean, 16_000, rate_hz)
        changed = change(audio) if change else audio
        files.append(save(tmp_path / f"{name}.wav", clean))
        files.append(save(tmp_path / f"{name} changed.{suffix}", changed, rate_hz, subtype=subtype))
    rows = cli("verify", *files, "--json", "--store", owner_store).rows
    assert [row["decision"] for row in rows] == ["accept", "accept", "reject", "reject"]


@pytest.mark.parametrize("container", CONTAINERS)
def test_blocks_of_any_size_join_into_the_whole_file(folder, tmp_path, container):
    path = tmp_path / "named wrongly.raw"
    path.write_bytes(encoded(container, folder))
    whole, rate_hz = read_audio(path)
    assert (whole.shape, rate_hz) == ((len(speak(take=3)), 1), 16_000)
    with AudioFile(path) as file:
        assert np.array_equal(np.concatenate(list(file.blocks(777))), whole)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("kept", [0.0005, 0.5, 0.9, 0.99])
def test_a_truncated_file_gives_no_audio_at_all(folder, tmp_path, container, kept):
    data = encoded(container, folder)
    (tmp_path / "cut").write_bytes(data[: int(len(data) * kept)])
    with pytest.raises(AudioError, match=r"truncated|damaged"), AudioFile(tmp_path / "cut") as file:
        next(file.blocks(100))


def test_an_ogg_cut_between_pages_is_truncated(folder, tmp_path):
    data = encoded("ogg", folder)
    (tmp_path / "cut").write_bytes(data[: data.rindex(b"OggS")])
    with pytest.raises(AudioError, match="truncated"):
        read_audio(tmp_path / "cut")


def test_a_wav_recorded_to_a_pipe_is_not_taken_for_truncated(tmp_path):
    (tmp_path / "a.wav").write_bytes(subprocess.check_output(["espeak-ng", "--stdout", "hello there"]))
    audio, rate_hz = read_audio(tmp_path / "a.wav")
    assert 0.5 < len(audio) / rate_hz < 3


def test_a_tagged_mp3_is_read_whole_and_in_silence(folder, tmp_path, capfd):
    tag = b"ID3\3\0\0\0\0\1\0" + bytes(128)
    (tmp_path / "a.mp3").write_bytes(tag + encoded("mp3", folder))
    assert len(read_audio(tmp_path / "a.mp3")[0]) == len(speak(take=3))
    assert capfd.readouterr().err == ""
    (tmp_path / "a.mp3").write_bytes(tag + encoded("mp3", folder)[:-1000])
    with pytest.raises(AudioError, match="truncated"):
        read_audio(tmp_path / "a.mp3")


def write_hour(path):
    header = bytearray(save(path, np.zeros(1), format="WAV").read_bytes()[:44])
    size = 3600 * 32_000
    header[4:8], header[40:44] = (size + 36).to_bytes(4, "little"), size.to_bytes(4, "little")
    path.write_bytes(header)
    os.truncate(path, size + 44)


def write_with(value):
    return lambda path: save(path, np.append(speak(take=3), value), subtype="FLOAT")


BAD_FILES = {
    "No such file": lambda path: None,
    "is empty": lambda path: path.touch(),
    "is a folder": lambda path: path.mkdir(),
    "not a regular file": os.mkfifo,
    "not WAV, FLAC, Ogg or MP3": lambda path: path.write_text("shopping list\n" * 100),
    "holds no audio": lambda path: save(path, np.zeros(0)),
    "NaN": write_with(np.nan),
    "infinite": write_with(-np.inf),
    "beyond full scale": write_with(1e30),
    "longer than the limit of 60 s": write_hour,
    "rate of 100 Hz": lambda path: save(path, np.zeros(100), 100),
    "64 channels": lambda path: save(path, np.zeros((100, 64))),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_named_with_its_cause_and_leaks_no_descriptor(tmp_path, cause):
    BAD_FILES[cause](tmp_path / "bad.wav")
    open_before = os.listdir("/proc/self/fd")  # noqa: PTH208
    with pytest.raises(AudioError, match=f"bad.wav: .*{cause}"):
        read_audio(tmp_path / "bad.wav")
    assert set(os.listdir("/proc/self/fd")) <= set(open_before)  # noqa: PTH208


def test_streaming_has_no_length_limit(tmp_path):
    write_hour(tmp_path / "hour.wav")
    with AudioFile(tmp_path / "hour.wav") as file:
        assert sum(len(block) for block in file.blocks()) == 3600 * 16_000


@given(
    container=st.sampled_from(list(CONTAINERS)),
    edits=st.dictionaries(st.integers(0, 99), st.integers(0, 255)),
)
def test_a_garbled_header_gives_sound_audio_or_an_audio_error(folder, container, edits):
    data = bytearray(encoded(container, folder))
    for position, byte in edits.items():
        data[position] = byte
    (folder / "garbled").write_bytes(data)
    try:
        audio, rate_hz = read_audio(folder / "garbled")
    except AudioError as error:
        assert "garbled" in str(error)
    else:
        assert np.isfinite(audio).all() and 0 < len(audio) <= 60 * rate_hz
