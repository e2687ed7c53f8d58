import re
from datetime import date
from pathlib import Path

import msgspec
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from edgevoice.adapters import config
from edgevoice.adapters.config import load_settings, store_path
from edgevoice.adapters.config_yaml import parse_settings
from edgevoice.errors import ConfigError
from edgevoice.settings import Access, Settings

EXAMPLE = Path(__file__).parents[1] / "config" / "edgevoice.yaml"


def parsed(text):
    return parse_settings(text.encode(), Path("/etc/door/lock.yaml"))


def test_the_example_gives_every_setting_its_default():
    assert load_settings(EXAMPLE) == Settings()
    assert yaml.safe_load(EXAMPLE.read_text()) == msgspec.to_builtins(Settings()) | {"access": None}


def test_the_examples_commented_guest_loads_once_uncommented():
    settings = parsed(re.sub(r"(?m)^#(?=  )", "", EXAMPLE.read_text()))
    assert settings.access == {"cleaner": Access(("mon-fri 08:00-12:00", "sat 9am-1pm"), date(2030, 12, 31))}


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("device: a\nmqtt:\n  brokr: none", 3, "unknown key 'mqtt.brokr'; did you mean 'broker'"),
        ("Device: a", 1, "did you mean 'device'"),
        ("mqtt:\nbroker: none", 2, "indented under `mqtt:`"),
        ("mqtt:\n  engine: fused", 2, "top level"),
        ("lockout:\n  zzz: 1", 2, "the keys here are tries"),
        ("engine: fused\n\nengine: tespap", 3, "engine is given twice, first on line 1"),
        ("access:\n  Zo\u00eb: {}\n  Zoe\u0308: {}", 3, "given twice"),
        ("security: strickt", 1, "security: .*did you mean 'strict'"),
        ("\nlockout:\n  wait_s: 5", 3, "lockout.wait_s: .*from 30 to 3600"),
        ("lockout:\n  wait_s: 1:30", 2, "lockout.wait_s: expected a whole number"),
        ("lockout:\n  tries: true", 2, "lockout.tries"),
        ("replay:\n  enabled:", 2, "replay.enabled: expected true or false, not nothing"),
        ("arming: true", 1, "arming must hold"),
        ("device: front/door", 1, "device: expected a name"),
        ("device: [a]", 1, "not a list"),
        ('store: ""', 1, "store: expected text"),
        ("mqtt:\n  broker: localhost:1883", 2, "mqtt.broker: .*mqtt://HOST"),
        ("access:\n  al:\n    expires: 01/02/2030", 3, "access.al.expires: .*year-month-day"),
        ("access:\n  al:\n    expires: 2030-02-30", 3, "access.al.expires"),
        ("access:\n  al:\n    hours:\n    - mon\n    - 08:00", 5, "access.al.hours: .*'08:00'"),
        ("access:\n  al:\n    hours:\n    # - mon", 3, "access.al.hours: .*nothing"),
        ("access:\n  al:\n    uses: 1", 3, "access.al.uses: a file cannot count uses"),
        ("access:\n  al:\n    doors:", 3, "access.al.doors: .*nothing"),
        ("access:\n  al:\n  hours:", 2, "access.al .*hours or expires"),
        ("device:\u00a0a\nengine: fused", 2, "no-break spaces"),
        ("mqtt:\n\tbroker: none", 2, "tab"),
        ("device: a\n  engine: fused", 2, "not valid YAML"),
        ("device: a\n---\ndevice: b", 2, "not valid YAML"),
        ("device: a\n\0", 2, "not text"),
        ("? [a]\n: b", 1, "a key cannot be a list"),
        ("access: &a\n  al: *a", 2, "unknown key"),
    ],
)
def test_a_mistake_names_its_line_and_key(text, line, words):
    with pytest.raises(ConfigError, match=f"lock.yaml, line {line}: .*{words}"):
        parsed(text)


@pytest.mark.parametrize("text", ["mqtt:\n  password: hunter2", "mqtt: {broker: 'mqtt://al:hunter2@hub'}"])
def test_a_misplaced_password_is_not_repeated(text):
    with pytest.raises(ConfigError) as caught:
        parsed(text)
    assert "hunter2" not in str(caught.value)


