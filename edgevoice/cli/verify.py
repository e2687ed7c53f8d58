"""`edgevoice verify`."""

import json
import math
import sys
from typing import Any

import click

from edgevoice.cli import BAD_INPUT, REJECTED
from edgevoice.cli.judging import as_enrolled, load_roster, speech_in_file
from edgevoice.cli.options import json_option, with_settings
from edgevoice.names import printable
from edgevoice.pipeline import verify
from edgevoice.settings import Settings
from edgevoice.values import Match


@click.command("verify")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--user", metavar="NAME", help="Accept only if the door would open for this user.")
@json_option
@with_settings(engine=True)
def command(settings: Settings, files: tuple[str, ...], user: str | None, as_json: bool) -> None:
    """Accept or reject each recording. Changes nothing, and applies no lockout or replay memory.

    Exit status: 0 if all are accepted, 1 if any is rejected, 2 if any cannot be read.
    """
    user, roster = as_enrolled(settings, user), load_roster(settings)
    status = 0
    for file in files:
        if (speech := speech_in_file(settings, file)) is None:
            row, status = _row(file, None, "unreadable"), BAD_INPUT
        else:
            match = verify(roster, speech, user)
            row = _row(file, match, match.reason if match else "no_match" if speech else "no_speech")
            status = max(status, 0 if match and match.passed else REJECTED)
        click.echo(json.dumps(row) if as_json else _line(row))
    sys.exit(status)


def _row(file: str, match: Match | None, reason: str) -> dict[str, Any]:
    return {
        "file": file,
        "decision": "accept" if match and match.passed else "reject",
        "user": match.user if match and match.passed else None,
        "score": _number(match.score) if match else None,
        "threshold": _number(match.threshold) if match else None,
        "reason": reason,
    }


def _number(value: float) -> float | None:
    """JSON has no infinity."""
    return float(value) if math.isfinite(value) else None


def _line(row: dict[str, Any]) -> str:
    outcome = f"accept {row['user']}" if row["user"] else f"reject, {row['reason'].replace('_', ' ')}"
    scored = row["score"] is not None and row["threshold"] is not None
    figures = f" (score {row['score']:.2f}, threshold {row['threshold']:.2f})" if scored else ""
    return printable(f"{row['file']}: {outcome}{figures}")
