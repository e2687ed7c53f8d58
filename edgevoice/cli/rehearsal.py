"""The end of a guided enrolment: one try, judged as the door would judge it."""

import secrets
from collections.abc import Sequence

import click

from edgevoice.adapters.added_takes import add_takes
from edgevoice.adapters.store import Store
from edgevoice.cli import warn
from edgevoice.cli.hints import ADVICE
from edgevoice.cli.judging import load_roster
from edgevoice.cli.listening import open_ear
from edgevoice.cli.take_files import report
from edgevoice.enrollment import MOST_TAKES, choose_take
from edgevoice.errors import AudioError, EnrollmentError
from edgevoice.events import AttemptPrint, SavePrint
from edgevoice.names import printable
from edgevoice.pipeline import speech_of, verify
from edgevoice.policy.prints import make_print
from edgevoice.settings import Settings
from edgevoice.values import Match, Utterance

WAIT_S = 8


def rehearse(settings: Settings, store: Store, name: str) -> None:
    """The user is saved by now, so nothing here is a failure."""
    roster, user = load_roster(settings), store.user(name)
    try:
        with open_ear(settings) as ear:
            _say("Try it now: say your passphrase as you would at the door. The door will not open.")
            utterance = ear.listen(WAIT_S).utterance
    except AudioError as error:
        warn(f"it was not tried: {error}")
        return
    if not (utterance and (take := choose_take([utterance]))):
        _say("  Nothing heard, so it was not tried.")
        return
    remember(store, name, [take])
    match = verify(roster, speech_of([utterance]))
    _say(f"  {_result(match, user.name)}")
    if match and match.near and match.user == user.name and user.takes < MOST_TAKES and _wants_it_kept():
        try:
            add_takes(settings, store, user, {"that try": take}, report)
        except EnrollmentError as error:
            warn(str(error))
        else:
            click.echo(printable(f"Kept it: {user.name} has {user.takes + 1} takes."))


def remember(store: Store, name: str, takes: Sequence[Utterance]) -> None:
    """They were said at the door, so a recording of one must not open it."""
    user = store.user(name).name
    prints = (AttemptPrint(secrets.randbits(63), user, "near", make_print(take.speech)) for take in takes)
    store.memory.record(SavePrint(added, ()) for added in prints)


def _result(match: Match | None, name: str) -> str:
    if not (match and match.tried):
        return "Rejected: that did not sound like the passphrase."
    figures = f"(score {match.score:.1f}, threshold {match.threshold:.1f})"
    if match.passed:
        return (
            f"Accepted {figures}."
            if match.user == name
            else f"Taken for {match.user}: choose another phrase."
        )
    return f"Rejected {figures}{f'; {ADVICE[match.hint]}' if match.hint else ''}."


def _wants_it_kept() -> bool:
    try:
        return click.confirm("Keep it as another take?", default=True, err=True)
    except click.Abort:  # Nobody is there to answer.
        return False


def _say(line: str) -> None:
    click.echo(printable(line), err=True)
