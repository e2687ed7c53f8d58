"""Logins, TLS, the shipped mosquitto files and the cures that `doctor` gives, against real brokers."""

import logging
import re
import socket
import ssl
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from fixtures.broker import PATIENCE_S, decision_fields, eventually, free_port
from fixtures.links import accept

from edgevoice.adapters.mqtt import session
from edgevoice.adapters.mqtt.commands import Arm
from edgevoice.adapters.mqtt.probe import probe
from edgevoice.cli.checks.broker import check_broker
from edgevoice.errors import BrokerError
from edgevoice.events import LockoutStatus, Prompt
from edgevoice.settings import Mqtt, Settings

SHIPPED = Path(__file__).parents[2] / "config" / "mosquitto"
LOGINS = {
    name: (name, f"secret of {name}") for name in ("edgevoice-door", "relay", "button", "homeassistant")
}
DECISION = "edgevoice/door/decision"


def shipped(name, moved):
    """A shipped file with its paths `moved`, and the test's listener in place of its own."""
    text = (SHIPPED / name).read_text().replace("\nlistener", "\n# listener")
    for path, replacement in moved.items():
        assert path in text
        text = text.replace(path, str(replacement))
    return text


@pytest.fixture
def guarded_config(tmp_path):
    (passwords := tmp_path / "passwd").write_text("".join(f"{a}:{b}\n" for a, b in LOGINS.values()))
    subprocess.run(["mosquitto_passwd", "-U", passwords], check=True)
    moved = {"/etc/mosquitto/passwd": passwords, "/etc/mosquitto/edgevoice.acl": SHIPPED / "edgevoice.acl"}
    return shipped("edgevoice.conf", {}) + shipped("logins.conf", moved)


@pytest.fixture
def guarded(start_broker, guarded_config):
    return start_broker(guarded_config)


@pytest.fixture
def login(tmp_path):
    def settings(name="edgevoice-door", password=None):
        (path := tmp_path / name).write_text(password or LOGINS[name][1])
        path.chmod(0o600)
        return {"username": name, "password_file": str(path)}

    return settings


@pytest.fixture
def start_tls(start_broker, authority):
    def start(config="allow_anonymous true", **certificate):
        paths = ("/etc/mosquitto/certs/broker.crt", "/etc/mosquitto/certs/broker.key")
        moved = dict(zip(paths, authority.issue("broker", **certificate), strict=True))
        return start_broker(shipped("tls.conf", moved) + config, scheme="mqtts")

    return start


def test_the_acl_grants_all_that_each_login_needs(guarded, login, open_link, caplog):
    home, relay, button = (
        guarded.collect("#", login=LOGINS[n]) for n in ("homeassistant", "relay", "button")
    )
    link = open_link(guarded.url, armed=True, **login())
    for event in (accept(), Prompt((1, 2, 3, 4), 10, "p", "t"), LockoutStatus(False, 0)):
        link.publish(event)
    link.report_microphone("ok")
    link.send_report(b"{}")
    home.wait_for("report")
    home.publish("edgevoice/door/command", "x")
    assert link.inbox.get(timeout=PATIENCE_S).payload == b"x"
    home.publish("homeassistant/status", "online")
    for leaf, count in (("decision", 1), ("prompt", 1), ("lockout", 1), ("microphone", 1), ("config", 2)):
        home.wait_for(leaf, count)
    for sender in (home, button):
        sender.publish("edgevoice/door/arm", {})
        assert eventually(link.take_commands) == [Arm()]
    for collector in (relay, button):
        collector.sync()
    assert [message.topic for message in relay.messages] == ["edgevoice/door/status", DECISION]
    assert button.messages == []
    assert caplog.text == ""


