"""`edgevoice evaluate`."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from importlib.resources import files
from pathlib import Path, PurePath
from typing import Any, get_args

import click
import msgspec

from edgevoice.adapters.audio_files import read_audio
from edgevoice.adapters.workers import on_all_cores
from edgevoice.cli import warn
from edgevoice.cli.options import with_settings
from edgevoice.engines import load_engine
from edgevoice.errors import AudioError
from edgevoice.evaluation.layout import DEEPEST_LAYOUT, PROTOCOLS, Note
from edgevoice.evaluation.page import page_of
from edgevoice.evaluation.report import Report
from edgevoice.evaluation.study import NothingToEvaluate, evaluate
from edgevoice.evaluation.terminal import text_of
from edgevoice.settings import EngineName, Settings
from edgevoice.take_selection import Recording

MOST_FILES = 200_000
ENGINES = get_args(EngineName)


@click.command("evaluate")
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--engine",
    "engines",
    type=click.Choice([*ENGINES, "all"]),
    multiple=True,
    help="May be repeated. Default: the preset's engine, or else the configured one.",
)
@click.option(
    "--preset",
    type=click.Choice(list(PROTOCOLS)),
    default="lock",
    help="lock (default): each person enrolled alone. tespap: 3 takes enrol and 2 test. symbolic: 5 and 5.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, not tables.")
@click.option(
    "--report",
    "page",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    metavar="FILE.html",
    help="Also write a self-contained page with curves.",
)
@with_settings(store=False)
def command(
    settings: Settings, folder: Path, engines: tuple[str, ...], preset: str, as_json: bool, page: Path | None
) -> None:
    """Measure error rates on the recordings in DIR. No store is read or changed.

    \b
    DIR/SPEAKER/PHRASE/TAKE.wav      the first three takes enrol, and the rest test
    DIR/SET/SPEAKER/PHRASE/TAKE.wav  the set `enroll` enrols, and each other set is a test condition
    """
    if page and page.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter("its name must end in .html", param_hint="--report")
    if page and not page.parent.is_dir():
        raise click.BadParameter(f"there is no folder {str(page.parent)!r}", param_hint="--report")
    names = ENGINES if "all" in engines else engines or [preset if preset in ENGINES else settings.engine]
    loaded = {name: load_engine(msgspec.structs.replace(settings, engine=name)) for name in names}
    paths, unlisted = _list_files(folder)
    try:
        report = evaluate(settings, paths, partial(_read, folder), loaded, PROTOCOLS[preset], _spread)
    except NothingToEvaluate as error:
        for note in unlisted + error.notes:
            warn(f"{note.subject}: {note.reason}")
        raise
    _show(msgspec.structs.replace(report, skipped=unlisted + report.skipped), as_json, page)


def _show(report: Report, as_json: bool, page: Path | None) -> None:
    for note in report.notes():
        warn(note)
    click.echo(json.dumps(msgspec.to_builtins(report)) if as_json else text_of(report))
    if page:
        template = files("edgevoice.evaluation").joinpath("page.html").read_text("utf-8")
        page.write_text(page_of(report, template), "utf-8")
        warn(f"wrote {page}")


def _list_files(root: Path) -> tuple[list[PurePath], list[Note]]:
    """Hidden folders, and those deeper than any layout, are listed as they are and not entered."""
    found: list[PurePath] = []
    unlisted, folders = [], [PurePath()]
    for folder in folders:
        try:
            with os.scandir(root / folder) as entries:
                for entry in entries:
                    enter = entry.name[0] != "." and len(folder.parts) + 1 < DEEPEST_LAYOUT and entry.is_dir()
                    (folders if enter else found).append(folder / entry.name)
        except OSError as error:
            unlisted.append(Note(str(folder), error.strerror or str(error)))
        if len(found) + len(folders) > MOST_FILES:
            raise click.UsageError(f"DIR holds more than the limit of {MOST_FILES:,} files")
    return found, unlisted


def _read(root: Path, path: PurePath) -> Recording:
    try:
        return read_audio(root / path)
    except AudioError as error:
        # The note that this becomes already names the file.
        raise AudioError(str(error).removeprefix(f"cannot read {root / path}: ")) from error


def _spread(label: str, work: Callable[[Any], Any], jobs: Sequence[Any]) -> Iterator[Any]:
    outcomes, hidden = on_all_cores(work, jobs), not (jobs and sys.stderr.isatty())
    with (
        closing(outcomes),
        click.progressbar(outcomes, len(jobs), f"{label:9}", hidden=hidden, file=sys.stderr) as bar,
    ):
        yield from bar
