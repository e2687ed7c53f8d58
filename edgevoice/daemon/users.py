"""Who may enter, kept in step with the store, as snapshots.

Who is enrolled is read on the caller's thread, so a removal holds at once. Models are loaded and built on
another, so no command delays a decision. While the store cannot be read, nobody may enter; while a command
merely has it locked, the last list stands, less anyone who is being removed.
"""

import logging
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from edgevoice.adapters.store import Store, User
from edgevoice.adapters.store.database import BusyError
from edgevoice.adapters.store.recipes import digit_models, recipes_for, take_prints
from edgevoice.adapters.throttle import Throttle
from edgevoice.engines import load_engine
from edgevoice.engines.protocol import Model, Roster
from edgevoice.errors import EdgevoiceError, StoreError, cause_of
from edgevoice.names import strangers_in, suggestion
from edgevoice.policy.rules import effective_rules
from edgevoice.settings import Access, Settings

ROSTER_EVERY_S = 2.0
"""During a long rebuild, those who are ready are let in this often."""
RETRY_S = 10.0

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Profile:
    """All that the lock derives from one user's takes."""

    user: User
    model: Model
    prints: Sequence[bytes]
    digits: Model | None


@dataclass(frozen=True, slots=True, eq=False)
class Models:
    profiles: Mapping[str, Profile] = field(default_factory=dict)
    roster: Roster | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Users:
    enrolled: Mapping[str, User] | None
    """None while the store cannot be read."""
    models: Models
    """They may lag behind `enrolled`."""
    rules: Mapping[str, Access] = field(default_factory=dict)
    """Of each who is enrolled: what the store and the config together allow."""

    def admits(self, profile: Profile) -> bool:
        """The enrolled takes behind this profile have been neither removed nor replaced."""
        user = (self.enrolled or {}).get(profile.user.name)
        return user is not None and user.stamp == profile.user.stamp


