"""The one module that imports the compiled kernel."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from edgevoice._kernel import ffi, lib

__all__ = ["aligned", "aligned_empty", "ffi", "lib", "pointer"]

_C_TYPES = {
    np.dtype(name): ffi.typeof(f"{c_name}[]")
    for name, c_name in {
        "float32": "float",
        "float64": "double",
        "int8": "int8_t",
        "int16": "int16_t",
        "int32": "int32_t",
        "uint8": "uint8_t",
        "uint32": "uint32_t",
        "uint64": "uint64_t",
    }.items()
}


def aligned_empty(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """It starts on a cache line. Vector loads that straddle two take twice as long."""
    spare = np.empty(size + 64, dtype)
    skip = -int(ffi.cast("uintptr_t", pointer(spare))) % 64 // spare.itemsize
    return spare[skip : skip + size]


def aligned(array: NDArray[Any]) -> NDArray[Any]:
    """A flat copy."""
    copy = aligned_empty(array.size, array.dtype)
    copy.reshape(array.shape)[...] = array
    return copy


def pointer(array: NDArray[Any]) -> Any:
    """View a contiguous array as a C pointer. cffi refuses the call if the element type is wrong."""
    return ffi.from_buffer(_C_TYPES[array.dtype], array)
