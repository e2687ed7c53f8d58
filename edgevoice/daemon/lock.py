"""One turn of the lock: a block of audio in, decisions out.

- Speech that is late, has a hole in it, or was meant for an enrolment is dropped, with its whole utterance.
- What a block decides is published and played first, and then written before the next block is read.
"""

import logging
from collections.abc import Sequence
from datetime import datetime

from edgevoice.adapters.microphone import Block, uptime_s
from edgevoice.adapters.mqtt.link import Link
from edgevoice.adapters.speaker import Speaker
from edgevoice.adapters.store import Store
from edgevoice.adapters.systemd import clock_synchronized
from edgevoice.daemon.outputs import Outputs
from edgevoice.daemon.own_sounds import OwnSounds
from edgevoice.daemon.users import Users
from edgevoice.engines import load_digit_checker
from edgevoice.events import Cue, Decision, Event, Prompt
from edgevoice.pipeline import FrontEnd
from edgevoice.policy.guard import Guard
from edgevoice.policy.moment import Now
from edgevoice.settings import Settings
from edgevoice.values import RATE_HZ, Attempt, Chunk, Utterance

TICK_S = 0.25
CHORES_S = 10

log = logging.getLogger(__name__)


class Lock:
    """Loads the users when made. `attach` it to a source before the first `step`."""

    def __init__(self, settings: Settings, store: Store, live: bool) -> None:
        self._settings = settings
        self._store = store
        self._live = live
        self._frames, self._rate_hz = 0, RATE_HZ
        self._synchronized = clock_synchronized()
        now = self._now()
        self._ticked_s, self._chores_s = now.seconds - TICK_S, now.seconds
        check_answer = load_digit_checker(settings).check
        self._guard = Guard(settings, now, store.memory.guard_state(), store.memory.prints(), check_answer)
        self._users = Users(settings, store, self._guard)
        self._audible = settings.sounds.enabled or settings.challenge.enabled
        self._sounds = OwnSounds(Speaker(settings.sounds) if live and self._audible else None, self._guard)
        self._speaking = self._dropping = False
        self._dropped_to = 0

    def attach(self, rate_hz: int, channels: int, link: Link, as_json: bool) -> None:
        self._rate_hz = rate_hz
        self._front_end = FrontEnd(self._settings.endpoints, rate_hz, channels)
        self._link = link
        self._outputs = Outputs(link, self._store, as_json)

    @property
    def urgent(self) -> bool:
        """Someone may be waiting for a decision."""
        # If the lock makes sounds, its pace must not depend on the words: a guesser could hear that.
        return self._speaking and not self._dropping and (self._audible or self._users.expectant)

    def step(self, block: Block, deaf: bool = False) -> None:
        self._frames += len(block.audio)
        seconds = self._seconds()
        for command in self._link.take_commands():
            self._guard.arm(self._now(), command.user)
        if self._sounds.playing:
            self._sounds.follow(self._now(), block)
        events = self._hear(self._front_end.push(block.audio), block, deaf or block.after_gap)
        if seconds - self._ticked_s >= TICK_S:
            self._ticked_s = seconds
            events += self._act(self._guard.tick(self._now()), block)
        if seconds - self._chores_s >= CHORES_S:
            self._chores_s = seconds
            self._synchronized = clock_synchronized()
            self._users.refresh()
            self._outputs.save()
        elif events:
            self._outputs.save()

    def finish(self) -> None:
        """The input has ended: judge what is left of it."""
        self._hear(self._front_end.finish(), None, deaf=False)

    def close(self) -> None:
        try:
            self._outputs.send(self._guard.interrupt(self._now()))
        finally:
            self._outputs.save()

    def _hear(self, speech: Sequence[Chunk | Utterance], block: Block | None, deaf: bool) -> list[Event]:
        events = self._drop_utterance() if deaf else []
        for item in speech:
            self._speaking = isinstance(item, Chunk)
            # An utterance is noticed a little late, so it may reach back into audio that was dropped.
            self._dropping |= item.offset < self._dropped_to
            if not self._dropping:
                events += self._judge(item, block)
            self._dropping &= self._speaking
        return events

    def _judge(self, speech: Chunk | Utterance, block: Block | None) -> list[Event]:
        events: list[Event] = []
        for heard in self._users.hear(speech):
            if block and block.stale:
                return events + self._drop_utterance()
            if not (isinstance(heard, Attempt) and self._sounds.made(heard.match)):
                events += self._act(self._guard.hear(self._now(), heard), block)
        return events

    def _drop_utterance(self) -> list[Event]:
        self._dropping, self._dropped_to = self._speaking, self._now().position
        self._users.drop_utterance()
        return self._act(self._guard.interrupt(self._now()), None)

    def _act(self, events: list[Event], block: Block | None) -> list[Event]:
        if not events:
            return events
        if block and block.stale and any(map(_opens, events)):
            log.warning("an accept was reached too late, and is withheld")
            events = [event for event in events if not _opens(event)]
        self._outputs.send(events)
        for event in events:
            if isinstance(event, Cue | Prompt):
                self._sounds.play(self._now(), event)
        return events

    def _seconds(self) -> float:
        return uptime_s() if self._live else self._frames / self._rate_hz

    def _now(self) -> Now:
        position = self._frames * RATE_HZ // self._rate_hz
        return Now(self._seconds(), datetime.now().astimezone(), position, self._synchronized)


def _opens(event: Event) -> bool:
    return event == Cue("accept") or (isinstance(event, Decision) and event.event_type == "accept")
