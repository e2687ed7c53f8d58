"""A listener for engines that can judge only an utterance that is over."""

from collections.abc import Callable

from edgevoice.values import Chunk, Match, Utterance


class WholeUtterances:
    expectant = True

    def __init__(self, rank: Callable[[Utterance], list[Match]]) -> None:
        self._rank = rank

    def push(self, chunk: Chunk) -> list[Match]:
        return []

    def finish(self, utterance: Utterance) -> list[Match]:
        return self._rank(utterance)[:1]