class UserWatcher:
    """Use it from one thread. `store` should give up quickly when it is busy."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings = settings
        self._store, self._patient_store = store, Store(store.directory)
        self._engine = load_engine(settings)
        self.scorer = self._engine.description
        log.info("scoring with %s", self.scorer)
        self._throttle = Throttle(log)
        self._revision: int | None = self._patient_store.revision()
        self._enrolled: Mapping[str, User] = self._listed(self._patient_store)
        self._loaded_for: Mapping[str, User] | None = None
        self._models = Models()
        self._failure: tuple[float, Exception] | None = None
        self._loader: threading.Thread | None = None
        self._handover = threading.Lock()
        # What is cached is loaded here, which is all of it on most starts.
        self._models = self._with(self._profiles(self._split(self._enrolled.values())[0]))
        self._latest = self._snapshot(self._enrolled)
        self._start_loading()

    def current(self) -> Users:
        """The same object for as long as nothing has changed."""
        enrolled: Mapping[str, User] | None = None
        try:
            self._read()
            enrolled = self._enrolled
            self._start_loading()
        except StoreError as error:
            self._revision = None
            self._throttle.warning(f"nobody can enter: {error}")
        if enrolled is not self._latest.enrolled or self._models is not self._latest.models:
            self._latest = self._snapshot(enrolled)
        return self._latest

    def wait(self, timeout_s: float | None = None) -> None:
        """Until the models have caught up with the last snapshot's users, or failed to."""
        if loader := self._loader:
            loader.join(timeout_s)

    def check(self) -> None:
        """Raise what stopped the last loading, if anything did."""
        if self._failure:
            raise self._failure[1]

    def _snapshot(self, enrolled: Mapping[str, User] | None) -> Users:
        stored = {name: user.rule for name, user in (enrolled or {}).items()}
        return Users(enrolled, self._models, effective_rules(self._settings.access, stored))

    def _read(self) -> None:
        try:
            # Read first, so that a change made during the listing is seen by the next call.
            if (revision := self._store.revision()) != self._revision:
                self._enrolled, self._revision = self._listed(self._store), revision
        except BusyError:
            if self._revision is None:
                raise
            if leaving := self._store.being_removed(self._enrolled):
                self._enrolled = {name: user for name, user in self._enrolled.items() if name not in leaving}
                self._revision += 1  # Any other number has the list read again.

    def _listed(self, store: Store) -> dict[str, User]:
        users = {user.name: user for user in store.users()}
        _report(self._settings, users)
        return users

    def _start_loading(self) -> None:
        with self._handover:
            if self._failure and time.monotonic() - self._failure[0] > RETRY_S:
                self._loaded_for = self._failure = None
            if self._loader or self._loaded_for is self._enrolled:
                return
            if _versions(p.user for p in self._models.profiles.values()) == _versions(
                self._enrolled.values()
            ):
                self._loaded_for = self._enrolled
                return
            self._loader = threading.Thread(target=self._keep_loading, name="models", daemon=True)
            self._loader.start()

    def _keep_loading(self) -> None:
        while True:
            wanted, self._failure = self._enrolled, None
            try:
                self._load(wanted)
            except Exception as error:
                self._failure = (time.monotonic(), error)
                self._throttle.warning(f"some users cannot enter: {cause_of(error)}")
            with self._handover:
                if wanted is self._enrolled:
                    self._loaded_for, self._loader = wanted, None
                    return

    def _load(self, wanted: Mapping[str, User]) -> None:
        versions = _versions(wanted.values())
        ready = {name: p for name, p in self._models.profiles.items() if versions.get(name) == p.user.version}
        cached, unbuilt = self._split(user for name, user in wanted.items() if name not in ready)
        ready |= self._profiles(cached)
        if unbuilt:
            log.info("building the models of %d; each can enter once theirs is ready", len(unbuilt))
        offered_s, failure = -ROSTER_EVERY_S, None
        for user in unbuilt:
            if wanted is not self._enrolled:
                break
            if time.monotonic() - offered_s >= ROSTER_EVERY_S or len(ready) < 10:
                self._models, offered_s = self._with(ready), time.monotonic()
            try:
                ready |= self._profiles([user])
            except EdgevoiceError as error:  # One person's damaged takes must not keep the rest out.
                failure = error
        self._models = self._with(ready)
        if failure:
            raise failure

    def _split(self, users: Iterable[User]) -> tuple[list[User], list[User]]:
        """Those whose models are cached, and the rest."""
        users = list(users)
        recipes = recipes_for(self._settings, digits=False, engine=self._engine)
        unbuilt = self._patient_store.models.unbuilt(recipes, users)
        return [user for user in users if user not in unbuilt], [user for user in users if user in unbuilt]

    def _profiles(self, users: Sequence[User]) -> dict[str, Profile]:
        store = self._patient_store
        models = store.load_models(self._engine, cache=True, users=users)
        prints, digits = take_prints(store, users), digit_models(store, self._settings, users)
        return {
            user.name: Profile(user, models[user.name], prints[user.name], digits.get(user.name))
            for user in users
            if user.name in models and user.name in prints
        }

    def _with(self, profiles: Mapping[str, Profile]) -> Models:
        profiles = dict(sorted(profiles.items()))
        models = {name: profile.model for name, profile in profiles.items()}
        return Models(profiles, self._engine.roster(models) if models else None)


def _versions(users: Iterable[User]) -> dict[str, tuple[str, float]]:
    return {user.name: user.version for user in users}


def _report(settings: Settings, users: Mapping[str, User]) -> None:
    if users:
        log.info("%d enrolled", len(users))
    else:
        log.warning("nobody is enrolled yet: run `edgevoice enroll NAME`, with no need to restart")
    for name in strangers_in(settings.access, users):
        log.warning("the access rules for %r limit nobody who is enrolled%s", name, suggestion(name, users))
    if settings.challenge.enabled and (names := [name for name, user in users.items() if not user.digits]):
        log.warning("cannot enter until they enrol the digits: %s", ", ".join(names))
