"""Runs one call in a new interpreter, whose libraries start afresh and whose memory is given back."""

import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import TypeVar

from edgevoice.errors import EdgevoiceError

LONGEST_S = 30

Outcome = TypeVar("Outcome")


def in_fresh_process(
    work: Callable[..., Outcome],
    *arguments: object,
    failure: type[EdgevoiceError],
    longest_s: float = LONGEST_S,
) -> Outcome:
    """`work` is a module's function. Our own errors are raised here as they are, and others as `failure`."""
    command, job = [sys.executable, "-P", "-m", __name__], pickle.dumps((work, arguments))
    try:
        done = subprocess.run(command, input=job, capture_output=True, check=True, timeout=longest_s)
    except subprocess.CalledProcessError as error:
        last_line = error.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise failure(f"a helping process failed with status {error.returncode}: {last_line}") from error
    except (OSError, subprocess.TimeoutExpired) as error:
        raise failure(f"a helping process failed: {error}") from error
    outcome: Outcome | EdgevoiceError = pickle.loads(done.stdout)
    if isinstance(outcome, EdgevoiceError):
        raise outcome
    return outcome


def _serve() -> None:
    work, arguments = pickle.load(sys.stdin.buffer)
    try:
        outcome = work(*arguments)
    except EdgevoiceError as error:
        outcome = error
    pickle.dump(outcome, sys.stdout.buffer)


if __name__ == "__main__":
    _serve()
