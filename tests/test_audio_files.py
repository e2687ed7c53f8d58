import io
import os
import select
import socket
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from fixtures.ears import likeness
from fixtures.voices import OWNER, STRANGER, save, speak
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
    assert rate_hz == (48_000 if container == "opus" else 16_000)
    assert whole.shape == (len(speak(take=3)) * rate_hz // 16_000, 1)
    with AudioFile(path) as file:
        assert np.array_equal(np.concatenate(list(file.blocks(777))), whole)


def ffmpeg(options, piped=False):
    def make(wav):
        out = wav.with_suffix(".out")
        command = ["ffmpeg", "-v", "error", "-y", "-i", wav, *options.split(), "-" if piped else out]
        return subprocess.check_output(command, stdin=subprocess.DEVNULL) or out.read_bytes()

    return make


def sox(kind):
    return lambda wav: subprocess.check_output(["sox", "-V1", wav, "-t", kind, "-"])


def flac(bits):
    def make(wav):
        pcm = np.rint(soundfile.read(wav)[0] * 2 ** (bits - 1)).astype("<i4") << (32 - bits)
        data = bytearray(save(io.BytesIO(), pcm, format="WAVEX", subtype="PCM_32").getvalue())
        data[38] = bits  # The valid bits of each sample.
        return subprocess.check_output(["flac", "-s", "--lax", "-c", "-"], input=data)

    return make


def claiming(size):
    def make(wav):
        data = bytearray(wav.read_bytes())
        data[4:8], data[40:44] = (size + 36).to_bytes(4, "little"), size.to_bytes(4, "little")
        return data

    return make


def without_last_page(wav):
    data = ffmpeg("-c:a libvorbis -page_duration 200000 -f ogg")(wav)
    return data[: data.rindex(b"OggS")]


def joined_mp3s(wav):
    lead_in = ffmpeg("-t 0.1 -f mp3")(wav) + ID3V1
    return lead_in + ffmpeg("-ar 44100 -ac 2 -f mp3")(wav)


ID3V1 = b"TAG" + "Tür".encode("latin-1").ljust(125, b"\0")
SAVED = {
    "piped variable-rate mp3": ffmpeg("-q:a 4 -f mp3", piped=True),
    "joined mp3s": joined_mp3s,
    "m4a": ffmpeg("-ar 44100 -f ipod"),
    "m4a from safari": ffmpeg("-ar 48000 -movflags empty_moov -frag_duration 1000000 -f mp4", piped=True),
    "apple lossless": ffmpeg("-c:a alac -f caf"),
    "aac": ffmpeg("-f adts"),
    "webm": ffmpeg("-c:a libopus -f webm", piped=True),
    "video": ffmpeg("-f lavfi -i color=s=64x64:d=4 -c:v mpeg4 -f mp4"),
    "wma": ffmpeg("-ar 44100 -f asf"),
    "7.1": ffmpeg("-ac 8 -c:a libvorbis -f ogg"),
    "g.711": ffmpeg("-ar 8000 -c:a pcm_mulaw -f wav"),
    "amr": sox("amr-nb"),
    "piped wav": ffmpeg("-f wav", piped=True),
    "piped flac": ffmpeg("-f flac", piped=True),
    "wav that claims 10 s": claiming(320_000),
    "wav that claims nothing": claiming(0),
    "ogg without its last page": without_last_page,
    "flac with an id3v1 tag": lambda wav: flac(16)(wav) + ID3V1,
    "mp3 with an id3v1 tag": lambda wav: ffmpeg("-f mp3")(wav) + ID3V1,
    **{f"{bits} bit flac": flac(bits) for bits in (12, 20, 32)},
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_file_as_people_save_it_is_read_whole_and_judged_alike(cli, owner_store, tmp_path, capfd, saved):
    files = []
    for voice in (OWNER, STRANGER):
        clean = speak(voice=voice, take=3)
        files.append(tmp_path / f"{voice}.wav")
        files[-1].write_bytes(SAVED[saved](save(tmp_path / "clean.wav", clean)))
        capfd.readouterr()
        audio, rate_hz = read_audio(files[-1])
        assert capfd.readouterr().err == ""
        assert len(audio) / rate_hz == pytest.approx(len(clean) / 16_000, abs=0.3)
        assert likeness(audio, rate_hz, clean) > (0.75 if saved == "amr" else 0.97)
    rows = cli("verify", *files, "--json", "--store", owner_store).rows
    assert [row["decision"] for row in rows] == ["accept", "reject"]


@pytest.mark.parametrize("saved", ["m4a", "piped wav"])
def test_verify_reads_a_file_from_a_pipe(launch, owner_store, tmp_path, saved):
    verify = launch("verify", "-", "--json", "--store", owner_store)
    verify.popen.stdin.write(SAVED[saved](save(tmp_path / "clean.wav", speak(take=3))))
    assert verify.finish() == 0
    assert [(row["file"], row["user"]) for row in verify.rows] == [("-", "owner")]


@pytest.mark.parametrize(("source", "cause"), [("/dev/null", "empty"), ("/dev/zero", "limit of 128 MiB")])
def test_empty_or_endless_standard_input_is_refused(monkeypatch, source, cause):
    with Path(source).open() as stdin, pytest.raises(AudioError, match=f"standard input: .*{cause}"):
        monkeypatch.setattr(sys, "stdin", stdin)
        read_audio("-")


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("kept", [0.7, 0.9, 0.99])
def test_a_cut_off_file_gives_what_it_holds(folder, tmp_path, container, kept):
    data = encoded(container, folder)
    (tmp_path / "cut").write_bytes(data[: int(len(data) * kept)])
    (part, rate_hz), (whole, _) = read_audio(tmp_path / "cut"), read_audio(folder / container)
    # An Ogg loses its whole last page, and a packet that was cut may decode to anything.
    assert len(part) > kept * len(whole) - 1.7 * rate_hz
    assert np.array_equal(part[:-2000], whole[: len(part) - 2000])


def said_until(share, take):
    whole = speak(take=take)
    return whole[: 11_200 + int(share * (len(whole) - 30_400))]


@pytest.mark.parametrize("share", [0.4, 0.47, 0.54, 0.61, 0.68, 0.75])
def test_enrolment_leaves_out_a_take_whose_phrase_is_cut_and_no_other(cli, tmp_path, share):
    takes = {"whole": speak(), "trimmed": bare(speak(take=1)), "stopped": said_until(1.1, 2)}
    takes["cut"] = said_until(share, 3)
    files = [save(tmp_path / f"{name}.wav", audio) for name, audio in takes.items()]
    for file in files[2:]:
        file.write_bytes(claiming(320_000)(file))
    outcome = cli("enroll", "owner", *files, "--store", tmp_path / "store")
    assert outcome.status == 0 and "3 takes" in outcome.out
    assert outcome.err.count("left out") == 1 and "cut.wav: left out: cut off" in outcome.err


def test_takes_that_are_all_cut_in_a_vowel_enrol_nobody(cli, tmp_path):
    files = []
    for take in range(3):
        audio = said_until(0.9, take)
        files.append(save(tmp_path / f"{take}.wav", audio[: 24_000 + np.abs(audio[24_000:]).argmax() + 160]))
    outcome = cli("enroll", "owner", *files, "--store", tmp_path / "store")
    assert (outcome.status, outcome.err.count("cut off")) == (1, 3)


def test_a_hole_in_the_middle_is_an_error(tmp_path):
    data = bytearray(SAVED["m4a"](save(tmp_path / "clean.wav", speak(take=3))))
    data[10_000:14_000] = b"\xff" * 4000
    (tmp_path / "holed").write_bytes(data)
    with pytest.raises(AudioError, match=r"damaged after 1\.\d s"):
        read_audio(tmp_path / "holed")


def test_a_file_is_only_ever_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "real.wav", speak(take=3))
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/real.wav"
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:4,\n{}\n#EXT-X-ENDLIST\n"
        for text in (
            playlist.format(url),
            playlist.format("real.wav"),
            "ffconcat version 1.0\nfile real.wav",
        ):
            Path("list.m3u8").write_text(text)
            with pytest.raises(AudioError, match="not a recording"):
                read_audio("list.m3u8")
        for name in (url, "concat:real.wav", "file:real.wav"):
            with pytest.raises(AudioError, match="No such file"):
                read_audio(name)
        assert not select.select([server], [], [], 0)[0]
    Path("real.wav").rename("pipe:0")
    assert len(read_audio("pipe:0")[0]) == len(speak(take=3))


def test_the_length_limit_does_not_rest_on_a_header(tmp_path):
    (tmp_path / "long").write_bytes(SAVED["piped flac"](save(tmp_path / "a.wav", np.zeros(61 * 16_000))))
    with pytest.raises(AudioError, match="longer than the limit of 60 s"):
        read_audio(tmp_path / "long")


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
    "not a recording": lambda path: path.write_text("shopping list\n" * 100),
    "holds no audio": lambda path: save(path, np.zeros(0)),
    "no audio in a known codec": lambda path: path.write_bytes(
        save(path, np.zeros(99)).read_bytes().replace(b"\x10\0\0\0\1\0", b"\x10\0\0\0\x77\x77")
    ),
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
        assert np.isfinite(audio).all() and 0 < len(audio) <= 60.25 * rate_hz
