"""Enrolment takes from files."""

import re
from collections.abc import Sequence
from pathlib import Path

import click

from edgevoice.adapters.audio_files import read_audio
from edgevoice.cli import warn
from edgevoice.enrollment import DIGITS, Flaw
from edgevoice.settings import Settings
from edgevoice.take_selection import usable_takes
from edgevoice.values import Utterance

_DIGIT_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def read_takes(
    settings: Settings, files: Sequence[str], earlier: Sequence[Utterance], *, digit: bool = False
) -> dict[str, Utterance]:
    return usable_takes(settings, ((file, read_audio(file)) for file in files), earlier, report, digit=digit)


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
