"""How long commands on a store of many users hold up a live lock: python benchmarks/busy_store.py [USERS]

The lock hears a synthetic try after try, at the pace of a microphone. Each figure is the longest that any
40 ms block took, on the wall clock, while that command ran in another process.
"""

import logging
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from itertools import cycle
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from fixtures.daemon import EDGEVOICE
from fixtures.rig import Rig
from fixtures.stores import run_cli, take_files
from fixtures.voices import GUEST, OTHER_PHRASE, speak

from edgevoice.adapters.backup import SavedUser, write_backup
from edgevoice.adapters.store import Store

BLOCK = 640
AFTER_S = 4


def longest_block_s(rig: Rig, busy) -> float:
    audio, longest_s, until_s = speak(take=3), 0.0, np.inf
    for start in cycle(range(0, len(audio), BLOCK)):
        began_s = time.monotonic()
        rig.hear(audio[start : start + BLOCK])
        longest_s = max(longest_s, took_s := time.monotonic() - began_s)
        time.sleep(max(0, BLOCK / 16_000 - took_s))
        until_s = np.inf if busy() else min(until_s, began_s + AFTER_S)
        if began_s > until_s:
            break
    return longest_s


def measure(folder: Path, users: int) -> None:
    store, other = folder / "store", Store(folder / "other")
    run_cli("enroll", "owner", *take_files(folder), "--store", store)
    run_cli("enroll", "guest", *take_files(folder, GUEST, OTHER_PHRASE), "--store", other.directory)
    enrolled, takes = other.user("guest").enrolled, other.stored_takes("guest")
    write_backup(folder / "in", (SavedUser(f"guest {n}", enrolled, takes) for n in range(users)))
    rig = Rig(store, live=True)
    print(f"{'nothing':10} {longest_block_s(rig, lambda: False):.3f} s")
    for args in (["import", folder / "in"], ["export", folder / "out"], ["remove", "guest 0"]):
        with subprocess.Popen([*EDGEVOICE, *args, "--store", store], stdout=subprocess.DEVNULL) as command:
            print(f"{args[0]:10} {longest_block_s(rig, lambda: command.poll() is None):.3f} s")
    with closing(sqlite3.connect(store / "edgevoice.db")) as database, database:
        database.execute("DELETE FROM models WHERE user != 'owner'")
    rig = Rig(store, live=True)
    longest_s = longest_block_s(rig, lambda: len(rig.watcher.current().models.profiles) < users)
    print(f"{'rebuild':10} {longest_s:.3f} s, with {len(rig.decisions)} decisions meanwhile")


if __name__ == "__main__":
    logging.disable()
    with tempfile.TemporaryDirectory() as name:
        measure(Path(name), int(sys.argv[1]) if sys.argv[1:] else 200)
