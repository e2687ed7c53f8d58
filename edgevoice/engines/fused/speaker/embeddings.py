"""Compares a speaker embedding with those of the takes, and of altered copies of them."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from edgevoice.engines.fused.encoder import mean_cosine, unit
from edgevoice.values import Floats, Measures, Samples

KINDS = ("door", "clipped", "cohort")


def enroll_embeddings(
    embed: Callable[[Samples], Floats], clips: Sequence[Samples], copies: Mapping[str, Sequence[Samples]]
) -> Floats:
    """A row for the centre of each kind of copy, then one for each clip."""
    centres = [unit(np.sum([embed(copy) for copy in copies[kind]], axis=0)) for kind in KINDS]
    return np.array([*centres, *map(embed, clips)], np.float32)


def embedding_measures(name: str, enrolled: Floats, heard: Floats) -> Measures:
    """Cosines. `_own` is that of the takes with one another, and says what a cosine is worth here."""
    centres, takes = enrolled[: len(KINDS)], enrolled[len(KINDS) :]
    return {
        name: float(unit(takes.sum(axis=0)) @ heard),
        f"{name}_nearest": float((takes @ heard).max()),
        f"{name}_own": float(mean_cosine(takes)),
        **{f"{name}_{kind}": float(centre @ heard) for kind, centre in zip(KINDS, centres, strict=True)},
    }
