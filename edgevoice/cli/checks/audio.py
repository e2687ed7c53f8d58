"""The microphone, what it hears, and the loudspeaker."""

from collections.abc import Iterator

import click
import numpy as np

from edgevoice.adapters.devices import find_device
from edgevoice.adapters.lending import Borrowed
from edgevoice.adapters.speaker import cue_clips, spoken
from edgevoice.cli.checks import Finding
from edgevoice.cli.listening import SILENCE_DB, Heard, open_ear
from edgevoice.daemon.health import DEAD_CURE
from edgevoice.errors import AudioError
from edgevoice.settings import Settings

LISTEN_S = 4
LOUD_BACKGROUND_DB = -35
ENOUGH_RISE_DB = 15
MOST_CLIPPED = 0.005


def check_microphone(settings: Settings) -> Iterator[Finding]:
    try:
        with open_ear(settings) as ear:
            source = ear.microphone
            lent = ", through the running lock" if isinstance(source, Borrowed) else ""
            yield Finding(
                "microphone", "ok", f"{source.name}, {source.rate_hz} Hz, {source.channels} ch{lent}"
            )
            click.echo("Say a few words, from where you stand at the door.", err=True)
            heard = ear.listen(LISTEN_S)
    except AudioError as error:
        yield Finding("microphone", "fail", str(error))
    else:
        yield from sound_levels(heard)


def sound_levels(heard: Heard) -> Iterator[Finding]:
    if max(heard.levels_db, default=SILENCE_DB) == SILENCE_DB:
        yield Finding("level", "fail", f"no signal at all: {DEAD_CURE}")
        return
    background_db, speech_db = np.percentile(heard.levels_db, (5, 90))
    if heard.clipped > MOST_CLIPPED:
        yield Finding("level", "fail", "the signal clips: lower the capture gain in alsamixer (F4)")
    elif heard.utterance:
        yield Finding("level", "ok", f"speech at {speech_db:.0f} dBFS")
    else:
        yield Finding("level", "warn", "no speech heard: if you spoke, raise the gain in alsamixer (F4)")
    cure = "move the microphone nearer the speaker's mouth, and out of the wind"
    background = (
        "a silent background" if background_db == SILENCE_DB else f"background at {background_db:.0f} dBFS"
    )
    if heard.utterance and speech_db - background_db < ENOUGH_RISE_DB:
        yield Finding(
            "noise", "warn", f"speech only {speech_db - background_db:.0f} dB above the noise: {cure}"
        )
    elif background_db > LOUD_BACKGROUND_DB:
        yield Finding("noise", "warn", f"loud {background}: lower the gain, or {cure}")
    else:
        yield Finding("noise", "ok", background)


def check_sounds(settings: Settings) -> Iterator[Finding]:
    if not (settings.sounds.enabled or settings.challenge.enabled):
        return
    try:
        cue_clips(settings.sounds)
        if settings.challenge.enabled:
            spoken([0])
        yield Finding("speaker", "ok", find_device("speaker", settings.sounds.speaker).name)
    except AudioError as error:
        yield Finding("speaker", "fail", str(error))
