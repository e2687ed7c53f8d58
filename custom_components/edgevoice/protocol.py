"""The lock's signed messages, as its docs/mqtt.md defines them. No I/O and no clock.

A message counts only if the lock signed it, in the run that last answered us, and after the last one of its
kind. So nothing from before a restart of either side can be played again, whatever the clocks say.
"""

import hmac
import json
import re
import secrets
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeAlias

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

Payload: TypeAlias = str | bytes | bytearray

MAX_AGE_S = 2.0
RUN_DIGITS = 16
DEVICE_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")

_CODE = re.compile(r"[0-9A-HJKMNP-TV-Z]{16}")
_LOOKALIKES = str.maketrans("OIL", "011")
_FORGED = (InvalidSignature, ValueError, KeyError, TypeError, RecursionError)


class IgnoredError(Exception):
    """The message must not be acted on."""


class OutOfStepError(IgnoredError):
    """It is the lock's, but from another run or at the wrong time. A `hello` may mend or explain that."""


@dataclass(frozen=True, slots=True)
class Decision:
    """The fields that the signature covers, in its order."""

    event_type: str
    user: str
    reason: str
    time: str
    id: str


@dataclass(frozen=True, slots=True)
class User:
    name: str
    rule: dict[str, Any]
    effective: dict[str, Any]
    summary: str
    last_entry: datetime | None


@dataclass(frozen=True, slots=True)
class Report:
    id: str
    time: datetime
    key: str
    count: int
    answers: str | None
    error: str | None
    arming: str
    locked_out: bool
    clock_wrong: bool
    keeps_near_misses: bool
    users: dict[str, User] | None
    """By `name_key`. None while the lock cannot read its store."""
    enrollment: dict[str, Any] | None


def name_key(name: str) -> str:
    """Equal for all spellings of one user, as on the lock."""
    return " ".join(unicodedata.normalize("NFC", name).split()).casefold()


def parse_code(text: str) -> str | None:
    code = re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text)).upper().translate(_LOOKALIKES)
    return code if _CODE.fullmatch(code) else None


class Pairing:
    """Stands in for a session while only the code is shared."""

    def __init__(self, device: str, code: str) -> None:
        self.device, self._code = device, code
        key = Ed25519PrivateKey.generate()
        self.private_key = key.private_bytes_raw().hex()
        self.action = {"type": "pair", "key": key.public_key().public_bytes_raw().hex()}

    def command(self, action: dict[str, Any], now: datetime) -> tuple[str, str]:
        return _command(self.device, action, now, "", 0, self._proof)

    def report(self, payload: Payload, awaited: str | None) -> Report:
        return _report(self.device, payload, self._check)

    def _proof(self, data: bytes) -> bytes:
        return hmac.digest(self._code.encode(), data, "sha256")

    def _check(self, proof: bytes, data: bytes) -> None:
        if not hmac.compare_digest(proof, self._proof(data)):
            raise InvalidSignature


class Session:
    def __init__(self, device: str, lock_key: str, private_key: str) -> None:
        self.device = device
        self._lock_key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(lock_key))
        self._key = Ed25519PrivateKey.from_private_bytes(bytes.fromhex(private_key))
        self._run, self._count = "", 0
        self._last_report = self._last_answer = self._last_decision = ""

    def command(self, action: dict[str, Any], now: datetime) -> tuple[str, str]:
        """Its id and its payload."""
        self._count += 1
        return _command(self.device, action, now, self._run, self._count, self._key.sign)

    def report(self, payload: Payload, awaited: str | None) -> Report:
        """`awaited` is the id of the one command whose answer is due."""
        report = _report(self.device, payload, self._lock_key.verify)
        if awaited and report.answers == awaited:
            if report.id[:RUN_DIGITS] != self._run:
                self._run, self._last_report = report.id[:RUN_DIGITS], ""
                self._last_answer = self._last_decision = report.id
            # A decision that two answers have overtaken is being held back.
            self._last_decision, self._last_answer = max(self._last_decision, self._last_answer), report.id
        self._check_order(report.id, self._last_report)
        self._last_report, self._count = report.id, max(self._count, report.count)
        return report

    def decision(self, payload: Payload, now: datetime) -> Decision:
        try:
            fields = json.loads(payload)
            signed = (
                fields["event_type"],
                fields["user"] or "",
                fields["reason"],
                fields["time"],
                fields["id"],
            )
            data = "\n".join(("edgevoice decision 1", self.device, *signed)).encode()
            self._lock_key.verify(bytes.fromhex(fields["signature"]), data)
        except _FORGED:
            raise IgnoredError("it lacks this lock's signature") from None
        decision = Decision(*signed)
        self._check_order(decision.id, self._last_decision)
        # Before its age is checked: one dated ahead would otherwise pass when it was sent again.
        self._last_decision = decision.id
        age_s = (now - datetime.fromisoformat(decision.time)).total_seconds()
        if abs(age_s) > MAX_AGE_S:
            raise OutOfStepError(f"it is dated {abs(age_s):.1f} s {'ago' if age_s > 0 else 'ahead'}")
        return decision

    def _check_order(self, message_id: str, last_id: str) -> None:
        if not self._run or message_id[:RUN_DIGITS] != self._run:
            raise OutOfStepError("it is not from the lock's present run")
        if message_id <= last_id:
            raise IgnoredError("it is a repeat, or was overtaken")


def _command(
    device: str, action: dict[str, Any], now: datetime, run: str, count: int, sign: Callable[[bytes], bytes]
) -> tuple[str, str]:
    command_id = secrets.token_hex(16)
    fields = {"id": command_id, "time": now.isoformat(), "run": run, "count": count, "action": action}
    body = json.dumps(fields)
    signature = sign(f"edgevoice command 1\n{device}\n{body}".encode()).hex()
    return command_id, json.dumps({"body": body, "signature": signature})


def _report(device: str, payload: Payload, verify: Callable[[bytes, bytes], None]) -> Report:
    try:
        envelope = json.loads(payload)
        body = envelope["body"]
        verify(bytes.fromhex(envelope["signature"]), ("edgevoice report 1\n" + device + "\n" + body).encode())
    except _FORGED:
        raise IgnoredError("it lacks this lock's signature") from None
    fields = json.loads(body)
    state = fields["state"]
    return Report(
        fields["id"],
        datetime.fromisoformat(fields["time"]),
        fields["key"],
        fields["count"],
        fields["answers"],
        fields["error"],
        state["arming"],
        state["locked_out"],
        state["clock_wrong"],
        state["keeps_near_misses"],
        None if state["users"] is None else {name_key(user["name"]): _user(user) for user in state["users"]},
        state["enrollment"],
    )


def _user(fields: dict[str, Any]) -> User:
    last_entry = datetime.fromisoformat(fields["last_entry"]) if fields["last_entry"] else None
    return User(fields["name"], fields["rule"], fields["effective"], fields["summary"], last_entry)
