"""Which accepted tries become extra takes.

Each is judged against the enrolled takes alone, so no chain of tries can walk a model towards another voice.
"""

from collections.abc import Sequence

from edgevoice.engines import load_default_engine, most_redundant
from edgevoice.engines.protocol import Level, Model, Standing
from edgevoice.enrollment import is_copy
from edgevoice.events import Lesson
from edgevoice.pipeline import speech_of, verify
from edgevoice.settings import Settings
from edgevoice.values import Match, Utterance

MOST_LEARNED = 5


def new_takes(settings: Settings, enrolled: Model, lesson: Lesson) -> list[Utterance]:
    """The accepted try, if it is beyond doubt. With it, the miss before it, if the same voice said both."""
    engine = load_default_engine(settings)

    def judged(model: Model, take: Utterance, level: Level) -> Match | None:
        return verify(engine.roster({"": model}).under({"": Standing(level)}), speech_of([take]))

    accepted = judged(enrolled, lesson.take, "learning")
    if not (accepted and accepted.passed):
        return []
    if lesson.miss and (missed := judged(enrolled, lesson.miss, "standard")) and missed.near:
        alike = judged(engine.enroll([lesson.take]), lesson.miss, "standard")
        if alike and alike.passed:
            return [lesson.miss, lesson.take]
    return [lesson.take]


def varied(learned: Sequence[Utterance], new: Sequence[Utterance]) -> tuple[Utterance, ...]:
    """Oldest first. Past the limit, the older of the two most alike goes."""
    takes = [*learned, *(take for take in new if not is_copy(take, learned))]
    while len(takes) > MOST_LEARNED:
        del takes[most_redundant(takes)]
    return tuple(takes)
