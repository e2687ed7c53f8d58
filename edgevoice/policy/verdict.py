"""What the guard has made of an utterance, and the decision that announces it."""

from dataclasses import dataclass

from edgevoice.events import Decision, Outcome, OutcomeKind, Reason
from edgevoice.ids import new_id
from edgevoice.policy.moment import Now
from edgevoice.values import RATE_HZ, Match, Utterance


@dataclass(frozen=True, slots=True)
class Verdict:
    reason: Reason
    match: Match | None
    kind: OutcomeKind = "try"
    user: str | None = None
    """Whose voice passed."""
    near_miss: Utterance | None = None

    def outscored_by(self, match: Match) -> bool:
        return self.match is None or match.score > self.match.score

    def outcome(self, now: Now, start: int, end: int) -> Outcome:
        match, accepted = self.match, self.kind == "accept"
        decision = Decision(
            event_type="accept" if accepted else "reject",
            user=self.user if accepted else None,
            score=float(match.score) if match else None,
            threshold=float(match.threshold) if match else None,
            reason=self.reason,
            id=new_id(),
            time=now.rfc3339,
            start_s=int(start) / RATE_HZ,
            end_s=int(end) / RATE_HZ,
            decided_s=int(now.position) / RATE_HZ,
        )
        hint = match.hint if match and self.kind == "try" and self.reason == match.reason else None
        return Outcome(decision, self.kind, self.user, hint)
