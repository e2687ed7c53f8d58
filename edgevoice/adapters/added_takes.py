"""Adds takes to a user who is already enrolled."""

from dataclasses import replace

from edgevoice.adapters.store import Store, User
from edgevoice.adapters.store.misses import KeptMiss
from edgevoice.adapters.store.recipes import enrolled_model, recipes_for
from edgevoice.engines import load_default_engine
from edgevoice.enrollment import MOST_TAKES, Flaw, Review, is_copy, lookalikes
from edgevoice.errors import EnrollmentError
from edgevoice.policy.rules import Changes
from edgevoice.settings import Settings
from edgevoice.take_selection import Report, agreeing_takes
from edgevoice.values import Utterance


def add_takes(
    settings: Settings,
    store: Store,
    user: User,
    takes: dict[str, Utterance],
    report: Report,
    changes: Changes | None = None,
) -> tuple[list[Utterance], Review]:
    """Gives those that were kept. A take of someone else would let them in, so each must come near."""
    before = store.enrollment(user.name)
    if len(before.takes) + len(takes) > MOST_TAKES:
        raise EnrollmentError(
            f"nothing was saved: a user can have {MOST_TAKES} takes; --replace starts afresh"
        )
    roster = load_default_engine(settings).roster({user.name: enrolled_model(store, settings, user)})
    fitting = {}
    for source, take in takes.items():
        if is_copy(take, before.takes):
            report(source, Flaw("already one of the takes", True))
        elif lookalikes(roster, [take]):
            fitting[source] = take
        else:
            report(source, Flaw("unlike the enrolled voice or phrase; --replace starts afresh", True))
    kept, verdict = agreeing_takes(settings, fitting, before.takes, report)
    learned = tuple(take for take in before.learned if not is_copy(take, kept))
    after = replace(before, takes=(*before.takes, *kept), learned=learned)
    store.save(
        user.name, after, recipes_for(settings, digits=bool(after.digits)), extends=user, changes=changes
    )
    return kept, verdict


def claim_near_miss(settings: Settings, store: Store, user: User, miss: KeptMiss) -> None:
    """Make it a take of theirs."""

    def refuse(_: str, flaw: Flaw) -> None:
        if flaw.hopeless:
            raise EnrollmentError(f"nothing was saved: that try is {flaw.reason}")

    add_takes(settings, store, user, {"": miss.take.utterance()}, refuse)
