"""The speeds in docs/figures.md, with the peer in the same run. $EDGEVOICE_SPEAKER_MODEL must name CAM++.

usage: python -m benchmarks.run TRIALS [decision|hour|live|commands ...]
"""

import json
import os
import sys
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from benchmarks import commands, decisions, live

PARTS = {
    "decision": decisions.decision_ms,
    "hour": decisions.hour_s,
    "live": live.measure,
    "commands": commands.measure,
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PARTS) or not os.getenv("EDGEVOICE_SPEAKER_MODEL"):
        raise SystemExit(__doc__)
    for part in sys.argv[2:] or PARTS:
        figures = json.loads(
            json.dumps(PARTS[part](Path(sys.argv[1]))), parse_float=lambda x: round(float(x), 2)
        )
        print(f"{part}:", *(f"  {name}: {figure}" for name, figure in figures.items()), sep="\n", flush=True)
