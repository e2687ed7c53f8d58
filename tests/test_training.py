"""The network that is trained against the one that the daemon runs."""

import numpy as np
import pytest
from fixtures.voices import speak

from edgevoice.engines.fused.encoder import SPEECH, Encoding, load_encoder, unit

torch = pytest.importorskip("torch", reason="needs the train extra")


def test_exported_weights_give_the_kernel_what_torch_computed(tmp_path):
    from training.export import export
    from training.features import Features
    from training.network import Encoder, Shape

    torch.manual_seed(0)
    audio, features, trained = speak()[8000:40_000], Features(), Encoder(Shape())
    inputs = features.spectrum(torch.tensor(audio)[None]), features.epochs(torch.tensor(audio)[None])
    with torch.no_grad():
        for _ in range(40):  # Settles the batch norms.
            trained(*inputs)
        phrase, voice, gauges, _ = (output[0].numpy() for output in trained.eval()(*inputs))
    export(trained, features, tmp_path / "weights.npz")
    encoder = load_encoder(tmp_path / "weights.npz")
    rows = Encoding(encoder).push(audio)
    # A value that falls between two steps may round either way, and the layers after it follow.
    assert np.vecdot(rows[:, encoder.phrase], unit(phrase)).min() > 0.99
    assert np.vecdot(unit(rows[:, encoder.voice]), unit(voice)).min() > 0.99
    assert rows[:, SPEECH:] == pytest.approx(1 / (1 + np.exp(-gauges)), abs=0.05)
