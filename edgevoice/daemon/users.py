"""Who may enter, kept in step with the store. While the store cannot be read, nobody may."""

import logging
from dataclasses import dataclass, replace

from edgevoice.adapters.store import Store, User
from edgevoice.adapters.store.recipes import digit_models, take_prints
from edgevoice.adapters.throttle import Throttle
from edgevoice.engines import load_engine
from edgevoice.engines.protocol import Roster
from edgevoice.errors import StoreError
from edgevoice.names import suggestion
from edgevoice.pipeline import Verifier
from edgevoice.policy.guard import Guard
from edgevoice.settings import Settings
from edgevoice.values import Attempt, Chunk, Ended, Utterance

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Snapshot:
    revision: int | None
    users: dict[str, User]
    roster: Roster | None


_NOBODY = _Snapshot(None, {}, None)


class Users:
    """Judges speech against the users. The store is asked again before anything reaches the guard."""

    def __init__(self, settings: Settings, store: Store, guard: Guard) -> None:
        self._settings = settings
        self._store = store
        self._guard = guard
        self._engine = load_engine(settings)
        log.info("scoring with %s", self._engine.description)
        self._throttle = Throttle(log)
        self._known: set[str] = set()
        self._latest = self._judged = _NOBODY
        self._verifier: Verifier | None = None
        self._mid_utterance = False
        self._load()

    @property
    def expectant(self) -> bool:
        return self._verifier is not None and self._verifier.expectant

    def refresh(self) -> None:
        try:
            self._load()
        except StoreError as error:
            self._latest = _NOBODY
            self._guard.set_users({}, {})
            self._throttle.warning(f"nobody can enter: {error}")

    def hear(self, speech: Chunk | Utterance) -> list[Attempt | Ended]:
        if not self._mid_utterance:
            self.refresh()
            if self._judged is not self._latest:
                self._judged, roster = self._latest, self._latest.roster
                self._verifier = None if roster is None else Verifier(roster)
        self._mid_utterance = isinstance(speech, Chunk)
        if self._verifier:
            heard = self._verifier.hear(speech)
        else:
            heard = [Ended(speech, None)] if isinstance(speech, Utterance) else []
        if heard:
            self.refresh()
        return [self._vetted(item) if isinstance(item, Attempt) else item for item in heard]

    def drop_utterance(self) -> None:
        self._judged, self._verifier, self._mid_utterance = _NOBODY, None, False

    def _vetted(self, attempt: Attempt) -> Attempt:
        """A match against takes that have since been removed or replaced is a failed try."""
        match = attempt.match
        if self._latest.users.get(match.user) == self._judged.users[match.user]:
            return attempt
        near = match.near and match.user in self._known
        return replace(attempt, match=replace(match, reason="no_match", near=near))

    def _load(self) -> None:
        # Read first, so that a change made during loading is seen by the next call.
        revision = self._store.revision()
        if revision == self._latest.revision:
            return
        users = {user.name: user for user in self._store.users()}
        models = self._store.load_models(self._engine, cache=True)
        models = {name: model for name, model in models.items() if name in users}
        digits = digit_models(self._store, self._settings)
        self._guard.set_users(take_prints(self._store), digits)
        for name in self._known - set(users):
            self._guard.forget(name)
        self._known = set(users)
        self._latest = _Snapshot(revision, users, self._engine.roster(models) if models else None)
        if users:
            log.info("%d enrolled", len(users))
        else:
            log.warning("nobody is enrolled yet: run `edgevoice enroll NAME`, with no need to restart")
        for name in sorted(set(self._settings.access) - set(users)):
            log.warning(
                "the access rules for %r limit nobody who is enrolled%s", name, suggestion(name, users)
            )
        if self._settings.challenge.enabled and (names := ", ".join(sorted(set(users) - set(digits)))):
            log.warning("cannot enter until they enrol the digits: %s", names)
