"""The default engine's error rates beside Resemblyzer's, with intervals, held-out speakers and an ablation.

usage: python -m benchmarks.accuracy TRIALS DEV MAKE_TRIALS [--without-tespap WEIGHTS]
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.peers import resemblyzer_embedding
from edgevoice.engines import load_engine
from edgevoice.engines.fused import FusedEngine
from edgevoice.engines.fused.encoder import load_encoder, unit
from edgevoice.settings import Settings
from training.calibrate import NO_SCORE, fit
from training.trials import (
    IMPOSTOR,
    OTHER_PHRASE,
    OWNER,
    Trial,
    benchmark_rounds,
    calibration_rounds,
    fresh_rounds,
    trials_in,
)

DETAIL = {"detail": 0.0, "low_detail": 0.0, "unevenness": 0.0}
ABLATIONS = {
    "all that DTW aligns": DETAIL | {"aligned_voice": 0.0, "intonation": 0.0},
    "all that is pooled": {"voiceprint": 0.0, "timbre": 0.0, "family": 0.0},
    **{f"the {name}": {name: 0.0} for name in ("aligned_voice", "intonation")},
    "the detail": DETAIL,
    **{f"the {name}": {name: 0.0} for name in ("voiceprint", "timbre", "family")},
    "the clarity": {"clarity": 1.0},
    "the takes' consistency": {"consistency": 0.0},
}


class Table:
    """Scored trials. A weight on each speaker turns it into one draw of a bootstrap."""

    def __init__(self, trials: list[Trial], scores, threshold) -> None:
        self.scores, self.accepted = np.array(scores), np.array(scores) >= threshold
        self.kind, self.door = np.array([t.kind for t in trials]), np.array([t.door for t in trials])
        self.speakers, people = np.unique([(t.owner, t.speaker) for t in trials], return_inverse=True)
        self.owner, self.speaker = people.reshape(-1, 2).T
        self.order = np.argsort(self.scores, kind="stable")

    def figures(self, door: bool, counts=None) -> dict[str, float]:
        counts = np.ones(len(self.speakers)) if counts is None else counts
        weight = counts[self.owner] * np.where(self.owner == self.speaker, 1, counts[self.speaker])
        share = {kind: weight * (self.kind == kind) * (self.door == door) for kind in np.unique(self.kind)}
        share = {kind: 100 * weights / weights.sum() for kind, weights in share.items()}
        rejected = share[OWNER][self.order].cumsum()
        let_in = 100 - share[IMPOSTOR][self.order].cumsum()
        equal = np.abs(rejected - let_in).argmin()
        return {
            "EER": (rejected[equal] + let_in[equal]) / 2,
            "FRR at FAR 0.1": rejected[np.argmax(let_in <= 0.1)],
            "FRR": share.pop(OWNER) @ ~self.accepted,
        } | {f"{kind} accepted": weights @ self.accepted for kind, weights in share.items()}

    def show(self, title: str, intervals: bool = False) -> None:
        print(title)
        rng, people = np.random.default_rng(0), len(self.speakers)
        for door in (False, True):
            draws = rng.multinomial(people, [1 / people] * people, 1000 * intervals)
            draws = [self.figures(door, counts) for counts in draws]
            parts = [
                f"{name} {value:.2f}"
                + (
                    " ({:.2f}-{:.2f})".format(*np.percentile([d[name] for d in draws], [2.5, 97.5]))
                    if draws
                    else ""
                )
                for name, value in self.figures(door).items()
            ]
            print("   ", "door: " if door else "quiet:", "; ".join(parts), flush=True)


def scored(calibration, trials: list[Trial], threshold: float) -> list[float]:
    return [max((calibration.score(e, threshold) for e in t.endings), default=NO_SCORE) for t in trials]


def table(calibration, trials: list[Trial], security="standard", users=1) -> Table:
    threshold = calibration.threshold(security, users)
    return Table(trials, scored(calibration, trials, threshold), threshold)


def held_out(fitting: list[Trial], trials: list[Trial]) -> Table:
    """Each owner's trials, under a calibration fitted with that person as neither owner nor impostor."""
    ordered, margins = [], []
    for owner in sorted({trial.owner for trial in trials}):
        calibration = fit([trial for trial in fitting if owner not in (trial.owner, trial.speaker)])
        own, threshold = [t for t in trials if t.owner == owner], calibration.threshold("standard")
        ordered += own
        margins += [score - threshold for score in scored(calibration, own, threshold)]
    return Table(ordered, margins, 0)


def resemblyzer(folder: Path) -> Table:
    """The cosine with the mean of the takes, at the threshold that lets in 0.1% of these very impostors."""
    paths = sorted(folder.glob("*/*/*/*.wav"))
    prints = {p.parts[-4:]: resemblyzer_embedding(soundfile.read(p, dtype="float32")[0]) for p in paths}
    trials, scores = [], []
    for owner, phrase in sorted({key[1:3] for key in prints}):
        model = unit(sum(value for key, value in prints.items() if key[:3] == ("enroll", owner, phrase)))
        for (condition, speaker, said, take), value in prints.items():
            wanted = said == phrase or (speaker == owner and take in ("04.wav", "05.wav"))
            if wanted and condition != "enroll":
                kind = IMPOSTOR if speaker != owner else OWNER if said == phrase else OTHER_PHRASE
                trials.append(Trial(owner, speaker, kind, condition == "door", []))
                scores.append(model @ value)
    impostors = [score for trial, score in zip(trials, scores, strict=True) if trial.kind == IMPOSTOR]
    return Table(trials, scores, np.quantile(impostors, 0.999))


def without(trials: list[Trial], constants: dict) -> list[Trial]:
    return [replace(trial, endings=[e._replace(**constants) for e in trial.endings]) for trial in trials]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("trials", "dev", "make_trials", "--without-tespap"):
        parser.add_argument(name, type=Path)
    args, engine = parser.parse_args(), load_engine(Settings())
    rounds = list(calibration_rounds(args.dev, args.make_trials)), list(benchmark_rounds(args.trials))

    fitting, trials = (trials_in(engine, group) for group in rounds)
    table(engine.calibration, trials).show("standard, with 95% intervals over speakers", intervals=True)
    resemblyzer(args.trials).show("Resemblyzer", intervals=True)
    held_out(fitting, trials).show("standard, each owner left out of the calibration", intervals=True)
    for security in ("relaxed", "strict"):
        table(engine.calibration, trials, security).show(security)
    for users in (2, 5, 20):
        table(engine.calibration, trials, users=users).show(f"standard, for each of {users} users")
    played_backwards = trials_in(engine, benchmark_rounds(args.trials, backwards=True))
    table(engine.calibration, played_backwards).show("standard, with all the audio played backwards")
    for backwards, seed in ((False, 9), (True, 10)):
        fresh = fresh_rounds(args.dev, args.make_trials, (2, 3, 3, 4) * 2, seed, backwards)
        found = trials_in(engine, fresh)
        table(engine.calibration, found).show(f"standard, on new phrases of 2 to 4 words; {backwards=}")
    for name, constants in ABLATIONS.items():
        table(fit(without(fitting, constants)), without(trials, constants)).show(f"without {name}")
    passing = {"phrase": 1.0, "worst_stretch": 1.0, "interruption": 0.0}
    table(engine.calibration, without(trials, passing)).show("without the phrase check")
    if args.without_tespap:
        ablated = FusedEngine(load_encoder(args.without_tespap), engine.calibration, "standard")
        fitting, trials = (trials_in(ablated, group) for group in rounds)
        table(fit(fitting), trials).show("trained without the TESPAP statistics")


if __name__ == "__main__":
    main()
