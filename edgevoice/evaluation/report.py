"""What an evaluation found, and the tables that the terminal and the page both show."""

from typing import TypeAlias

from msgspec import Struct

from edgevoice.evaluation.layout import Note
from edgevoice.evaluation.metrics import TARGET_FAR, Result
from edgevoice.names import printable

FEW_IMPOSTOR_TRIALS = round(3 / TARGET_FAR)

Table: TypeAlias = list[list[str]]
"""Rows of cells, the heading first."""


class Report(Struct, frozen=True, kw_only=True):
    protocol: str
    description: str
    speakers: int
    models: int
    files: int
    results: list[Result]
    skipped: list[Note]
    left_out: list[Note]
    refused: list[Note]

    def headline(self) -> str:
        return (
            f"{self.speakers} speakers, {self.models} enrolments, {self.files} recordings. "
            f"Protocol {self.protocol}: {self.description}."
        )

    def notes(self) -> list[str]:
        kinds = {"Skipped": self.skipped, "Left out": self.left_out, "Enrolment refused for": self.refused}
        return [
            printable(f"{kind} {note.subject}: {note.reason}")
            for kind, notes in kinds.items()
            for note in notes
        ]

    def caution(self) -> str | None:
        fewest = min(result.trials["impostor"] for result in self.results)
        if not fewest:
            return "FAR, EER and ranks need two or more speakers saying the same phrase."
        if fewest < FEW_IMPOSTOR_TRIALS:
            return (
                f"{fewest} impostor trials cannot show that FAR is under {TARGET_FAR:.1%}; "
                f"that takes about {FEW_IMPOSTOR_TRIALS}. Do not lower a threshold on this evidence."
            )
        return None


def rates_table(results: list[Result]) -> Table:
    heading = [
        "engine",
        "condition",
        "FAR",
        "FRR",
        "ERR",
        "EER",
        "wrong phrase",
        "rank 1",
        "rank 3",
        "rank 5",
    ]
    return [heading] + [
        [
            r.engine,
            printable(r.condition),
            *map(_rate, (r.far, r.frr, r.err, r.eer, r.wrong_phrase_far, *map(r.rank, (1, 3, 5)))),
        ]
        for r in results
    ]


def thresholds_table(results: list[Result]) -> Table:
    table = [
        [
            "engine",
            "condition",
            "owner trials",
            "impostor trials",
            "threshold",
            "suggested",
            "its FAR",
            "its FRR",
        ]
    ]
    for r in results:
        better = r.suggested
        suggested = [_score(better.threshold), _rate(better.far), _rate(better.frr)] if better else ["-"] * 3
        counts = (str(r.trials[kind]) for kind in ("owner", "impostor"))
        table.append([r.engine, printable(r.condition), *counts, _score(r.threshold), *suggested])
    return table


def speakers_table(result: Result) -> Table:
    """False accepts first, since they open the door."""
    worst_first = sorted(result.speakers, key=lambda s: (-(s.far_as_target or 0), -(s.frr or 0)))
    return [["speaker", "owner trials", "FRR", "FAR as target", "FAR as impostor", "rank 1"]] + [
        [
            printable(s.speaker),
            str(s.owner_trials),
            *map(_rate, (s.frr, s.far_as_target, s.far_as_impostor, s.rank_1)),
        ]
        for s in worst_first
    ]


def _rate(percent: float | None) -> str:
    return "-" if percent is None else f"{percent:.2f}%"


def _score(score: float | None) -> str:
    return "-" if score is None else f"{score:.3f}"
