"""Ed25519 signatures, so that a subscriber need not trust the broker. docs/mqtt.md has a test vector."""

import re

from msgspec.structs import replace

from edgevoice.errors import ConfigError
from edgevoice.events import Decision

KEY_BYTES = 32


def signed_bytes(device: str, decision: Decision) -> bytes:
    """No field of a real decision holds a line break, so no other fields give the same bytes.

    The first line keeps a signature on any other kind of message from passing as one on a decision.
    """
    fields = (decision.event_type, decision.user or "", decision.reason, decision.time, decision.id)
    return "\n".join(("edgevoice decision 1", device, *fields)).encode()


class Signer:
    def __init__(self, seed: bytes) -> None:
        from nacl.signing import SigningKey

        self._key = SigningKey(seed)
        self.public_key = bytes(self._key.verify_key)

    def signed(self, device: str, decision: Decision) -> Decision:
        return replace(decision, signature=self.signature(signed_bytes(device, decision)))

    def signature(self, data: bytes) -> str:
        return self._key.sign(data).signature.hex()


def is_signed(public_key: bytes, device: str, decision: Decision) -> bool:
    return verifies(public_key, signed_bytes(device, decision), decision.signature or "")


def verifies(public_key: bytes, data: bytes, signature: str) -> bool:
    from nacl.exceptions import CryptoError
    from nacl.signing import VerifyKey

    try:
        VerifyKey(public_key).verify(data, bytes.fromhex(signature))
    except (CryptoError, ValueError):
        return False
    return True


def parse_key(text: str) -> bytes:
    if not re.fullmatch(f"[0-9a-fA-F]{{{2 * KEY_BYTES}}}", text.strip()):
        raise ConfigError(f"a key is the {2 * KEY_BYTES} hex digits that `edgevoice key` prints on the lock")
    return bytes.fromhex(text.strip())
