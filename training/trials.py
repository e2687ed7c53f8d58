"""What the engine measures in each calibration trial."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edgevoice.engines.fused import FusedEngine
from edgevoice.engines.fused.encoder import FLUSH
from edgevoice.engines.fused.excerpts import Excerpts
from edgevoice.engines.fused.phrase.search import WORTH_JUDGING
from edgevoice.engines.fused.phrase.spotter import DtwSpotter, Phrases
from edgevoice.engines.fused.speaker.builtin import narrow_takes
from edgevoice.engines.fused.speaker.embeddings import KINDS
from edgevoice.enrollment import choose_take
from edgevoice.values import Floats, Measures, Utterance
from training.rounds import OWN_PHRASE, Round, record

NEARLY_BEST, MOST_ENDINGS = 0.06, 3


@dataclass
class Trial:
    owner: str
    speaker: str
    said: str
    condition: str
    endings: list[Measures]
    """The closest first. The door may score any of them."""


@dataclass
class Measured:
    round: Round
    trials: list[Trial]
    takes: dict[str, list[Floats]]
    """For each scorer, the embeddings of each person's takes."""


def measure(engine: FusedEngine, corpus: Path, round_: Round) -> Measured:
    """Each user is judged alone, but all share a recording's embeddings, for speed."""
    people = [person for person in record(corpus, round_) if all(person.takes)]
    models = [engine.enroll(list(filter(None, map(choose_take, person.takes)))) for person in people]
    phrases, trials = Phrases(engine.scoring.encoder, models), []
    for speaker, person in enumerate(people):
        for recording in person.tries:
            users = [
                speaker,
                *(u for u in range(len(people)) if u != speaker and recording.said == OWN_PHRASE),
            ]
            trials += [
                Trial(people[user].name, person.name, recording.said, recording.condition, endings)
                for user, endings in zip(
                    users, _endings(engine, phrases, recording.utterances, users), strict=True
                )
            ]
    takes = {
        scorer: [model[f"wide.{name}"][len(KINDS) :] for model in models if not narrow_takes(model)]
        for scorer, name in (("builtin", "embeddings"), ("campplus", "campplus"))
    }
    return Measured(round_, trials, takes)


def _endings(
    engine: FusedEngine, phrases: Phrases, utterances: Sequence[Utterance], users: list[int]
) -> Iterator[list[Measures]]:
    excerpts, found = Excerpts(), []
    for utterance in utterances:
        spotter = DtwSpotter(phrases, utterance.offset)
        found += [(spotter, ending) for ending in spotter.push(np.concatenate((utterance.samples, FLUSH)))]
    peaks = np.array([ending.peaks for _, ending in found]).reshape(-1, len(phrases.templates))
    for user in users:
        limit = min(peaks[:, user].min(initial=np.inf) + NEARLY_BEST, WORTH_JUDGING)
        closest = [at for at in np.argsort(peaks[:, user])[:MOST_ENDINGS] if peaks[at, user] < limit]
        candidates = filter(None, (found[at][0].candidate(user, found[at][1]) for at in closest))
        scorer, model = engine.scoring.scorer, phrases.templates[user]
        yield [
            each.measures
            | scorer.measure(model, each, excerpt := excerpts.of(each))
            | scorer.measure_further(model, excerpt)
            for each in candidates
        ]
