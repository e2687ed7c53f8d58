"""The daemon's life: start, listen, stop."""

import logging
import os
import resource
import signal
import sys
from contextlib import ExitStack, closing, suppress
from typing import NoReturn

from edgevoice.adapters.config import store_path
from edgevoice.adapters.lending import Lender, claim
from edgevoice.adapters.microphone import open_microphone
from edgevoice.adapters.mqtt.link import Link
from edgevoice.adapters.store import Store
from edgevoice.adapters.streams import Source, Stream, raw_stream
from edgevoice.adapters.systemd import Notifier
from edgevoice.daemon.health import Health
from edgevoice.daemon.lock import Lock
from edgevoice.errors import AudioError
from edgevoice.settings import Settings

STORE_WAIT_S = 1.0
"""Audio is stale soon after this, so there is no use in waiting longer for another writer."""

log = logging.getLogger(__name__)


def run_on_input(settings: Settings, path: str, as_json: bool) -> None:
    """Judge a file, or `-` for standard input, to its end."""
    with ExitStack() as stack:
        source = raw_stream(0) if path == "-" else _file_stream(path, stack)
        # A file is over before anyone could enrol, so a missing store can only be a mistake.
        lock = _load(settings, Store.open(store_path(settings), create=path == "-"), live=False)
        link = stack.enter_context(Link(settings))
        link.wait()
        _listen(lock, source, link, None, as_json)


def run_live(settings: Settings, as_json: bool) -> NoReturn:
    """Judge the microphone until a signal says to stop."""
    directory = Store.open(store_path(settings), create=True).directory
    with claim(directory, settings.device) as free:
        if not free:
            raise AudioError(f"another `edgevoice run` or an enrolment holds the microphone of {directory}")
        lock = _load(settings, Store(directory, wait_s=STORE_WAIT_S), live=True)
        link: Link | None = None

        def fail(error: AudioError, health: str = "stalled") -> NoReturn:
            log.error("%s", error)
            with link or Link(settings) as herald:
                herald.report_microphone(health)
                herald.wait()
            _exit_now(error.exit_status)

        try:
            microphone = open_microphone(settings.microphone, on_stall=fail)
        except AudioError as error:
            fail(error, "missing")
        link = Link(settings)
        lender = Lender(directory, settings.device, microphone.name, microphone.rate_hz, microphone.channels)
        with link, closing(lender):
            try:
                _listen(lock, microphone, link, lender, as_json)
            except AudioError as error:
                fail(error)
    _exit_now(0)


def _file_stream(path: str, stack: ExitStack) -> Stream:
    from edgevoice.adapters.audio_files import AudioFile

    file = stack.enter_context(AudioFile(path))
    return Stream(path, file.rate_hz, file.channels, file.blocks())


def _load(settings: Settings, store: Store, live: bool) -> Lock:
    # A core dump would hold whatever was last said.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if settings.engine != (default := Settings().engine):
        log.warning(
            "the %s engine is for study; guard a door only with the default, %s", settings.engine, default
        )
    return Lock(settings, store, live)


def _listen(lock: Lock, source: Source, link: Link, lender: Lender | None, as_json: bool) -> None:
    lock.attach(source.rate_hz, source.channels, link, as_json)
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: signals.append(received))
    notifier = Notifier()
    health = Health(link, notifier, source.rate_hz)
    notifier.ready()
    log.info("listening to %s (%d Hz, %d ch)", source.name, source.rate_hz, source.channels)
    with closing(lock):
        while not signals:
            block = source.read(urgent=lock.urgent or bool(lender and lender.lending))
            if block is None:
                lock.finish()
                break
            lock.step(block, deaf=bool(lender and lender.offer(block)))
            health.observe(block)
        notifier.stopping()


def _exit_now(status: int) -> NoReturn:
    """PortAudio's own tidying hangs for good once a device has been unplugged."""
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(status)
