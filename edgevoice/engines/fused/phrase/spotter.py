"""The phrase spotter: frames, the encoder, and a streaming DTW against every user's template."""

from collections.abc import Sequence

from edgevoice.engines.fused.encoder import DELAY, Encoder
from edgevoice.engines.fused.encoder.stream import EncodedStream
from edgevoice.engines.fused.parts import Candidate, Ending
from edgevoice.engines.fused.phrase.alignment import MARGIN_ROWS
from edgevoice.engines.fused.phrase.search import LONGEST_ROWS, Search
from edgevoice.engines.fused.phrase.streaming_dtw import Templates
from edgevoice.engines.fused.phrase.template import phrase_measures
from edgevoice.engines.protocol import Model
from edgevoice.values import Floats, Samples


class Phrases:
    """The users' templates, packed once for every stream."""

    def __init__(self, encoder: Encoder, templates: Sequence[Model]) -> None:
        self.encoder, self.templates = encoder, templates
        self.packed = Templates([template["phrase"] for template in templates], encoder.phrase)


class DtwSpotter:
    def __init__(self, phrases: Phrases, offset: int) -> None:
        self._phrases = phrases
        self._stream = EncodedStream(phrases.encoder, offset)
        self._search = Search(phrases.packed)

    @property
    def rows(self) -> int:
        return self._search.rows

    @property
    def nearly_through(self) -> bool:
        return self._search.dtw.nearly_through

    def push(self, samples: Samples) -> list[Ending]:
        return self._search.push(self._stream.push(samples))

    def position(self, row: int) -> int:
        return self._stream.position(row)

    def candidate(self, user: int, ending: Ending) -> Candidate | None:
        phrases, first = self._phrases, int(ending.starts[user])
        rows = self._stream.rows(first, ending.row)
        path = phrases.packed.path(user, rows)
        if path is None:
            return None
        # An ending is known a row after it, and no later audio may be used: it might not have come yet.
        samples = self._stream.samples(first - MARGIN_ROWS, ending.row + 1 + DELAY)
        measures = phrase_measures(phrases.encoder, phrases.templates[user], rows, path, samples)
        measures["cost"] = float(ending.costs[user])
        return Candidate(
            user, self.position(first), self.position(ending.row + 1), rows, path, samples, measures
        )

    def embedding(self, user: int, ending: Ending) -> Floats:
        return self._phrases.encoder.embedding(self._stream.rows(int(ending.starts[user]), ending.row))

    def forget_old_rows(self) -> None:
        self._stream.forget_before(self.rows - LONGEST_ROWS - 1 - MARGIN_ROWS - DELAY)
