"""Rations the costly part of scoring: a try has many endings and may suit several users."""

from edgevoice.engines.fused.conditions import microphone_of
from edgevoice.engines.fused.parts import Candidate, Excerpt
from edgevoice.values import RATE_HZ

MOST_A_TRY = 2
START_SLACK, END_SLACK = RATE_HZ * 3 // 10, RATE_HZ // 5
REMEMBERED = 6


class Excerpts:
    def __init__(self) -> None:
        self._made: list[Excerpt] = []

    def of(self, candidate: Candidate) -> Excerpt:
        """One that nearly fits; or a new one; or, once this try has had its share, the nearest."""
        made = self._of_the_same_try(candidate)
        if made and (_fits(made[0], candidate) or len(made) >= MOST_A_TRY):
            return made[0]
        excerpt = Excerpt(candidate.start, candidate.end, candidate.samples, microphone_of(candidate.samples))
        self._made = [*self._made[1 - REMEMBERED :], excerpt]
        return excerpt

    def would_spend_the_last(self, candidate: Candidate) -> bool:
        made = self._of_the_same_try(candidate)
        return len(made) == MOST_A_TRY - 1 and not _fits(made[0], candidate)

    def _of_the_same_try(self, candidate: Candidate) -> list[Excerpt]:
        """Those that hold the candidate's middle, the nearest first."""
        middle = (candidate.start + candidate.end) // 2
        made = [excerpt for excerpt in self._made if excerpt.start <= middle < excerpt.end]
        return sorted(
            made, key=lambda each: abs(each.start - candidate.start) + abs(each.end - candidate.end)
        )


def _fits(excerpt: Excerpt, candidate: Candidate) -> bool:
    return (
        abs(excerpt.start - candidate.start) <= START_SLACK and abs(excerpt.end - candidate.end) <= END_SLACK
    )
