"""What the commands that judge recordings share."""

from datetime import date

from edgevoice.adapters.config import store_path
from edgevoice.adapters.store import Store
from edgevoice.engines import load_engine
from edgevoice.engines.protocol import Engine, Model, Roster
from edgevoice.errors import StoreError
from edgevoice.policy.rules import effective_rules, standings_of
from edgevoice.settings import Settings


def load_roster(settings: Settings) -> Roster:
    """Everyone, as the door has them."""
    engine, models = load_models(settings)
    stored = {user.name: user.rule for user in Store(store_path(settings)).users()}
    return engine.roster(models).under(standings_of(effective_rules(settings.access, stored), date.today()))


def load_models(settings: Settings) -> tuple[Engine, dict[str, Model]]:
    """Never writes to the store."""
    store, engine = Store.open(store_path(settings)), load_engine(settings)
    models = store.load_models(engine)
    if not models:
        raise StoreError(f"nobody is enrolled in {store.directory}; use `edgevoice enroll NAME`")
    return engine, models


def as_enrolled(settings: Settings, name: str | None) -> str | None:
    return None if name is None else Store.open(store_path(settings)).user(name).name
