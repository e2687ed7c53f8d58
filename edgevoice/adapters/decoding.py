"""FFmpeg's frames as float32 blocks of shape (frames, channels), for files and network streams alike."""

from typing import TYPE_CHECKING

import numpy as np

from edgevoice.values import Floats

if TYPE_CHECKING:
    import av

CONTAINERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dhav,dss,eac3,flac,flv,ircam,loas,matroska,mov,mp3,mpeg,mpegts,"
    "nistsphere,ogg,qcp,tta,voc,w64,wav,wv"
)
"""Those that hold their own audio. FFmpeg would also follow playlists, and hear audio in some text."""


def audio_stream(container: "av.container.InputContainer") -> "av.AudioStream | None":
    """The first whose codec FFmpeg knows."""
    return next((stream for stream in container.streams.audio if stream.codec_context), None)


class Converter:
    """Gives one rate and layout, even where the source changes its own, as joined recordings do."""

    def __init__(self, rate_hz: int, layout: "av.AudioLayout | str", block_frames: int | None = None) -> None:
        self._target = rate_hz, layout, block_frames
        self._source: tuple[str, str, int] | None = None
        self._resampler: av.AudioResampler | None = None

    def push(self, frame: "av.AudioFrame") -> list[Floats]:
        blocks = []
        source = frame.format.name, frame.layout.name, frame.sample_rate
        if source != self._source:
            import av

            blocks = self.finish()
            rate_hz, layout, block_frames = self._target
            # A filter about as steep as the front end's own, and a downmix that adds no gain.
            options = {"filter_size": "64", "cutoff": "0.95", "rematrix_maxval": "1"}
            self._source = source
            self._resampler = av.AudioResampler("flt", layout, rate_hz, block_frames, options, threads=1)
        return blocks + self._resampled(frame)

    def finish(self) -> list[Floats]:
        return self._resampled(None)

    def _resampled(self, frame: "av.AudioFrame | None") -> list[Floats]:
        frames = self._resampler.resample(frame) if self._resampler else []
        return [np.asarray(out.to_ndarray(), np.float32).reshape(out.samples, -1) for out in frames]
