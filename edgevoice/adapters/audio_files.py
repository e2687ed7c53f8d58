"""Audio files as float32 blocks of shape (frames, channels). A file that is cut short is an error."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import numpy as np
import soundfile

from edgevoice.adapters.truncation import log_shows_truncation, mp3_is_truncated, ogg_is_truncated
from edgevoice.errors import AudioError
from edgevoice.values import Floats

LONGEST_RECORDING_S = 60
LOWEST_RATE_HZ, HIGHEST_RATE_HZ = 8000, 192_000
MOST_CHANNELS = 16
# Full scale is 1, but some programs save floats on the scale of 16-bit integers.
_LARGEST_SAMPLE = 2.0**16
_UNKNOWN_FRAMES = 2**62


class _Stream(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        # soundfile seeks after each read of a seekable file, which garbles MP3 and fails on streamed FLAC.
        return False


class AudioFile:
    """An open file, as a context manager. Errors name the file."""

    def __init__(self, path: Path | str) -> None:
        self._path = path
        with self._explained():
            status = Path(path).stat()
            if not stat.S_ISREG(status.st_mode):
                raise self._error(
                    "it is a folder" if stat.S_ISDIR(status.st_mode) else "it is not a regular file"
                )
            if not status.st_size:
                raise self._error("the file is empty")
            self._sound = self._open()
        self.rate_hz: int = self._sound.samplerate
        self.channels: int = self._sound.channels
        self._frames: int | None = self._sound.frames if self._sound.frames < _UNKNOWN_FRAMES else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._sound.close()

    def blocks(self, frames: int = 16_384, longest_s: float | None = None) -> Iterator[Floats]:
        """Truncation is reported before the first block, so that no part of such a file is ever judged."""
        most_frames = (longest_s or float("inf")) * self.rate_hz
        too_long = f"it is longer than the limit of {longest_s} s"
        if not LOWEST_RATE_HZ <= self.rate_hz <= HIGHEST_RATE_HZ:
            raise self._error(
                f"its rate of {self.rate_hz} Hz is outside {LOWEST_RATE_HZ}-{HIGHEST_RATE_HZ} Hz"
            )
        if self.channels > MOST_CHANNELS:
            raise self._error(f"it has {self.channels} channels, and the limit is {MOST_CHANNELS}")
        with self._explained():
            if (self._frames or 0) > most_frames:
                raise self._error(too_long)
            if self._is_truncated():
                raise self._error("it is truncated: it ends before its audio does")
            total = 0
            while len(block := self._sound.read(frames, dtype="float32", always_2d=True)):
                total += len(block)
                if total > most_frames:
                    raise self._error(too_long)
                if not np.abs(block).max() <= _LARGEST_SAMPLE:
                    raise self._error("it holds samples that are NaN, infinite or far beyond full scale")
                yield block
        if not total:
            raise self._error("it holds no audio")

    def _open(self) -> _Stream:
        # By descriptor, so that the content decides the format and the file's name does not.
        return _Stream(os.open(self._path, os.O_RDONLY))

    def _is_truncated(self) -> bool:
        if self._sound.format == "FLAC":
            return self._frames is not None and not self._has_frame(self._frames - 1)
        if check := {"OGG": ogg_is_truncated, "MP3": mp3_is_truncated}.get(self._sound.format):
            with Path(self._path).open("rb") as file:
                return check(file)
        return log_shows_truncation(self._sound.extra_info)

    def _has_frame(self, frame: int) -> bool:
        with self._open() as probe:
            try:
                probe.seek(frame)
                return len(probe.read(1)) == 1
            except soundfile.LibsndfileError:
                return False

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._error(error.strerror or str(error)) from error
        except soundfile.LibsndfileError as error:
            cause = error.error_string.rstrip(".")
            raise self._error(f"it is damaged, or is not WAV, FLAC, Ogg or MP3 audio ({cause})") from error

    def _error(self, cause: str) -> AudioError:
        return AudioError(f"cannot read {self._path}: {cause}")


def read_audio(path: Path | str, longest_s: float | None = LONGEST_RECORDING_S) -> tuple[Floats, int]:
    """A whole recording, and its rate in Hz."""
    with AudioFile(path) as file:
        return np.concatenate(list(file.blocks(1 << 17, longest_s))), file.rate_hz
