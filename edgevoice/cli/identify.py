"""`edgevoice identify`."""

import json
import math
import sys

import click

from edgevoice.cli import BAD_INPUT, REJECTED
from edgevoice.cli.judging import load_roster, speech_in_file
from edgevoice.cli.options import json_option, with_settings
from edgevoice.names import printable
from edgevoice.pipeline import ranking
from edgevoice.settings import Settings

_SHOWN_USERS = 5


@click.command("identify")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@json_option
@with_settings(engine=True)
def command(settings: Settings, files: tuple[str, ...], as_json: bool) -> None:
    """Rank the enrolled users for each recording, best first. Coming first is not an accept.

    Exit status: 1 if any has nothing to rank, 2 if any cannot be read.
    """
    roster = load_roster(settings)
    status = 0
    for file in files:
        if (speech := speech_in_file(settings, file)) is None:
            speech, status = [], BAD_INPUT
        scores = [(m.user, float(m.score)) for m in ranking(roster, speech) if math.isfinite(m.score)]
        status = max(status, 0 if scores else REJECTED)
        if as_json:
            click.echo(json.dumps({"file": file, "ranking": [{"user": u, "score": s} for u, s in scores]}))
        else:
            shown = ", ".join(f"{user} {score:.2f}" for user, score in scores[:_SHOWN_USERS])
            click.echo(printable(f"{file}: {shown or 'nothing to rank'}"))
    sys.exit(status)
