"""Runs one call in a new interpreter, whose libraries start afresh and whose memory is given back."""

import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import TypeVar

from edgevoice.errors import AudioError

LONGEST_S = 30

Outcome = TypeVar("Outcome")


def in_fresh_process(work: Callable[..., Outcome], *arguments: object) -> Outcome:
    """`work` is a module's function. An AudioError that it raises is raised here."""
    command, job = [sys.executable, "-P", "-m", __name__], pickle.dumps((work, arguments))
    try:
        done = subprocess.run(command, input=job, capture_output=True, check=True, timeout=LONGEST_S)
    except (OSError, subprocess.SubprocessError) as error:
        raise AudioError(f"the process that handles sounds failed: {error}") from error
    outcome: Outcome | AudioError = pickle.loads(done.stdout)
    if isinstance(outcome, AudioError):
        raise outcome
    return outcome


def _serve() -> None:
    work, arguments = pickle.load(sys.stdin.buffer)
    try:
        outcome = work(*arguments)
    except AudioError as error:
        outcome = error
    pickle.dump(outcome, sys.stdout.buffer)


if __name__ == "__main__":
    _serve()
