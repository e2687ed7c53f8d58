"""The TESPAP paper's experiment, from its baseline to the shipped engine.

usage: python benchmarks/tespap_paper.py TRIALS TRAIN_TRIALS [--tune]

Everyone who says a phrase is enrolled with takes 1-3 and tested with quiet takes 4-5. The alphabet comes
from TRAIN_TRIALS. --tune varies each setting in turn, on TRAIN_TRIALS alone.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from tespap_baselines import Alphabet, epochs_of

from edgevoice.dsp import dtw
from edgevoice.engines.tespap import alignment
from edgevoice.engines.tespap.coding import Coding
from edgevoice.engines.tespap.thresholds import RULES, cautious
from edgevoice.evaluation.metrics import Sweep
from edgevoice.pipeline import utterances_in
from edgevoice.settings import Endpoints

TRAINING_TAKES = 3
TESTING_TAKES = 2
TUNING = {
    "bands_hz": [((100, 4000),), ((60, 200), (200, 700), (700, 2000), (2000, 4000), (4000, 7500))],
    "gate_db": [15, 25, 45],
    "duration_scale": [0, 2],
    "shape_scale": [0, 1],
    "balance_scale": [0, 1.5],
    "loudness_scale": [0, 1],
}


@dataclass(frozen=True)
class Method:
    code: Callable
    merge: Callable = alignment.merge
    distance: Callable = alignment.distance


@dataclass(frozen=True)
class Distances:
    """From one speaker's model."""

    own: np.ndarray
    held_out: np.ndarray
    others: np.ndarray
    owner_tests: np.ndarray
    impostor_tests: np.ndarray


def read_speech(trials):
    """{phrase: {speaker: [takes]}}, through the real front end."""
    speech = defaultdict(lambda: defaultdict(list))
    for folder in sorted(trials.glob("enroll/*/*")):
        speaker, phrase = folder.parts[-2:]
        tests = sorted((trials / "quiet" / speaker / phrase).glob("*.wav"))[:TESTING_TAKES]
        for file in sorted(folder.glob("*.wav")) + tests:
            audio, rate_hz = soundfile.read(file, dtype="float32", always_2d=True)
            found = [utterance.speech for utterance in utterances_in(Endpoints(), audio, rate_hz)]
            speech[phrase][speaker].append(max(found, key=len))
    return speech


def every_take(speech):
    return [take for speakers in speech.values() for takes in speakers.values() for take in takes]


def distances_of(method, speech, hold_out=False):
    for speakers in speech.values():
        coded = [[method.code(take) for take in takes] for takes in speakers.values()]
        for index, takes in enumerate(coded):
            training = takes[:TRAINING_TAKES]
            model = method.merge(training)
            table = np.array([[method.distance(model, take) for take in theirs] for theirs in coded])
            own, tests = np.split(table[index], [TRAINING_TAKES])
            others, impostors = np.hsplit(np.delete(table, index, axis=0), [TRAINING_TAKES])
            held_out = alignment.held_out_distances(training) if hold_out else own
            yield Distances(own, held_out, others.ravel(), tests, impostors.ravel())


def figures(speakers, threshold_of):
    """FAR, FRR, ERR and the EER of distance / threshold, in percent."""
    owner = np.concatenate([speaker.owner_tests / threshold_of(speaker) for speaker in speakers])
    impostor = np.concatenate([speaker.impostor_tests / threshold_of(speaker) for speaker in speakers])
    far, frr = 100 * np.mean(impostor <= 1), 100 * np.mean(owner > 1)
    return far, frr, np.sqrt(far * frr), Sweep(-owner, -impostor).eer()


def report(label, speakers, threshold=lambda rule, speaker: rule(speaker.own, speaker.others)):
    cells = [
        f"{value:.1f}" for rule in RULES.values() for value in figures(speakers, partial(threshold, rule))
    ]
    print("|", " | ".join([label, *cells, f"{figures(speakers, lambda _: 1)[3]:.1f}"]), "|", flush=True)


def report_held_out(label, speakers):
    report(label, speakers, lambda rule, speaker: rule(speaker.held_out, speaker.others))


def framed(coding):
    return Method(lambda speech: coding.code(speech)[0])


def tuned_epochs(speech, band_hz=(100, 2000), gate_db=30, shape_scale=0.5):
    duration, shape = epochs_of(speech, band_hz, gate_db).T
    return np.column_stack([np.log(duration), shape_scale * shape])


def compare(speech, training_speech):
    alphabet = Alphabet(np.concatenate([epochs_of(take) for take in every_take(training_speech)]))
    counted = {"merge": partial(np.mean, axis=0), "distance": lambda a, b: np.abs(a - b).sum()}
    methods = {
        "S-matrix": Method(lambda take: alphabet.s_matrix(epochs_of(take)), **counted),
        "A-matrix": Method(lambda take: alphabet.a_matrix(epochs_of(take)), **counted),
        "Literal: DTW on every epoch": Method(epochs_of, distance=dtw.distance),
        "+ lower band, gate, log duration": Method(tuned_epochs),
    }
    for label, method in methods.items():
        report(label, list(distances_of(method, speech)))
    speakers = list(distances_of(framed(Coding()), speech, hold_out=True))
    report("+ seven bands, frames, peaks", speakers)
    report_held_out("+ held-out own distances", speakers)
    report("+ ceiling (the engine)", speakers, lambda rule, one: cautious(rule, one.held_out, one.others))
    report("The engine, one user", speakers, lambda rule, one: cautious(rule, one.held_out, np.empty(0)))

    takes = every_take(speech)
    samples = sum(map(len, takes))
    for label, method in (*list(methods.items())[2:], ("The engine", framed(Coding()))):
        coded = [method.code(take) for take in takes]
        rows, values = sum(map(len, coded)), sum(sequence.size for sequence in coded)
        print(f"{label}: {samples / rows:.1f} samples a row, {samples / values:.1f} samples a value")


def tune(speech):
    for name, values in {
        "band_hz": [(60, 1000), (300, 3400)],
        "gate_db": [20, 40],
        "shape_scale": [0, 1],
    }.items():
        for value in values:
            method = Method(partial(tuned_epochs, **{name: value}))
            report(f"epochs, {name}={value}", list(distances_of(method, speech)))
    report("epochs", list(distances_of(Method(tuned_epochs), speech)))
    for name, values in TUNING.items():
        for value in values:
            method = framed(replace(Coding(), **{name: value}))
            report_held_out(f"frames, {name}={value}", list(distances_of(method, speech, hold_out=True)))
    for band in (8, 16, None):
        method = replace(framed(Coding()), distance=partial(dtw.distance, band=band))
        report(f"frames, DTW band={band}", list(distances_of(method, speech)))
    speakers = list(distances_of(framed(Coding()), speech, hold_out=True))
    report_held_out("frames", speakers)
    strangers = np.concatenate([[*speaker.others, *speaker.impostor_tests] for speaker in speakers])
    print("Strangers' distances at 1, 10, 50 and 90%:", np.percentile(strangers, [1, 10, 50, 90]).round(2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("trials", type=Path)
    parser.add_argument("train_trials", type=Path)
    parser.add_argument("--tune", action="store_true")
    arguments = parser.parse_args()
    columns = [f"{rule.title()} {figure}" for rule in RULES for figure in ("FAR", "FRR", "ERR", "EER")]
    print("|", " | ".join(["Method", *columns, "EER of the plain distance"]), "|")
    if arguments.tune:
        tune(read_speech(arguments.train_trials))
    else:
        compare(read_speech(arguments.trials), read_speech(arguments.train_trials))
