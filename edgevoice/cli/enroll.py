"""`edgevoice enroll`."""

from collections.abc import Sequence
from dataclasses import dataclass

import click

from edgevoice.adapters.config import store_path
from edgevoice.adapters.store import Recipe, Store, User, check_vacancy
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
    MOST_DIGIT_TAKES,
    MOST_TAKES,
    Enrollment,
    Flaw,
    Review,
    lookalikes,
    review,
)
from edgevoice.errors import EnrollmentError, StoreError
from edgevoice.names import user_name
from edgevoice.policy.rules import Changes
from edgevoice.settings import Settings
from edgevoice.values import Utterance


@dataclass(frozen=True, slots=True)
class _Request:
    settings: Settings
    store: Store
    name: str
    files: Sequence[str]
    count: int | None
    add: bool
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
@click.option("--digits", is_flag=True, help="Enrol the ten digits, for challenge mode.")
@click.option(
    "--takes", "count", type=int, metavar="N", help="Takes to record at the microphone. Default: 3."
)
@with_rule_changes
@with_settings(engine=True)
def command(
    settings: Settings,
    name: str,
    files: tuple[str, ...],
    replace: bool,
    add: bool,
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
    store = Store(store_path(settings))
    store.check_not_mirror()
    request = _Request(settings, store, user_name(name), files, count, add, replace, changes)
    (_enroll_digits if digits else _enroll_phrase)(request)
    if changes:
        show_rule(settings, store, store.user(name))


def _enroll_phrase(request: _Request) -> None:
    name, store = request.name, request.store
    extends, before = _enrolled(request) if request.add else _vacant(request)
    earlier = before.takes if request.add else ()
    count = _count(request, len(request.files), len(earlier), FEWEST_TAKES, MOST_TAKES, "the phrase")
    if request.files:
        takes = read_takes(request.settings, request.files, earlier)
    else:
        from edgevoice.cli.guided import record_takes

        recorded = record_takes(request.settings, count, earlier)
        takes = {f"take {number}": take for number, take in enumerate(recorded, 1)}
    if earlier:
        takes = _fitting(name, before, takes)
    kept, verdict = _reviewed(earlier, takes)
    if store.exists():
        _warn_of_lookalikes(request, kept)
    request.save(Enrollment((*earlier, *kept), before.digits), extends)
    total = len(earlier) + len(kept)
    click.echo(f"Enrolled {name}: {total} takes of a {verdict.strength} phrase.")
    if verdict.strength == "weak":
        warn("a longer phrase would be safer; change it with --replace")
    if request.settings.challenge.enabled and not before.digits:
        warn(f"challenge mode is on, so {name} cannot enter until their --digits are enrolled")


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
    request.save(Enrollment(before.takes, tuple(map(tuple, digits))), user)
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
    users = request.store.users()
    check_vacancy(request.name, {user.name.casefold(): user.name for user in users}, replace=request.replace)
    if any(user.name == request.name and user.digits for user in users):
        return _enrolled(request)
    request.store.check_writable()
    return None, Enrollment(())


def _count(request: _Request, files: int, earlier: int, fewest: int, most: int, what: str) -> int:
    count = files if request.files else FEWEST_TAKES if request.count is None else request.count
    if count < 0 or not fewest <= earlier + count <= most:
        held = f" ({earlier} enrolled and {count} new)" if earlier else ""
        raise click.UsageError(f"give {fewest} to {most} takes of {what}, not {earlier + count}{held}")
    return count


def _fitting(name: str, before: Enrollment, takes: dict[str, Utterance]) -> dict[str, Utterance]:
    """A take of someone else would let them in. The default engine is the best judge, whichever is in use."""
    engine = load_engine(Settings())
    roster = engine.roster({name: Recipe.of(engine).build(before)})
    fitting = {}
    for source, take in takes.items():
        if lookalikes(roster, [take]):
            fitting[source] = take
        else:
            report(source, Flaw("unlike the enrolled voice or phrase; --replace starts afresh", True))
    return fitting


def _reviewed(earlier: Sequence[Utterance], takes: dict[str, Utterance]) -> tuple[list[Utterance], Review]:
    """Leave out hopeless takes until the rest agree."""
    while takes and len(earlier) + len(takes) >= FEWEST_TAKES:
        verdict = review([*earlier, *takes.values()])
        sources = dict(enumerate(takes, len(earlier)))
        flaws = [(sources[flaw.take], flaw) for flaw in verdict.flaws if flaw.take in sources]
        hopeless = {source: flaw for source, flaw in flaws if flaw.hopeless}
        for source, flaw in hopeless.items() or flaws:
            report(source, flaw)
        if not hopeless:
            for flaw in verdict.flaws:
                if flaw.take is None and flaw.hopeless:
                    raise EnrollmentError(f"nothing was saved: {flaw.reason}")
            return list(takes.values()), verdict
        takes = {source: take for source, take in takes.items() if source not in hopeless}
    lack = "there is no usable take to add" if earlier else f"{FEWEST_TAKES} usable takes are needed"
    raise EnrollmentError(f"nothing was saved: {lack}")


def _warn_of_lookalikes(request: _Request, takes: Sequence[Utterance]) -> None:
    engine = load_engine(request.settings)
    others = request.store.load_models(engine, cache=True)
    others.pop(request.name, None)
    if others and (names := lookalikes(engine.roster(others), takes)):
        listed = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
        warn(f"warning: {request.name} could be confused with {listed}; a different phrase would prevent it")
