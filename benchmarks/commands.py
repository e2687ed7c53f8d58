"""Wall time of whole commands, at a usual size and at ten times that, and the size of an installation."""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import count, cycle, islice
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]


def seconds(*words) -> float:
    began_s = time.monotonic()
    done = subprocess.run(
        [sys.executable, "-m", "edgevoice", *map(str, words)], capture_output=True, text=True
    )
    if done.returncode and not (words[0] == "verify" and done.returncode == 1):
        raise SystemExit(f"edgevoice {words[0]} failed: {done.stderr}")
    return time.monotonic() - began_s


def median_s(words_of, runs: int = 3) -> float:
    return statistics.median(seconds(*words_of(run)) for run in range(runs))


def help_s() -> float:
    return median_s(lambda _: ["--help"], runs=11)


def command_seconds(trials: Path, scale: int) -> dict[str, float]:
    """With 20 users, 10 files to judge and 80 to evaluate, each times `scale`."""
    with tempfile.TemporaryDirectory() as scratch:
        scratch, names = Path(scratch), count()
        store = ("--store", scratch / "store")
        folders = islice(cycle(sorted(trials.glob("enroll/*/*"))), 20 * scale)
        enrolments = [seconds("enroll", next(names), *sorted(f.iterdir()), *store) for f in folders]
        files = sorted(trials.glob("quiet/*/*/*.wav"))[::5][: 10 * scale]
        for path in trials.glob("[eq]*/*/*/*.wav"):
            if path.parent.name in _phrases(trials, scale) and (scale > 1 or path.parts[-3] < "ar25"):
                (folder := scratch.joinpath("voices", *path.parts[-3:-1])).mkdir(parents=True, exist_ok=True)
                shutil.copy(path, folder)
        return {
            "enroll": statistics.median(enrolments[-5:]),
            "verify": median_s(lambda _: ["verify", *files, *store]),
            "identify": median_s(lambda _: ["identify", *files, *store]),
            "evaluate": median_s(lambda _: ["evaluate", scratch / "voices"]),
            "export": median_s(lambda run: ["export", scratch / f"{run}.backup", *store]),
            "import": median_s(lambda run: ["import", scratch / "0.backup", "--store", scratch / str(run)]),
        }


def _phrases(trials: Path, scale: int) -> list[str]:
    phrases = sorted({folder.name for folder in trials.glob("enroll/*/*")})
    return phrases if scale > 1 else [min(trials.glob("enroll/ar*/*")).name]


def installed_mb() -> float:
    """A new virtual environment, pip and byte code included."""
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([sys.executable, "-m", "venv", scratch], check=True)
        subprocess.run([f"{scratch}/bin/pip", "install", "--quiet", CHECKOUT], check=True)
        files = (path for path in Path(scratch).rglob("*") if path.is_file() and not path.is_symlink())
        return sum(path.stat().st_size for path in files) / 1e6
