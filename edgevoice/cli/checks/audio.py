"""The microphone, what it hears, and the loudspeaker."""

from collections.abc import Iterator

import click

from edgevoice.adapters.lending import Borrowed
from edgevoice.adapters.loudspeaker import cue_clips, play_clip, spoken, tones
from edgevoice.cli.checks import CheckResult
from edgevoice.cli.checks.hearing import hearing_findings
from edgevoice.cli.listening import open_ear
from edgevoice.errors import AudioError
from edgevoice.settings import Settings

LISTEN_S = 4
TEST_TONE_HZ = 440


def check_microphone(settings: Settings) -> Iterator[CheckResult]:
    try:
        with open_ear(settings) as ear:
            source = ear.microphone
            lent = ", through the running lock" if isinstance(source, Borrowed) else ""
            yield CheckResult(
                "microphone", "ok", f"{source.name}, {source.rate_hz} Hz, {source.channels} ch{lent}"
            )
            # Hisses show the bandwidth, and stops the echo.
            click.echo(
                'Say a few words, such as "six short steps", from where you stand at the door.', err=True
            )
            heard = ear.listen(LISTEN_S)
    except AudioError as error:
        yield CheckResult("microphone", "fail", str(error))
    else:
        yield from hearing_findings(heard, camera=bool(settings.microphone.url))


def check_sounds(settings: Settings) -> Iterator[CheckResult]:
    if not settings.audible:
        return
    try:
        cue_clips(settings.sounds)
        if settings.challenge.enabled:
            spoken([0])
        name = play_clip(tones([TEST_TONE_HZ] * 2), settings.sounds.speaker)
        yield CheckResult(
            "speaker", "ok", f"played two beeps on {name}; if you heard none, see alsamixer (F3)"
        )
    except AudioError as error:
        yield CheckResult("speaker", "fail", str(error))
