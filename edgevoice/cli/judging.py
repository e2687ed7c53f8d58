"""What the commands that judge recordings share."""

from collections.abc import Sequence
from datetime import date

from edgevoice.adapters.audio_files import read_audio
from edgevoice.adapters.config import store_path
from edgevoice.adapters.store import Store, User
from edgevoice.cli import warn
from edgevoice.engines import load_engine
from edgevoice.engines.protocol import Engine, Model, Roster
from edgevoice.errors import AudioError, StoreError
from edgevoice.pipeline import speech_in
from edgevoice.policy.rules import effective_rules, standings_of
from edgevoice.settings import Settings
from edgevoice.values import Chunk, Utterance


def load_roster(settings: Settings) -> Roster:
    """Everyone, as the door has them."""
    store, engine = Store.open(store_path(settings)), load_engine(settings)
    users = store.users()
    rules = effective_rules(settings.access, {user.name: user.rule for user in users})
    return engine.roster(load_models(store, engine, users)).under(standings_of(rules, date.today()))


def load_models(store: Store, engine: Engine, users: Sequence[User] | None = None) -> dict[str, Model]:
    """Never writes to the store."""
    if not (models := store.load_models(engine, users=users)):
        raise StoreError(f"nobody is enrolled in {store.directory}; use `edgevoice enroll NAME`")
    return models


def as_enrolled(settings: Settings, name: str | None) -> str | None:
    return None if name is None else Store.open(store_path(settings)).user(name).name


def speech_in_file(settings: Settings, file: str) -> list[Chunk | Utterance] | None:
    """None, after a warning, if it cannot be read."""
    try:
        return speech_in(settings.endpoints, *read_audio(file))
    except AudioError as error:
        warn(str(error))
        return None
