"""Which recordings enrol and which test, from their paths alone."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import NamedTuple

from msgspec import Struct

from edgevoice.enrollment import FEWEST_TAKES, MOST_TAKES

ENROLL, QUIET, OWN_CONDITION = "enroll", "quiet", "test"
DEEPEST_LAYOUT = 4


@dataclass(frozen=True, slots=True)
class Protocol:
    name: str
    description: str
    enroll_takes: int | None = None
    test_takes: int | None = None
    together: bool = False


PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol("lock", "each speaker and phrase is enrolled alone, so every impostor is a stranger"),
        Protocol("tespap", "3 takes enrol and 2 test, with everyone enrolled", 3, 2, together=True),
        Protocol("symbolic", "5 takes enrol and 5 test, with everyone enrolled", 5, 5, together=True),
    )
}


class Identity(NamedTuple):
    speaker: str
    phrase: str


class Note(Struct, frozen=True):
    """Something that was not used as it stands, and why."""

    subject: str
    reason: str


@dataclass(slots=True)
class Takes:
    """One speaker's recordings of one phrase, in order. Enrolment draws `wanted` to `most` candidates."""

    candidates: list[PurePath] = field(default_factory=list)
    wanted: int = FEWEST_TAKES
    most: int = FEWEST_TAKES
    by_condition: dict[str, list[PurePath]] = field(default_factory=dict)

    def tests_after(self, used: Iterable[PurePath]) -> dict[str, list[PurePath]]:
        """What is left to test with. A take of the same name in another condition is the same speech."""
        shared = {path for paths in self.by_condition.values() for path in paths}.intersection(used)
        copies = {path.stem for path in shared} if len(self.by_condition) > 1 else set()
        left = {
            condition: [path for path in paths if path not in shared and path.stem not in copies]
            for condition, paths in self.by_condition.items()
        }
        return {condition: paths for condition, paths in left.items() if paths}


def arrange(paths: list[PurePath], protocol: Protocol) -> tuple[dict[Identity, Takes], list[Note]]:
    """Group relative paths of either layout. Those that fit neither come back as notes."""
    split = any(len(path.parts) == DEEPEST_LAYOUT and path.parts[0] == ENROLL for path in paths)
    shape = "set/speaker/phrase/take" if split else "speaker/phrase/take"
    groups: dict[Identity, Takes] = defaultdict(Takes)
    strays = []
    for path in sorted(paths, key=_natural_order):
        if len(path.parts) == shape.count("/") + 1 and not any(part[0] == "." for part in path.parts):
            condition = path.parts[0] if split else OWN_CONDITION
            groups[Identity(*path.parts[-3:-1])].by_condition.setdefault(condition, []).append(path)
        elif not (split and path == PurePath("spans.csv")):
            strays.append(Note(str(path), f"not a {shape} recording"))
    for takes in groups.values():
        takes.candidates = takes.by_condition.pop(ENROLL, []) if split else takes.by_condition[OWN_CONDITION]
        takes.wanted = protocol.enroll_takes or FEWEST_TAKES
        takes.most = protocol.enroll_takes or (MOST_TAKES if split else FEWEST_TAKES)
        if split and protocol.enroll_takes:
            takes.candidates += takes.by_condition.get(QUIET, [])
    return dict(groups), strays


def _natural_order(path: PurePath) -> tuple[list[str], str]:
    """Take 2 comes before take 10."""
    return [re.sub(r"\d+", lambda run: run[0].zfill(12), part.casefold()) for part in path.parts], str(path)
