"""Settings to a Broker. Nothing here opens a connection."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgevoice.adapters.mqtt.broker import broker_from
from edgevoice.errors import BrokerError
from edgevoice.settings import Mqtt

LOCAL = "mqtt://127.0.0.1:1"


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("mqtt://LocalHost", "mqtt://localhost:1883"),
        (" MQTT://127.0.0.2:9/ ", "mqtt://127.0.0.2:9"),
        ("mqtt://[::1]:9", "mqtt://[::1]:9"),
        ("mqtts://broker.invalid", "mqtts://broker.invalid:8883"),
        ("None", "None"),
    ],
)
def test_addresses_as_people_type_them(url, shown):
    assert str(broker_from(Mqtt(url))) == shown


@pytest.mark.parametrize("host", ["broker.invalid", "192.0.2.1", "[2001:db8::1]", "127.0.0.1.invalid"])
def test_plaintext_to_another_machine_must_be_asked_for(host):
    with pytest.raises(BrokerError, match="allow_plaintext"):
        broker_from(Mqtt(f"mqtt://{host}"))
    assert broker_from(Mqtt(f"mqtt://{host}", allow_plaintext=True)).tls is None


@pytest.mark.parametrize(
    "url",
    [
        *("", "localhost", "localhost:1883", "http://localhost", "mqtt://", "mqtt://[::1", "mqtts://a..b"),
        *("mqtt://localhost:0", "mqtt://localhost:65536", "mqtt://localhost:hunter2", "mqtts://a\0b"),
        *(
            "mqtt://me:hunter2@localhost",
            "mqtt://me:hunter2/#@localhost",
            "mqtt://localhost?password=hunter2",
        ),
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(BrokerError) as refusal:
        broker_from(Mqtt(url))
    assert "hunter2" not in str(refusal.value)


@given(st.text() | st.text("0123456789abc.:[]%/ "))
def test_any_text_gives_a_broker_or_a_clear_error(text):
    try:
        broker = broker_from(Mqtt(f"mqtt://{text}", allow_plaintext=True))
    except BrokerError as error:
        assert "broker" in str(error)
    else:
        assert broker.host and 0 < broker.port < 65536


@pytest.mark.parametrize("saved", ["pä ss ", "pä ss \n", "pä ss \r\n\r\n", "\ufeffpä ss \n"])
def test_a_password_file_as_editors_save_it(tmp_path, saved, caplog):
    (path := tmp_path / "password").write_bytes(saved.encode())
    path.chmod(0o640)
    broker = broker_from(Mqtt(LOCAL, "lock", str(path)))
    assert broker.password == "pä ss "
    assert "pä" not in f"{broker} {broker!r}"
    assert caplog.text == ""


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "No such file"),
        (b"\n", "empty"),
        (b"\xff", "UTF-8"),
        (b"a\nb", "one line"),
        (b"a" * 5000, "4096"),
    ],
    ids=["missing", "empty", "binary", "two lines", "long"],
)
def test_a_bad_password_file_is_named(tmp_path, content, words):
    path = tmp_path / "password"
    if content:
        path.write_bytes(content)
    with pytest.raises(BrokerError, match=words):
        broker_from(Mqtt(LOCAL, "lock", str(path)))


def test_a_password_that_anyone_can_read_is_warned_of(tmp_path, caplog):
    (path := tmp_path / "password").write_text("hunter2")
    path.chmod(0o644)
    broker_from(Mqtt(LOCAL, "lock", str(path)))
    assert "chmod o-r" in caplog.text


@pytest.mark.parametrize(("content", "password"), [("hunter2\n", "hunter2"), ("", None), (None, None)])
def test_the_systemd_credential_is_used_unless_a_file_is_named(tmp_path, monkeypatch, content, password):
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    if content is not None:
        (tmp_path / "mqtt-password").write_text(content)
    (named := tmp_path / "named").write_text("other")
    assert broker_from(Mqtt(LOCAL, "lock")).password == password
    assert broker_from(Mqtt(LOCAL, "lock", str(named))).password == "other"


@pytest.mark.parametrize(
    ("url", "settings", "words"),
    [
        (LOCAL, {"password_file": __file__}, "needs mqtt.username"),
        (LOCAL, {"username": "a" * 70_000}, "mqtt.username"),
        (LOCAL, {"ca_file": __file__}, "mqtts://"),
        ("mqtts://127.0.0.1:1", {"key_file": __file__}, "needs mqtt.cert_file"),
        ("mqtts://127.0.0.1:1", {"ca_file": __file__}, "cannot load mqtt.ca_file"),
        ("mqtts://127.0.0.1:1", {"cert_file": __file__ + "x"}, "cannot load mqtt.cert_file.*No such file"),
    ],
)
def test_settings_that_cannot_work_are_named(url, settings, words):
    with pytest.raises(BrokerError, match=words):
        broker_from(Mqtt(url, **settings))


def test_an_encrypted_key_is_an_error_rather_than_a_prompt(authority):
    certificate, key = authority.issue("lock")
    authority.openssl("pkey -in lock.key -out lock.key.locked -aes128 -passout pass:hunter2")
    with pytest.raises(BrokerError, match="unencrypted"):
        broker_from(Mqtt("mqtts://127.0.0.1:1", cert_file=certificate, key_file=f"{key}.locked"))
