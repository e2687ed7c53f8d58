import os
import pty
import shutil
import subprocess
from collections import Counter
from contextlib import suppress
from html.parser import HTMLParser
from pathlib import PurePath

import numpy as np
import pytest
from fixtures.daemon import EDGEVOICE
from fixtures.stores import run_cli
from fixtures.voices import GUEST, OTHER_PHRASE, OWNER, PHRASE, RATE_HZ, STRANGER, save, speak

from edgevoice.adapters.audio_files import read_audio
from edgevoice.adapters.speaker_model import load_network
from edgevoice.engines.fused import FusedEngine, shipped_scoring
from edgevoice.engines.symbolic.engine import SymbolicEngine
from edgevoice.evaluation.layout import PROTOCOLS
from edgevoice.evaluation.study import evaluate
from edgevoice.settings import Settings

FOLDERS = {
    "ann/gate": (PHRASE, OWNER),
    "ann/lemons": (OTHER_PHRASE, OWNER),
    "bob/gate": (PHRASE, GUEST),
    "cy/gate": (PHRASE, STRANGER),
}
SYMBOLIC = ("--engine", "symbolic")


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    root = tmp_path_factory.mktemp("recordings")
    for name, (text, voice) in FOLDERS.items():
        (root / name).mkdir(parents=True)
        for take in range(6):
            save(root / name / f"{take}.wav", speak(text, voice, take))
    return root


@pytest.fixture(scope="module")
def baseline(clean):
    (report,) = run_cli("evaluate", clean, "--engine", "all", "--json").rows
    return {result["engine"]: result for result in report["results"]}


@pytest.fixture
def folder(clean, tmp_path):
    return shutil.copytree(clean, tmp_path / "recordings")


@pytest.mark.parametrize("engine", ["fused", "tespap", "symbolic"])
def test_its_figures_are_those_of_enroll_and_verify(cli, clean, baseline, tmp_path, engine):
    rows = {"owner": [], "impostor": [], "wrong_phrase": []}
    for name in FOLDERS:
        store = ("--store", tmp_path / name, "--engine", engine)
        assert cli("enroll", "user", *sorted((clean / name).glob("[012].wav")), *store).status == 0
        speaker, phrase = name.split("/")
        for row in cli("verify", *clean.glob("*/*/[345].wav"), "--json", *store).rows:
            who, what, take = PurePath(row["file"]).parts[-3:]
            if what == phrase:
                rows["owner" if who == speaker else "impostor"].append(row)
            elif who == speaker and take != "5.wav":
                rows["wrong_phrase"].append(row)
    result = baseline[engine]
    accepted = [100 * np.mean([row["decision"] == "accept" for row in found]) for found in rows.values()]
    assert result["trials"] == {kind: len(found) for kind, found in rows.items()}
    assert [100 - result["frr"], result["far"], result["wrong_phrase_far"]] == pytest.approx(accepted)
    assert result["histogram"]["edges"][-1] == pytest.approx(
        max(row["score"] for row in rows["owner"]), abs=0.01
    )


def test_strays_and_short_speakers_are_named_and_change_nothing(cli, folder, baseline):
    (folder / "notes.txt").write_text("recorded in the hall")
    (folder / "ann/gate/0-broken.wav").write_text("not audio")
    (folder / "bob/gate/3-empty.wav").touch()
    os.mkfifo(folder / "cy/gate/pipe.wav")
    shutil.copytree(folder / "cy", folder / "dee", ignore=shutil.ignore_patterns("[2-5].wav", "pipe*"))
    shutil.copytree(folder / "cy", folder / "eve", ignore=shutil.ignore_patterns("[3-5].wav", "pipe*"))
    (folder / "eve/gate/9.wav").touch()
    outcome = cli("evaluate", folder, *SYMBOLIC, "--json")
    (report,) = outcome.rows
    named = [
        "notes.txt",
        "ann/gate/0-broken.wav",
        "bob/gate/3-empty.wav",
        "cy/gate/pipe.wav",
        "eve/gate/9.wav",
    ]
    assert [note["subject"] for note in report["skipped"]] == named
    assert [note["subject"] for note in report["left_out"]] == ["dee/gate", "eve/gate"]
    assert all(name in outcome.err for name in (*named, "dee/gate"))
    assert (outcome.status, report["results"]) == (0, [baseline["symbolic"]])


def test_a_refused_enrolment_rejects_its_owner(cli, folder):
    save(folder / "cy/gate/1.wav", np.zeros(RATE_HZ))
    (report,) = cli("evaluate", folder, *SYMBOLIC, "--json").rows
    assert report["refused"] == [
        {"subject": "cy/gate", "reason": "a take is left out: no speech stands out from the background"}
    ]
    (cy,) = [row for row in report["results"][0]["speakers"] if row["speaker"] == "cy"]
    assert (cy["owner_trials"], cy["frr"], cy["rank_1"]) == (3, 100, 0)


