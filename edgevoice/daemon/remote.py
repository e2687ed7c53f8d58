"""Pairs with one controller, such as Home Assistant, and takes its commands. The broker is not trusted.

- A command is obeyed only if the paired key signed it, for this run of the lock, within 2 s, and with a
  higher count than any before it. So it works once, and in its order.
- Every signed command is answered with a signed report. Nothing else is answered.
"""

import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import msgspec

from edgevoice import ids
from edgevoice.adapters.clock import local_time
from edgevoice.adapters.mqtt import signed
from edgevoice.adapters.mqtt.freshness import Ignored, decoded, untimely
from edgevoice.adapters.mqtt.link import Link
from edgevoice.adapters.mqtt.messages import Message
from edgevoice.adapters.store.peers import Peer
from edgevoice.adapters.throttle import Throttle
from edgevoice.daemon.actions import Actions
from edgevoice.errors import EdgevoiceError
from edgevoice.signing import Signer, verifies

CODE_S = 600
NEWS_S = 0.5

log = logging.getLogger(__name__)


class Remote:
    """It works on a thread of its own. Any other may call `offer_pairing` and `unpair`."""

    def __init__(self, device: str, signer: Signer, controller: Peer, link: Link, actions: Actions) -> None:
        self._device, self._signer, self._controller = device, signer, controller
        self._link, self._actions = link, actions
        self._key = controller.key()
        self._code, self._code_until_s = "", 0.0
        self._count = 0
        self._shown: signed.State | None = None
        self._turn = threading.RLock()
        self._throttle = Throttle(log)
        threading.Thread(target=self._run, name="remote", daemon=True).start()

    def offer_pairing(self) -> str:
        """A code that pairs one controller, in place of any other, within CODE_S."""
        with self._turn:
            self._code, self._code_until_s = signed.new_code(), time.monotonic() + CODE_S
            return self._code

    def unpair(self) -> None:
        self._trust(None)

    def _trust(self, key: bytes | None) -> None:
        with self._turn:
            self._controller.set_key(key)
            self._key, self._code_until_s = key, 0.0
            self._link.set_paired(key is not None)
            log.info("paired with a controller" if key else "no longer paired")

    def _run(self) -> None:
        while True:
            message = None
            with suppress(queue.Empty):
                message = self._link.inbox.get(timeout=NEWS_S if self._key else None)
            try:
                with self._turn:
                    if message:
                        self._hear(message)
                    if self._key and self._actions.state() != self._shown:
                        self._report(self._signer.signature)
            except Exception as error:
                self._throttle.warning(f"a remote command failed: {error!r}")

    def _hear(self, message: Message) -> None:
        envelope = decoded(message, signed.Envelope)
        if isinstance(envelope, Ignored):
            return self._throttle.warning(f"ignored {envelope} on {message.topic}")
        data = signed.covered("command", self._device, envelope.body)
        if self._key and verifies(self._key, data, envelope.signature):
            return self._answer(envelope, self._obey, self._signer.signature)
        if time.monotonic() < self._code_until_s and signed.proves(self._code, data, envelope.signature):
            return self._answer(envelope, self._pair, partial(signed.proof, self._code))
        return self._throttle.warning(
            "ignored a command without the paired side's signature: a forgery, or a wrong or old pairing code"
        )

    def _answer(
        self, envelope: signed.Envelope, act: Callable[[signed.Command], None], sign: Callable[[bytes], str]
    ) -> None:
        command, refusal = msgspec.json.decode(envelope.body, type=signed.Command), None
        try:
            act(command)
        except EdgevoiceError as error:
            refusal = str(error)
        except msgspec.ValidationError as error:
            refusal = f"this release of the lock does not know that command ({error})"
        if refusal:
            self._throttle.warning(f"refused a command: {refusal}")
        self._report(sign, command.id, refusal)

    def _pair(self, command: signed.Command) -> None:
        key = bytes.fromhex(msgspec.json.decode(command.action, type=signed.Pair).key)
        self._actions.record("pair", command.id)
        self._trust(key)

    def _obey(self, command: signed.Command) -> None:
        # Even a refused command uses up its count: one dated ahead would otherwise pass when sent again.
        if new := command.run == ids.RUN and command.count > self._count:
            self._count = command.count
        action: signed.Hello | signed.Action = msgspec.json.decode(
            command.action, type=signed.Hello | signed.Action
        )
        if isinstance(action, signed.Hello):
            return  # It changes nothing, and is how the other side learns the run and our clock.
        if not new:
            raise EdgevoiceError("the command is a repeat, or was made before the lock restarted")
        if flaw := untimely(command.time, local_time()):
            raise EdgevoiceError(f"the command is {flaw}")
        self._actions.perform(action, command.id)
        if isinstance(action, signed.Unpair):
            self.unpair()

    def _report(
        self, sign: Callable[[bytes], str], answers: str | None = None, error: str | None = None
    ) -> None:
        self._shown = self._actions.state()
        now, key = local_time().isoformat(timespec="milliseconds"), self._signer.public_key.hex()
        report = signed.Report(ids.new_id(), now, key, self._count, answers, error, self._shown)
        body = msgspec.json.encode(report).decode()
        self._link.send_report(
            signed.Envelope(body, sign(signed.covered("report", self._device, body))).to_json()
        )
