"""Which takes of some recordings an enrolment keeps. Every flaw is reported, with the name of its source."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from edgevoice.dsp.cut_off import is_cut_off
from edgevoice.enrollment import (
    FEWEST_TAKES,
    Flaw,
    Review,
    choose_take,
    clipped_share,
    flaws_of,
    has_rival,
    is_copy,
    review,
)
from edgevoice.errors import EnrollmentError
from edgevoice.pipeline import utterances_in
from edgevoice.settings import Settings
from edgevoice.values import RATE_HZ, Floats, Utterance

Recording: TypeAlias = tuple[Floats, int]
"""Audio of shape (frames, channels), and its rate."""
Report: TypeAlias = Callable[[str, Flaw], None]


def usable_takes(
    settings: Settings,
    recordings: Iterable[tuple[str, Recording]],
    earlier: Sequence[Utterance],
    report: Report,
    *,
    digit: bool = False,
) -> dict[str, Utterance]:
    """The take of each recording, unless it is hopeless by itself or a copy."""
    takes: dict[str, Utterance] = {}
    found = [(source, *_take_in(settings, *recording, digit)) for source, recording in recordings]
    for source, take, recorded, flaws in found:
        others = [*earlier, *(other for _, other, _, _ in found if other and other is not take)]
        # One word is too little to tell a part of it from a quick saying.
        if take and is_cut_off(take, recorded, () if digit else others):
            flaws = [Flaw("cut off: the recording ends before the words do", True)]
        if take and is_copy(take, [*earlier, *takes.values()]):
            flaws = [Flaw("the same recording as another take: each must be spoken afresh", True)]
        for flaw in flaws:
            report(source, flaw)
        if take and not any(flaw.hopeless for flaw in flaws):
            takes[source] = take
    return takes


def agreeing_takes(
    settings: Settings, takes: dict[str, Utterance], earlier: Sequence[Utterance], report: Report
) -> tuple[list[Utterance], Review]:
    """Leave out hopeless takes of a passphrase until the rest agree."""
    while takes and len(earlier) + len(takes) >= FEWEST_TAKES:
        verdict = review(settings, [*earlier, *takes.values()])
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


def _take_in(
    settings: Settings, audio: Floats, rate_hz: int, digit: bool
) -> tuple[Utterance | None, int, list[Flaw]]:
    """The take, the recording's length at RATE_HZ, and the flaws that it shows by itself."""
    utterances = utterances_in(settings.endpoints, audio, rate_hz)
    take = choose_take(utterances)
    if take is None:
        return None, 0, [Flaw("no speech stands out from the background", True)]
    recorded = audio[take.start * rate_hz // RATE_HZ : take.end * rate_hz // RATE_HZ]
    flaws = flaws_of(take, digit=digit, clipped=clipped_share(recorded))
    if has_rival(take, utterances):
        span = f"{take.start / RATE_HZ:.1f} to {take.end / RATE_HZ:.1f} s"
        flaws.append(Flaw(f"only {span} is used: give one take a file, with no long pause in it", False))
    return take, len(audio) * RATE_HZ // rate_hz, flaws