def test_the_acl_lets_only_the_lock_publish_decisions(guarded, login, open_link):
    heard = guarded.collect(login=LOGINS["homeassistant"])
    for name in ("relay", "button", "homeassistant"):
        sender = guarded.collect(login=LOGINS[name])
        sender.publish(DECISION, decision_fields(user=name))
        sender.publish("edgevoice/door/status", "online")
    guarded.collect(login=LOGINS["relay"]).publish("edgevoice/door/arm", {})
    guarded.collect(login=LOGINS["edgevoice-door"]).publish("edgevoice/garage/decision", decision_fields())
    heard.sync()
    assert heard.messages == []
    open_link(guarded.url, **login()).publish(accept())
    assert [event["user"] for event in heard.wait_for()] == ["alice"]


def test_a_lock_that_the_acl_denies_says_which_line_is_missing(guarded, login, open_link, caplog):
    open_link(guarded.url, **login("relay"))
    eventually(lambda: "add `topic write edgevoice/door/status` to its ACL" in caplog.text)


def test_a_missing_or_wrong_login_is_named_and_no_password_is_logged(guarded, login, open_link, caplog):
    caplog.set_level(logging.DEBUG)
    with pytest.raises(BrokerError, match="wants a login"):
        probe(Mqtt(guarded.url))
    open_link(guarded.url, wait=False, **login(password="hunter2"))
    eventually(lambda: "refused the login of 'edgevoice-door'" in caplog.text)
    assert "hunter2" not in caplog.text


def test_tls_with_the_shipped_files_and_a_systemd_credential(
    start_tls, guarded_config, authority, open_link, tmp_path, monkeypatch
):
    (tmp_path / "mqtt-password").write_text(LOGINS["edgevoice-door"][1])
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    broker = start_tls(guarded_config)
    trust = ssl.create_default_context(cafile=authority.certificate)
    home = broker.collect(login=LOGINS["homeassistant"], tls=trust)
    link = open_link(broker.url, armed=True, username="edgevoice-door", ca_file=authority.certificate)
    home.publish("edgevoice/door/arm", {})
    assert eventually(link.take_commands) == [Arm()]
    link.publish(decision := accept())
    assert home.wait_for()[0]["id"] == decision.id


def test_a_client_certificate(start_tls, authority):
    broker = start_tls(
        f"cafile {authority.certificate}\nrequire_certificate true\nuse_identity_as_username true"
    )
    certificate, key = authority.issue("lock")
    assert probe(Mqtt(broker.url, ca_file=authority.certificate, cert_file=certificate, key_file=key)).tls
    with pytest.raises(BrokerError, match=r"mqtt\.cert_file"):
        probe(Mqtt(broker.url, ca_file=authority.certificate))


@pytest.mark.parametrize(
    ("certificate", "trusted", "cure"),
    [
        ({}, False, "not trusted.*mqtt.ca_file"),
        ({"subject": "DNS:other.invalid"}, True, "another name"),
        ({"last_year": 2021}, True, "has expired.*renew"),
        ({"first_year": 2098}, True, "not valid yet.*set the clock"),
    ],
)
def test_a_bad_certificate_is_refused_with_its_cure(start_tls, authority, certificate, trusted, cure):
    broker = start_tls(**certificate)
    with pytest.raises(BrokerError, match=cure):
        probe(Mqtt(broker.url, ca_file=authority.certificate if trusted else None))


def test_tls_is_retried_until_the_clock_and_the_certificate_agree(start_tls, authority, open_link, caplog):
    broker = start_tls(first_year=2098)
    link = open_link(broker.url, wait=False, ca_file=authority.certificate)
    eventually(lambda: "set the clock" in caplog.text)
    authority.issue("broker")
    broker.restart()
    assert link.wait(PATIENCE_S)


def test_the_wrong_scheme_for_a_port_is_named(broker, start_tls):
    with pytest.raises(BrokerError, match="check that this port uses TLS"):
        probe(Mqtt(broker.url.replace("mqtt:", "mqtts:")))
    with pytest.raises(BrokerError, match="write mqtts://"):
        probe(Mqtt(start_tls().url.replace("mqtts:", "mqtt:")))