@pytest.mark.parametrize(("preset", "owner_trials"), [("tespap", 8), ("symbolic", 4)])
def test_a_preset_sets_the_takes_and_the_engine(cli, clean, preset, owner_trials):
    (result,) = cli("evaluate", clean, "--preset", preset, "--json").rows[0]["results"]
    assert (result["engine"], result["trials"]["owner"]) == (preset, owner_trials)


def one_by_one(_stage, work, jobs):
    return map(work, jobs)


def test_each_file_is_read_once_and_its_features_computed_once(clean):
    counts = Counter()

    class Counting(SymbolicEngine):
        def features(self, utterance):
            counts["features"] += 1
            return super().features(utterance)

    def read(path):
        counts[path] += 1
        return read_audio(clean / path)

    paths = [path.relative_to(clean) for path in clean.rglob("*.wav")]
    engines = {"symbolic": Counting("standard")}
    evaluate(Settings(), paths, read, engines, PROTOCOLS["lock"], one_by_one)
    assert counts == {"features": len(paths), **dict.fromkeys(paths, 1)}


def test_a_test_file_is_embedded_once_however_many_claims_it_is_put_to(clean, campplus):
    network, runs, reading = load_network(campplus), Counter(), [None]
    scoring = shipped_scoring(lambda frames: runs.update(reading[-1:]) or network(frames))

    def read(path):
        reading.append(path)
        return read_audio(clean / path)

    paths = [path.relative_to(clean) for path in clean.glob("*/gate/*.wav")]
    engines = {"fused": FusedEngine(scoring, "standard")}
    report = evaluate(Settings(), paths, read, engines, PROTOCOLS["lock"], one_by_one)
    assert report.results[0].trials["impostor"] == 18
    assert [runs[path] for path in paths if path.stem in "345"] == [1] * 9


def test_one_speakers_many_takes_are_several_jobs_and_each_is_tried_once(folder):
    for copy in range(6, 28):
        shutil.copy(folder / "ann/gate/5.wav", folder / f"ann/gate/{copy}.wav")
    jobs_of = {}

    def spread(stage, work, jobs):
        jobs_of[stage] = len(jobs)
        return map(work, jobs)

    paths = [path.relative_to(folder) for path in folder.glob("ann/*/*.wav")]
    engines = {"symbolic": SymbolicEngine("standard")}
    report = evaluate(
        Settings(), paths, lambda path: read_audio(folder / path), engines, PROTOCOLS["lock"], spread
    )
    assert jobs_of == {"Enrolling": 2, "Testing": 3 + 1}
    assert report.results[0].trials == {"owner": 25 + 3, "impostor": 0, "wrong_phrase": 4}


def test_progress_shows_on_a_terminal_and_nowhere_else(cli, clean):
    (screen, terminal), shown = pty.openpty(), b""
    with subprocess.Popen(
        [*EDGEVOICE, "evaluate", clean, *SYMBOLIC], stdout=subprocess.DEVNULL, stderr=terminal
    ):
        os.close(terminal)
        with suppress(OSError):  # How a terminal says that its last writer has gone.
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    frames = shown.decode().split("\r")
    for stage in ("Enrolling", "Testing"):
        assert all(any(stage in frame and share in frame for frame in frames) for share in ("50%", "100%"))
    assert "Testing" not in cli("evaluate", clean, *SYMBOLIC).err


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = Counter(), set(), []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags[tag] += 1
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.texts.append(data)


def test_names_stay_text_in_the_page_and_the_terminal(cli, folder, tmp_path):
    hostile = '<img src=x> & "$co" 王'
    (folder / "bob").rename(folder / hostile)
    (folder / "cy").rename(folder / os.fsdecode(b"\x1b[2J\xff"))
    (folder / "<script>.txt").touch()
    outcome = cli("evaluate", folder, *SYMBOLIC, "--report", tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert hostile in page.texts and hostile in outcome.out
    assert "\x1b" not in outcome.out + outcome.err
    assert page.tags["svg"] == 3
    assert not {"script", "img", "link"} & set(page.tags) and not {"src", "href"} & page.attributes
    assert cli("evaluate", folder, *SYMBOLIC, "--json").rows[0]["speakers"] == 3


def test_one_speaker_gets_the_figures_that_need_no_impostor(cli, folder, tmp_path):
    for other in ("bob", "cy"):
        shutil.rmtree(folder / other)
    outcome = cli("evaluate", folder, *SYMBOLIC, "--report", tmp_path / "report.html")
    assert outcome.status == 0 and "two or more speakers" in outcome.out
    assert Page(tmp_path / "report.html").tags["svg"] == 1


def test_a_folder_of_the_wrong_shape_is_explained(cli, clean):
    outcome = cli("evaluate", clean / "ann", *SYMBOLIC)
    assert outcome.status == 2
    assert "gate/0.wav: not a speaker/phrase/take" in outcome.err and "DIR/SPEAKER/PHRASE" in outcome.err


def test_the_report_never_overwrites_a_recording(cli, folder):
    outcome = cli("evaluate", "--report", folder / "ann/gate/0.wav", folder)
    assert outcome.status == 2 and ".html" in outcome.err
