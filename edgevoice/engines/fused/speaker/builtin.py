"""The speaker scorer that needs no download: measures along the DTW path, and the encoder's embedding."""

from collections.abc import Callable, Sequence

import numpy as np

from edgevoice.engines.fused.conditions import conditions_of_takes, shipped_projections
from edgevoice.engines.fused.copies import Copies, at_a_door, by_telephone, copies_of
from edgevoice.engines.fused.encoder import FRAME_WEIGHT, Encoder, unit
from edgevoice.engines.fused.parts import Candidate, Excerpt
from edgevoice.engines.fused.phrase.alignment import AlignedTakes
from edgevoice.engines.fused.speaker.detail import BANDS, correlation, formants_of, in_context, standardised
from edgevoice.engines.fused.speaker.embeddings import KINDS, embedding_measures, enroll_embeddings
from edgevoice.engines.protocol import Model
from edgevoice.values import Floats, Measures, Samples


def band_of(model: Model, excerpt: Excerpt) -> str:
    """A try is judged in the narrow band if it, or the takes, lack the rest."""
    return "narrow" if excerpt.microphone["narrow"] or narrow_takes(model) else "wide"


def narrow_takes(model: Model) -> bool:
    return bool(model["takes_narrow"] > 0.5)


def _channels(model: Model) -> dict[str, Callable[[Samples], Samples]]:
    """The bands for which a model has a part, and how the takes are brought to each."""
    return {"narrow": np.asarray} if narrow_takes(model) else {"wide": np.asarray, "narrow": by_telephone}


class BuiltinScorer:
    name, title = "builtin", "the built-in speaker scorer"

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    def embed(self, band: str, samples: Samples) -> Floats:
        return self._embedding(samples)

    def enroll_voice(self, clips: Sequence[Samples]) -> Model:
        return self._enroll_voice(clips, copies_of(clips))

    def _enroll_voice(self, clips: Sequence[Samples], copies: Copies) -> dict[str, Floats]:
        conditions = conditions_of_takes(self._encoder, clips)
        model = {name: np.array(value, np.float32) for name, value in conditions.items()}
        for band, channel in _channels(model).items():
            altered = {kind: list(map(channel, group)) for kind, group in copies.items()}
            model[f"{band}.embeddings"] = enroll_embeddings(
                self._embedding, list(map(channel, clips)), altered
            )
        model["embedding"] = unit(
            model[f"{next(iter(_channels(model)))}.embeddings"][len(KINDS) :].sum(axis=0)
        )
        return model

    def enroll_frames(self, takes: AlignedTakes, voice: Model) -> Model:
        encoder, rng = self._encoder, np.random.default_rng(0)
        spectra = takes.warped(rows[:, encoder.spectrum] for rows in takes.rows)
        weight = takes.warped(rows[:, FRAME_WEIGHT, None] for rows in takes.rows).mean(axis=0)
        model = {"spectrum": spectra.mean(axis=0), "weight": weight[:, 0]}
        doors = [at_a_door(samples, rng) for samples in takes.samples]
        for band, channel in _channels(voice).items():
            # One take's rows at a time, as they are large.
            clean = map(encoder.encode, map(channel, takes.samples))
            voices, details = zip(
                *((unit(r[:, encoder.voice]), self._detail(r, band)) for r in clean), strict=True
            )
            at_door = takes.warped(unit(encoder.encode(channel(x))[:, encoder.voice]) for x in doors)
            model[f"{band}.voice"] = unit(takes.warped(voices).sum(axis=0) + at_door.sum(axis=0))
            model[f"{band}.detail"] = standardised(takes.warped(details)).mean(axis=0)
        return {name: array.astype(np.float16) for name, array in model.items()}

    def measure(self, model: Model, candidate: Candidate, excerpt: Excerpt) -> Measures:
        encoder, band, path = self._encoder, band_of(model, excerpt), candidate.path
        aligned, bands = candidate.rows[path], BANDS[band]
        weight = model["weight"] * aligned[:, FRAME_WEIGHT]
        weight /= weight.sum() + 1e-6
        spectra = model["spectrum"].astype(np.float32), aligned[:, encoder.spectrum]
        embeddings = model[f"{band}.embeddings"]
        return {
            **{name: float(value) for name, value in model.items() if name.startswith("takes_")},
            **embedding_measures("embedding", embeddings, encoder.embedding(candidate.rows)),
            "narrow": float(band == "narrow"),
            "clipping": excerpt.microphone["clipping"],
            "new_clipping": excerpt.microphone["clipping"] * (float(model["takes_clipping"]) < 0.5),
            "per_take": 1 / (len(embeddings) - len(KINDS)),
            "aligned_voice": float(
                weight @ np.vecdot(model[f"{band}.voice"], unit(aligned[:, encoder.voice]))
            ),
            "detail": correlation(
                model[f"{band}.detail"].astype(np.float32), self._detail(candidate.rows, band)[path]
            ),
            "formants": correlation(*(formants_of(spectrum)[:, bands] for spectrum in spectra)),
        }

    def measure_further(self, model: Model, excerpt: Excerpt) -> Measures:
        return {}

    def _embedding(self, samples: Samples) -> Floats:
        return self._encoder.embedding(self._encoder.encode(samples))

    def _detail(self, rows: Floats, band: str) -> Floats:
        return in_context(rows[:, self._encoder.spectrum]) @ shipped_projections()[band]
