"""Streams a day of synthetic doorway sound through `edgevoice run`, and prints its memory every hour.

usage: python benchmarks/soak.py [HOURS]
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from fixtures.daemon import soak
from fixtures.stores import run_cli, take_files


def measure(hours: int = 24) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "store")
        run_cli("enroll", "owner", *take_files(Path(folder)), "--store", store)
        resident_mb, decisions = soak(store, stages=hours, minutes=60)
    print("resident MB by the hour:", *(f"{size:.1f}" for size in resident_mb))
    return {"first_hour_mb": resident_mb[0], "last_hour_mb": resident_mb[-1], "decisions": decisions}


if __name__ == "__main__":
    print(*(f"{key} {value:.5g}" for key, value in measure(*map(int, sys.argv[1:2])).items()), sep="  ")
