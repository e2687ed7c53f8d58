"""Runs one call in a new interpreter, whose libraries start afresh and whose memory is given back."""

import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import TypeVar

from edgevoice.errors import AudioError, EdgevoiceError

LONGEST_S = 30

Outcome = TypeVar("Outcome")


def in_fresh_process(
    work: Callable[..., Outcome], *arguments: object, longest_s: float = LONGEST_S
) -> Outcome:
    """`work` is a module's function. An error of ours that it raises is raised here."""
    command, job = [sys.executable, "-P", "-m", __name__], pickle.dumps((work, arguments))
    try:
        done = subprocess.run(command, input=job, capture_output=True, check=True, timeout=longest_s)
    except (OSError, subprocess.SubprocessError) as error:
        raise AudioError(f"a helping process failed: {error}") from error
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
