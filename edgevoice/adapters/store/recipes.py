"""What the daemon needs of each user besides the engine's model. `enroll` caches it for a quick start."""

from collections.abc import Sequence

import numpy as np

from edgevoice.adapters.store import Recipe, Store, User
from edgevoice.engines import load_default_engine, load_digit_checker, load_engine
from edgevoice.engines.protocol import Engine, Model
from edgevoice.enrollment import Enrollment
from edgevoice.errors import StoreError
from edgevoice.policy.prints import PRINT_VERSION, make_print
from edgevoice.settings import Settings


def recipes_for(settings: Settings, *, digits: bool, engine: Engine | None = None) -> list[Recipe]:
    return [Recipe.of(engine or load_engine(settings)), _PRINTS, *([_digits(settings)] if digits else [])]


def take_prints(store: Store, users: Sequence[User] | None = None) -> dict[str, list[bytes]]:
    """The replay memory's print of each take, past or present."""
    prints = store.models.derive(_PRINTS, cache=True, users=users)
    retired = store.retired_prints(prints)
    return {name: [array.tobytes() for array in prints[name].values()] + retired[name] for name in prints}


def enrolled_model(store: Store, settings: Settings, user: User) -> Model:
    """The default engine's model of the enrolled takes alone, by which any further take is judged."""
    engine = load_default_engine(settings)
    recipe = Recipe("enrolled", engine.version, lambda enrollment: engine.enroll(enrollment.takes))
    models = store.models.derive(recipe if user.learned else Recipe.of(engine), cache=True, users=[user])
    if not models:
        raise StoreError(f"{user.name!r} was removed meanwhile")
    return models[user.name]


def digit_models(store: Store, settings: Settings, users: Sequence[User] | None = None) -> dict[str, Model]:
    """For challenge mode, if it is on: the models of those users who have enrolled their digits."""
    if not settings.challenge.enabled:
        return {}
    users = [user for user in (store.users() if users is None else users) if user.digits]
    return store.models.derive(_digits(settings), cache=True, users=users)


def _prints(enrollment: Enrollment) -> Model:
    prints = (make_print(take.speech) for take in enrollment.takes + enrollment.learned)
    return {str(index): np.frombuffer(data, np.uint8) for index, data in enumerate(prints)}


_PRINTS = Recipe("prints", str(PRINT_VERSION), _prints, learns=True)


def _digits(settings: Settings) -> Recipe:
    checker = load_digit_checker(settings)
    return Recipe("digits", checker.version, lambda user: checker.enroll(user.digits) if user.digits else {})
