"""Times every command, at a usual size and at ten times that.

usage: python -m benchmarks.commands TRIALS [COMMAND ...]

The usual size is a store of 20 users, 200 remembered tries and 4,000 rows of history, with 10 files to judge,
a recording of 6 s, a minute of input and 80 files to evaluate. Both sizes use the built-in scorer. If
$EDGEVOICE_SPEAKER_MODEL names CAM++, the usual size is timed with it too for the commands that score, or both
sizes for the commands that are named. Figures include starting Python. Each is the median of three runs, or
one run that was long.
"""

import logging
import os
import resource
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import count, cycle, islice
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np

from benchmarks.dev import read, takes_in
from edgevoice.adapters.store import Entry, Store
from edgevoice.adapters.store.recipes import recipes_for
from edgevoice.adapters.store.records import StoredTakes
from edgevoice.enrollment import MOST_DIGIT_TAKES, MOST_TAKES, Enrollment
from edgevoice.events import AttemptPrint, SavePrint
from edgevoice.policy.prints import make_print
from edgevoice.settings import Settings
from edgevoice.values import RATE_HZ

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from fixtures.broker import Mosquitto
from fixtures.controller import Controller
from fixtures.daemon import EDGEVOICE, Process, hiss, run_args
from fixtures.pulse import Doorway
from fixtures.stores import outcome, take_files
from fixtures.voices import save, speak

USERS, PRINTS, HISTORY_ROWS, FILES, RECORDING_S, INPUT_S, EVALUATED_PHRASES = 20, 200, 4000, 10, 6, 60, 8
RUNS, LONG_RUN_S = 3, 0.6
SCORING = ("model", "verify", "identify", "bench", "evaluate", "run", "enroll, 3 takes")
MODEL = "EDGEVOICE_SPEAKER_MODEL"

Job = tuple[str, Callable[[], object]]


class Timing(NamedTuple):
    wall_s: float
    cpu_s: float
    """Of the processes that ended meanwhile."""


def timed(work: Callable[[], object]) -> Timing:
    runs: list[Timing] = []
    while len(runs) < RUNS and not (runs and runs[0].wall_s > LONG_RUN_S):
        began = _clocks()
        work()
        runs.append(Timing(*np.subtract(_clocks(), began).tolist()))
    return Timing(*map(statistics.median, zip(*runs, strict=True)))


def _clocks() -> Timing:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Timing(time.monotonic(), used.ru_utime + used.ru_stime)


def edgevoice(*words: object, **options) -> None:
    command = [*EDGEVOICE, *map(str, words)]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)
    if done.returncode and not (words[0] in ("verify", "doctor") and done.returncode == 1):
        raise SystemExit(f"edgevoice {words[0]} failed: {done.stderr}")


