"""One connection to a stream, as dated blocks. It ends in an AudioError as soon as the audio is not live."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass

import av
from av.stream import Discard

from edgevoice.adapters.decoding import Converter, audio_stream
from edgevoice.adapters.microphone import STALE_S, uptime_s
from edgevoice.adapters.network.address import Address
from edgevoice.adapters.network.timeline import Timeline
from edgevoice.errors import AudioError
from edgevoice.values import RATE_HZ, Floats

CONNECT_S, SILENCE_S = 6, 2
PUNCTUAL_S = 0.3
UNPUNCTUAL_FOR_S = 6
"""A delay that stays would slow every accept, and a new connection sheds it."""
_BLOCKED_S = 0.002

_NO_AUDIO = "it has no audio: turn audio on in the camera, as G.711, AAC or Opus"
_STALLED = "it has stopped sending"
_LATE = "its audio comes late: check the network, and use a cable or the camera's smaller stream"
_NOT_LIVE = "it has ended, or is not a live stream"
_CAUSES: dict[type[Exception], str] = {
    av.ExitError: _STALLED,
    av.HTTPNotFoundError: "it has no such stream: check the path in microphone.url",
    av.InvalidDataError: "it does not answer with an audio stream: check microphone.url",
    av.HTTPOtherClientError: "it refuses to send audio: check that its audio is turned on",
    av.EOFError: _NOT_LIVE,
}


class LoginRefused(AudioError):
    pass


@dataclass(frozen=True, slots=True)
class Arrival:
    audio: list[Floats] | None
    """Mono at RATE_HZ. None where audio was dropped."""
    captured_s: float
    newest: bool
    """It had to be waited for, so nothing more is queued."""


def receive(address: Address) -> Generator[Arrival, None, None]:
    try:
        timeout = CONNECT_S, SILENCE_S
        with av.open(
            address.url, options=address.options, timeout=timeout, metadata_errors="replace"
        ) as stream:
            yield from _arrivals(stream)
    # FFmpeg's errors quote the URL, so none is chained.
    except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
        raise LoginRefused("it refuses the login: check microphone.username and the password") from None
    except av.FFmpegError as error:
        trust = " and microphone.ca_file" if "ca_file" in address.options else ""
        cause = f"{error.strerror}: check that it is on, and microphone.url{trust}"
        raise AudioError(_CAUSES.get(type(error), cause)) from None
    raise AudioError(_NOT_LIVE)


def _arrivals(container: av.container.InputContainer) -> Iterator[Arrival]:
    if not (audio := audio_stream(container)):
        raise AudioError(_NO_AUDIO)
    for other in container.streams:
        if other is not audio:
            other.discard = Discard.all
    converter, timeline = Converter(RATE_HZ, "mono"), Timeline()
    punctual_s = asked_s = uptime_s()
    # Some formats hand over a discarded stream all the same, and it must not hide that the audio has stopped.
    for packet in container.demux():
        arrived_s = uptime_s()
        try:
            frames = audio.decode(packet) if packet.stream is audio else []
        except av.InvalidDataError:
            # A listener may join in the middle of a packet.
            frames = []
            yield Arrival(None, timeline.captured_s, newest=False)
        for frame in frames:
            length_s = frame.samples / frame.sample_rate
            live = timeline.advance(length_s, arrived_s)
            late_s = arrived_s - timeline.captured_s
            if late_s + length_s > STALE_S:
                raise AudioError(_LATE)
            if punctual := live and late_s < PUNCTUAL_S:
                punctual_s = arrived_s
            blocks = converter.push(frame)
            newest = punctual and arrived_s - asked_s > _BLOCKED_S
            yield Arrival(blocks if live else None, timeline.captured_s, newest)
        if arrived_s - punctual_s > UNPUNCTUAL_FOR_S:
            raise AudioError(_LATE if arrived_s - timeline.captured_s >= PUNCTUAL_S else _NOT_LIVE)
        asked_s = uptime_s()
