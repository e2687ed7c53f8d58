"""Audio files as float32 blocks of shape (frames, channels). A file that was cut off gives what it holds."""

import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Self

import numpy as np

from edgevoice.adapters.decoding import CONTAINERS, Converter, audio_stream
from edgevoice.errors import AudioError
from edgevoice.values import Floats

if TYPE_CHECKING:
    import av

STDIN = "-"
LONGEST_RECORDING_S = 60
LARGEST_STDIN_BYTES = 128 << 20
LOWEST_RATE_HZ, HIGHEST_RATE_HZ = 8000, 192_000
MOST_CHANNELS = 16
# Full scale is 1, but some programs save floats on the scale of 16-bit integers.
_LARGEST_SAMPLE = 2.0**16
# A tag between joined MP3s costs one packet. More than this would be a hole in a word.
_LONGEST_HOLE_S = 0.08
_OPTIONS = {
    "format_whitelist": CONTAINERS,
    "protocol_whitelist": "none",
    # Searching a WAV's samples for a hidden codec would take longer than judging them.
    "max_probe_packets": "1",
}


class AudioFile:
    """An open file, or STDIN, as a context manager. Errors name the file."""

    def __init__(self, path: Path | str) -> None:
        import av

        self._name = "standard input" if path == STDIN else path
        with ExitStack() as stack, self._explained():
            file = stack.enter_context(self._stdin() if path == STDIN else self._open(path))
            # FFmpeg never sees the name, so the content decides the format.
            container = av.open(file, "r", container_options=_OPTIONS, metadata_errors="replace")
            self._frames = self._decode(stack.enter_context(container))
            # Headers can be wrong about the rate and channels, and a decoded frame cannot.
            first = next(self._frames, None)
            if first is None:
                raise self._error("it holds no audio")
            self._first = first
            self.rate_hz, self.channels = first.sample_rate, first.layout.nb_channels
            if not LOWEST_RATE_HZ <= self.rate_hz <= HIGHEST_RATE_HZ:
                raise self._error(
                    f"its rate of {self.rate_hz} Hz is outside {LOWEST_RATE_HZ}-{HIGHEST_RATE_HZ} Hz"
                )
            if self.channels > MOST_CHANNELS:
                raise self._error(f"it has {self.channels} channels, and the limit is {MOST_CHANNELS}")
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def blocks(self, frames: int = 16_384, longest_s: float | None = None) -> Iterator[Floats]:
        total = 0
        with self._explained():
            for block in self._converted(frames):
                total += len(block)
                # Lossy formats pad a recording by a packet or two.
                if longest_s and total > (longest_s + 0.25) * self.rate_hz:
                    raise self._error(f"it is longer than the limit of {longest_s} s")
                if not np.abs(block).max() <= _LARGEST_SAMPLE:
                    raise self._error("it holds samples that are NaN, infinite or far beyond full scale")
                yield block

    def _open(self, path: Path | str) -> BinaryIO:
        status = Path(path).stat()
        if not stat.S_ISREG(status.st_mode):
            raise self._error(
                "it is a folder" if stat.S_ISDIR(status.st_mode) else "it is not a regular file"
            )
        if not status.st_size:
            raise self._error("the file is empty")
        return os.fdopen(os.open(path, os.O_RDONLY), "rb")

    def _stdin(self) -> BinaryIO:
        """Held whole, because an M4A's index follows its audio."""
        if sys.stdin is None or sys.stdin.isatty():
            raise self._error("pipe or redirect an audio file to it")
        data = sys.stdin.buffer.read(LARGEST_STDIN_BYTES + 1)
        if not data:
            raise self._error("it is empty")
        if len(data) > LARGEST_STDIN_BYTES:
            raise self._error(f"it is longer than the limit of {LARGEST_STDIN_BYTES >> 20} MiB")
        return io.BytesIO(data)

    def _decode(self, container: "av.container.InputContainer") -> Iterator["av.AudioFrame"]:
        """What cannot be decoded at either end is a tag or a cut. In the middle it is damage."""
        import av

        if not (stream := audio_stream(container)):
            raise self._error("it holds no audio in a known codec")
        heard_s = lost_s = 0.0
        with suppress(av.InvalidDataError):
            for packet in container.demux(stream):
                try:
                    frames = packet.decode()
                except av.FFmpegError:
                    length_s = float((packet.duration or 0) * packet.time_base)
                    frames = _pause(stream.codec_context.name, length_s)
                    lost_s += length_s if heard_s and not frames else 0
                for frame in frames:
                    if lost_s > _LONGEST_HOLE_S:
                        raise self._error(f"it is damaged after {heard_s:.1f} s")
                    heard_s += frame.samples / frame.sample_rate
                    yield frame

    def _converted(self, frames: int) -> Iterator[Floats]:
        converter = Converter(self.rate_hz, self._first.layout, frames)
        for frame in chain([self._first], self._frames):
            yield from converter.push(frame)
        yield from converter.finish()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        import av

        try:
            yield
        except av.FFmpegError as error:
            raise self._error("it is not a recording, or is too damaged to play") from error
        except OSError as error:
            raise self._error(error.strerror or str(error)) from error

    def _error(self, cause: str) -> AudioError:
        return AudioError(f"cannot read {self._name}: {cause}")


def _pause(codec: str, length_s: float) -> list["av.AudioFrame"]:
    """AMR marks a pause with packets that FFmpeg refuses to decode. Skipping them would join the words."""
    import av

    rate_hz = {"amrnb": 8000, "amrwb": 16_000}.get(codec, 0)
    if not (frames := round(length_s * rate_hz)):
        return []
    silence = av.AudioFrame.from_ndarray(np.zeros((1, frames), np.float32), "fltp", "mono")
    silence.sample_rate = rate_hz
    return [silence]


def read_audio(path: Path | str, longest_s: float | None = LONGEST_RECORDING_S) -> tuple[Floats, int]:
    """A whole recording, and its rate in Hz."""
    with AudioFile(path) as file:
        return np.concatenate(list(file.blocks(longest_s=longest_s))), file.rate_hz
