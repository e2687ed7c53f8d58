"""Enrolment takes from files."""

import re
from collections.abc import Sequence
from pathlib import Path

import click

from edgevoice.adapters.audio_files import read_audio
from edgevoice.cli import warn
from edgevoice.dsp.cut_off import is_cut_off
from edgevoice.enrollment import DIGITS, Flaw, choose_take, clipped_share, flaws_of, has_rival, is_copy
from edgevoice.pipeline import utterances_in
from edgevoice.settings import Settings
from edgevoice.values import RATE_HZ, Utterance

_DIGIT_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def read_takes(
    settings: Settings, files: Sequence[str], earlier: Sequence[Utterance], *, digit: bool = False
) -> dict[str, Utterance]:
    """The usable take of each file. Flaws are reported, and hopeless takes are left out."""
    takes: dict[str, Utterance] = {}
    found = [_take_in(settings, file, digit) for file in files]
    for file, (take, recorded, flaws) in zip(files, found, strict=True):
        others = [*earlier, *(other for other, _, _ in found if other and other is not take)]
        # One word is too little to tell a part of it from a quick saying.
        if take and is_cut_off(take, recorded, () if digit else others):
            flaws = [Flaw("cut off: the recording ends before the words do", True)]
        if take and is_copy(take, [*earlier, *takes.values()]):
            flaws = [Flaw("the same recording as another take: each must be spoken afresh", True)]
        for flaw in flaws:
            report(file, flaw)
        if take and not any(flaw.hopeless for flaw in flaws):
            takes[file] = take
    return takes


def report(source: str, flaw: Flaw) -> None:
    warn(f"{source}: {'left out' if flaw.hopeless else 'warning'}: {flaw.reason}")


def files_by_digit(files: Sequence[str]) -> list[list[str]]:
    """A file's name begins with its digit: 7-a.wav, 7_take2.flac or seven-1.wav."""
    groups: list[list[str]] = [[] for _ in range(DIGITS)]
    for file in files:
        start = re.match(r"\d+|[a-z]*", Path(file).name.lower())
        word = start[0] if start else ""
        if word in _DIGIT_WORDS:
            groups[_DIGIT_WORDS.index(word)].append(file)
        elif len(word) == 1 and word.isdecimal():
            groups[int(word)].append(file)
        else:
            raise click.UsageError(f"the name of {file!r} must begin with its digit, as in 7-a.wav")
    return groups


def _take_in(settings: Settings, file: str, digit: bool) -> tuple[Utterance | None, int, list[Flaw]]:
    """The take, the recording's length at RATE_HZ, and the flaws that it shows by itself."""
    audio, rate_hz = read_audio(file)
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
