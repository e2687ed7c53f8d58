"""Weekly hours as people type them: "mon-fri 08:00-18:00", "Sat & Sun 9am to 1pm", "fri 22:00-06:00"."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime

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
_TIMES = re.compile(rf"(?<![\d:]){_TIME}-{_TIME}(?!\S)")


@dataclass(frozen=True, slots=True)
class Hours:
    spans: tuple[tuple[int, int], ...]
    """Each span's start, counted from Monday 00:00, and its length, in minutes."""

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


def _parse(text: str) -> Hours:
    if len(text) > LONGEST_TEXT:
        raise ValueError(f"they are longer than {LONGEST_TEXT} characters")
    text = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    for pattern, plain in _SYNONYMS.items():
        text = re.sub(pattern, plain, text)
    times = [_time_range(found) for found in _TIMES.finditer(text)]
    day_lists = [part.split() for part in _TIMES.sub("\n", text).split("\n") if part.strip()]
    if len(day_lists) > 1:
        raise ValueError("each set of days needs an entry of its own")
    if not times and not day_lists:
        raise ValueError("they are empty")
    days = {day for word in day_lists[0] for day in _day_range(word)} if day_lists else set(range(7))
    times = times or [(0, DAY_MIN)]
    return Hours(tuple((day * DAY_MIN + start, length) for day in sorted(days) for start, length in times))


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


def _time_range(found: re.Match[str]) -> tuple[int, int]:
    first, last = found.groups()[:3], found.groups()[3:]
    start, end = _minute(*first), _minute(*last)
    # Read wrongly, "9-5" or "1-5pm" would let a guest in at night. Only "05" or "17" is surely 24-hour time.
    unclear = [not half and hour[0] != "0" and int(hour) <= 12 for hour, _, half in (first, last)]
    if (unclear[0] and (last[2] or (unclear[1] and end < start))) or (unclear[1] and first[2]):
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