def test_a_broker_that_is_absent_or_silent_is_named(broker, monkeypatch):
    with pytest.raises(BrokerError, match="start the broker"):
        probe(Mqtt(f"mqtt://127.0.0.1:{free_port()}"))
    monkeypatch.setattr(session, "ANSWER_S", 0.2)
    with broker.frozen(), pytest.raises(BrokerError, match="did not answer"):
        probe(Mqtt(broker.url))


def test_a_host_that_cannot_be_found_is_named(monkeypatch):
    def no_such_host(*_):
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", no_such_host)
    with pytest.raises(BrokerError, match="cannot find the host"):
        probe(Mqtt("mqtts://broker.invalid"))


@pytest.mark.parametrize(
    ("reply", "cure"),
    [
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", "does not speak MQTT:"),
        (b"\x20\x03\x00\x42\x00", "does not speak MQTT:"),
        (b"\x20\x02\x00\x01", "does not speak MQTT 5"),
        (b"\x20\x03\x00\x89\x00", "Server busy"),
    ],
)
def test_a_server_that_is_no_mqtt_5_broker_is_named(reply, cure):
    def answer():
        with server.accept()[0] as client:
            client.recv(1024)
            client.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=answer).start()
        with pytest.raises(BrokerError, match=cure):
            probe(Mqtt(f"mqtt://127.0.0.1:{server.getsockname()[1]}"))


def test_the_probe_leaves_a_running_lock_alone(broker, open_link):
    open_link(broker.url)
    heard = broker.collect("edgevoice/#")
    assert str(probe(Mqtt(broker.url))) == broker.url
    heard.sync()
    assert [message.payload for message in heard.messages] == [b"online"]
    assert broker.log.read_text().count(" as edgevoice-door ") == 1


@pytest.mark.parametrize(("name", "status"), [("edgevoice-door", "ok"), ("relay", "fail")])
def test_doctor_learns_whether_decisions_may_be_published_and_sends_none(guarded, login, name, status):
    heard = guarded.collect(login=LOGINS["homeassistant"])
    finding = next(check_broker(Settings(mqtt=Mqtt(guarded.url, **login(name)))))
    assert finding.status == status
    assert (f"add `topic write {DECISION}`" in finding.detail) == (status == "fail")
    heard.sync()
    assert heard.messages == []


def test_doctor_says_when_a_broker_will_not_tell_and_asks_over_tls_too(start_broker, start_tls, authority):
    limited = start_broker("allow_anonymous true\nmax_qos 1")
    assert next(check_broker(Settings(mqtt=Mqtt(limited.url)))).status == "warn"
    secure = Mqtt(start_tls().url, ca_file=authority.certificate)
    assert next(check_broker(Settings(mqtt=secure))).status == "ok"


def test_the_shipped_file_suits_a_broker_with_its_own_listener_logins_and_acl(
    start_broker, guarded_config, login
):
    broker = start_broker(guarded_config + (SHIPPED / "edgevoice.conf").read_text())
    assert probe(Mqtt(broker.url, **login()))
    assert not re.search(r"(?m)^(listener|port)", (SHIPPED / "edgevoice.conf").read_text())


def test_a_home_made_authority_passes_strict_python_once_it_is_named(start_broker, authority, monkeypatch):
    new_key = "req -x509 -newkey rsa:2048 -nodes"
    authority.openssl(f"{new_key} -keyout ca.key -out ca.crt -subj /CN=home")
    certificate, key = authority.issue("broker")
    broker = start_broker(f"certfile {certificate}\nkeyfile {key}\nallow_anonymous true", scheme="mqtts")
    default_context = ssl.create_default_context

    def as_from_python_3_13(**options):
        context = default_context(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    if sys.version_info < (3, 13):
        monkeypatch.setattr(ssl, "create_default_context", as_from_python_3_13)
    monkeypatch.setenv("SSL_CERT_FILE", authority.certificate)
    with pytest.raises(BrokerError, match=r"strict.*name yours in mqtt\.ca_file"):
        probe(Mqtt(broker.url))
    assert probe(Mqtt(broker.url, ca_file=authority.certificate)).tls
