"""The one module that imports the compiled kernel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgevoice._kernel import ffi, lib

__all__ = ["aligned", "ffi", "lib", "pointer"]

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


def aligned(array: NDArray[Any]) -> NDArray[Any]:
    """A flat copy that starts on a cache line. Vector loads that straddle two take twice as long."""
    spare = np.empty(array.nbytes + 64, np.uint8)
    skip = -int(ffi.cast("uintptr_t", pointer(spare))) % 64
    copy = spare[skip : skip + array.nbytes].view(array.dtype)
    copy.reshape(array.shape)[...] = array
    return copy


def pointer(array: NDArray[Any]) -> Any:
    """View a contiguous array as a C pointer. cffi refuses the call if the element type is wrong."""
    return ffi.from_buffer(_C_TYPES[array.dtype], array)
