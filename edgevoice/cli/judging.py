"""What the commands that judge recordings share."""

from edgevoice.adapters.config import store_path
from edgevoice.adapters.store import Store
from edgevoice.engines import load_engine
from edgevoice.engines.protocol import Engine, Model, Roster
from edgevoice.errors import StoreError
from edgevoice.settings import Settings


def load_roster(settings: Settings, only: str | None = None) -> tuple[Engine, Roster]:
    engine, models, only = load_models(settings, only)
    return engine, engine.roster(models, only)


def load_models(settings: Settings, only: str | None) -> tuple[Engine, dict[str, Model], str | None]:
    """The engine, every user's model, and `only` as it is enrolled. Never writes to the store."""
    store = Store.open(store_path(settings))
    only = None if only is None else store.user(only).name
    engine = load_engine(settings)
    models = store.load_models(engine)
    if not models:
        raise StoreError(f"nobody is enrolled in {store.directory}; use `edgevoice enroll NAME`")
    return engine, models, only
