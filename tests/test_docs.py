"""The manual against the product: its commands run, its examples load and its references are whole."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import get_args

import msgspec
import pytest
from fixtures.daemon import CHECKOUT
from fixtures.voices import GUEST, OTHER_PHRASE, OWNER, STRANGER, save, speak

from edgevoice.adapters.config_yaml import parse_settings
from edgevoice.cli import COMMANDS
from edgevoice.events import Decision, Reason
from edgevoice.policy.hours import parse_hours
from edgevoice.settings import Access, Settings

PAGES = ["README.md", "CHANGELOG.md", *sorted(f"docs/{path.name}" for path in CHECKOUT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)

# These need a microphone, a running lock, the network, another board, a near miss or the corpus.
CANNOT_RUN = re.compile(
    r"(doctor|devices|status|watch|pair|mirror|bench|model fetch|evaluate /)|enroll \w+$|.* --last$"
)


def text_of(page):
    return (CHECKOUT / page).read_text()


def prose_of(page):
    return FENCED.sub("", text_of(page))


def blocks_of(page, language):
    return [block for kind, block in FENCED.findall(text_of(page)) if kind == language]


def commands_of(page):
    """What follows each `edgevoice` in the page's shell examples."""
    lines = [line for line in prose_of(page).splitlines() if line.startswith("    ")]
    lines += "".join(blocks_of(page, "sh")).splitlines()
    found = (re.findall(r"(?:^ *|sudo |exec \w+ )edgevoice ([^#|&]+)", line) for line in lines)
    return [command.strip() for commands in found for command in commands]


def runnable(page):
    return [command for command in commands_of(page) if not CANNOT_RUN.match(command)]


def anchors_of(path):
    headings = re.findall(r"(?m)^#+ (.+)", FENCED.sub("", path.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def names_in(text):
    return set(re.findall(r"`([\w-]+)", text))


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """Every file that the examples name."""
    folder = tmp_path_factory.mktemp("recordings")
    for take, name in enumerate(("one", "two", "three", "try", "evening")):
        save(folder / f"{name}.wav", speak(take=take))
    for take, name in enumerate("abc"):
        wav = save(folder / f"{name}.wav", speak(OTHER_PHRASE, GUEST, take))
        subprocess.run(["ffmpeg", "-v", "error", "-i", wav, wav.with_suffix(".m4a")], check=True)
    (folder / "digits").mkdir()
    for digit in range(10):
        for take in range(2):
            save(folder / f"digits/{digit}-{take}.wav", speak(str(digit), take=take))
    for voice in (OWNER, STRANGER):
        (phrase := folder / "recordings" / voice / "gate").mkdir(parents=True)
        for take in range(4):
            save(phrase / f"{take}.wav", speak(voice=voice, take=take))
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)])
def test_a_pages_commands_succeed_in_order(page, cli, recordings, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(recordings, tmp_path / "home"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    commands, first_step = runnable(page), "enroll alice one.wav two.wav three.wav"
    for command in commands if first_step in commands else [first_step, *commands]:
        words = [
            arg for word in shlex.split(command) for arg in (Path().glob(word) if "*" in word else [word])
        ]
        outcome = cli(*words)
        assert outcome.status == 0, f"{command}: {outcome.out}{outcome.err}"


def test_the_readme_ends_its_first_steps_with_an_accept():
    assert runnable("README.md")[-1] == "verify try.wav"


@pytest.mark.parametrize("page", PAGES)
def test_every_command_shown_has_the_options_shown(page, cli):
    for command in commands_of(page):
        outcome = cli(*shlex.split(command), "--help")
        assert outcome.status == 0, f"{command}: {outcome.err}"


def test_the_certificate_recipe_makes_one_that_its_authority_vouches_for(tmp_path):
    (recipe,) = blocks_of("docs/mqtt.md", "sh")
    check = "openssl verify -CAfile ca.crt -verify_hostname broker.lan broker.crt"
    subprocess.run(["sh", "-ec", recipe + check], cwd=tmp_path, check=True, capture_output=True)


def test_the_example_settings_load():
    blocks = [
        block for page in PAGES if page != "docs/home-assistant.md" for block in blocks_of(page, "yaml")
    ]
    assert blocks
    for block in blocks:
        assert parse_settings(block.encode(), Path("/etc/edgevoice/config.yaml")) != Settings()


def test_the_example_hours_are_understood():
    examples = re.findall(r"`(.+?)`", "".join(re.findall(r"(?m)^\|.*", text_of("docs/guests.md"))))
    assert examples and all(parse_hours(example).spans for example in examples)


@pytest.mark.parametrize("page", PAGES)
def test_links_and_their_anchors_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)(.+?)\)", prose_of(page)):
        name, _, anchor = link.partition("#")
        target = (CHECKOUT / page).parent / (name or Path(page).name)
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert not broken


def test_the_readme_lists_every_page():
    assert [page for page in PAGES[1:] if f"]({page})" not in text_of("README.md")] == []


def test_pages_that_other_files_name_exist():
    search = ["git", "grep", "-Iho", r"docs/[a-z-]*\.md"]
    named = subprocess.run(search, cwd=CHECKOUT, capture_output=True, text=True).stdout.split()
    if not named:
        pytest.skip("not a git checkout")
    assert set(named) <= set(PAGES)


def test_the_reference_names_every_command():
    entries = re.findall(r"(?m)^(?:## .*|\|[^|]*)", text_of("docs/commands.md"))
    assert set(COMMANDS) <= names_in("".join(entries))


def test_the_reference_names_every_setting_and_no_other():
    rows = re.findall(r"(?m)^\|(`\w+`)?[^|]*\|(`[^|]*)\|", text_of("docs/settings.md"))
    listed = {(section.strip("`"), key) for section, keys in rows for key in names_in(keys)}
    settings = msgspec.to_builtins(Settings()) | {"access": msgspec.to_builtins(Access())}
    sections = {name: keys for name, keys in settings.items() if isinstance(keys, dict)}
    nested = {(name, key) for name, keys in sections.items() for key in keys}
    assert listed == nested | {("", name) for name in settings.keys() - sections}


def test_the_reference_names_every_field_and_reason_of_a_decision():
    assert {*Decision.__struct_fields__, *get_args(Reason)} <= names_in(prose_of("docs/mqtt.md"))
