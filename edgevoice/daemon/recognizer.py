"""Judges each utterance by the models that were ready when it began, and by the users as they are now."""

from dataclasses import replace

from edgevoice.daemon.users import Models, Users
from edgevoice.pipeline import Verifier
from edgevoice.values import Attempt, Chunk, Ended, Utterance


class Recognizer:
    def __init__(self) -> None:
        self._models = Models()
        self._verifier: Verifier | None = None
        self.mid_utterance = False

    @property
    def expectant(self) -> bool:
        return self._verifier is not None and self._verifier.expectant

    def hear(self, speech: Chunk | Utterance, models: Models) -> list[Attempt | Ended]:
        if not self.mid_utterance and models is not self._models:
            self._models, self._verifier = models, None if models.roster is None else Verifier(models.roster)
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
        return replace(attempt, match=replace(match, reason="no_match", near=near))

    def drop_utterance(self) -> None:
        self._models, self._verifier, self.mid_utterance = Models(), None, False
