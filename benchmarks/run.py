"""Every figure of docs/performance.md, with the peers in the same run.

usage: python -m benchmarks.run TRIALS [decision|listening|kernels|live|commands|size ...]
"""

import json
import os
import sys
from pathlib import Path

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")

from benchmarks import commands, decisions, kernels, live


def listening(trials: Path) -> dict:
    return {name: decisions.listening_percent(trials, scene) for name, scene in live.scenes().items()}


def whole_commands(trials: Path) -> dict:
    return {"help": commands.help_s()} | {f"x{n}": commands.command_seconds(trials, n) for n in (1, 10)}


PARTS = {
    "decision": decisions.decision_ms,
    "listening": listening,
    "kernels": lambda _: kernels.dtw_speedups() | {"coder_times_real_time": kernels.coder_times_real_time()},
    "live": live.measure,
    "commands": whole_commands,
    "size": lambda _: {"installed_mb": commands.installed_mb()},
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PARTS):
        raise SystemExit(__doc__)
    for part in sys.argv[2:] or PARTS:
        figures = json.loads(
            json.dumps(PARTS[part](Path(sys.argv[1]))), parse_float=lambda x: round(float(x), 3)
        )
        print(f"{part}:", *(f"  {name}: {figure}" for name, figure in figures.items()), sep="\n", flush=True)
