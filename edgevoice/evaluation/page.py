"""The report as one HTML page with no scripts and no outside resources."""

from html import escape
from string import Template

from edgevoice.evaluation.report import Report, Table, rates_table, speakers_table, thresholds_table
from edgevoice.names import printable


def page_of(report: Report, template: str) -> str:
    """Fill in page.html."""
    from edgevoice.evaluation import charts  # matplotlib is slow to load, and only a page needs it.

    conditions = dict.fromkeys(result.condition for result in report.results if result.det)
    groups = [[result for result in report.results if result.condition == name] for name in conditions]
    return Template(template).substitute(
        headline=escape(report.headline()),
        caution=escape(report.caution() or ""),
        rates=_table(rates_table(report.results), names=2),
        thresholds=_table(thresholds_table(report.results), names=2),
        det="".join(map(charts.det_chart, groups)),
        cmc="".join(map(charts.cmc_chart, groups)),
        histograms="".join(
            charts.histogram_chart(result, result.histogram, result.threshold)
            for result in report.results
            if result.histogram and result.threshold is not None
        ),
        speakers="".join(
            f"<details{' open' * (result is report.results[0])}>"
            f"<summary>{escape(result.engine)}, {escape(printable(result.condition))}</summary>"
            f"{_table(speakers_table(result), names=1)}</details>"
            for result in report.results
        ),
        notes="".join(f"<li>{escape(note)}</li>" for note in report.notes()) or "<li>None.</li>",
    )


def _table(table: Table, names: int) -> str:
    """The first `names` columns hold names, and the rest numbers."""

    def row(cells: list[str], tag: str) -> str:
        styles = [' class="name"' * (column < names) for column in range(len(cells))]
        return "".join(
            f"<{tag}{style}>{escape(cell)}</{tag}>" for style, cell in zip(styles, cells, strict=True)
        )

    body = "".join(f"<tr>{row(cells, 'td')}</tr>" for cells in table[1:])
    return f'<div class="wide"><table><tr>{row(table[0], "th")}</tr>{body}</table></div>'
