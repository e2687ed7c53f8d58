"""Fetching, checking and running CAM++."""

import hashlib
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import kaldi_native_fbank
import numpy as np
import pytest
from fixtures.stores import take_files
from fixtures.voices import GUEST, OTHER_PHRASE, STRANGER, speak

from edgevoice.adapters import speaker_model
from edgevoice.engines.fused import FusedEngine, shipped_scoring
from edgevoice.engines.fused.filterbank import mel_powers
from edgevoice.errors import SpeakerModelError
from edgevoice.pipeline import speech_in, utterances_in, verify
from edgevoice.settings import Endpoints

BYTES = np.random.default_rng(0).bytes(300_000)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGEVOICE_MODEL_DIR", str(tmp_path / "models"))
    return tmp_path / "models"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A local server whose `model` has the pinned hash."""
    monkeypatch.setattr(speaker_model, "SHA256S", (hashlib.sha256(BYTES).hexdigest(),))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (served := tmp_path / "served").mkdir()
    for name, data in {"model": BYTES, "cut": BYTES[:-1], "page": b"<html>Sign in</html>"}.items():
        (served / name).write_bytes(data)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_model_comes_from_its_hub_unless_told_otherwise(cli, folder, hub, monkeypatch):
    monkeypatch.setattr(speaker_model, "HUB_URL", f"{hub}/model")
    assert cli("model", "fetch").status == 0
    assert [path.read_bytes() for path in folder.iterdir()] == [BYTES]


@pytest.mark.parametrize(("name", "cause"), [("cut", "SHA-256"), ("page", "SHA-256"), ("absent", "404")])
def test_a_bad_download_changes_nothing(cli, folder, hub, name, cause):
    assert cli("model", "fetch", "--from", f"{hub}/model").status == 0
    outcome = cli("model", "fetch", "--from", f"{hub}/{name}")
    assert outcome.status == 2 and cause in outcome.err
    assert [path.read_bytes() for path in folder.iterdir()] == [BYTES]


@pytest.mark.parametrize(
    ("data", "cause"), [(None, "missing"), (BYTES, "damaged")], ids=["missing", "damaged"]
)
def test_a_bad_model_is_an_error_and_never_a_fallback(cli, owner_store, tmp_path, monkeypatch, data, cause):
    if data:
        (tmp_path / "model.onnx").write_bytes(data)
    monkeypatch.setenv("EDGEVOICE_SPEAKER_MODEL", str(tmp_path / "model.onnx"))
    outcome = cli("verify", *take_files(tmp_path, takes=[3]), "--store", owner_store)
    assert (outcome.status, outcome.out) == (2, "") and cause in outcome.err


def test_a_fetched_model_is_used_with_no_new_enrolment(
    cli, campplus, folder, owner_store, tmp_path, monkeypatch
):
    monkeypatch.delenv("EDGEVOICE_SPEAKER_MODEL")
    tries = [*take_files(tmp_path, takes=[3]), *take_files(tmp_path, STRANGER, takes=[3])]
    assert "built-in" in cli("model", "status").out
    before = cli("verify", *tries, "--json", "--store", owner_store).rows
    assert cli("model", "fetch", "--from", campplus).status == 0
    assert "CAM++ speaker model" in cli("model", "status").out
    after = cli("verify", *tries, "--json", "--store", owner_store).rows
    assert [row["user"] for row in before] == [row["user"] for row in after] == ["owner", None]
    assert before[0]["threshold"] != after[0]["threshold"]


def test_a_network_that_computes_otherwise_fails_the_probe(campplus):
    network = speaker_model.load_network(campplus)
    with pytest.raises(SpeakerModelError, match="another model"):
        shipped_scoring(lambda frames: network(frames[:100]))


def test_it_runs_only_where_the_right_phrase_is_in_doubt_and_at_most_twice(campplus):
    network, runs = speaker_model.load_network(campplus), []
    engine = FusedEngine(shipped_scoring(lambda frames: runs.append(1) or network(frames)), "standard")

    def enrolled(**voice):
        return engine.enroll(
            [utterances_in(Endpoints(), speak(take=t, **voice)[:, None], 16_000)[0] for t in range(3)]
        )

    def judged(audio, users):
        runs.clear()
        return verify(engine.roster(users), speech_in(Endpoints(), audio[:, None], 16_000)).passed, len(runs)

    users = {"owner": enrolled(), "guest": enrolled(voice=GUEST)}
    assert judged(speak(OTHER_PHRASE), users) == (False, 0)
    assert judged(speak(take=4), users) == (True, 0)
    assert judged(speak(voice=STRANGER), users) in {(False, 1), (False, 2)}
    assert judged(speak(take=4), users | {"twin": users["owner"]}) in {(True, 1), (True, 2)}


def test_the_built_in_scorer_never_imports_onnxruntime(owner_store, tmp_path):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "edgevoice",
        "verify",
        *take_files(tmp_path, takes=[3]),
    ]
    listed = subprocess.run(
        [*command, "--store", owner_store], capture_output=True, text=True, check=True
    ).stderr
    assert "numpy" in listed and "onnxruntime" not in listed


def test_the_filterbank_is_kaldis():
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.mel_opts.num_bins = 0, 80
    reference, audio = kaldi_native_fbank.OnlineFbank(options), speak()
    reference.accept_waveform(16_000, audio.tolist())
    expected = np.array([reference.get_frame(frame) for frame in range(reference.num_frames_ready)])
    assert np.log(mel_powers(audio)) == pytest.approx(expected, abs=0.01)
