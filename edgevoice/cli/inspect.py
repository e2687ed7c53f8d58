"""`edgevoice inspect`."""

from importlib.util import find_spec
from pathlib import Path

import click

from edgevoice.adapters.audio_files import read_audio
from edgevoice.cli import warn
from edgevoice.cli.judging import as_enrolled, load_roster
from edgevoice.cli.options import with_settings
from edgevoice.errors import EdgevoiceError
from edgevoice.inspection.case import examine
from edgevoice.names import printable
from edgevoice.settings import Settings

FORMATS = ("png", "svg", "pdf")


@click.command("inspect")
@click.argument("file")
@click.option("--user", metavar="NAME", help="Compare with this user. Default: the closest.")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    metavar="PICTURE",
    help="A .png, .svg or .pdf file. Default: FILE's name with .inspect.png, in the current folder.",
)
@with_settings(engine=True)
def command(settings: Settings, file: str, user: str | None, output: Path | None) -> None:
    """Say and draw why a recording passes or fails. Judges as `verify` does, and changes no user."""
    output = output or Path(f"{Path(file).stem}.inspect.png")
    file_format = output.suffix[1:].lower()
    if file_format not in FORMATS:
        raise click.BadParameter("its name must end in .png, .svg or .pdf", param_hint="--output")
    user = as_enrolled(settings, user)
    case = examine(settings, load_roster(settings), user, *read_audio(file))
    click.echo(printable(case.sentence()))
    if not find_spec("matplotlib"):
        raise EdgevoiceError("the picture needs the `plot` extra: pip install matplotlib, beside edgevoice")
    from edgevoice.inspection.drawing import picture_of

    output.write_bytes(picture_of(case, printable(f"{file}, {settings.engine} engine"), file_format))
    warn(f"wrote {output}")
