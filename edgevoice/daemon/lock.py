"""One turn of the lock: a block of audio in, decisions out. It alone speaks to the guard.

    audio -> front end -> recognizer -> guard -> outputs, sounds, journal, learner
    users' snapshots, other doors' prints, commands and the ends of sounds -> guard

- Speech that is late, has a hole in it, or was meant for an enrolment is dropped, with its whole utterance.
- What a block decides is published and played first, and then written before the next block is read, unless
  another program has the store locked.
"""

import logging
from collections.abc import Sequence

from edgevoice.adapters.clock import clock_synchronized, local_time
from edgevoice.adapters.microphone import Block, uptime_s
from edgevoice.adapters.mqtt.commands import Arm
from edgevoice.adapters.store import Store
from edgevoice.adapters.streams import Source
from edgevoice.adapters.throttle import Throttle
from edgevoice.daemon.journal import Journal
from edgevoice.daemon.learner import Learner
from edgevoice.daemon.outputs import Outputs
from edgevoice.daemon.own_sounds import OwnSounds
from edgevoice.daemon.recognizer import Recognizer
from edgevoice.daemon.users import Models, Users, UserWatcher
from edgevoice.engines import load_digit_checker
from edgevoice.events import Cue, Event, Lesson, Obeyed, Outcome, Prompt
from edgevoice.names import strangers_in, suggestion
from edgevoice.pipeline import FrontEnd
from edgevoice.policy.guard import Guard
from edgevoice.policy.moment import Now
from edgevoice.settings import Settings
from edgevoice.values import RATE_HZ, Attempt, Chunk, Utterance

TICK_S = 0.25
CHORES_S = 10
REFUSAL_DELAY_S = 0.35
"""A refusal sounds this long after its audio was captured, so that the time spent scoring cannot be heard."""

log = logging.getLogger(__name__)


