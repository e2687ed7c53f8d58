"""The settings, and what they select."""

from collections.abc import Iterator
from pathlib import Path

from edgevoice.adapters import speaker_model
from edgevoice.cli.checks import CheckResult
from edgevoice.engines import load_default_engine
from edgevoice.errors import SpeakerModelError
from edgevoice.settings import Settings


def check_config(settings: Settings, path: Path | None) -> Iterator[CheckResult]:
    yield CheckResult("config", "ok", str(path or "no file, so the defaults"))
    if settings.engine != Settings().engine:
        yield CheckResult(
            "config", "warn", f"the {settings.engine} engine is for study: remove the engine line"
        )
    if not settings.replay.enabled:
        yield CheckResult("config", "warn", "a recording would open the door: set replay.enabled to true")
    yield _check_scorer(settings)


def _check_scorer(settings: Settings) -> CheckResult:
    try:
        scorer = load_default_engine(settings).description
    except SpeakerModelError as error:
        return CheckResult("scorer", "fail", str(error))
    if speaker_model.choice(settings) == "auto" and not speaker_model.chosen_path(settings):
        scorer += "; `edgevoice model fetch` gets CAM++, which refuses owners less often"
    return CheckResult("scorer", "ok", scorer)
