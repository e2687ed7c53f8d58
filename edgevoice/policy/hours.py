"""Weekly hours as people type them: "mon-fri 08:00-18:00", "Sat & Sun 9am to 1pm", "fri 22:00-06:00"."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby, pairwise
from typing import TypeAlias

from edgevoice.errors import ConfigError

DAY_MIN = 24 * 60
WEEK_MIN = 7 * DAY_MIN
LONGEST_TEXT = 200

_DAYS = ("mondays", "tuesdays", "wednesdays", "thursdays", "fridays", "saturdays", "sundays")
_SYNONYMS = {
    r"[\u2010-\u2015\u2212~]|\b(?:to|until|till|through|thru)\b": "-",
    r"\b(?:and|from|on)\b|[,;&+/]|:(?!\d)|(?<=[a-z]{2})\.": " ",
    r"\b(?:daily|every ?day)\b": "mon-sun",
    r"\bweekdays?\b": "mon-fri",
    r"\bweekends?\b": "sat-sun",
    r"\bweds\b": "wed",
    r"\ball day\b": "0:00-24:00",
    r"\bnoon\b": "12pm",
    r"\bmidnight\b": "12am",
    r"\s*-\s*": "-",
}
_TIME = r"(\d{1,2})(?:[:.h]?(\d\d))?h?(?: *([ap])\.?m\.?)?"
_WORDS = re.compile(rf"{_TIME}-{_TIME}(?!\S)|\S+")

Span: TypeAlias = tuple[int, int]
"""A start and a length, in minutes."""
Group: TypeAlias = tuple[list[int], list[Span]]


@dataclass(frozen=True, slots=True)
class Hours:
    spans: tuple[Span, ...]
    """Counted from Monday 00:00."""

    def __contains__(self, when: datetime) -> bool:
        minute = when.weekday() * DAY_MIN + when.hour * 60 + when.minute
        return any((minute - start) % WEEK_MIN < length for start, length in self.spans)


def parse_hours(text: str) -> Hours:
    """Days, times or both. A range that passes midnight belongs to the day on which it starts."""
    try:
        return _parse(text)
    except ValueError as error:
        raise ConfigError(
            f"cannot read the hours {text[:LONGEST_TEXT]!r}: {error}; write them like 'mon-fri 08:00-18:00'"
        ) from None


def check_entries(texts: Sequence[str], *, cut_at_commas: bool) -> None:
    """Refuse a list that looks like one rule in pieces, since the pieces allow more than the whole.

    `cut_at_commas` says that YAML made the list, from unquoted text in brackets.
    """
    entries = [(text, _days_first(_groups(_plain(text)))) for text in texts]
    pairs = [
        (first, second)
        for (first, before), (second, after) in pairwise(entries)
        if cut_at_commas and _run_together(before, after)
    ]
    days = [text for text, groups in entries if not any(times for _, times in groups)]
    times = [text for text, groups in entries if not any(days for days, _ in groups)]
    for first, second in [*pairs, *zip(days, times, strict=False)]:
        raise ConfigError(
            f"{first!r} and {second!r} are separate entries, so days without times would mean all day, and "
            f'times without days every day. For one rule, write "{first}, {second}" in quotes; '
            "for two, add 'all day' or 'daily'"
        )


def common_hours(first: Sequence[str], second: Sequence[str]) -> tuple[str, ...]:
    """Entries that allow just the times that both lists do."""
    minutes, entries = sorted(_minutes(first) & _minutes(second)), []
    for (day, _), pairs in groupby(enumerate(minutes), lambda pair: (pair[1] // DAY_MIN, pair[1] - pair[0])):
        run = [minute % DAY_MIN for _, minute in pairs]
        start, end = ("{:02}:{:02}".format(*divmod(minute, 60)) for minute in (run[0], run[-1] + 1))
        entries.append(f"{_DAYS[day][:3]} {start}-{end}")
    return tuple(entries)


def _minutes(texts: Sequence[str]) -> set[int]:
    spans = (span for text in texts for span in parse_hours(text).spans)
    return {minute % WEEK_MIN for start, length in spans for minute in range(start, start + length)}


def _run_together(before: list[Group], after: list[Group]) -> bool:
    """Read as one text, the days of one entry would take the times of the other."""
    (last_days, last_times), (next_days, next_times) = before[-1], after[0]
    if not last_times:
        return bool(next_times)
    return bool(last_days) and not next_days


def _plain(text: str) -> str:
    if len(text) > LONGEST_TEXT:
        raise ValueError(f"they are longer than {LONGEST_TEXT} characters")
    text = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    for pattern, plain in _SYNONYMS.items():
        text = re.sub(pattern, plain, text)
    return text


def _parse(text: str) -> Hours:
    groups = _days_first(_groups(_plain(text)))
    if not groups:
        raise ValueError("they are empty")
    if len(groups) > 1 and not groups[0][0]:
        raise ValueError("the days must come before their times")
    return Hours(
        tuple(
            (day * DAY_MIN + start, length)
            for days, times in groups
            for day in days or range(7)
            for start, length in times or [(0, DAY_MIN)]
        )
    )


def _days_first(groups: list[Group]) -> list[Group]:
    if len(groups) == 2 and not groups[0][0] and not groups[1][1]:
        return [(groups[1][0], groups[0][1])]  # The times came first, and then their days.
    return groups


def _groups(text: str) -> list[Group]:
    """Each run of days, with the times that follow it."""
    groups: list[Group] = []
    for found in _WORDS.finditer(text):
        is_days = found[1] is None
        if not groups or (is_days and groups[-1][1]):
            groups.append(([], []))
        if is_days:
            groups[-1][0].extend(_day_range(found[0]))
        else:
            groups[-1][1].append(_time_range(found))
    return groups


def _day_range(word: str) -> list[int]:
    first_name, dash, last_name = word.partition("-")
    first = _day(first_name)
    last = _day(last_name) if dash else first
    return [(first + step) % 7 for step in range((last - first) % 7 + 1)]


def _day(name: str) -> int:
    for index, day in enumerate(_DAYS):
        if len(name) >= 2 and day.startswith(name):
            return index
    raise ValueError(f"{name!r} is neither a day nor a range of times")


def _time_range(found: re.Match[str]) -> Span:
    first, last = found.groups()[:3], found.groups()[3:]
    start, end = _minute(*first), _minute(*last)
    # Read wrongly, "9-5", "1-5" or "1-5pm" would let a guest in at night. "05" and "17" are 24-hour times.
    vague_start, vague_end = (
        not half and hour[0] != "0" and int(hour) <= 12 for hour, _, half in (first, last)
    )
    maybe_pm = end < start < 13 * 60 or (vague_start and start < 6 * 60)
    if (vague_start and last[2]) or (vague_end and (first[2] or maybe_pm)):
        raise ValueError(f"{found[0]!r} needs am or pm on both times, or 24-hour times such as 05:00")
    if start == end:
        raise ValueError(f"{found[0]!r} starts when it ends (a whole day is 00:00-24:00)")
    if start == DAY_MIN:
        raise ValueError("a range cannot start at 24:00")
    return start, (end - start) % DAY_MIN or DAY_MIN


def _minute(hour_text: str, minute_text: str | None, half: str | None) -> int:
    hour, minute = int(hour_text), int(minute_text or 0)
    if minute > 59 or hour * 60 + minute > DAY_MIN or (half and not 1 <= hour <= 12):
        raise ValueError(f"{hour}:{minute:02}{half + 'm' if half else ''} is not a time of day")
    if half:
        hour = hour % 12 + (12 if half == "p" else 0)
    return hour * 60 + minute