class Lock:
    """If not `live`, time is the stream's, and each utterance waits for all learning and every model."""

    def __init__(
        self,
        settings: Settings,
        store: Store,
        watcher: UserWatcher,
        source: Source,
        outputs: Outputs,
        sounds: OwnSounds,
        *,
        live: bool,
    ) -> None:
        self._store, self._watcher, self._outputs, self._sounds = store, watcher, outputs, sounds
        self.live, self.scorer = live, watcher.scorer
        self._audible = settings.audible
        self._frames, self._rate_hz = 0, source.rate_hz
        self._front_end = FrontEnd(settings.endpoints, source.rate_hz, source.channels)
        self._recognizer = Recognizer()
        self._journal = Journal(store, settings.device)
        self.learner = Learner(settings, Store(store.directory))
        self._throttle = Throttle(log)
        now = self._now()
        self._ticked_s, self._chores_s = now.seconds - TICK_S, now.seconds
        check_answer, spend_use = load_digit_checker(settings).check, self._journal.spend_use
        self._guard = Guard(settings, now, *self._journal.load(), check_answer, spend_use=spend_use)
        self.status = self._guard.status(now)
        """Replaced whole, so any thread may read it."""
        self._users = Users(None, Models())
        self._modified = store.modified()
        self._speaking = self._dropping = False
        self._dropped_to = 0
        self._follow_users()

    @property
    def urgent(self) -> bool:
        """Someone may be waiting for a decision."""
        # If the lock makes sounds, its pace must not depend on the words: a guesser could hear that.
        return self._speaking and not self._dropping and (self._audible or self._recognizer.expectant)

    def obey(self, command: Arm) -> None:
        enrolled = self._follow_users().enrolled or {}
        for name in strangers_in([command.user] if command.user else [], enrolled):
            self._throttle.warning(f"armed for {name!r}, who is not enrolled{suggestion(name, enrolled)}")
        self._act(self._guard.arm(self._now(), command.user), None)

    def clear_lockout(self) -> None:
        self._act(self._guard.clear_lockout(self._now()), None)
        self._journal.save()

    def record(self, command: Obeyed) -> None:
        self._journal.add([command])
        self._journal.save()

    def step(self, block: Block, deaf: bool = False) -> None:
        self._frames += len(block.audio)
        seconds = self._seconds()
        if self._sounds.playing:
            for ended, sound in self._sounds.ended(self._now(), block):
                self._guard.played(ended, sound)
        save = bool(self._hear(self._front_end.push(block.audio), block, deaf or block.after_gap))
        if seconds - self._ticked_s >= TICK_S:
            self._ticked_s = seconds
            save |= bool(self._act(self._guard.tick(self._now()), block)) or self._journal.held_up
            if (modified := self._store.modified()) != self._modified:
                self._modified = modified
                self._follow_store()
        if seconds - self._chores_s >= CHORES_S:
            self._chores_s, save = seconds, True
            self._follow_users()
        if save:
            self._journal.save()

    def finish(self) -> None:
        """The input has ended: judge what is left of it."""
        self._hear(self._front_end.finish(), None, deaf=False)

    def close(self) -> None:
        try:
            self._announce(self._guard.interrupt(self._now()))
        finally:
            self._journal.save(last=True)
        if not self.live:
            self.learner.wait()

    def _follow_store(self) -> None:
        self._follow_users()
        self._guard.remember(self._journal.new_prints())

    def _follow_users(self) -> Users:
        users = self._watcher.current()
        if users is not self._users:
            self._users, profiles = users, users.models.profiles
            self._guard.set_users(
                {name: profile.prints for name, profile in profiles.items()},
                {name: p.digits for name, p in profiles.items() if p.digits and users.admits(p)},
            )
            if users.enrolled is not None:
                self._guard.set_rules(users.rules)
                self._guard.forget_all_but(users.enrolled)
        return users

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
        if not self._recognizer.mid_utterance:
            if not self.live:
                self.learner.wait()
            users = self._follow_users()
            if not self.live and users.enrolled is not None:
                self._watcher.wait()
                self._follow_users()
            self._recognizer.begin(self._users.models, self._guard.standings(self._now()))
        events: list[Event] = []
        results = self._recognizer.hear(speech)
        if any(isinstance(heard, Attempt) for heard in results):
            self._follow_store()
        elif results:
            self._follow_users()  # It may be the answer to a challenge.
        for heard in results:
            if block and block.stale:
                return events + self._drop_utterance()
            if isinstance(heard, Attempt):
                if self._sounds.made(heard.match):
                    continue
                heard = self._recognizer.vetted(heard, self._users)
            events += self._act(self._guard.hear(self._now(), heard), block)
        return events

    def _drop_utterance(self) -> list[Event]:
        self._dropping, self._dropped_to = self._speaking, self._now().position
        self._recognizer.drop_utterance()
        return self._act(self._guard.interrupt(self._now()), None)

    def _act(self, events: list[Event], block: Block | None) -> list[Event]:
        self.status = self._guard.status(self._now())
        if not events:
            return events
        if block and block.stale and any(map(_opens, events)):
            log.warning("an accept was reached too late, and is withheld")
            events = [event for event in events if not _opens(event)]
        self._announce(events)
        for event in events:
            if isinstance(event, Cue | Prompt):
                refusal = event in (Cue("reject"), Cue("locked_out"))
                due_s = block.captured_s + REFUSAL_DELAY_S if refusal and block and block.captured_s else 0.0
                playing = self._sounds.play(self._now(), event, due_s)
                if not playing and isinstance(event, Prompt):
                    self._guard.played(self._now(), event)
            elif isinstance(event, Lesson):
                self.learner.teach(event)
        return events

    def _announce(self, events: Sequence[Event]) -> None:
        sent = self._outputs.send(events)
        self._journal.add(sent)
        self._outputs.show(sent)

    def _seconds(self) -> float:
        return uptime_s() if self.live else self._frames / self._rate_hz

    def _now(self) -> Now:
        position = self._frames * RATE_HZ // self._rate_hz
        return Now(self._seconds(), local_time(), position, clock_synchronized())


def _opens(event: Event) -> bool:
    return (
        event == Cue("accept")
        or isinstance(event, Lesson)
        or (isinstance(event, Outcome) and event.kind == "accept")
    )
