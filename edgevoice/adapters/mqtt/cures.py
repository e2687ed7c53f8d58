"""What went wrong with the broker and what to do about it, in the same words for logs and for `doctor`."""

import socket
import ssl
from datetime import UTC, datetime

from edgevoice.adapters.mqtt.broker import CREDENTIAL, Broker

# OpenSSL's X509_V_ERR_* values.
NOT_YET_VALID, EXPIRED, WRONG_HOST, WRONG_ADDRESS = 9, 10, 62, 64
UNKNOWN_AUTHORITY = (2, 7, 18, 19, 20, 21)
FIRST_STRICT_CHECK, LAST_STRICT_CHECK = 85, 94


def for_socket_error(broker: Broker, error: OSError) -> str:
    match error:
        case ssl.SSLCertVerificationError():
            return _for_certificate(broker, error)
        case ConnectionRefusedError():
            return (
                f"{broker} refused the connection: start the broker (sudo systemctl start mosquitto), "
                "or correct the host and port in mqtt.broker"
            )
        case socket.gaierror():
            return f"cannot find the host {broker.host}: check its spelling in mqtt.broker, and the network"
        case TimeoutError():
            return for_silence(broker)
        case ssl.SSLError() | ConnectionResetError():
            return for_hang_up(broker)
    return f"cannot reach {broker} ({error.strerror}): check the network, and that the broker is running"


def _for_certificate(broker: Broker, error: ssl.SSLCertVerificationError) -> str:
    clock = f"this device's clock says {datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    set_clock = "set the clock (sudo timedatectl set-ntp true)"
    if error.verify_code == NOT_YET_VALID:
        return f"the certificate of {broker} is not valid yet and {clock}: {set_clock}"
    if error.verify_code == EXPIRED:
        return f"the certificate of {broker} has expired and {clock}: renew it, or {set_clock}"
    if error.verify_code in (WRONG_HOST, WRONG_ADDRESS):
        return (
            f"the certificate of {broker} is for another name: use that name in mqtt.broker, "
            f"or add {broker.host} to its subjectAltName"
        )
    if error.verify_code in UNKNOWN_AUTHORITY:
        cure = "set mqtt.ca_file to the authority that signed it"
    elif FIRST_STRICT_CHECK <= error.verify_code <= LAST_STRICT_CHECK:
        cure = "Python is strict with the system's authorities, so name yours in mqtt.ca_file"
    else:
        cure = "it or its authority is malformed or weak, so make them again as docs/mqtt.md shows"
    return f"the certificate of {broker} is not trusted ({error.verify_message}): {cure}"


def for_hang_up(broker: Broker) -> str:
    if broker.tls:
        cure = "check that this port uses TLS, and whether it wants mqtt.cert_file and mqtt.key_file"
    else:
        cure = "check the port, and write mqtts:// if it uses TLS"
    return f"{broker} hung up or does not speak MQTT: {cure}"


def for_refusal(broker: Broker, reason: str) -> str:
    if reason == "Unsupported protocol version":
        return f"{broker} does not speak MQTT 5: use a broker that does, such as mosquitto 1.6 or later"
    if reason not in ("Not authorized", "Bad user name or password"):
        return f"{broker} refused the connection ({reason}): see the broker's log"
    secret = f"mqtt.password_file or the systemd credential {CREDENTIAL}"
    if broker.username and broker.password:
        return f"{broker} refused the login of {broker.username!r}: check mqtt.username, and {secret}"
    return f"{broker} wants a login: set mqtt.username, and {secret}"


def for_denial(broker: Broker, access: str, topic: str) -> str:
    return f"{broker} denies this login {access} access to {topic}: add `topic {access} {topic}` to its ACL"


def for_silence(broker: Broker) -> str:
    return f"{broker} did not answer in time: check the network, any firewall, and the broker's load"


def for_loss(broker: Broker, reason: str) -> str:
    if reason == "Keep alive timeout":
        return for_silence(broker)
    return f"lost {broker}: if it did not restart, check the network and that each lock has its own `device`"