def filled_store(directory: Path, trials: Path, scale: int) -> Store:
    """Users are named by number. Each real enrolment is built once, and copied `scale` times."""
    store, recipes = Store.open(directory, create=True), recipes_for(Settings(), digits=False)
    for number, speaker in enumerate(sorted((trials / "enroll").iterdir())[:USERS]):
        takes = StoredTakes.of(Enrollment(tuple(takes_in(min(speaker.iterdir())))))
        built = [replace(r, build=mock.Mock(return_value=r.build(takes.enrollment()))) for r in recipes]
        store.save_all(Entry.of(str(number + copy * USERS), takes, built) for copy in range(scale))
    heard = make_print(takes.phrase[0].utterance().speech)
    prints = (SavePrint(AttemptPrint(serial, "0", "passed", heard), ()) for serial in range(PRINTS * scale))
    store.memory.record([*prints, *(outcome(str(number)) for number in range(USERS))])
    with closing(sqlite3.connect(store.file)) as connection, connection:
        copy = f"INSERT INTO history SELECT NULL, device, kind, user, data, hint FROM history LIMIT {USERS}"
        connection.executemany(copy, [()] * (HISTORY_ROWS * scale // USERS - 1))
    return store


def judging_jobs(trials: Path, scratch: Path, store: tuple, scale: int) -> Iterator[Job]:
    files = sorted(trials.glob("quiet/*/*/*.wav"))[::5][: FILES * scale]
    yield "verify", lambda: edgevoice("verify", *files, *store)
    yield "identify, 10 files", lambda: edgevoice("identify", *files[:FILES], *store)
    strangers = sorted(trials.glob("quiet/*/*/*.wav"))[-4 * scale :]  # No accept ends it early.
    speech = np.concatenate([read(path) for path in strangers])
    recording = save(scratch / "recording.wav", speech[: RECORDING_S * scale * RATE_HZ])
    yield "verify, one file", lambda: edgevoice("verify", recording, *store)
    yield "inspect", lambda: edgevoice("inspect", recording, "-o", scratch / "picture.png", *store)
    yield "bench", lambda: edgevoice("bench", *store)
    phrases = sorted(trials.glob("enroll/*/*"), key=lambda folder: folder.name)
    for folder in phrases[: EVALUATED_PHRASES * scale]:
        for part in (folder, trials.joinpath("quiet", *folder.parts[-2:])):
            shutil.copytree(part, scratch.joinpath("voices", *folder.parts[-2:]), dirs_exist_ok=True)
    yield "evaluate", lambda: edgevoice("evaluate", scratch / "voices")


def copying_jobs(scratch: Path, store: tuple) -> Iterator[Job]:
    backup, copies = scratch / "backup", (scratch / f"copy-{number}" for number in count())

    def mirror(directory: Path) -> None:
        with subprocess.Popen([*EDGEVOICE, "mirror", "--send", *store], stdout=subprocess.PIPE) as sender:
            edgevoice("mirror", "--replace", "--store", directory, stdin=sender.stdout)

    yield "export", lambda: edgevoice("export", backup, "--replace", *store)
    edgevoice("export", backup, "--replace", *store)
    yield "import", lambda: edgevoice("import", backup, "--store", next(copies))
    twin = Store(shutil.copytree(store[1], next(copies)))
    yield "mirror, nothing new", lambda: mirror(twin.directory)
    for user in twin.users()[::10]:
        twin.remove(user.name)
    twin.erase_removed()
    behind = iter([shutil.copytree(twin.directory, next(copies)) for _ in range(RUNS)])
    yield "mirror, a tenth new", lambda: mirror(next(behind))


def door_jobs(trials: Path, scratch: Path, store: tuple, scale: int) -> Iterator[Job]:
    with ExitStack() as stack:
        doorway, broker = stack.enter_context(Doorway()), stack.enter_context(closing(Mosquitto(scratch)))
        broker.start()
        doorway.start_background()

        def start(*words: object, until: str = "listening") -> Process:
            return Process(*words, env=doorway.env).wait_for_log(until)

        def start_and_kill(*words: object, **options: str) -> None:
            with start(*words, **options):
                pass

        run, at_broker = run_args(store[1], broker), ("--broker", broker.url, *store)
        yield "run, to listening", lambda: start_and_kill(*run)
        yield "watch, to watching", lambda: start_and_kill("watch", *at_broker, until="watching")
        yield "devices", lambda: edgevoice("devices", env=doorway.env)
        yield "doctor, listening 4 s", lambda: edgevoice("doctor", *at_broker, env=doorway.env)
        with start(*run).wait_for_log("connected"):
            for word in ("status", "clear-lockout", "pair"):
                yield word, lambda word=word: edgevoice(word, *store)
            (home := Controller(broker)).pair(store[1])
            yield "signed change of rule", lambda: home.ask("access", user="1", rule={"hours": ["tue"]})
    tries = islice(cycle(sorted(trials.glob("quiet/*/*/*.wav"))[::5]), 4 * scale)
    visits = np.concatenate(
        [np.append(read(path), hiss(INPUT_S))[: INPUT_S * RATE_HZ // 4] for path in tries]
    )
    (config := scratch / "config.yaml").write_text("learning: {enabled: false}")
    heard = ("--input", save(scratch / "input.wav", visits), "--config", config)
    yield "run --input", lambda: edgevoice(*run_args(store[1]), *heard)


def household_jobs(scratch: Path, store: tuple, scale: int) -> Iterator[Job]:
    for words in (["users"], ["history"], ["history", "-n", "10"], ["key"], ["forget", "--all"]):
        yield " ".join(words), lambda words=words: edgevoice(*words, *store)
    yield "access", lambda: edgevoice("access", "0", "--uses", 100, *store)
    takes, usual = take_files(scratch, takes=range(MOST_TAKES)), 3 if scale == 1 else MOST_TAKES
    yield "enroll, 3 takes", lambda: edgevoice("enroll", "new", *takes[:3], "--replace", *store)
    yield "enroll, 3 or 20 takes", lambda: edgevoice("enroll", "new", *takes[:usual], "--replace", *store)
    more = iter(take_files(scratch, takes=range(3, 3 + RUNS)))
    edgevoice("enroll", "grower", *takes[:3], *store)
    yield "enroll --add", lambda: edgevoice("enroll", "grower", next(more), "--add", *store)
    rounds = range(2 if scale == 1 else MOST_DIGIT_TAKES)
    digits = [
        save(scratch / f"{d}-{take}.wav", speak(str(d), take=take)) for d in range(10) for take in rounds
    ]
    yield (
        "enroll --digits, 20 or 100",
        lambda: edgevoice("enroll", "grower", *digits, "--digits", "--replace", *store),
    )
    leavers = count(2)
    yield "remove", lambda: edgevoice("remove", next(leavers), *store)


def jobs(trials: Path, scratch: Path, scale: int) -> Iterator[Job]:
    store = ("--store", filled_store(scratch / "store", trials, scale).directory)
    yield "--help", lambda: edgevoice("--help")
    yield "model status", lambda: edgevoice("model", "status")
    if Path(model := os.environ[MODEL]).is_file():
        elsewhere = os.environ | {"EDGEVOICE_MODEL_DIR": str(scratch)}
        yield "model fetch --from", lambda: edgevoice("model", "fetch", "--from", model, env=elsewhere)
    yield from judging_jobs(trials, scratch, store, scale)
    yield from copying_jobs(scratch, store)
    yield from door_jobs(trials, scratch, store, scale)
    yield from household_jobs(scratch, store, scale)


def timings(trials: Path, scale: int, scorer: str, commands: Sequence[str] = ()) -> dict[str, Timing]:
    environment = {MODEL: scorer, "EDGEVOICE_CONFIG": os.devnull}
    with tempfile.TemporaryDirectory() as scratch, mock.patch.dict(os.environ, environment):
        return {
            name: timed(work)
            for name, work in jobs(trials, Path(scratch), scale)
            if not commands or name.startswith(tuple(commands))
        }


def measure(trials: Path, commands: Sequence[str] = ()) -> dict[str, dict[str, Timing]]:
    columns = {"built-in": (1, "builtin", commands), "built-in x10": (10, "builtin", commands)}
    if Path(model := os.environ.get(MODEL, "")).is_file():
        columns |= {"CAM++": (1, model, commands or SCORING)}
        columns |= {"CAM++ x10": (10, model, commands)} if commands else {}
    return {title: timings(trials, *column) for title, column in columns.items()}


if __name__ == "__main__":
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    logging.disable()
    table = measure(Path(sys.argv[1]), sys.argv[2:])
    print(f"{'Seconds: wall (CPU)':28}", *(f"{title:>16}" for title in table))
    for name in dict.fromkeys(name for column in table.values() for name in column):
        cells = (
            "{:.2f} ({:.2f})".format(*column[name]) if name in column else "" for column in table.values()
        )
        print(f"{name:28}", *(f"{cell:>16}" for cell in cells))
