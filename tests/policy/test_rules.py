from datetime import date, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from edgevoice.policy.rules import effective_rules, lapsed, refusal
from edgevoice.settings import Access

HOURS = ("mon-fri 08:00-18:00", "sun 22:00-06:00", "weekends", "07:00-09:00", "daily", "fri 17:00-01:30")
DAYS = st.none() | st.dates(date(2027, 2, 25), date(2027, 3, 12))
RULES = st.builds(
    Access,
    hours=st.none() | st.lists(st.sampled_from(HOURS), max_size=3).map(tuple),
    expires=DAYS,
    starts=DAYS,
    uses=st.sampled_from([None, None, 1, 3, 0]),
    suspended=st.sampled_from([False, False, False, True]),
    doors=st.sampled_from([None, None, ("Front",), ("front", "back"), ("back",)]),
)


@given(RULES, RULES)
def test_the_effective_rule_admits_exactly_when_both_do(configured, stored):
    rule = effective_rules({"AL": configured}, {"al": stored})["al"]
    for half_hours in range(0, 7 * 48, 3):
        wall = datetime(2027, 3, 1) + half_hours * timedelta(minutes=30)
        both = not refusal(configured, "front", wall) and not refusal(stored, "front", wall)
        assert (not refusal(rule, "front", wall)) == both


def test_common_hours_can_be_read_and_the_stricter_level_holds():
    configured = Access(("mon-tue 08:00-18:00", "sun 22:00-06:00"), security="standard")
    rule = effective_rules({"al": configured}, {"al": Access(("mon",), security="relaxed")})["al"]
    assert rule == Access(("mon 00:00-06:00", "mon 08:00-18:00"), security="standard")


def test_only_rules_that_need_the_clock_fail_without_it():
    rules = (Access(starts=date(2020, 1, 1)), Access(uses=1), Access(suspended=True))
    assert [refusal(rule, "door", None) for rule in rules] == ["clock_wrong", None, "suspended"]


def test_a_rule_has_lapsed_only_if_waiting_cannot_help():
    today = date(2027, 3, 1)
    rules = (Access(expires=today), Access(starts=date(2030, 1, 1)), Access(expires=date(2027, 2, 28)))
    assert [lapsed(rule, today) for rule in (*rules, Access(uses=0))] == [None, None, "expired", "used_up"]
