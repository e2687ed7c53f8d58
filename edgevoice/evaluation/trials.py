"""Enrols and tests through the real pipeline. Each file is read, and its features computed, once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from math import inf
from pathlib import PurePath
from typing import Any, TypeAlias

import numpy as np

from edgevoice.engines.protocol import Engine, Model, Roster
from edgevoice.enrollment import FEWEST_TAKES, choose_take, flaws_of, is_copy, review
from edgevoice.errors import AudioError, EnrollmentError
from edgevoice.evaluation.layout import Identity, Note, Protocol, Takes
from edgevoice.evaluation.metrics import TRIAL, Kind, Trials
from edgevoice.pipeline import ranking, speech_of
from edgevoice.values import Match, Utterance

WRONG_PHRASE_TAKES = 2

Listen: TypeAlias = Callable[[PurePath], list[Utterance]]
"""The utterances in a file. Raises AudioError."""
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
    """One speaker's test takes of one phrase in one condition."""

    identity: Identity
    condition: str
    paths: list[PurePath]


@dataclass(frozen=True, slots=True)
class Tested:
    trials: dict[str, Trials]
    files: int
    skipped: list[Note]


def enroll(listen: Listen, engines: Engines, takes: Takes) -> Enrolled:
    skipped: list[Note] = []
    heard = list(islice(_readable(listen, takes.candidates, skipped), takes.most))
    tests = takes.tests_after(takes.candidates[: len(heard) + len(skipped)])
    if len(heard) < takes.wanted or not tests:
        return Enrolled({}, {}, 0, skipped)
    try:
        usable = _usable(heard)
        models = {name: e.enroll(usable) for name, e in engines.items()}
    except EnrollmentError as error:
        return Enrolled({}, tests, len(heard), skipped, str(error))
    return Enrolled(models, tests, len(heard), skipped)


class Examiner:
    """Tries each take against everyone who enrolled its phrase, and against its speaker's other phrases."""

    def __init__(
        self, listen: Listen, engines: Engines, protocol: Protocol, enrolled: Mapping[Identity, Enrolled]
    ) -> None:
        self._listen, self._engines, self._protocol = listen, engines, protocol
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
        claims = {own: Kind.OWNER} | {i: Kind.IMPOSTOR for i in self._by_phrase[phrase] if i != own}
        wrong = {i: Kind.WRONG_PHRASE for i in self._by_speaker[speaker] if i != own}
        rows: dict[str, list[tuple[Any, ...]]] = {name: [] for name in self._engines}
        skipped: list[Note] = []
        files = 0
        for utterances in islice(_readable(self._listen, batch.paths, skipped), self._protocol.test_takes):
            tried = claims | wrong if files < WRONG_PHRASE_TAKES else claims
            for name in self._engines:
                rows[name] += self._rows(name, utterances, tried)
            files += 1
        return Tested({name: np.array(found, TRIAL) for name, found in rows.items()}, files, skipped)

    def _rows(
        self, engine: str, utterances: list[Utterance], claims: dict[Identity, Kind]
    ) -> Iterator[tuple[Any, ...]]:
        speech, rankings = speech_of(utterances), {}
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


def _readable(listen: Listen, paths: Iterable[PurePath], skipped: list[Note]) -> Iterator[list[Utterance]]:
    for path in paths:
        try:
            yield listen(path)
        except AudioError as error:
            skipped.append(Note(str(path), str(error)))


def _usable(heard: list[list[Utterance]]) -> list[Utterance]:
    """The takes that `edgevoice enroll` would keep."""
    takes: list[Utterance] = []
    reason = ""
    for take in map(choose_take, heard):
        if take is None:
            reason = "a take holds no speech"
        elif hopeless := [flaw for flaw in flaws_of(take) if flaw.hopeless]:
            reason = f"a take is {hopeless[0].reason}"
        elif is_copy(take, takes):
            reason = "two takes are the same recording"
        else:
            takes.append(take)
    while len(takes) >= FEWEST_TAKES:
        blamed = {flaw.take: flaw.reason for flaw in review(takes).flaws if flaw.hopeless}
        if not blamed:
            return takes
        if list(blamed) == [None]:
            raise EnrollmentError(blamed[None])
        reason = f"a take is {next(iter(blamed.values()))}"
        takes = [take for index, take in enumerate(takes) if index not in blamed]
    raise EnrollmentError(reason)
