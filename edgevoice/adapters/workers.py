"""Spreads jobs over every core."""

import os
import signal
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

from edgevoice.errors import EdgevoiceError

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

_work: Callable[[Any], Any]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_all_cores(work: Callable[[Job], Outcome], jobs: Sequence[Job]) -> Generator[Outcome, None, None]:
    """Outcomes in the order of `jobs`. Workers are forked, so `work` and all it holds are never pickled."""
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(max(1, min(usable_cores(), len(jobs))), get_context("fork"), _adopt, (work,))
    try:
        yield from pool.map(_do, jobs)
    except BrokenProcessPool as error:
        raise EdgevoiceError("a worker process was killed; the machine may be out of memory") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _adopt(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    # Ctrl-C reaches the whole process group, and the parent answers it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _do(job: Any) -> Any:
    return _work(job)
