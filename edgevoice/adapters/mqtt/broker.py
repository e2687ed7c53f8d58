"""Settings in; a checked address, login and TLS context out. No message here repeats a URL or a secret."""

import ipaddress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from edgevoice.adapters.passwords import find_password
from edgevoice.errors import BrokerError
from edgevoice.settings import Mqtt

if TYPE_CHECKING:
    import ssl

DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}
CREDENTIAL = "mqtt-password"
MAX_LOGIN_CHARS = 1024


@dataclass(frozen=True, slots=True)
class Broker:
    host: str
    port: int
    tls: "ssl.SSLContext | None" = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}"


def broker_from(settings: Mqtt) -> Broker | None:
    """None for `broker: none`. Reads the named files but does not touch the network."""
    if settings.broker.strip().lower() == "none":
        return None
    scheme, host, port = parse_address(settings.broker)
    encrypted = scheme == "mqtts"
    if not encrypted and (settings.ca_file or settings.cert_file or settings.key_file):
        raise BrokerError("certificates are set but mqtt:// would not use them: write the broker as mqtts://")
    if not (encrypted or settings.allow_plaintext or _is_this_machine(host)):
        raise BrokerError(
            f"refusing plaintext to the remote broker {host}: anyone on the network could read the login. "
            "Use mqtts://, or set mqtt.allow_plaintext: true"
        )
    if settings.username and (
        len(settings.username) > MAX_LOGIN_CHARS or not settings.username.isprintable()
    ):
        raise BrokerError(f"mqtt.username must be one line of at most {MAX_LOGIN_CHARS} characters")
    tls = _tls_context(settings) if encrypted else None
    return Broker(host, port, tls, settings.username, _password(settings))


def parse_address(url: str) -> tuple[str, str, int]:
    """Scheme, host and port."""
    if "@" in url:
        raise BrokerError(
            "the broker URL must not hold a login, which other users could read: "
            "set mqtt.username and mqtt.password_file"
        )
    malformed = BrokerError("the broker must be mqtt://HOST[:PORT], mqtts://HOST[:PORT] or none")
    try:
        parts = urlsplit(url.strip())
        host, port = parts.hostname or "", parts.port
        host.encode("idna")
    except ValueError:
        raise malformed from None
    extras = parts.path.strip("/") or parts.query or parts.fragment
    if parts.scheme not in DEFAULT_PORTS or not host or not host.isprintable() or port == 0 or extras:
        raise malformed
    return parts.scheme, host, port or DEFAULT_PORTS[parts.scheme]


def _is_this_machine(host: str) -> bool:
    # No other name is trusted: whoever answers DNS could point it anywhere.
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _password(settings: Mqtt) -> str | None:
    if settings.password_file and not settings.username:
        raise BrokerError("mqtt.password_file needs mqtt.username")
    return find_password(settings.password_file, CREDENTIAL, BrokerError) if settings.username else None


def _tls_context(settings: Mqtt) -> "ssl.SSLContext":
    import ssl

    ca_file, cert_file, key_file = settings.ca_file, settings.cert_file, settings.key_file
    if key_file and not cert_file:
        raise BrokerError("mqtt.key_file needs mqtt.cert_file")
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise BrokerError(f"cannot load mqtt.ca_file {ca_file} as PEM: {error.strerror}") from None
    if ca_file:
        # From Python 3.13 this flag refuses most home-made authorities, for extensions that they lack. The
        # chain, the dates and the name are checked without it.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if cert_file:
        try:
            # With no password at all, OpenSSL would stop and ask for one on the terminal.
            context.load_cert_chain(cert_file, key_file, password="")
        except OSError as error:
            raise BrokerError(
                f"cannot load mqtt.cert_file {cert_file} with its unencrypted PEM key: {error.strerror}"
            ) from None
    return context
