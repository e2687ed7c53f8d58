"""Fits the calibration of both speaker scorers: python -m training.calibrate CORPUS CAMPPLUS CACHE

It takes about 25 minutes on two cores. CACHE keeps what was measured, so empty it when the engine changes.
"""

import argparse
import pickle
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from edgevoice.adapters.speaker_model import load_network
from edgevoice.adapters.workers import on_all_cores
from edgevoice.engines.fused import FusedEngine
from edgevoice.engines.fused.advice import split_by_voice
from edgevoice.engines.fused.calibration import CALIBRATION, Calibration, VoiceCalibration, WeightedSum
from edgevoice.engines.fused.digits import FusedDigitChecker
from edgevoice.engines.fused.encoder import shipped_encoder
from edgevoice.engines.fused.scoring import Scoring
from edgevoice.engines.fused.speaker.campplus import CampPlusScorer
from training.answers import CHANNELS, impostors_answers
from training.rounds import OTHER_PHRASE, OWN_PHRASE, WORDS, schedule
from training.table import NO_SCORE, Table, tail
from training.thresholds import (
    CAUTION,
    TERMS,
    left_out_scores,
    rise_of,
    second_try_of,
    thresholds_of,
    voice_score,
)
from training.trials import Measured, measure

PHRASE_TERMS = ("worst_word", "worst_syllable", "usual_fit", "log_frames", "noise", "talk", "formants")
OTHER_PHRASES = 0.002
"""Of the owner's, in the worst setting. The limit is 0.005."""
FEWEST_OTHER_PHRASES = 70
"""In a smaller setting, one trial would decide."""
OTHER_VOICES_ANSWERS, ANSWER_CAUTION = 2e-3, 4
"""In the worst setting, and how many times fewer to aim at. The passphrase must have passed as well."""
HONEST_TAKES_DOUBTED = 0.05
ANY_PHRASE = WeightedSum(0.0, {}, {})


def voice_calibration(table: Table, rounds: Sequence[Measured], answers, scorer: str) -> VoiceCalibration:
    score = voice_score(table, scorer, np.ones_like(table.found))
    scores = left_out_scores(table, scorer, score)
    thresholds, rise = (
        thresholds_of(table, table.best(table.at_endings(score)), scores, CAUTION[scorer]),
        rise_of(table, scores),
    )
    near, standard = thresholds.pop("near"), thresholds["standard"]
    answer = max(tail(np.array(list(map(score, channel))), OTHER_VOICES_ANSWERS) for channel in answers)
    answer += rise * float(np.log(ANSWER_CAUTION))
    honest = [
        split_by_voice(takes)[0]
        for each in rounds
        if each.round.channel != "takes at the door"
        for takes in each.takes[scorer]
    ]
    _report(f"{scorer}, with speakers and rounds left out", table, scores >= standard)
    return VoiceCalibration(
        score,
        thresholds,
        second_try_of(table, scores, standard),
        {
            level: round(answer + thresholds[level] - standard, 2)
            for level in ("relaxed", "standard", "strict")
        },
        near,
        rise,
        round(float(np.quantile(honest, HONEST_TAKES_DOUBTED)), 2),
    )


def phrase_score(table: Table, voices: Sequence[VoiceCalibration]) -> WeightedSum:
    """Its zero keeps out the owner's other phrases, of those whose voice passes by either scorer."""
    own = (table.owner == table.speaker) & (table.speakers == WORDS)
    score = table.logistic(PHRASE_TERMS, own & table.genuine, own & (table.said != OWN_PHRASE), 0.5, 1e-3)
    passing = np.any([table.at_endings(v.score) >= v.thresholds["standard"] for v in voices], axis=0)
    scores = table.best(np.where(passing, table.at_endings(score), NO_SCORE))
    others = [
        t for t in table.settings(table.said == OTHER_PHRASE).values() if len(t) >= FEWEST_OTHER_PHRASES
    ]
    edge = max(float(np.quantile(scores[trials], 1 - OTHER_PHRASES, method="higher")) for trials in others)
    return replace(score, bias=round(score.bias - edge - 0.05, 2))


def _report(title: str, table: Table, passed: np.ndarray) -> None:
    print(f"{title}: percent of owners' voices refused, and of impostors' passed")
    owners, impostors = table.settings(table.genuine), table.settings(table.impostor)
    for setting, trials in owners.items():
        refused, let_in = 1 - passed[trials].mean(), passed[impostors[setting]].mean()
        print(f"  {setting:40}{100 * refused:5.1f}{100 * let_in:7.2f}")


def _cached(folder: Path, work: Callable, job: tuple[str, object]):
    path = folder / f"{job[0]}.pickle"
    if not path.exists():
        path.write_bytes(pickle.dumps(work(job[1])))
    return pickle.loads(path.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "campplus", "cache"):
        parser.add_argument(name, type=Path)
    args, encoder = parser.parse_args(), shipped_encoder()
    args.cache.mkdir(exist_ok=True)
    scorer = CampPlusScorer(encoder, load_network(args.campplus))
    scoring = Scoring(encoder, scorer, Calibration(ANY_PHRASE, {}, ()))

    def measured(work: Callable, jobs: dict[str, object]) -> list:
        return list(on_all_cores(partial(_cached, args.cache, work), list(jobs.items())))

    engine, checker = FusedEngine(scoring, "standard"), FusedDigitChecker(scoring)
    rounds = measured(
        partial(measure, engine, args.corpus), {f"round-{r.seed}": r for r in schedule(args.corpus)}
    )
    answers = measured(
        partial(impostors_answers, checker, args.corpus), {f"answers-{c}": c for c in CHANNELS}
    )
    table = Table(rounds)
    voices = {name: voice_calibration(table, rounds, answers, name) for name in TERMS}
    probe = tuple(round(value, 5) for value in scorer.probe().tolist())
    fitted = Calibration(phrase_score(table, list(voices.values())), voices, probe)
    CALIBRATION.write_bytes(msgspec.json.format(msgspec.json.encode(fitted)) + b"\n")


if __name__ == "__main__":
    main()
