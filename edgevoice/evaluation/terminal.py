"""The report as plain text."""

from unicodedata import combining, east_asian_width

from edgevoice.evaluation.report import Report, Table, rates_table, speakers_table, thresholds_table
from edgevoice.names import printable

WORST_SPEAKERS = 5
LEGEND = """\
FAR: others accepted. FRR: owner rejected. ERR = sqrt(FAR x FRR), which is zero when either is.
Suggested: the lowest threshold that keeps FAR within 0.1% on these recordings."""


def text_of(report: Report) -> str:
    sections = [
        report.headline(),
        _aligned(rates_table(report.results), names=2),
        _aligned(thresholds_table(report.results), names=2),
    ]
    for result in report.results:
        table = speakers_table(result)
        shown = min(WORST_SPEAKERS, len(result.speakers))
        heading = f"{result.engine}, {result.condition}: worst {shown} of {len(result.speakers)} speakers"
        sections.append(f"{printable(heading)}\n{_aligned(table[: shown + 1], names=1)}")
    return "\n\n".join(filter(None, [*sections, LEGEND, report.caution()]))


def _aligned(table: Table, names: int) -> str:
    widths = [max(map(_width, column)) for column in zip(*table, strict=True)]

    def padded(column: int, cell: str) -> str:
        gap = " " * (widths[column] - _width(cell))
        return cell + gap if column < names else gap + cell

    return "\n".join("  ".join(padded(*cell) for cell in enumerate(row)) for row in table)


def _width(text: str) -> int:
    return sum(0 if combining(letter) else 2 if east_asian_width(letter) in "WF" else 1 for letter in text)
