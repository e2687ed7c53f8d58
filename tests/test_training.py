"""The encoder's recipe, for a few steps on synthetic speech, and its network against the daemon's."""

import csv
import hashlib
import json

import numpy as np
import pytest
from fixtures.daemon import CHECKOUT
from fixtures.voices import GUEST, OTHER_PHRASE, OWNER, PHRASE, STRANGER, save, speak

from edgevoice.dsp.frames import Framer
from edgevoice.engines.fused.encoder import SPEECH, WEIGHTS, Encoding, load_encoder, unit

CYCLES = 20, 10
STEPS = sum(CYCLES)


@pytest.fixture(scope="module")
def torch():
    torch = pytest.importorskip("torch", reason="needs the train extra")
    with torch.compiler.set_stance("force_eager"):  # Compiling takes longer than these steps.
        yield torch


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    split, rng = tmp_path_factory.mktemp("train"), np.random.default_rng(0)
    for part in ("voices", "noise", "rooms", "microphones"):
        (split / part).mkdir()
    rows = [("speaker", "word", "start_sample", "end_sample")]
    for index, voice in enumerate((OWNER, STRANGER, GUEST)):
        words = [(word, word, take) for word in ("left", "seven") for take in range(2)]
        for source, clips in ("sc", words), ("ls", [("", PHRASE, 0), ("", OTHER_PHRASE, 1)]):
            sounds = [speak(text, voice, take)[10_000:-18_000] for _, text, take in clips]
            ends = np.cumsum([0, *map(len, sounds)])
            rows += [(f"{source}-{index}", clip[0], *ends[at : at + 2]) for at, clip in enumerate(clips)]
            path = split / "voices" / f"{source}-{index}.opus"
            save(path, np.concatenate(sounds), format="OGG", subtype="OPUS")
    with (split / "voices.csv").open("w") as table:
        csv.writer(table).writerows(rows)
    for part, length, decay in ("noise", 40_000, np.inf), ("rooms", 8000, 1000), ("microphones", 200, 5):
        save(split / part / "one.flac", rng.normal(0, 0.1, length) * np.exp(-np.arange(length) / decay))
    return split


@pytest.fixture(scope="module")
def train(torch):
    from training.encoder import batches, train

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(train, "ROWS", 8)
        patch.setattr(batches, "FLUENT_FROM", STEPS // 2)
        patch.setattr(train, "CHECKPOINT_STEPS", STEPS // 3)
        yield train


@pytest.fixture(scope="module")
def trained(train, split):
    return train.train(split, split / "checkpoint", CYCLES, seed=0)


def test_a_few_steps_lower_the_losses(trained):
    first, *_, last = (
        [float(loss.split()[-1]) for loss in line.split(": ")[1].split(",")] for line in trained[1]
    )
    assert sum(last[1:]) < 0.9 * sum(first[1:])  # The first rises with its margin.


def test_an_interrupted_run_ends_with_the_same_weights(torch, train, trained, split, tmp_path, monkeypatch):
    forward, taken = train.Learner.forward, []

    def interrupted(*args):
        taken.append(1)
        if len(taken) == STEPS // 2:
            raise KeyboardInterrupt
        return forward(*args)

    monkeypatch.setattr(train.Learner, "forward", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train.train(split, tmp_path / "checkpoint", CYCLES, seed=0)
    resumed, _ = train.train(split, tmp_path / "checkpoint", CYCLES, seed=0)
    assert len(taken) == STEPS + STEPS // 2 - STEPS // 3
    torch.testing.assert_close(resumed.state_dict(), trained[0].state_dict(), rtol=0, atol=0)


def test_adding_a_cycle_to_a_finished_run_is_like_planning_it(torch, train, trained, split, tmp_path):
    train.train(split, tmp_path / "checkpoint", CYCLES[:1], seed=0)
    carried_on, _ = train.train(split, tmp_path / "checkpoint", CYCLES, seed=0)
    torch.testing.assert_close(carried_on.state_dict(), trained[0].state_dict(), rtol=0, atol=0)


def test_exported_weights_give_the_kernel_what_torch_computed(torch, trained, tmp_path):
    from training.encoder.export import export

    network, audio = trained[0].cpu(), speak(take=5)[8000:40_000]
    export(network, tmp_path / "weights.npz")
    encoder = load_encoder(tmp_path / "weights.npz")
    rows = Encoding(encoder).push(audio)
    with torch.no_grad():
        outputs = network(*(torch.tensor(x)[None] for x in Framer(encoder.filterbank).push(audio)))
        embedding = network.embed(outputs, torch.ones(1, len(rows)))[0].numpy()
    phrase, voice, gauges, _ = (output[0].numpy() for output in outputs)
    # A value that falls between two steps may round either way, and the layers after it follow.
    assert np.vecdot(rows[:, encoder.phrase], unit(phrase)).min() > 0.99
    assert np.vecdot(unit(rows[:, encoder.voice]), unit(voice)).min() > 0.99
    assert rows[:, SPEECH:] == pytest.approx(1 / (1 + np.exp(-gauges)), abs=0.05)
    assert encoder.embedding(rows) @ embedding > 0.99


def test_the_shipped_files_are_those_that_the_recipe_recorded():
    recorded = json.loads((CHECKOUT / "training" / "record.json").read_text())["sha256"]
    shipped = (path for kind in ("npz", "json") for path in WEIGHTS.parents[1].rglob(f"*.{kind}"))
    assert {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in shipped} == recorded
