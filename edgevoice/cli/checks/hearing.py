"""What a few words at the door show: level and clipping, noise, bandwidth and echo."""

from collections.abc import Iterator

import numpy as np

from edgevoice.cli.checks import CheckResult
from edgevoice.cli.listening import SILENCE_DB, Heard
from edgevoice.daemon.health import DEAD_CURE
from edgevoice.dsp.acoustics import FADE_MS, LEAST_FADE_DB, NARROW_HZ, bandwidth_hz, fade_db
from edgevoice.values import Utterance

LOUD_BACKGROUND_DB = -35
ENOUGH_RISE_DB = 15
MEASURABLE_RISE_DB = 27
"""More noise than this hides both the treble and the echo."""
MOST_CLIPPED = 0.005

_NEARER = "move the microphone nearer the speaker's mouth"


def hearing_findings(heard: Heard, camera: bool) -> Iterator[CheckResult]:
    if max(heard.levels_db, default=SILENCE_DB) == SILENCE_DB:
        yield CheckResult("level", "fail", f"no signal at all: {DEAD_CURE}")
        return
    background_db, speech_db = np.percentile(heard.levels_db, (5, 90))
    gain = "the microphone's volume in the camera's settings" if camera else "the gain in alsamixer (F4)"
    yield _level(heard, speech_db, gain)
    yield _noise(heard, background_db, speech_db)
    if heard.utterance:
        measurable = speech_db - background_db >= MEASURABLE_RISE_DB
        yield _bandwidth(heard.utterance, measurable, camera)
        yield _echo(heard.utterance, measurable)


def _level(heard: Heard, speech_db: float, gain: str) -> CheckResult:
    if heard.clipped > MOST_CLIPPED:
        return CheckResult("level", "fail", f"{heard.clipped:.1%} of the signal clips: lower {gain}")
    if heard.flattened > MOST_CLIPPED:
        cure = f"turn off any boost or automatic gain, or lower {gain}"
        return CheckResult("level", "warn", f"{heard.flattened:.1%} of the signal clips at its peaks: {cure}")
    if heard.utterance:
        return CheckResult("level", "ok", f"speech at {speech_db:.0f} dBFS, with no clipping")
    return CheckResult("level", "warn", f"no speech heard: if you spoke, raise {gain}")


def _noise(heard: Heard, background_db: float, speech_db: float) -> CheckResult:
    cure = f"{_NEARER}, and out of the wind"
    if heard.utterance and (rise_db := speech_db - background_db) < ENOUGH_RISE_DB:
        return CheckResult("noise", "warn", f"speech only {rise_db:.0f} dB above the noise: {cure}")
    if background_db == SILENCE_DB:
        return CheckResult("noise", "ok", "a silent background")
    background = f"background at {background_db:.0f} dBFS"
    if background_db > LOUD_BACKGROUND_DB:
        return CheckResult("noise", "warn", f"loud {background}: lower the gain, or {cure}")
    return CheckResult("noise", "ok", background)


def _bandwidth(utterance: Utterance, measurable: bool, camera: bool) -> CheckResult:
    top_hz = bandwidth_hz(utterance.samples)
    reach = f"speech reaches {top_hz / 1000:g} kHz"
    if top_hz > NARROW_HZ:
        return CheckResult("bandwidth", "ok", reach)
    cure = "set the camera's audio to AAC or Opus at 16 kHz or more" if camera else "use a better microphone"
    if not measurable:
        cure = f"try again in quiet, and if it stays so, {cure}"
    harm = "which makes voices more alike"
    return CheckResult(
        "bandwidth", "warn", f"{reach} only, {harm}: {cure}; in any case, enrol on this microphone"
    )


def _echo(utterance: Utterance, measurable: bool) -> CheckResult:
    fall_db = fade_db(utterance.speech)
    fade = f"sound fades by {fall_db:.0f} dB in {FADE_MS} ms"
    if fall_db >= LEAST_FADE_DB:
        return CheckResult("echo", "ok", fade)
    if not measurable:
        return CheckResult("echo", "warn", f"too noisy to measure, or the echo is strong: {_NEARER}")
    cure = f"{_NEARER} and away from walls and glass, and enrol where you will stand"
    return CheckResult("echo", "warn", f"{fade} only, so the echo is strong: {cure}")
