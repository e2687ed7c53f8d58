"""Enrols and tests through the real pipeline. Each test file is read once, and embedded once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from math import inf
from pathlib import PurePath
from typing import Any, TypeAlias

import numpy as np

from edgevoice.adapters.store.records import StoredTake
from edgevoice.engines import one_recording
from edgevoice.engines.protocol import Engine, Model, Roster
from edgevoice.enrollment import Flaw
from edgevoice.errors import AudioError, EnrollmentError
from edgevoice.evaluation.layout import Identity, Note, Protocol, Takes
from edgevoice.evaluation.metrics import TRIAL, Kind, Trials
from edgevoice.pipeline import ranking, speech_in
from edgevoice.settings import Settings
from edgevoice.take_selection import Recording, agreeing_takes, usable_takes
from edgevoice.values import Chunk, Match, Utterance

WRONG_PHRASE_TAKES = 2
BATCH_TAKES = 10
"""Few, so that a folder of few speakers still fills every core, and its progress shows."""

Read: TypeAlias = Callable[[PurePath], Recording]
"""Raises AudioError."""
Engines: TypeAlias = Mapping[str, Engine]


@dataclass(frozen=True, slots=True)
class Enrolled:
    """`models`, by engine, is empty after a `refusal`. With too few takes, `tests` is empty too."""

    models: dict[str, Model]
    tests: dict[str, list[PurePath]]
    files: int
    skipped: list[Note]
    refusal: str | None = None


@dataclass(frozen=True, slots=True)
class Batch:
    """Some of one speaker's test takes of one phrase in one condition."""

    identity: Identity
    condition: str
    paths: list[PurePath]
    wrong_phrase_takes: int


@dataclass(frozen=True, slots=True)
class Tested:
    trials: dict[str, Trials]
    files: int
    skipped: list[Note]


def enroll(settings: Settings, read: Read, engines: Engines, takes: Takes) -> Enrolled:
    skipped: list[Note] = []
    heard = list(islice(_readable(read, takes.candidates, skipped), takes.most))
    tests = takes.tests_after(takes.candidates[: len(heard) + len(skipped)])
    if len(heard) < takes.wanted or not tests:
        return Enrolled({}, {}, 0, skipped)
    causes: list[str] = []

    def report(_: str, flaw: Flaw) -> None:
        causes.extend([f"a take is left out: {flaw.reason}"] * flaw.hopeless)

    try:
        kept, _ = agreeing_takes(settings, usable_takes(settings, heard, (), report), (), report)
        stored = [StoredTake.of(take).utterance() for take in kept]
        models = {name: engine.enroll(stored) for name, engine in engines.items()}
    except EnrollmentError as error:
        return Enrolled({}, tests, len(heard), skipped, causes[-1] if causes else str(error))
    return Enrolled(models, tests, len(heard), skipped)


def batches_of(identity: Identity, enrolled: Enrolled, protocol: Protocol) -> Iterator[Batch]:
    for condition, paths in enrolled.tests.items():
        # A protocol that stops after a few takes must find out which are readable.
        size = len(paths) if protocol.test_takes else BATCH_TAKES
        for first in range(0, len(paths), size):
            yield Batch(identity, condition, paths[first : first + size], 0 if first else WRONG_PHRASE_TAKES)


class TrialRunner:
    """Tries each take against everyone who enrolled its phrase, and against its speaker's other phrases."""

    def __init__(
        self,
        settings: Settings,
        read: Read,
        engines: Engines,
        protocol: Protocol,
        enrolled: Mapping[Identity, Enrolled],
    ) -> None:
        self._settings, self._read, self._engines, self._protocol = settings, read, engines, protocol
        self.identities = list(enrolled)
        self._numbers = {identity: number for number, identity in enumerate(enrolled)}
        self._by_phrase: dict[str, list[Identity]] = defaultdict(list)
        self._by_speaker: dict[str, list[Identity]] = defaultdict(list)
        for identity in enrolled:
            self._by_phrase[identity.phrase].append(identity)
            self._by_speaker[identity.speaker].append(identity)
        self._rosters: dict[tuple[str, Identity], Roster] = {}
        for name, engine in engines.items():
            for group in self._by_phrase.values():
                able = [identity for identity in group if enrolled[identity].models]
                for company in filter(None, [able] if protocol.together else [[one] for one in able]):
                    roster = engine.roster({i.speaker: enrolled[i].models[name] for i in company})
                    self._rosters |= {(name, identity): roster for identity in company}

    def test(self, batch: Batch) -> Tested:
        speaker, phrase = own = batch.identity
        # The owner's claim is first, so that the span that is embedded is the one that `verify` would embed.
        claims = {own: Kind.OWNER} | {i: Kind.IMPOSTOR for i in self._by_phrase[phrase] if i != own}
        wrong = {i: Kind.WRONG_PHRASE for i in self._by_speaker[speaker] if i != own}
        rows: dict[str, list[tuple[Any, ...]]] = {name: [] for name in self._engines}
        skipped: list[Note] = []
        files = 0
        for _, recording in islice(_readable(self._read, batch.paths, skipped), self._protocol.test_takes):
            speech = speech_in(self._settings.endpoints, *recording)
            tried = claims | wrong if files < batch.wrong_phrase_takes else claims
            with one_recording():
                for name in self._engines:
                    rows[name] += self._rows(name, speech, tried)
            files += 1
        return Tested({name: np.array(found, TRIAL) for name, found in rows.items()}, files, skipped)

    def _rows(
        self, engine: str, speech: list[Chunk | Utterance], claims: dict[Identity, Kind]
    ) -> Iterator[tuple[Any, ...]]:
        rankings = {}
        for claim, kind in claims.items():
            roster = self._rosters.get((engine, claim))
            if roster and id(roster) not in rankings:
                rankings[id(roster)] = {match.user: match for match in ranking(roster, speech)}
            match = rankings.get(id(roster), {}).get(claim.speaker)
            yield kind, self._numbers[claim], *(self._outcome(match) if match else (-inf, inf, False))

    def _outcome(self, match: Match) -> tuple[float, float, bool]:
        # The papers test a claimed identity, whoever else the voice may suit better.
        accepted = match.score >= match.threshold if self._protocol.together else match.passed
        return match.score, match.threshold, accepted


def _readable(read: Read, paths: Iterable[PurePath], skipped: list[Note]) -> Iterator[tuple[str, Recording]]:
    for path in paths:
        try:
            yield str(path), read(path)
        except AudioError as error:
            skipped.append(Note(str(path), str(error)))
