"""A print: enough of a recording to know a copy of it, and too little to play."""

import numpy as np

from edgevoice.values import Samples

PRINT_VERSION = 0


def make_print(samples: Samples) -> bytes:
    level = np.log(np.array([part.std() for part in np.array_split(samples, 64)]) + 1e-9)
    return bytes([PRINT_VERSION]) + np.packbits(np.diff(level) > 0).tobytes()
