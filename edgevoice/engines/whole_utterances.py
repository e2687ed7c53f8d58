"""A listener for engines that can judge only an utterance that is over."""

from collections.abc import Callable

from edgevoice.values import Chunk, Match, Utterance

REMEMBERED_UTTERANCES = 8
"""Such an engine keeps the features of this many, since one recording may be put to many rosters."""


class WholeUtterances:
    expectant = True

    def __init__(self, rank: Callable[[Utterance], list[Match]]) -> None:
        self._rank = rank
        self._ranking: list[Match] = []

    def push(self, chunk: Chunk) -> list[Match]:
        return []

    def finish(self, utterance: Utterance) -> list[Match]:
        self._ranking = self._rank(utterance)
        return self._ranking[:1]

    def others(self, reported: list[Match]) -> list[Match]:
        return self._ranking[1:]
