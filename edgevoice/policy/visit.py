"""Links a failed try to the one that follows it."""

from edgevoice.values import Attempt, Utterance

SECOND_TRY_S = 10
"""From the failure to the start of the next utterance."""
LONGEST_TRY_S = 10


class Visit:
    def __init__(self) -> None:
        self._miss: Attempt | None = None
        self._missed_s = 0.0

    def missed(self, now_s: float, attempt: Attempt) -> None:
        """It must be known to be fresh, and have counted towards the lockout."""
        self._miss, self._missed_s = attempt, now_s

    def end(self) -> None:
        self._miss = None

    def tick(self, now_s: float) -> None:
        if now_s - self._missed_s > SECOND_TRY_S + LONGEST_TRY_S:
            self.end()

    def credits(self, now_s: float) -> dict[str, float]:
        """For a try that begins now. A miss that the replay memory does not hold could be played again."""
        if not self._miss or now_s - self._missed_s > SECOND_TRY_S:
            return {}
        match = self._miss.match
        return {match.user: match.credit if match.near else min(match.credit, 0.0)}

    def near_miss_of(self, user: str) -> Utterance | None:
        miss = self._miss
        return miss.take if miss and miss.match.near and miss.match.user == user else None
