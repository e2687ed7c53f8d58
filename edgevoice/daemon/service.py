"""The daemon's life: start, listen, stop."""

import logging
import os
import resource
import signal
import sys
import threading
import time
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import NoReturn

from edgevoice.adapters.config import store_path
from edgevoice.adapters.lending import Lender, claim
from edgevoice.adapters.loudspeaker import Loudspeaker
from edgevoice.adapters.microphone import open_microphone
from edgevoice.adapters.mqtt.link import Link
from edgevoice.adapters.store import Store
from edgevoice.adapters.store.key import NoKeyError
from edgevoice.adapters.streams import Source, Stream, raw_stream
from edgevoice.adapters.systemd import Notifier
from edgevoice.daemon.controls import Controls
from edgevoice.daemon.health import Health
from edgevoice.daemon.lock import Lock
from edgevoice.daemon.outputs import Outputs
from edgevoice.daemon.own_sounds import OwnSounds
from edgevoice.daemon.users import UserWatcher
from edgevoice.errors import AudioError, StoreError
from edgevoice.settings import Settings
from edgevoice.signing import Signer

STORE_WAIT_S = 0.04
"""A decision asks the store a few times, and must not wait for a command that has it locked."""
FIRST_MODELS_S = 5.0
"""After an upgrade, the lock starts without the models that take longer than this to rebuild."""
ERASE_EVERY_S = 600

log = logging.getLogger(__name__)


def run_on_input(settings: Settings, path: str, as_json: bool) -> None:
    """Judge a file, or `-` for standard input, to its end."""
    with ExitStack() as stack:
        source = raw_stream(0) if path == "-" else _file_stream(path, stack)
        # A file is over before anyone could enrol, so a missing store can only be a mistake.
        directory = Store.open(store_path(settings), create=path == "-").directory
        store, watcher, signer = _load(settings, directory, models_s=None)
        _erase_near_misses(settings, store)
        link = stack.enter_context(_link(settings, directory))
        outputs = Outputs(link, signer, settings.device, as_json)
        lock = Lock(settings, store, watcher, source, outputs, OwnSounds(None), live=False)
        link.wait()
        _listen(settings, signer, lock, source, link, lender=None)


def run_live(settings: Settings, as_json: bool) -> NoReturn:
    """Judge the microphone until a signal says to stop."""
    directory = Store.open(store_path(settings), create=True).directory
    with claim(directory, settings.device) as free:
        if not free:
            raise AudioError(
                f"another `edgevoice run` or an enrolment holds the microphone of {settings.device!r} "
                f"in {directory}; a second door needs its own `device`"
            )
        store, watcher, signer = _load(settings, directory, FIRST_MODELS_S)
        threading.Thread(target=_keep_erasing, args=(settings, Store(directory)), daemon=True).start()
        sounds = OwnSounds(Loudspeaker(settings.sounds) if settings.audible else None)
        with _link(settings, directory) as link:
            outputs = Outputs(link, signer, settings.device, as_json)
            try:
                microphone = open_microphone(settings.microphone, on_stall=partial(_fail, link, "stalled"))
            except AudioError as error:
                _fail(link, "missing", error)
            lock = Lock(settings, store, watcher, microphone, outputs, sounds, live=True)
            lender = Lender(
                directory, settings.device, microphone.name, microphone.rate_hz, microphone.channels
            )
            with closing(lender):
                try:
                    _listen(settings, signer, lock, microphone, link, lender)
                except AudioError as error:
                    _fail(link, "stalled", error)
    _exit_now(0)


def _link(settings: Settings, directory: Path) -> Link:
    return Link(settings, paired=Store(directory).controller_of(settings.device).key() is not None)


def _fail(link: Link, health: str, error: AudioError) -> NoReturn:
    log.error("%s", error)
    with link:
        link.report_microphone(health)
        link.wait()
    _exit_now(error.exit_status)


def _keep_erasing(settings: Settings, store: Store) -> NoReturn:
    """`remove` leaves the erasing undone on a full disk, and near misses expire."""
    while True:
        try:
            store.erase_removed()
        except (StoreError, OSError) as error:
            log.warning("a removed user is shut out, but not yet erased: %s", error)
        _erase_near_misses(settings, store)
        time.sleep(ERASE_EVERY_S)


def _erase_near_misses(settings: Settings, store: Store) -> None:
    try:
        store.near_misses.erase(device=None if settings.near_misses.enabled else settings.device)
    except StoreError as error:
        log.warning("old near misses are not yet erased: %s", error)


def _file_stream(path: str, stack: ExitStack) -> Stream:
    from edgevoice.adapters.audio_files import AudioFile

    file = stack.enter_context(AudioFile(path))
    return Stream(path, file.rate_hz, file.channels, file.blocks())


def _load(
    settings: Settings, directory: Path, models_s: float | None
) -> tuple[Store, UserWatcher, Signer | None]:
    # A core dump would hold whatever was last said.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if settings.engine != (default := Settings().engine):
        log.warning(
            "the %s engine is for study; guard a door only with the default, %s", settings.engine, default
        )
    store, signer = Store(directory, wait_s=STORE_WAIT_S), None
    try:
        signer = store.signer()
    except NoKeyError as error:
        log.warning("decisions go unsigned, so `watch` and the relay will ignore them: %s", error)
    watcher = UserWatcher(settings, store)
    watcher.wait(models_s)
    watcher.check()
    return store, watcher, signer


def _listen(
    settings: Settings, signer: Signer | None, lock: Lock, source: Source, link: Link, lender: Lender | None
) -> None:
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: signals.append(received))
    notifier = Notifier()
    health = Health(link, notifier, source.rate_hz)
    controls = Controls(settings, store_path(settings), signer, source, link, lock, health)
    notifier.ready()
    log.info("listening to %s (%d Hz, %d ch)", source.name, source.rate_hz, source.channels)
    with closing(lock), closing(controls):
        while not signals:
            block = source.read(urgent=lock.urgent or controls.enrolling or bool(lender and lender.lending))
            if block is None:
                lock.finish()
                break
            enrolling, lent = controls.step(block), bool(lender and lender.offer(block))
            lock.step(block, deaf=enrolling or lent)
            health.observe(block)
        notifier.stopping()


def _exit_now(status: int) -> NoReturn:
    """PortAudio's own tidying hangs for good once a device has been unplugged."""
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(status)
