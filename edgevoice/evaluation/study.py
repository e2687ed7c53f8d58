"""A whole evaluation, from paths to a report."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import PurePath
from typing import Any, TypeAlias

import numpy as np

from edgevoice.errors import EdgevoiceError
from edgevoice.evaluation.layout import QUIET, Identity, Note, Protocol, Takes, arrange
from edgevoice.evaluation.metrics import Result, summarise
from edgevoice.evaluation.report import Report
from edgevoice.evaluation.trials import (
    Batch,
    Engines,
    Enrolled,
    Read,
    Tested,
    TrialRunner,
    batches_of,
    enroll,
)
from edgevoice.settings import Settings

Spread: TypeAlias = Callable[[str, Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
"""Like `map`, with a label for the stage first."""


class NothingToEvaluate(EdgevoiceError):
    def __init__(self, notes: list[Note]) -> None:
        super().__init__(
            "no speaker has enough takes; lay recordings out as DIR/SPEAKER/PHRASE/TAKE.wav, "
            "or as DIR/{enroll,CONDITION}/SPEAKER/PHRASE/TAKE.wav"
        )
        self.notes = notes


def evaluate(
    settings: Settings,
    paths: list[PurePath],
    read: Read,
    engines: Engines,
    protocol: Protocol,
    spread: Spread,
) -> Report:
    groups, skipped = arrange(paths, protocol)
    outcomes = spread("Enrolling", partial(enroll, settings, read, engines), list(groups.values()))
    everyone: dict[Identity, Enrolled] = dict(zip(groups, outcomes, strict=True))
    skipped += [note for outcome in everyone.values() for note in outcome.skipped]
    enrolled = {identity: outcome for identity, outcome in everyone.items() if outcome.tests}
    batches = [batch for who, outcome in enrolled.items() for batch in batches_of(who, outcome, protocol)]
    runner = TrialRunner(settings, read, engines, protocol, enrolled)
    tested: list[Tested] = list(spread("Testing", runner.test, batches))
    skipped += [note for outcome in tested for note in outcome.skipped]

    done = [(batch, outcome) for batch, outcome in zip(batches, tested, strict=True) if outcome.files]
    counted = {batch.identity: enrolled[batch.identity] for batch, _ in done}
    left_out = [_too_few(identity, takes) for identity, takes in groups.items() if identity not in counted]
    if not counted:
        raise NothingToEvaluate(skipped + left_out)
    return Report(
        protocol=protocol.name,
        description=protocol.description,
        speakers=len({identity.speaker for identity in counted}),
        models=len(counted),
        files=sum(outcome.files for outcome in counted.values()) + sum(outcome.files for outcome in tested),
        results=[result for engine in engines for result in _results(engine, done, runner.identities)],
        skipped=skipped,
        left_out=left_out,
        refused=[Note("/".join(who), outcome.refusal) for who, outcome in counted.items() if outcome.refusal],
    )


def _results(engine: str, done: list[tuple[Batch, Tested]], identities: list[Identity]) -> Iterable[Result]:
    by_condition = defaultdict(list)
    for batch, outcome in done:
        by_condition[batch.condition].append(outcome.trials[engine])
    # Someone whose test takes all proved unreadable was enrolled before that was known.
    present = {batch.identity for batch, _ in done}
    counted = np.array([identity in present for identity in identities])
    for condition in sorted(by_condition, key=lambda name: (name != QUIET, name)):
        trials = np.concatenate(by_condition[condition])
        yield summarise(engine, condition, trials[counted[trials["claimed"]]], identities)


def _too_few(identity: Identity, takes: Takes) -> Note:
    return Note("/".join(identity), f"too few readable takes; {takes.wanted} enrol and at least 1 more tests")
