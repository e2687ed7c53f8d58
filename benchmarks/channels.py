"""How often owners pass when one channel of three is faulty. The speech is real and the faults synthetic.

usage: python -m benchmarks.channels TRIALS
"""

import sys
from pathlib import Path

from benchmarks.dev import read
from edgevoice.engines import load_engine
from edgevoice.enrollment import choose_take
from edgevoice.pipeline import speech_in, utterances_in, verify
from edgevoice.settings import Endpoints, Settings
from edgevoice.values import RATE_HZ

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from fixtures.faulty_channels import FAULTS, with_faulty_channel


def main(trials: Path) -> None:
    engine, tries = load_engine(Settings()), []
    for speaker in sorted((trials / "enroll").iterdir()):
        phrase = min(speaker.iterdir())
        heard = [
            utterances_in(Endpoints(), read(file)[:, None], RATE_HZ) for file in sorted(phrase.iterdir())
        ]
        roster = engine.roster({"owner": engine.enroll([choose_take(take) for take in heard])})
        files = sorted((trials / "quiet" / speaker.name / phrase.name).iterdir())
        tries += [(roster, read(file)) for file in files]

    def passes(alter) -> int:
        matches = (
            verify(roster, speech_in(Endpoints(), alter(speech, seed), RATE_HZ))
            for seed, (roster, speech) in enumerate(tries)
        )
        return sum(bool(match and match.passed) for match in matches)

    print(f"of {len(tries)} tries, {passes(lambda speech, _: speech[:, None])} pass in mono")
    for fault in FAULTS:
        deaf, hearing = (
            passes(
                lambda x, seed, fault=fault, hears=hears: with_faulty_channel(x, fault, hears, seed % 3, seed)
            )
            for hears in (False, True)
        )
        print(f"{fault:13} alone on its channel {deaf:4}   over the speech {hearing:4}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    main(Path(sys.argv[1]))
