"""Spreads jobs over every core."""

import os
import signal
import threading
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

from edgevoice.errors import EdgevoiceError

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

_work: Callable[[int], Any]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_all_cores(work: Callable[[Job], Outcome], jobs: Sequence[Job]) -> Generator[Outcome, None, None]:
    """Outcomes in the order of `jobs`. Workers are forked, so neither they nor `work` are ever pickled."""
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    # Only numbers are sent: on Python 3.11.2, a worker's death hangs a pool that is sending it much.
    workers = max(1, min(usable_cores(), len(jobs)))
    pool = ProcessPoolExecutor(workers, get_context("fork"), _adopt, (lambda number: work(jobs[number]),))
    try:
        yield from pool.map(_do, range(len(jobs)))
    except BrokenProcessPool as error:
        raise EdgevoiceError("a worker process was killed; the machine may be out of memory") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _adopt(work: Callable[[int], Any]) -> None:
    global _work
    _work = work
    # Ctrl-C reaches the whole process group, and the parent answers it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """The workers of a killed command would otherwise wait for a job for ever."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _do(number: int) -> Any:
    return _work(number)
