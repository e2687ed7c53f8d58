"""Judges each utterance by the models that were ready when it began, and by the users as they are now."""

from dataclasses import replace

from edgevoice.daemon.users import Models, Users
from edgevoice.engines.protocol import Standings
from edgevoice.pipeline import Verifier
from edgevoice.values import Attempt, Chunk, Ended, Utterance


class Recognizer:
    def __init__(self) -> None:
        self._models = Models()
        self._standings: Standings = {}
        self._verifier: Verifier | None = None
        self.mid_utterance = False

    @property
    def expectant(self) -> bool:
        return self._verifier is not None and self._verifier.expectant

    def begin(self, models: Models, standings: Standings) -> None:
        """Before each utterance. One that was cut at the length cap carries on, if nothing has changed."""
        if models is not self._models or standings != self._standings:
            self._models, self._standings = models, standings
            self._verifier = None if models.roster is None else Verifier(models.roster.under(standings))

    def hear(self, speech: Chunk | Utterance) -> list[Attempt | Ended]:
        self.mid_utterance = isinstance(speech, Chunk)
        if self._verifier:
            return self._verifier.hear(speech)
        return [Ended(speech, None)] if isinstance(speech, Utterance) else []

    def vetted(self, attempt: Attempt, users: Users) -> Attempt:
        """A match against takes that have since been removed or replaced is a failed try."""
        match = attempt.match
        if users.admits(self._models.profiles[match.user]):
            return attempt
        near = match.near and (users.enrolled is None or match.user in users.enrolled)
        return replace(attempt, match=replace(match, reason="no_match", near=near, credit=0.0))

    def drop_utterance(self) -> None:
        self._models, self._verifier, self.mid_utterance = Models(), None, False
