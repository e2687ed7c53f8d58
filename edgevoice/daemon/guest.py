"""Enrols a guest at the door, guided by beeps, on a thread of its own.

- The lock judges nothing while it listens for the takes.
- Anyone could be standing there, so the guest is saved suspended, and never in place of anyone else.
"""

import logging
import queue
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from edgevoice.adapters.loudspeaker import Clip, tones
from edgevoice.adapters.microphone import Block, uptime_s
from edgevoice.adapters.mqtt.signed import Progress
from edgevoice.adapters.store import Store
from edgevoice.adapters.store.recipes import recipes_for
from edgevoice.adapters.streams import Source
from edgevoice.engines import load_engine
from edgevoice.enrollment import (
    GUIDED_TAKES,
    Enrollment,
    choose_take,
    clipped_share,
    flaws_of,
    is_copy,
    lookalikes,
    review,
)
from edgevoice.errors import AudioError, EnrollmentError, cause_of
from edgevoice.policy.rules import Changes
from edgevoice.recorder import Recorder
from edgevoice.settings import Settings
from edgevoice.values import RATE_HZ, Utterance

LONGEST_S = 180
REMIND_S = 10
ECHO_S = 0.15
MOST_BLOCKS = 1000
SPEAK_HZ, AGAIN_HZ, DONE_HZ, FAILED_HZ = (990,), (220, 990), (523, 659, 784, 1047), (392, 330, 262, 196)

log = logging.getLogger(__name__)


class GuestEnrollment:
    """`offer` is for the lock's thread. Any thread may read `progress` or `cancel`."""

    def __init__(
        self,
        settings: Settings,
        store: Store,
        source: Source,
        play: Callable[[Clip], None] | None,
        name: str,
        changes: Changes,
    ) -> None:
        self._settings, self._store, self._play = settings, store, play
        self._changes = {**changes, "suspended": True}
        self._rate_hz, self._channels = source.rate_hz, source.channels
        self._blocks: queue.Queue[Block] = queue.Queue(MOST_BLOCKS)
        self._cancelled = threading.Event()
        self._deadline_s, self._quiet_from_s = uptime_s() + LONGEST_S, 0.0
        self.progress = Progress(name, "listening", 0, GUIDED_TAKES)

    def start(self) -> None:
        threading.Thread(target=self._run, name="guest", daemon=True).start()

    @property
    def listening(self) -> bool:
        # The deadline holds here too, so that a hung speaker cannot leave the lock deaf.
        return self.progress.stage == "listening" and not self._ended()

    def offer(self, block: Block) -> bool:
        """True if the lock must not judge the block."""
        if listening := self.listening:
            with suppress(queue.Full):
                self._blocks.put_nowait(block)
        return listening

    def cancel(self) -> None:
        self._cancelled.set()

    def _run(self) -> None:
        log.info("enrolling a guest; nothing is judged meanwhile")
        try:
            takes = self._record()
            self.progress = replace(self.progress, stage="saving", takes=GUIDED_TAKES, note="")
            self._save(takes)
        except Exception as error:
            cause = cause_of(error)
            log.warning("the guest was not enrolled: %s", cause)
            self.progress = replace(self.progress, stage="failed", note=cause)
        else:
            log.info("the guest is enrolled, and suspended until they are confirmed")
            self.progress = replace(self.progress, stage="done")
        self._blocks = queue.Queue(1)  # What was said must not linger.
        self._sound(DONE_HZ if self.progress.stage == "done" else FAILED_HZ)

    def _record(self) -> list[Utterance]:
        takes: list[Utterance] = []
        recorder, fault = Recorder(self._settings.endpoints, self._rate_hz, self._channels), ""
        while len(takes) < GUIDED_TAKES:
            self.progress = replace(self.progress, takes=len(takes), note=fault)
            self._sound(AGAIN_HZ if fault else SPEAK_HZ)
            take, fault = self._listen(recorder)
            if take and is_copy(take, takes):
                fault = "a recording of an earlier take"
            elif take:
                takes.append(take)
            if len(takes) == GUIDED_TAKES:
                hopeless = [flaw for flaw in review(self._settings, takes).flaws if flaw.hopeless]
                dropped = {flaw.take for flaw in hopeless}
                takes = [take for index, take in enumerate(takes) if not dropped & {index, None}]
                fault = hopeless[0].reason if hopeless else ""
        return takes

    def _listen(self, recorder: Recorder) -> tuple[Utterance | None, str]:
        """The next take, or what was wrong with it. Neither, if nobody began within REMIND_S."""
        remind_at = recorder.position + REMIND_S * RATE_HZ
        while recorder.speaking or recorder.position < remind_at:
            block = self._next_block()
            said = recorder.push(block.audio, block.after_gap)
            if said and (take := choose_take([said.utterance])):
                flaws = flaws_of(take, clipped=clipped_share(said.raw))
                faults = [flaw.reason for flaw in flaws if flaw.hopeless]
                faults += ["incomplete: some audio was lost"] * said.broken
                return (None, faults[0]) if faults else (take, "")
        return None, ""

    def _next_block(self) -> Block:
        """The next that holds none of our own beep."""
        while not (cause := self._ended()):
            with suppress(queue.Empty):
                block = self._blocks.get(timeout=0.2)
                if block.captured_s is None or block.captured_s - block.length_s >= self._quiet_from_s:
                    return block
        raise EnrollmentError(cause)

    def _ended(self) -> str | None:
        if self._cancelled.is_set():
            return "it was cancelled"
        late = uptime_s() > self._deadline_s
        return (
            f"there were not {GUIDED_TAKES} usable takes within {LONGEST_S // 60} minutes" if late else None
        )

    def _save(self, takes: Sequence[Utterance]) -> None:
        engine = load_engine(self._settings)
        # A member who came to the door meanwhile would otherwise be taken for the guest from now on.
        if (others := self._store.load_models(engine)) and lookalikes(engine.roster(others), takes):
            raise EnrollmentError("the takes are too like those of an enrolled user; choose another phrase")
        if self._cancelled.is_set():
            raise EnrollmentError("it was cancelled")
        recipes = recipes_for(self._settings, digits=False, engine=engine)
        self._store.save(self.progress.user, Enrollment(tuple(takes)), recipes, changes=self._changes)

    def _sound(self, pitches_hz: Sequence[int]) -> None:
        if self._play:
            try:
                self._play(tones(pitches_hz))
            except AudioError as error:
                log.warning("the guest hears no beeps: %s", error)
                self._play = None
            self._quiet_from_s = uptime_s() + ECHO_S
