"""Fits the calibration of the phrase check and of both speaker scorers, on the dev split."""

import pickle
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from edgevoice.adapters.speaker_model import load_network
from edgevoice.adapters.workers import Job, Outcome, on_all_cores
from edgevoice.engines.fused import FusedEngine
from edgevoice.engines.fused.advice import split_by_voice
from edgevoice.engines.fused.calibration import CALIBRATION, Calibration, VoiceCalibration, WeightedSum
from edgevoice.engines.fused.digits import FusedDigitChecker
from edgevoice.engines.fused.encoder import shipped_encoder
from edgevoice.engines.fused.scoring import Scoring
from edgevoice.engines.fused.speaker.campplus import CampPlusScorer
from edgevoice.values import Measures
from training.answers import CHANNELS, impostors_answers
from training.arrays import Array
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
PHRASE_MARGIN = 0.05
FEWEST_OTHER_PHRASES = 70
"""In a smaller setting, one trial would decide."""
OTHER_VOICES_ANSWERS, ANSWER_CAUTION = 2e-3, 4
"""In the worst setting, and how many times fewer to aim at. The passphrase must have passed as well."""
HONEST_TAKES_DOUBTED = 0.05
ANY_PHRASE = WeightedSum(0.0, {}, {})


def voice_calibration(
    table: Table,
    rounds: Sequence[Measured],
    answers: Sequence[list[Measures]],
    scorer: str,
    score: WeightedSum,
    left_out: Array,
) -> VoiceCalibration:
    thresholds, rise = (
        thresholds_of(table, table.best(table.at_endings(score)), left_out, CAUTION[scorer]),
        rise_of(table, left_out),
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
    return VoiceCalibration(
        score,
        {level: thresholds[level] for level in ("relaxed", "standard", "strict", "learning")},
        second_try_of(table, left_out, standard),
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
    return replace(score, bias=round(score.bias - edge - PHRASE_MARGIN, 2))


def beyond_doubt(
    table: Table, left_out: Mapping[str, Array], voices: Mapping[str, VoiceCalibration]
) -> float:
    """The least margin at which the built-in score lets in no impostor whom CAM++ refuses, at any level.

    It never puts the bar below the built-in scorer's own strict threshold.
    """
    thresholds, refusable = voices["campplus"].thresholds, left_out["campplus"][table.impostor]
    standard, builtin = thresholds["standard"], left_out["builtin"][table.impostor]
    margins = (builtin[refusable < each].max() - max(each, standard) for each in thresholds.values())
    return round(float(max(*margins, voices["builtin"].thresholds["strict"] - standard)) + 0.01, 2)


def _error_rates(table: Table, passed: Array) -> dict[str, str]:
    owners, impostors = table.settings(table.genuine), table.settings(table.impostor)
    return {
        setting: f"{1 - passed[trials].mean():.1%} of owners' voices refused,"
        f" {passed[impostors[setting]].mean():.2%} of impostors' passed"
        for setting, trials in owners.items()
    }


def _measured(folder: Path, work: Callable[[Job], Outcome], jobs: Mapping[str, Job]) -> list[Outcome]:
    """Each job's outcome is kept in the folder, and so is done once."""

    def keep(name: str) -> None:
        (folder / f"{name}.partial").write_bytes(pickle.dumps(work(jobs[name])))
        (folder / f"{name}.partial").replace(folder / name)

    list(on_all_cores(keep, [name for name in jobs if not (folder / name).exists()]))
    return [pickle.loads((folder / name).read_bytes()) for name in jobs]


def calibrate(corpus: Path, campplus: Path, work: Path) -> dict[str, dict[str, str]]:
    """Returns each scorer's error rates at `standard`, with speakers and rounds left out of the fit."""
    scorer = CampPlusScorer(shipped_encoder(), load_network(campplus))
    scoring = Scoring(shipped_encoder(), scorer, Calibration(ANY_PHRASE, {}, ()))
    engine, checker = FusedEngine(scoring, "standard"), FusedDigitChecker(scoring)
    (cache := work / scoring.version).mkdir(exist_ok=True)
    rounds = _measured(
        cache, partial(measure, engine, corpus), {f"round-{r.seed}": r for r in schedule(corpus)}
    )
    answers = _measured(
        cache, partial(impostors_answers, checker, corpus), {f"answers-{c}": c for c in CHANNELS}
    )
    table = Table(rounds)
    scores = {name: voice_score(table, name, np.ones_like(table.found)) for name in TERMS}
    left_out = {name: left_out_scores(table, name, scores[name]) for name in TERMS}
    voices = {
        name: voice_calibration(table, rounds, answers, name, scores[name], left_out[name]) for name in TERMS
    }
    voices["campplus"] = replace(voices["campplus"], beyond_doubt=beyond_doubt(table, left_out, voices))
    probe = tuple(round(value, 5) for value in scorer.probe().tolist())
    fitted = Calibration(phrase_score(table, list(voices.values())), voices, probe)
    CALIBRATION.write_bytes(msgspec.json.format(msgspec.json.encode(fitted)) + b"\n")
    return {
        name: _error_rates(table, left_out[name] >= voices[name].thresholds["standard"]) for name in TERMS
    }
