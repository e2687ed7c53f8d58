"""The wall clock, and whether to believe it."""

import ctypes
import time
from datetime import datetime

UNSYNCHRONIZED_US = 16_000_000
"""The kernel's largest error, which it reports from boot and after the clock is set by hand."""

_adjtimex = getattr(ctypes.CDLL(None), "adjtimex", None)
_Timex = ctypes.c_long * 64  # Room for struct timex. Zeros ask for no change.
_MAXERROR = 3


def local_time() -> datetime:
    """In the time zone that is set now. The C library would otherwise keep the one that it first read."""
    time.tzset()
    return datetime.now().astimezone()


def clock_synchronized() -> bool:
    """Whether a time server keeps the clock. systemd-timesyncd, chrony and ntpd all tell the kernel so."""
    timex = _Timex()
    return _adjtimex is not None and _adjtimex(timex) >= 0 and timex[_MAXERROR] < UNSYNCHRONIZED_US
