import multiprocessing
import os
import subprocess
import sys

import pytest

from edgevoice.adapters.workers import on_all_cores
from edgevoice.errors import EdgevoiceError


def test_every_core_has_a_worker(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2})
    all_three = multiprocessing.Barrier(3)
    assert sorted(on_all_cores(lambda _: all_three.wait(60), range(3))) == [0, 1, 2]


def test_a_worker_that_dies_is_an_error_not_a_hang():
    assert list(on_all_cores(lambda job: job * 2, range(9))) == list(range(0, 18, 2))
    with pytest.raises(EdgevoiceError, match="worker"):
        list(on_all_cores(os._exit, [1]))
    with pytest.raises(EdgevoiceError, match="worker"):
        list(on_all_cores(lambda _: os._exit(1), [bytes(1_000_000)] * 40))


def test_workers_end_with_a_command_that_is_killed():
    program = f"""
import os, time
from {on_all_cores.__module__} import on_all_cores
os.sched_getaffinity = lambda _: {{0, 1}}
list(on_all_cores(lambda _: os.write(1, b".") and time.sleep(100), range(2)))
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as command:
        assert command.stdout.read(2) == b".."
        command.kill()
        assert command.communicate(timeout=60)[0] == b""  # The pipe ends once no worker holds it.
