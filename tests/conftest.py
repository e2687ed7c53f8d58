"""Fixtures that any test may ask for. Those in tests/fixtures/ are loaded by name."""

import logging
import os
from pathlib import Path

import pytest
from hypothesis import settings

# As the command does before it loads numpy, which here is too late. More threads round differently.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

pytest.register_assert_rewrite("fixtures")
pytest_plugins = [f"fixtures.{path.stem}" for path in sorted(Path(__file__).parent.glob("fixtures/[!_]*.py"))]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _away_from_real_stores(tmp_path_factory):
    os.environ["EDGEVOICE_CONFIG"] = os.devnull
    os.environ.pop("EDGEVOICE_SPEAKER_MODEL", None)
    for name in ("EDGEVOICE_MODEL_DIR", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        os.environ[name] = str(tmp_path_factory.mktemp("xdg"))


@pytest.fixture(autouse=True)
def _default_log_level():
    """A command that an earlier test ran in this process may have lowered it."""
    logging.getLogger().setLevel(logging.WARNING)
