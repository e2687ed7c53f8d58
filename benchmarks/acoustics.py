"""How often `doctor` names each fault, on real speech to which the fault is added. No real door is measured.

usage: python -m benchmarks.acoustics TRIALS
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import soxr
from scipy.signal import butter, fftconvolve, sosfilt

from benchmarks.dev import read
from edgevoice.cli.checks.hearing import hearing_findings
from edgevoice.values import RATE_HZ

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from fixtures.corpus import SHARED
from fixtures.ears import heard_in


def _clipped(speech: np.ndarray) -> np.ndarray:
    return np.clip(4 * speech / np.abs(speech).max(), -1, 1) / 3


def _at_8_khz(speech: np.ndarray) -> np.ndarray:
    return soxr.resample(soxr.resample(speech, RATE_HZ, 8000), 8000, RATE_HZ)


def main(trials: Path) -> None:
    rng = np.random.default_rng(0)
    telephone = butter(12, (300, 3400), "bandpass", fs=RATE_HZ, output="sos")
    faults = {
        "as recorded": lambda x: x,
        "noise 20 dB down": lambda x: x + rng.normal(0, 0.005, len(x)),
        "clipped below full scale": _clipped,
        "clipped at 8 kHz": lambda x: _at_8_khz(_clipped(x)),
        "8 kHz": _at_8_khz,
        "300-3,400 Hz": lambda x: sosfilt(telephone, x) + rng.normal(0, 2e-4, len(x)),
    }
    for path in sorted((SHARED / "corpus" / "dev" / "rooms").iterdir()):
        room = read(path)
        faults[path.stem] = lambda x, room=room: fftconvolve(x, room / np.linalg.norm(room))[: len(x)]
    takes = [read(min(phrase.iterdir())) for phrase in sorted((trials / "enroll").glob("*/*"))]
    for name, fault in faults.items():
        findings = (finding for take in takes for finding in hearing_findings(heard_in(fault(take)), False))
        named = Counter(finding.check for finding in findings if finding.status != "ok")
        print(f"{name:26} of {len(takes)}:", dict(named))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    main(Path(sys.argv[1]))
