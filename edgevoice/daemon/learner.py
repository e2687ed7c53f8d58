"""Turns lessons into takes in another process, so that no decision waits and the lock stays small."""

import logging
import os
import queue
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from edgevoice.adapters.fresh_process import in_fresh_process
from edgevoice.adapters.store import Store, User
from edgevoice.adapters.store.recipes import enrolled_model, recipes_for
from edgevoice.adapters.throttle import Throttle
from edgevoice.engines import load_engine
from edgevoice.errors import EdgevoiceError, StoreError, cause_of
from edgevoice.events import Lesson
from edgevoice.learning import MOST_LEARNED, new_takes, varied
from edgevoice.settings import Settings

MOST_WAITING, LONGEST_S = 4, 300
REFRESH_S = 86_400
"""Once a user's set is full it changes no more often, which spares the CPU and the card."""

log = logging.getLogger(__name__)


class Learner:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store = settings, store
        self._lessons: queue.Queue[Lesson] = queue.Queue(MOST_WAITING)
        self._enabled = settings.learning.enabled and load_engine(settings).learns
        self._thread: threading.Thread | None = None
        self._throttle = Throttle(log)

    def teach(self, lesson: Lesson) -> None:
        if not self._enabled:
            return
        with suppress(queue.Full):
            self._lessons.put_nowait(lesson)
        if not self._thread:
            self._thread = threading.Thread(target=self._run, name="learner", daemon=True)
            self._thread.start()

    def wait(self) -> None:
        self._lessons.join()

    def _run(self) -> None:
        while True:
            try:
                self._learn(self._lessons.get())
            except StoreError:
                pass  # The user has changed meanwhile, or else the journal reports the store's trouble.
            except Exception as error:
                self._throttle.warning(f"nothing was learned from an accept: {cause_of(error)}")
            self._lessons.task_done()

    def _learn(self, lesson: Lesson) -> None:
        settings, store = self._settings, self._store
        user = store.user(lesson.user)
        fresh = user.learned >= MOST_LEARNED and abs(time.time() - user.learned_s) < REFRESH_S
        if fresh or store.original.key():  # The next mirroring would undo it.
            return
        job = settings, store.directory, user, lesson
        if count := in_fresh_process(learn, *job, failure=EdgevoiceError, longest_s=LONGEST_S):
            log.info("learned from an accept; that user has %d learned takes", count)


def learn(settings: Settings, directory: Path, user: User, lesson: Lesson) -> int:
    """Gives how many learned takes the user now has, or 0 if there was nothing to learn."""
    os.nice(10)
    store = Store(directory)
    if not (takes := new_takes(settings, enrolled_model(store, settings, user), lesson)):
        return 0
    return store.change_learned(user, partial(varied, new=takes), recipes_for(settings, digits=False))
