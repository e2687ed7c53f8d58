"""Times rules, signed commands and mirroring: python benchmarks/household.py [USERS]...

The users are copies of one synthetic enrolment, and the history is full. Figures are medians on the wall
clock, and those of commands include starting Python.
"""

import logging
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from fixtures.broker import Mosquitto
from fixtures.controller import Controller
from fixtures.daemon import EDGEVOICE, Process, run_args
from fixtures.stores import outcome, run_cli, take_files

from edgevoice.adapters.backup import SavedUser, write_backup
from edgevoice.adapters.store import Store

ENTRIES = 40_000


def show(label: str, work, repeats: int = 5) -> None:
    times_s = []
    for _ in range(repeats):
        began_s = time.monotonic()
        work()
        times_s.append(time.monotonic() - began_s)
    print(f"  {label:22}{1000 * statistics.median(times_s):8.0f} ms")


def fill(folder: Path, users: int) -> Store:
    store = Store(folder / "store")
    run_cli("enroll", "0", *take_files(folder), "--uses", 100, "--store", store.directory)
    enrolled, takes = store.user("0").enrolled, store.stored_takes("0")
    write_backup(folder / "in", (SavedUser(str(number), enrolled, takes) for number in range(1, users)))
    run_cli("import", folder / "in", "--store", store.directory)
    store.memory.record([outcome("0")])
    with closing(sqlite3.connect(store.file)) as connection, connection:
        connection.executemany(
            "INSERT INTO history SELECT NULL, device, kind, user, data, hint FROM history LIMIT 1",
            [()] * ENTRIES,
        )
    return store


def measure(folder: Path, users: int) -> None:
    store, broker = fill(folder, users), Mosquitto(folder)

    def command(*args, directory=store.directory, **options) -> None:
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
        subprocess.run([*EDGEVOICE, *args, "--store", directory], check=True, **options)

    def mirror() -> None:
        sending = [*EDGEVOICE, "mirror", "--send", "--store", store.directory]
        with subprocess.Popen(sending, stdout=subprocess.PIPE) as sender:
            command("mirror", directory=folder / "mirror", stdin=sender.stdout)

    broker.start()
    with closing(broker), Process(*run_args(store.directory, broker), "--input", "-") as lock:
        lock.wait_for_log("listening")
        home = Controller(broker)
        home.pair(store.directory)
        show("spending a use", lambda: store.spend_use("0"))
        show("signed hello", home.hello)
        show("signed change of rule", lambda: home.ask("access", user="0", rule={"hours": ["tue"]}))
        for args in (["access", "0", "--suspend"], ["users"], ["status"], ["clear-lockout"]):
            show(args[0], lambda args=args: command(*args))
        show("first mirror", mirror, repeats=1)
        show("mirror again", mirror, repeats=3)


if __name__ == "__main__":
    logging.disable()
    os.environ["EDGEVOICE_CONFIG"] = os.devnull
    for count in map(int, sys.argv[1:] or (5, 200)):
        print(f"{count} users")
        with tempfile.TemporaryDirectory() as name:
            measure(Path(name), count)
