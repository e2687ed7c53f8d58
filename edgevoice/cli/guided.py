"""Enrolment at the microphone. A flawed take is asked for once more; only a hopeless one is never kept."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click

from edgevoice.adapters.lending import Borrowed
from edgevoice.cli.listening import Ear, open_ear
from edgevoice.enrollment import DIGITS, Flaw, choose_take, flaws_of, review
from edgevoice.errors import EnrollmentError
from edgevoice.names import printable
from edgevoice.settings import Settings
from edgevoice.values import Utterance

WAIT_S = 12
MOST_SILENCES = 2
MOST_TRIES = 6
MOST_REVIEWS = 5
MANNERS = ("", "", ", from a step further off", ", a little quicker", ", more quietly")
"""As life varies it. Several added takes begin with the third."""


def record_takes(
    settings: Settings, count: int, earlier: Sequence[Utterance]
) -> tuple[list[Utterance], list[Utterance]]:
    """The takes, and all else that was said."""
    heard: list[Utterance] = []
    with _session(settings) as ear:
        if not earlier:
            _say("Choose a phrase of three or more words. Stand where you will stand at the door.")

        def record(index: int) -> Utterance:
            manner = MANNERS[(index + 2 * bool(earlier and count > 1)) % len(MANNERS)]
            return _record(ear, f"Take {index + 1} of {count}: say your passphrase{manner}.", False, heard)

        takes = [record(index) for index in range(count)]
        excused: set[int] = set()
        for _ in range(MOST_REVIEWS):
            flaws = review(settings, [*earlier, *takes]).flaws
            retakes = _retakes(flaws, len(earlier), count, excused)
            if not retakes:
                break
            for index in retakes:
                takes[index] = record(index)
    return takes, [take for take in heard if take not in takes]


def record_digits(settings: Settings, count: int) -> list[list[Utterance]]:
    takes: list[list[Utterance]] = [[] for _ in range(DIGITS)]
    with _session(settings) as ear:
        _say("Say each digit by itself, in the language in which you will answer at the door.")
        # Round by round, because a word said three times running is said too much alike.
        for round_ in range(1, count + 1):
            for digit in range(DIGITS):
                takes[digit].append(_record(ear, f"Round {round_} of {count}: say {digit}.", True, []))
    return takes


@contextmanager
def _session(settings: Settings) -> Iterator[Ear]:
    with open_ear(settings) as ear:
        lent = ", lent by the lock, which opens for nobody meanwhile" * isinstance(ear.microphone, Borrowed)
        _say(f"Listening to {printable(ear.microphone.name)}{lent}. Ctrl-C stops, and saves nothing.")
        yield ear


def _retakes(flaws: Sequence[Flaw], earlier: int, count: int, excused: set[int]) -> list[int]:
    """Explain what is wrong with the new takes as a set, and name those to record again."""
    retakes = []
    for flaw in flaws:
        if flaw.take is None:
            if flaw.hopeless and not earlier:
                _say(f"Starting again: {flaw.reason}.")
                return list(range(count))
        elif (index := flaw.take - earlier) >= 0 and (flaw.hopeless or index not in excused):
            _say(f"Take {index + 1} is {flaw.reason}.")
            excused.add(index)
            retakes.append(index)
    return retakes


def _record(ear: Ear, prompt: str, digit: bool, said: list[Utterance]) -> Utterance:
    silences, excused = 0, False
    for _ in range(MOST_TRIES):
        _say(prompt)
        heard = ear.listen(WAIT_S)
        take = choose_take([heard.utterance] if heard.utterance else [])
        if take is None:
            silences += 1
            if silences == MOST_SILENCES:
                raise EnrollmentError("nothing was saved: no speech was heard; try `edgevoice doctor`")
            _say("  Nothing heard: speak up, or move closer.")
            continue
        said.append(take)
        flaws = flaws_of(take, digit=digit, clipped=heard.clipped)
        if heard.broken:
            flaws.append(Flaw("incomplete: some audio was lost, perhaps because the machine is busy", True))
        hopeless = any(flaw.hopeless for flaw in flaws)
        for flaw in flaws:
            _say(f"  That was {flaw.reason}.")
        if not flaws or (excused and not hopeless):
            _say("  Kept all the same." if flaws else "  Good.")
            return take
        excused |= not hopeless
    raise EnrollmentError(
        f"nothing was saved: {MOST_TRIES} tries gave no usable take; try `edgevoice doctor`"
    )


def _say(line: str) -> None:
    click.echo(line, err=True)
