from contextlib import suppress
from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgevoice.errors import ConfigError
from edgevoice.policy.hours import parse_hours

MONDAY = datetime(2027, 3, 1)
DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


def open_hours(text):
    """The half hours of the week, from Monday 00:00, in which the door opens."""
    hours = parse_hours(text)
    return {half / 2 for half in range(7 * 48) if MONDAY + timedelta(hours=half / 2) in hours}


def between(start, end, days=(0,)):
    return {(24 * day + half / 2) % 168 for day in days for half in range(int(2 * start), int(2 * end))}


@pytest.mark.parametrize(
    "text",
    [
        "mon-fri 08:00-18:00",
        "  Mon \u2013 Fri\u00a08:00 \u2014 18:00 ",
        "Monday to Friday, 8am to 6pm",
        "weekdays from 8 a.m. until 6 P.M.",
        "mon, tues, weds, thurs & fri: 8-18",
        "Mon.-Fri. 8.00-18.00",
        "mo-fr 0800-1800",
        "08h00-18h00 on weekdays",
        "mon-fri 8am-noon and 12:00-18:00",
        "mon-wed 8-18; thu/fri 8-18",
    ],
)
def test_office_hours_however_they_are_typed(text):
    assert open_hours(text) == between(8, 18, range(5))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sun 22:00-6:30", between(22, 30.5, [6])),
        ("fri-mon", between(0, 24, [4, 5, 6, 0])),
        ("weekends all day", between(0, 24, [5, 6])),
        ("9:30-11", between(9.5, 11, range(7))),
        ("daily 10pm-midnight", between(22, 24, range(7))),
        ("mon 00:00-24:00", between(0, 24)),
        ("mon 12am-12:30pm", between(0, 12.5)),
        ("mon 09:00-05:00", between(9, 29)),
        ("mon 9-17, sun", between(9, 17) | between(0, 24, [6])),
    ],
)
def test_other_hours(text, expected):
    assert open_hours(text) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" , ", "empty"),
        ("mon-fry 08:00-18:00", "'fry' is neither"),
        ("t 08:00-18:00", "'t' is neither"),
        ("mon 08:00", "'08:00' is neither"),
        ("daily except sun", "'except' is neither"),
        ("mon 08:00-25:00", "25:00 is not a time"),
        ("mon 08:60-18:00", "8:60 is not a time"),
        ("mon 1pm-13pm", "13:00pm is not a time"),
        ("mon 08:00-08:00", "starts when it ends"),
        ("mon 24:00-02:00", "cannot start"),
        ("8-12 mon 14-18 tue", "days must come before"),
        ("mon " * 100, "longer than"),
        *((text, "am or pm") for text in ("9-5", "1-5", "1-5pm", "9am-5", "08:00-5:30")),
    ],
)
def test_doubtful_hours_are_refused_with_the_cause(text, cause):
    with pytest.raises(ConfigError, match=cause):
        parse_hours(text)


@given(st.integers(0, 6), st.integers(0, 47), st.integers(1, 47))
def test_any_plain_range_means_what_it_says(day, start, length):
    first, last = (f"{half % 48 // 2:02}:{half % 2 * 30:02}" for half in (start, start + length))
    if 20 <= (start + length) % 48 < start < 26:
        last += "am" if (start + length) % 48 < 24 else "pm"
        first += "am" if start < 24 else "pm"
    assert open_hours(f"{DAYS[day]} {first}-{last}") == between(start / 2, (start + length) / 2, [day])


@given(st.text("0123456789:-. amphonfri\u0663\u00b2", max_size=16) | st.text())
def test_any_text_is_read_or_refused(text):
    with suppress(ConfigError):
        assert parse_hours(text).spans
