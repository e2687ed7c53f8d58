"""`edgevoice inspect`."""

from pathlib import Path

import click

from edgevoice.adapters.audio_files import read_audio
from edgevoice.adapters.config import store_path
from edgevoice.adapters.store import Store
from edgevoice.cli import warn
from edgevoice.cli.judging import as_enrolled, load_roster
from edgevoice.cli.options import with_settings
from edgevoice.inspection.case import examine
from edgevoice.names import printable
from edgevoice.settings import Settings
from edgevoice.values import RATE_HZ

FORMATS = ("png", "svg", "pdf")


@click.command("inspect")
@click.argument("file", required=False)
@click.option("--last", is_flag=True, help="The lock's last near miss, in place of FILE.")
@click.option("--user", metavar="NAME", help="Compare with this user. Default: the closest.")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    metavar="PICTURE",
    help="A .png, .svg or .pdf file. Default: FILE's name with .inspect.png, in the current folder.",
)
@with_settings(engine=True)
def command(settings: Settings, file: str | None, last: bool, user: str | None, output: Path | None) -> None:
    """Say and draw why a recording passes or fails. Judges as `verify` does, and changes no user."""
    if bool(file) == last:
        raise click.UsageError("give a FILE, or --last")
    output = output or Path(f"{Path(file or 'last').stem}.inspect.png")
    file_format = output.suffix[1:].lower()
    if file_format not in FORMATS:
        raise click.BadParameter("its name must end in .png, .svg or .pdf", param_hint="--output")
    user = as_enrolled(settings, user)
    if file:
        recording = read_audio(file)
    else:
        miss = Store.open(store_path(settings)).near_misses.last(user)
        file, recording = f"The near miss of {miss.time}", (miss.take.utterance().samples[:, None], RATE_HZ)
        click.echo(f"{file}.")
    case = examine(settings, load_roster(settings), user, *recording)
    click.echo(printable(case.sentence()))
    from edgevoice.inspection.drawing import picture_of

    output.write_bytes(picture_of(case, printable(f"{file}, {settings.engine} engine"), file_format))
    warn(f"wrote {output}")
