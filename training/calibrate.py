"""Fits the calibration on the dev speakers: python -m training.calibrate DEV MAKE_TRIALS"""

import argparse
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from edgevoice.engines.fused import FusedEngine
from edgevoice.engines.fused.calibration import CALIBRATION, Calibration
from edgevoice.engines.fused.encoder import shipped_encoder
from training.trials import IMPOSTOR, OWNER, Trial, calibration_rounds, trials_in

FALSE_ACCEPTS = {"relaxed": 5e-3, "standard": 5e-4, "strict": 1e-4}
"""In the worst of four conditions: quiet or door, forwards or backwards. The limit for standard is 1e-3."""
OWNER_PRIOR = 0.05
"""Low, so that the fit attends to the closest impostors."""
TAIL = 0.005
OWNERS_FAILING_PHRASE = 0.08
NO_SCORE = -1e3

UNFITTED = Calibration((0,) * 12, (0,) * 4, (0, 1), (1, 1000), {}, 0, least_clarity=0.48)


def logistic(good, bad, prior=0.5, ridge=1e-5):
    """Weights whose sum is a log likelihood ratio, by Newton's method. The last term is constant."""
    terms, is_good = np.concatenate([good, bad]), np.arange(len(good) + len(bad)) < len(good)
    share = np.where(is_good, 0.5 / len(good), 0.5 * (1 - prior) / prior / len(bad))
    weights, penalty = np.zeros(terms.shape[1]), np.diag([ridge] * (terms.shape[1] - 1) + [0])
    for _ in range(25):
        chance = (1 + np.tanh(terms @ weights / 2)) / 2
        curvature = (terms.T * share * chance * (1 - chance)) @ terms + penalty
        weights -= np.linalg.solve(curvature, terms.T @ (share * (chance - is_good)) + penalty @ weights)
    weights[-1] -= np.log(prior / (1 - prior))
    return weights


def rounded(values):
    return tuple(round(float(value), 3) for value in values)


def fit(trials: list[Trial], start: Calibration = UNFITTED) -> Calibration:
    best = [(trial.kind, max(trial.endings)) for trial in trials if trial.endings]
    owners = [evidence for kind, evidence in best if kind == OWNER]
    impostors = [evidence for kind, evidence in best if kind == IMPOSTOR]
    wrong = [evidence for kind, evidence in best if kind not in (OWNER, IMPOSTOR)]
    frames = [evidence.frames for evidence in owners]
    fitted = replace(
        start,
        consistency_range=rounded(np.percentile([evidence.consistency for evidence in owners], [10, 100])),
        frames_range=(min(frames), int(np.percentile(frames, 90))),
    )
    voice = logistic(*([fitted.voice_terms(e) for e in group] for group in (owners, impostors)), OWNER_PRIOR)
    said, unsaid = (np.array([fitted.phrase_terms(e) for e in group]) for group in (owners, wrong))
    phrase = logistic(said, unsaid)
    phrase[-1] -= np.quantile(said @ phrase, OWNERS_FAILING_PHRASE)
    fitted = replace(fitted, voice_weights=rounded(voice), phrase_weights=rounded(phrase))

    # The rarest false accepts are too few to count, so the worst condition's tail is taken as exponential.
    tails = []
    for condition in {(trial.door, trial.backwards) for trial in trials}:
        group = [t for t in trials if t.kind == IMPOSTOR and (t.door, t.backwards) == condition]
        found = voice_scores(fitted, group)
        edge = np.quantile(found, 1 - TAIL)
        tails.append((edge, (found[found > edge] - edge).mean()))
    thresholds = {
        level: round(float(max(edge + rise * np.log(TAIL / rate) for edge, rise in tails)), 2)
        for level, rate in FALSE_ACCEPTS.items()
    }
    # The conditions' slopes differ by no more than chance, and the steepest would punish each further user.
    return replace(fitted, thresholds=thresholds, rise=round(float(np.mean([rise for _, rise in tails])), 2))


def voice_scores(calibration: Calibration, trials: list[Trial]):
    return np.array([max(map(calibration.voice_score, trial.endings), default=NO_SCORE) for trial in trials])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dev", type=Path)
    parser.add_argument("make_trials", type=Path)
    args = parser.parse_args()
    engine = FusedEngine(shipped_encoder(), UNFITTED, "standard")
    trials = trials_in(engine, calibration_rounds(args.dev, args.make_trials))
    CALIBRATION.write_bytes(msgspec.json.format(msgspec.json.encode(fit(trials))) + b"\n")


if __name__ == "__main__":
    main()
