"""`edgevoice enroll`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import click

from edgevoice.adapters.added_takes import add_takes
from edgevoice.adapters.config import store_path
from edgevoice.adapters.store import Store, User, check_vacancy
from edgevoice.adapters.store.recipes import recipes_for
from edgevoice.cli import warn
from edgevoice.cli.options import with_settings
from edgevoice.cli.rule_options import show_rule, with_rule_changes
from edgevoice.cli.take_files import files_by_digit, read_takes, report
from edgevoice.engines import load_engine
from edgevoice.enrollment import (
    DIGITS,
    FEWEST_DIGIT_TAKES,
    FEWEST_TAKES,
    GUIDED_TAKES,
    MOST_DIGIT_TAKES,
    MOST_TAKES,
    Enrollment,
    lookalikes,
)
from edgevoice.errors import EnrollmentError, StoreError
from edgevoice.names import name_key, user_name
from edgevoice.policy.rules import Changes
from edgevoice.settings import Settings
from edgevoice.take_selection import agreeing_takes
from edgevoice.values import Utterance


@dataclass(frozen=True, slots=True)
class _Request:
    settings: Settings
    store: Store
    name: str
    files: Sequence[str]
    count: int | None
    add: bool
    last: bool
    replace: bool
    changes: Changes

    def save(self, enrollment: Enrollment, extends: User | None) -> None:
        recipes = recipes_for(self.settings, digits=bool(enrollment.digits))
        store = Store.open(self.store.directory, create=True)
        store.save(
            self.name, enrollment, recipes, replace=self.replace, extends=extends, changes=self.changes
        )


@click.command("enroll")
@click.argument("name")
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option("--replace", is_flag=True, help="Overwrite this user's takes.")
@click.option("--add", is_flag=True, help="Add takes, such as from another day.")
@click.option("--last", is_flag=True, help="With --add: the lock's last near miss was this user.")
@click.option("--digits", is_flag=True, help="Enrol the ten digits, for challenge mode.")
@click.option(
    "--takes",
    "count",
    type=int,
    metavar="N",
    help="Takes to record. Default: 5, or 3 with --add or --digits.",
)
@with_rule_changes
@with_settings(engine=True)
def command(
    settings: Settings,
    name: str,
    files: tuple[str, ...],
    replace: bool,
    add: bool,
    last: bool,
    digits: bool,
    count: int | None,
    changes: Changes,
) -> None:
    """Teach the lock NAME's passphrase, from three or more takes.

    Give one take a FILE, or no files to be guided at the microphone.

    With --digits, give two or more takes of each digit from 0 to 9. Each file's name begins with its digit:
    0-a.wav, 0-b.wav, 1-a.wav and so on.

    The options of `access` limit the user from the moment that they are enrolled.
    """
    if replace and add:
        raise click.UsageError("give --replace or --add, not both")
    if files and count is not None:
        raise click.UsageError("--takes is for the microphone; each file is one take")
    if last and (files or digits or count is not None or not add):
        raise click.UsageError("--last goes with --add, and with no files, --takes or --digits")
    store = Store(store_path(settings))
    store.check_not_mirror()
    request = _Request(settings, store, user_name(name), files, count, add, last, replace, changes)
    (_enroll_digits if digits else _enroll_phrase)(request)
    if changes:
        show_rule(settings, store, store.user(name))


def _enroll_phrase(request: _Request) -> None:
    settings, name, store = request.settings, request.name, request.store
    extends, before = _enrolled(request) if request.add else _vacant(request)
    earlier = before.takes if request.add else ()
    unkept: list[Utterance] = []
    if request.last:
        miss = store.near_misses.last(store.user(name).name)
        click.echo(f"Adding the near miss of {miss.time}.")
        takes = {"that try": miss.take.utterance()}
    else:
        count = _count(request, len(request.files), len(earlier), FEWEST_TAKES, MOST_TAKES, "the phrase")
        if request.files:
            takes = read_takes(settings, request.files, earlier)
        else:
            from edgevoice.cli.guided import record_takes

            recorded, unkept = record_takes(settings, count, earlier)
            takes = {f"take {number}": take for number, take in enumerate(recorded, 1)}
    if store.exists():
        _warn_of_lookalikes(request, list(takes.values()))
    if extends and request.add:
        kept, verdict = add_takes(settings, store, extends, takes, report, request.changes)
    else:
        kept, verdict = agreeing_takes(settings, takes, (), report)
        request.save(Enrollment(tuple(kept), before.digits), extends)
    click.echo(f"Enrolled {name}: {len(earlier) + len(kept)} takes of a {verdict.strength} phrase.")
    if verdict.strength == "weak":
        warn("a longer phrase would be safer; change it with --replace")
    if settings.challenge.enabled and not before.digits:
        warn(f"challenge mode is on, so {name} cannot enter until their --digits are enrolled")
    if not (request.files or request.last):
        from edgevoice.cli.rehearsal import rehearse, remember

        remember(store, name, [*unkept, *(take for take in takes.values() if take not in kept)])
        rehearse(settings, store, name)


def _enroll_digits(request: _Request) -> None:
    user, before = _enrolled(request)
    if before.digits and not (request.add or request.replace):
        raise StoreError(f"{request.name!r} has already enrolled digits; --replace overwrites them")
    earlier = before.digits if request.add and before.digits else ((),) * DIGITS
    groups = files_by_digit(request.files)
    counts = [
        _count(request, len(group), len(old), FEWEST_DIGIT_TAKES, MOST_DIGIT_TAKES, f"the digit {digit}")
        for digit, (group, old) in enumerate(zip(groups, earlier, strict=True))
    ]
    if request.files:
        digits = [list(old) for old in earlier]
        for takes, group in zip(digits, groups, strict=True):
            heard = [take for others in digits for take in others]
            takes += read_takes(request.settings, group, heard, digit=True).values()
    else:
        from edgevoice.cli.guided import record_digits

        recorded = record_digits(request.settings, counts[0])
        digits = [[*old, *new] for old, new in zip(earlier, recorded, strict=True)]
    if lacking := [str(digit) for digit, takes in enumerate(digits) if len(takes) < FEWEST_DIGIT_TAKES]:
        raise EnrollmentError(f"nothing was saved: too few usable takes of {', '.join(lacking)}")
    if request.add and sum(map(len, digits)) == sum(map(len, earlier)):
        raise EnrollmentError("nothing was saved: there is no usable take to add")
    request.save(replace(before, digits=tuple(map(tuple, digits))), user)
    click.echo(f"Enrolled the digits of {request.name}: {sum(map(len, digits))} takes.")


def _enrolled(request: _Request) -> tuple[User, Enrollment]:
    store = Store.open(request.store.directory)
    user = store.user(request.name)
    store.check_writable()
    return user, store.enrollment(request.name)


def _vacant(request: _Request) -> tuple[User | None, Enrollment]:
    """Refuse now, before anyone speaks, what saving would refuse. A new phrase keeps the user's digits."""
    if not request.store.exists():
        if not request.files:
            Store.open(request.store.directory, create=True)
        return None, Enrollment(())
    taken = request.store.taken_names()
    check_vacancy(request.name, taken, replace=request.replace)
    if name_key(request.name) in taken and request.store.user(request.name).digits:
        return _enrolled(request)
    request.store.check_writable()
    return None, Enrollment(())


def _count(request: _Request, files: int, earlier: int, fewest: int, most: int, what: str) -> int:
    usual = GUIDED_TAKES if fewest == FEWEST_TAKES and not earlier else FEWEST_TAKES
    count = files if request.files else usual if request.count is None else request.count
    if count < 0 or not fewest <= earlier + count <= most:
        held = f" ({earlier} enrolled and {count} new)" if earlier else ""
        raise click.UsageError(f"give {fewest} to {most} takes of {what}, not {earlier + count}{held}")
    return count


def _warn_of_lookalikes(request: _Request, takes: Sequence[Utterance]) -> None:
    engine = load_engine(request.settings)
    users = [user for user in request.store.users() if name_key(user.name) != name_key(request.name)]
    others = request.store.load_models(engine, cache=True, users=users)
    # Each take is scored against every user, and more than a guided enrolment's would add little.
    if others and (names := lookalikes(engine.roster(others), takes[:GUIDED_TAKES])):
        listed = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
        warn(f"warning: {request.name} could be confused with {listed}; a different phrase would prevent it")
