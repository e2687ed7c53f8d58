"""Makes everything that the fused engine learns: python -m training CORPUS CAMPPLUS

It writes the encoder's weights, the linear maps and the calibration into the package, and a record here.
Run it again after an interruption, and it resumes from what it left in the work folder.
"""

import argparse
import hashlib
import json
from pathlib import Path

import torch

from edgevoice.engines.fused.calibration import CALIBRATION
from edgevoice.engines.fused.conditions import PROJECTIONS
from edgevoice.engines.fused.encoder import WEIGHTS
from training.calibrate import calibrate
from training.encoder.export import export
from training.encoder.train import train
from training.projections import fit_projections

RECORD = Path(__file__).with_name("record.json")
SEED, CYCLES = 0, (10_000, 13_000)
LOG_LINES = 12


def checksum(folder: Path) -> str:
    """Of the names and contents of the files under it."""
    digest = hashlib.sha256()
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        digest.update(f"{path.relative_to(folder)}\0".encode() + path.read_bytes())
    return digest.hexdigest()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path, help="holds the train and dev splits")
    parser.add_argument("campplus", type=Path, help="only its calibration is fitted to it")
    parser.add_argument("--work", type=Path, default=Path("build/training"), help="empty it to train afresh")
    parser.add_argument(
        "--keep-encoder", action="store_true", help="fit the rest to the weights in the package"
    )
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    record = json.loads(RECORD.read_text()) if args.keep_encoder else {}
    record["corpus_sha256"] = {split: checksum(args.corpus / split) for split in ("train", "dev")}
    if not args.keep_encoder:
        encoder, log = train(args.corpus / "train", args.work / "encoder.checkpoint", CYCLES, SEED)
        export(encoder, WEIGHTS)
        summary = log[:: -max(len(log) // LOG_LINES, 1)][::-1]
        record["encoder"] = {"seed": SEED, "cycles": CYCLES, "torch": torch.__version__, "log": summary}
    fit_projections(args.corpus / "train", SEED)
    record["left_out_of_the_calibration"] = calibrate(args.corpus, args.campplus, args.work)
    record["sha256"] = {
        path.name: hashlib.sha256(path.read_bytes()).hexdigest()
        for path in (WEIGHTS, PROJECTIONS, CALIBRATION)
    }
    RECORD.write_text(json.dumps(record, indent=2) + "\n")


if __name__ == "__main__":
    main()
