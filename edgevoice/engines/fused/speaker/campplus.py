"""The speaker scorer that adds the embedding of CAM++ to the built-in measures."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from edgevoice.engines.fused.copies import Copies, by_telephone, levelled
from edgevoice.engines.fused.encoder import Encoder, unit
from edgevoice.engines.fused.filterbank import BANDS, mel_powers
from edgevoice.engines.fused.parts import Excerpt
from edgevoice.engines.fused.speaker.builtin import BuiltinScorer, band_of, narrow_takes
from edgevoice.engines.fused.speaker.embeddings import embedding_measures, enroll_embeddings
from edgevoice.engines.protocol import Model
from edgevoice.values import Floats, Measures, Samples

MOST_FRAMES = 400
"""Of 10 ms. Longer speech loses its quietest frames, which bounds the network's time and memory."""
PROBE_FRAMES = 130
"""Not a multiple of 200, at which the fault of onnxruntime 1.28 and earlier hides."""


class CampPlusScorer(BuiltinScorer):
    name, title = "campplus", "the CAM++ speaker model"

    def __init__(self, encoder: Encoder, network: Callable[[Floats], Floats]) -> None:
        super().__init__(encoder)
        self._network = network

    def probe(self) -> Floats:
        """The embedding of a fixed pattern, by which another model or a faulty runtime is found out."""
        frame, band = np.ogrid[:PROBE_FRAMES, :BANDS]
        pattern = 2 * np.sin(frame / 7 + band / 9) + np.cos(band * (1 + frame / 150)) + frame / 60 - 1
        return unit(self._network(pattern.astype(np.float32)))

    def embed(self, band: str, samples: Samples) -> Floats:
        frames = np.log(mel_powers(by_telephone(samples) if band == "narrow" else levelled(samples)))
        if len(frames) > MOST_FRAMES:
            loudness = np.convolve(frames.mean(axis=1), np.ones(15), "same")
            frames = frames[np.sort(np.argsort(loudness)[-MOST_FRAMES:])]
        return unit(self._network(frames - frames.mean(axis=0)))

    def _enroll_voice(self, clips: Sequence[Samples], copies: Copies) -> dict[str, Floats]:
        model = super()._enroll_voice(clips, copies)
        for band in ("narrow",) if narrow_takes(model) else ("wide", "narrow"):
            model[f"{band}.campplus"] = enroll_embeddings(partial(self.embed, band), clips, copies)
        return model

    def measure_further(self, model: Model, excerpt: Excerpt) -> Measures:
        band = band_of(model, excerpt)
        if band not in excerpt.embeddings:
            excerpt.embeddings[band] = self.embed(band, excerpt.samples)
        return embedding_measures("campplus", model[f"{band}.campplus"], excerpt.embeddings[band])
