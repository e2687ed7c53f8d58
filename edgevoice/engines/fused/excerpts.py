"""Rations the costly part of scoring: a try has many endings and may suit several users."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace

from edgevoice.engines.fused.conditions import microphone_of
from edgevoice.engines.fused.parts import Candidate, Excerpt
from edgevoice.values import RATE_HZ

MOST_A_TRY = 2
START_SLACK, END_SLACK = RATE_HZ * 3 // 10, RATE_HZ // 5
REMEMBERED = 6

_shared: ContextVar[list[Excerpt]] = ContextVar("shared")


@contextmanager
def shared_excerpts() -> Iterator[None]:
    """Within it, each listener borrows from those before it, so all must hear the same recording."""
    token = _shared.set([])
    try:
        yield
    finally:
        _shared.reset(token)


class Excerpts:
    def __init__(self) -> None:
        self._made: list[Excerpt] = []
        self._of_others = list(_shared.get([]))

    def of(self, candidate: Candidate) -> Excerpt:
        """One that nearly fits; or a new one; or, once this try has had its share, the nearest."""
        made = _of_the_same_try(self._made, candidate)
        if made and (_fits(made[0], candidate) or len(made) >= MOST_A_TRY):
            return made[0]
        excerpt = self._new(candidate)
        self._made = [*self._made[1 - REMEMBERED :], excerpt]
        return excerpt

    def would_spend_the_last(self, candidate: Candidate) -> bool:
        made = _of_the_same_try(self._made, candidate)
        return len(made) == MOST_A_TRY - 1 and not _fits(made[0], candidate)

    def _new(self, candidate: Candidate) -> Excerpt:
        if lent := _of_the_same_try(self._of_others, candidate):
            return replace(lent[0], start=candidate.start, end=candidate.end)
        excerpt = Excerpt(candidate.start, candidate.end, candidate.samples, microphone_of(candidate.samples))
        _shared.get([]).append(excerpt)
        return excerpt


def _of_the_same_try(excerpts: list[Excerpt], candidate: Candidate) -> list[Excerpt]:
    """Those that hold the candidate's middle, the nearest first."""
    middle = (candidate.start + candidate.end) // 2
    holding = [excerpt for excerpt in excerpts if excerpt.start <= middle < excerpt.end]
    return sorted(holding, key=lambda each: abs(each.start - candidate.start) + abs(each.end - candidate.end))


def _fits(excerpt: Excerpt, candidate: Candidate) -> bool:
    return (
        abs(excerpt.start - candidate.start) <= START_SLACK and abs(excerpt.end - candidate.end) <= END_SLACK
    )
