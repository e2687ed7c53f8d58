"""The phrase spotter: frames, the encoder, and a streaming DTW against every user's template."""

from collections.abc import Sequence

from edgevoice.engines.fused.encoder import Encoder
from edgevoice.engines.fused.encoder.stream import EncodedStream
from edgevoice.engines.fused.parts import Candidate, Ending
from edgevoice.engines.fused.phrase.search import LONGEST_ROWS, Search
from edgevoice.engines.fused.phrase.streaming_dtw import Templates
from edgevoice.engines.fused.phrase.template import phrase_measures
from edgevoice.engines.protocol import Model
from edgevoice.values import Samples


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
        measures = phrase_measures(phrases.encoder, phrases.templates[user], rows, path, ending.costs[user])
        return Candidate(user, self.position(first), self.position(ending.row + 1), rows, path, measures)

    def forget_old_rows(self) -> None:
        self._stream.forget_before(self.rows - LONGEST_ROWS - 1)
