"""A user as the store lists and saves them, and the recipes by which their models are derived."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from edgevoice.adapters.store.database import pack, seal
from edgevoice.adapters.store.records import StoredTakes, pack_model
from edgevoice.engines.protocol import Engine, Model
from edgevoice.enrollment import Enrollment
from edgevoice.names import user_name
from edgevoice.policy.rules import ALWAYS, Changes, changed
from edgevoice.settings import Access
from edgevoice.values import RATE_HZ


class User(msgspec.Struct, frozen=True):
    name: str
    takes: int
    speech_s: float
    """The mean length of a take's speech."""
    digits: bool
    enrolled: datetime
    stamp: str
    """Random, and new whenever the enrolled takes change."""
    rule: Access = ALWAYS
    grant: str = ""
    """Random, and new whenever the rule's uses are set."""
    learned: int = 0
    learned_s: float = 0.0
    """The Unix time at which the learned takes last changed."""

    @property
    def version(self) -> tuple[str, float]:
        """Of all their takes."""
        return self.stamp, self.learned_s

    def with_changes(self, changes: Changes) -> "User":
        grant = os.urandom(8).hex() if "uses" in changes else self.grant
        return replace(self, rule=changed(self.rule, changes), grant=grant)

    def with_copied_rule(self, rule: Access, grant: str) -> "User":
        """From a backup or another store, which cannot give back a use that was spent here."""
        if grant == self.grant and rule.uses is not None and self.rule.uses is not None:
            rule = replace(rule, uses=min(rule.uses, self.rule.uses))
        return replace(self, rule=rule, grant=grant)


@dataclass(frozen=True, slots=True)
class Recipe:
    """How to derive arrays from an enrolment. The cache keeps one version a slot for each user."""

    slot: str
    version: str
    build: Callable[[Enrollment], Model]
    learns: bool = False
    """It uses the learned takes too."""

    @classmethod
    def of(cls, engine: Engine) -> "Recipe":
        def build(enrollment: Enrollment) -> Model:
            return engine.enroll(enrollment.takes + enrollment.learned * engine.learns)

        return cls(type(engine).__module__, engine.version, build, engine.learns)

    def label(self, user: User) -> str:
        return f"{user.name}\n{user.version if self.learns else user.stamp}\n{self.slot}\n{self.version}"

    def sealed(self, user: User, model: Model) -> bytes:
        return seal(pack_model(model), self.label(user))


@dataclass(frozen=True, slots=True)
class Entry:
    """A user who is ready to be saved."""

    user: User
    takes: bytes
    models: Mapping[str, bytes] = field(default_factory=dict)
    retired: Sequence[bytes] = ()
    """Prints of takes that they replaced in another store."""

    @classmethod
    def of(
        cls, name: str, takes: StoredTakes, recipes: Sequence[Recipe] = (), enrolled: datetime | None = None
    ) -> "Entry":
        speech_s = sum(take.end - take.start for take in takes.phrase) / len(takes.phrase) / RATE_HZ
        enrolled = enrolled or datetime.now(UTC).replace(microsecond=0)
        stamp = os.urandom(8).hex()
        user = User(
            user_name(name), len(takes.phrase), round(speech_s, 2), bool(takes.digits), enrolled, stamp
        )
        return cls.built(replace(user, learned=len(takes.learned)), takes, recipes)

    @classmethod
    def built(cls, user: User, takes: StoredTakes, recipes: Sequence[Recipe]) -> "Entry":
        # From the takes as stored, so that a cached model is the one that a rebuild would give.
        enrollment = takes.enrollment()
        models = {recipe.slot: recipe.sealed(user, recipe.build(enrollment)) for recipe in recipes}
        return cls(user, pack(takes, user.name), models)
