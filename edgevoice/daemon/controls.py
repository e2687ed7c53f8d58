"""Every way in which a running lock is told what to do: the arm topic, local commands and the paired side."""

from functools import partial
from pathlib import Path

from edgevoice.adapters.control import ControlServer, Reply, Request, Status
from edgevoice.adapters.loudspeaker import play_on_any_speaker
from edgevoice.adapters.microphone import Block
from edgevoice.adapters.mqtt.link import Link
from edgevoice.adapters.store import Store
from edgevoice.adapters.streams import Source
from edgevoice.daemon.actions import Actions
from edgevoice.daemon.errands import Errands
from edgevoice.daemon.guest import GuestEnrollment
from edgevoice.daemon.health import Health
from edgevoice.daemon.lock import Lock
from edgevoice.daemon.remote import Remote
from edgevoice.errors import EdgevoiceError
from edgevoice.settings import Settings
from edgevoice.signing import Signer

STORE_WAIT_S = 2.0


class Controls:
    def __init__(
        self,
        settings: Settings,
        directory: Path,
        signer: Signer | None,
        source: Source,
        link: Link,
        lock: Lock,
        health: Health,
    ) -> None:
        self._source, self._link, self._lock, self._health = source, link, lock, health
        self._errands = Errands()
        play = partial(play_on_any_speaker, name=settings.sounds.speaker) if lock.live else None
        new_guest = partial(GuestEnrollment, settings, Store(directory), source, play)
        store = Store(directory, wait_s=STORE_WAIT_S)
        self._actions = Actions(settings, store, lock, self._errands, new_guest)
        controller = Store(directory).controller_of(settings.device)
        self._remote = signer and Remote(settings.device, signer, controller, link, self._actions)
        self._server = ControlServer(directory, settings.device, self._answer)

    @property
    def enrolling(self) -> bool:
        return self._actions.guest is not None and self._actions.guest.listening

    def step(self, block: Block) -> bool:
        """Do what has been asked since the last block. True if this one is a guest's, not to be judged."""
        for command in self._link.take_commands():
            self._lock.obey(command)
        self._errands.run()
        return self._actions.guest is not None and self._actions.guest.offer(block)

    def close(self) -> None:
        self._server.close()

    def _answer(self, request: Request) -> Reply:
        link, lock = self._link, self._lock
        if request == "status":
            return Reply(
                status=Status(
                    self._source.name, self._health.word, link.state, lock.scorer, link.paired, lock.status
                )
            )
        if request == "clear-lockout":
            self._errands.call(lock.clear_lockout)
            return Reply()
        if not self._remote:
            raise EdgevoiceError("the lock has no key, since its store is read-only")
        if request == "unpair":
            self._remote.unpair()
            return Reply()
        if link.state != "connected":
            raise EdgevoiceError("the lock is not connected to a broker; `edgevoice doctor` says why")
        return Reply(code=self._remote.offer_pairing())