def test_text_that_yaml_would_take_for_something_else_stays_text():
    settings = parsed("""
device: 007
mqtt: {username: no, broker: none, home_assistant: Off}
microphone: {name: 1.10}
lockout: {wait_s: 060, tries: "3"}
access:
  no: {hours: 08:00-09:00}
  42: {hours: []}
  null: {expires: "2030-01-02"}
""")
    assert (settings.device, settings.mqtt.username, settings.microphone.name) == ("007", "no", "1.10")
    assert (settings.mqtt.home_assistant, settings.lockout.wait_s, settings.lockout.tries) == (False, 60, 3)
    assert settings.access == {
        "no": Access(("08:00-09:00",)),
        "42": Access(()),
        "null": Access(expires=date(2030, 1, 2)),
    }


def test_paths_start_from_the_files_folder(monkeypatch):
    monkeypatch.setenv("HOME", "/home/al")
    settings = parsed("store: users\nmqtt: {ca_file: /ca.pem, password_file: ~/pw}\nsounds: {accept: a.wav}")
    assert (settings.store, settings.sounds.accept) == ("/etc/door/users", "/etc/door/a.wav")
    assert (settings.mqtt.ca_file, settings.mqtt.password_file) == ("/ca.pem", "/home/al/pw")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(encoding):
    text = "mqtt:\n  username: Zo\u00eb\n"
    assert parse_settings(text.replace("\n", "\r\n").encode(encoding), Path("a")) == parsed(text)


@pytest.mark.parametrize("text", ["", "# nothing\n", "---\n", "mqtt:\n  # broker: none\n"])
def test_an_empty_file_or_section_gives_the_defaults(text):
    assert parsed(text) == Settings()


def test_the_services_file_is_used_only_if_it_exists(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "SYSTEM_CONFIG", tmp_path / "config.yaml")
    monkeypatch.setenv("XDG_DATA_HOME", "/data")
    assert store_path(load_settings()) == Path("/data/edgevoice")
    config.SYSTEM_CONFIG.write_text("store: /var/lib/edgevoice")
    assert store_path(load_settings()) == Path("/var/lib/edgevoice")


@pytest.mark.parametrize(
    ("text", "words"),
    [(None, "No such file"), ("#" * 300_000, "too large"), ("[" * 5000, "nested")],
    ids=range(3),
)
def test_an_unusable_file_is_refused(tmp_path, text, words):
    if text:
        (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(ConfigError, match=words):
        load_settings(tmp_path / "a.yaml")


PIECES = [
    "access",
    "hours",
    "mqtt",
    "store",
    ": ",
    "\n",
    "  ",
    "- ",
    "[",
    "]",
    "{",
    "&a ",
    "*a",
    '"',
    "!!int ",
    "~",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=14))
def test_any_text_gives_valid_settings_or_a_config_error(pieces):
    try:
        settings = parsed("".join(pieces))
    except ConfigError as error:
        assert "lock.yaml" in str(error)
    else:
        assert msgspec.convert(msgspec.to_builtins(settings), Settings) == settings


@pytest.mark.parametrize(
    "hours",
    [
        "[Monday to Friday, 8am to 6pm]",
        "[8am to 6pm, weekdays]",
        '["Monday to Friday", "8am to 6pm"]',
        "\n    - Monday to Friday\n    - 8am to 6pm",
        "[tue, thu 9-12]",
        "[mon 9-12, 14-17]",
        "[mon, wed, fri, 9am-1pm]",
    ],
)
def test_one_rule_in_pieces_is_refused_with_the_cause(hours):
    with pytest.raises(ConfigError, match=r"line [34]: .*separate entries.*in quotes"):
        parsed(f"access:\n  al:\n    hours: {hours}")


@pytest.mark.parametrize(
    ("hours", "entries"),
    [
        ("Monday to Friday, 8am to 6pm", 1),
        ('["Monday to Friday, 8am to 6pm"]', 1),
        ("[mon-fri 08:00-18:00, sat 9am-1pm, sun]", 3),
        ("[sat, sun]", 2),
        ("[7-9, 17-19]", 2),
        ("[sat all day, daily 7-9]", 2),
        ('["sat", "mon-fri 8-18"]', 2),
    ],
)
def test_hours_that_can_mean_only_one_thing_are_read(hours, entries):
    assert len(parsed(f"access:\n  al:\n    hours: {hours}").access["al"].hours) == entries


def test_rules_for_one_name_in_two_cases_are_refused():
    with pytest.raises(ConfigError, match="given twice"):
        parsed("access: {alice: {hours: mon}, Alice: {hours: tue}}")
