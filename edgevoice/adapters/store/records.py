"""Takes and models as bytes: MessagePack, which holds data and never code."""

from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta, Struct

from edgevoice.engines.protocol import Model
from edgevoice.enrollment import (
    DIGITS,
    FEWEST_DIGIT_TAKES,
    FEWEST_TAKES,
    MOST_DIGIT_TAKES,
    MOST_TAKES,
    Enrollment,
)
from edgevoice.values import RATE_HZ, Utterance

LONGEST_TAKE_S = 32
_FULL_SCALE = 32_767


class StoredTake(Struct, frozen=True):
    """16-bit samples scaled to the take's own peak, so that a quiet take loses no more than a loud one."""

    offset: Annotated[int, Meta(ge=0, le=2**48)]
    start: int
    end: int
    peak: Annotated[float, Meta(ge=1e-12, le=1e12)]
    pcm: Annotated[bytes, Meta(max_length=2 * LONGEST_TAKE_S * RATE_HZ)]

    def __post_init__(self) -> None:
        if len(self.pcm) % 2 or not self.offset <= self.start < self.end <= self.offset + len(self.pcm) // 2:
            raise ValueError("a take's speech lies outside its audio")

    @classmethod
    def of(cls, take: Utterance) -> "StoredTake":
        peak = max(float(np.abs(take.samples).max()), 1e-12)
        pcm = np.rint(take.samples.astype(np.float64) * (_FULL_SCALE / peak)).astype("<i2")
        return cls(int(take.offset), int(take.start), int(take.end), peak, pcm.tobytes())

    def utterance(self) -> Utterance:
        samples = np.frombuffer(self.pcm, "<i2") * (self.peak / _FULL_SCALE)
        return Utterance(self.offset, samples.astype(np.float32), self.start, self.end)


_DigitTakes = Annotated[
    tuple[StoredTake, ...], Meta(min_length=FEWEST_DIGIT_TAKES, max_length=MOST_DIGIT_TAKES)
]


class StoredTakes(Struct, frozen=True):
    phrase: Annotated[tuple[StoredTake, ...], Meta(min_length=FEWEST_TAKES, max_length=MOST_TAKES)]
    digits: tuple[_DigitTakes, ...]
    learned: Annotated[tuple[StoredTake, ...], Meta(max_length=MOST_TAKES)] = ()

    def __post_init__(self) -> None:
        if len(self.digits) not in (0, DIGITS):
            raise ValueError(f"there must be takes of all {DIGITS} digits or of none")

    @classmethod
    def of(cls, enrollment: Enrollment) -> "StoredTakes":
        digits = tuple(tuple(map(StoredTake.of, takes)) for takes in enrollment.digits)
        return cls(
            tuple(map(StoredTake.of, enrollment.takes)), digits, tuple(map(StoredTake.of, enrollment.learned))
        )

    def enrollment(self) -> Enrollment:
        digits = tuple(tuple(take.utterance() for take in takes) for takes in self.digits)
        phrase, learned = (tuple(take.utterance() for take in takes) for takes in (self.phrase, self.learned))
        return Enrollment(phrase, digits, learned)


class _Array(Struct, array_like=True):
    dtype: str
    shape: tuple[int, ...]
    data: memoryview


def pack_model(model: Model) -> bytes:
    arrays = {key: _Array(a.dtype.str, a.shape, memoryview(a.tobytes())) for key, a in model.items()}
    return msgspec.msgpack.encode(arrays)


def unpack_model(data: bytes | memoryview) -> Model:
    # Copied, because the kernel needs aligned arrays.
    return {
        key: np.frombuffer(array.data, array.dtype).reshape(array.shape).copy()
        for key, array in msgspec.msgpack.decode(data, type=dict[str, _Array]).items()
    }
