"""What counts as live audio, and which stream settings are refused. No network is used."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgevoice.adapters.network.address import stream_address
from edgevoice.adapters.network.timeline import MOST_AHEAD_S, Timeline
from edgevoice.errors import AudioError
from edgevoice.settings import Microphone

PACKET_S = 0.02


def followed(arrivals_s):
    """Whether each packet is live, and its date."""
    timeline = Timeline()
    live, dates_s = zip(
        *((timeline.advance(PACKET_S, at), timeline.captured_s) for at in arrivals_s), strict=True
    )
    return np.array(live), np.array(dates_s)


@given(st.floats(0.996, 1.004), st.floats(0, 0.25), st.sampled_from([1, 3, 16, 50]), st.integers(0, 99))
def test_drift_jitter_and_bunching_lose_no_audio_and_misdate_none(pace, jitter_s, bunch, seed):
    spoken_s = np.arange(1, 6001) * PACKET_S * pace
    sent_s = spoken_s[bunch - 1 :: bunch].repeat(bunch)
    delays_s = np.random.default_rng(seed).uniform(0, jitter_s, len(sent_s) // bunch).repeat(bunch)
    live, dates_s = followed(np.maximum.accumulate(sent_s + delays_s))
    assert live[1000:].all()
    assert np.abs(dates_s - spoken_s)[1000:].max() <= jitter_s + 0.02


@given(st.floats(0.5, 60), st.floats(1.1, 1000), st.integers(0, 500))
def test_a_backlog_is_dropped_at_any_pace_and_time_and_what_follows_is_heard(backlog_s, pace, before):
    queued = round(backlog_s / PACKET_S * pace / (pace - 1))
    live, _ = followed(np.cumsum([PACKET_S] * before + [PACKET_S / pace] * queued + [PACKET_S] * 100))
    gained_s = live[before : before + queued].sum() * PACKET_S * (1 - 1.03 / pace)
    assert gained_s <= (MOST_AHEAD_S + PACKET_S if before else 0)
    assert live[-70:].all()


@given(st.floats(0.1, 30))
def test_audio_held_up_by_a_stall_keeps_its_date(stall_s):
    spoken_s = np.arange(3000) * PACKET_S
    _, dates_s = followed(np.where(spoken_s > 5, np.maximum(spoken_s, 5 + stall_s), spoken_s))
    assert np.abs(dates_s - spoken_s).max() <= 0.006 * stall_s


@pytest.mark.parametrize(
    ("line", "cure"),
    [
        ("url: rtsp://admin:s3cr@cam/a", "password_file"),
        ("url: rtsp://admin:s3cr/#?@t@cam:554/a", "password_file"),
        ("url: rtsp://me@home.example:s3cr@cam/a", "password_file"),
        ("url: http://cam/flv?user=admin&password=s3cr", "{password}"),
        ("url: rtsp://cam/user=admin_password=s3cr_channel=1", "{password}"),
        ("name: rtsp://admin:s3cr@cam/a", "`url`"),
        ("url: admin:s3cr@cam/a", "rtsp://"),
        ("url: file:///s3cr.wav", "rtsp://"),
        ("url: rtsp://cam:s3cr/a", "rtsp://"),
        ("username: admin", "`url`"),
    ],
)
def test_a_bad_setting_names_its_cure_and_repeats_no_secret(cli, tmp_path, line, cure):
    (tmp_path / "c.yaml").write_text(f"microphone:\n  {line}\n")
    outcome = cli("users", "--config", tmp_path / "c.yaml")
    assert outcome.status == 2 and cure in outcome.err and "s3cr" not in outcome.err


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("RTSP://cam:554/s3cr?a=b@c", "rtsp://cam:554"),
        ("rtsp://admin@[::1]:8554/s3cr", "rtsp://[::1]:8554"),
        ("http://cam/s3cr?bypass=1", "http://cam"),
    ],
)
def test_a_stream_is_named_without_its_login_or_path(url, name):
    address = stream_address(Microphone(url=url))
    assert address.name == name and "s3cr" in address.url and "s3cr" not in repr(address)


def test_a_login_that_cannot_work_is_refused(tmp_path):
    (tmp_path / "key").write_text("ü" * 40)
    for settings, cause in [
        ({"url": "rtsp://cam/a", "password_file": str(tmp_path / "key")}, "needs microphone.username"),
        ({"url": "rtsp://cam/{password}"}, "set microphone.password_file"),
        ({"url": "rtsp://me@cam/a", "password_file": str(tmp_path / "key")}, "over 127 characters"),
        ({"url": "rtsp://me@cam/a", "password_file": str(tmp_path / "gone")}, "No such file"),
    ]:
        with pytest.raises(AudioError, match=cause):
            stream_address(Microphone(**settings))
