"""A `Report` as a page, in a notebook, and as Matplotlib figures."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from infoyield.display.blocks import Block, Heading, Paragraph
from infoyield.errors import refuse, suggest
from infoyield.progress import steps
from infoyield.report import sections
from infoyield.report.answers.summary import describe_report
from infoyield.report.page import fragment, page
from infoyield.report.plots import PLOTS, Source
from infoyield.report.render import DESCRIBE, to_text
from infoyield.results.report import Report
from infoyield.tables.writing import write_page

if TYPE_CHECKING:
    from matplotlib.figure import Figure

UNTITLED = "Study report"
DESCRIBE[Report] = describe_report


def save(report: Report, path: Path) -> Path:
    write_page(path, page(report.title or UNTITLED, _blocks(report)))
    return path


def for_notebook(report: Report) -> str:
    return fragment(report.title or UNTITLED, _blocks(report))


def for_terminal(report: Report) -> str:
    return to_text(report)


def figure(source: Source, name: str) -> "Figure":
    if name not in PLOTS:
        raise refuse(f"there is no plot {name!r}", suggest(str(name), PLOTS))
    if isinstance(plot := PLOTS[name](source), str):
        raise refuse(f"the plot {name!r} has nothing to show", plot)
    return plot.figure()


def figures(source: Source) -> dict[str, "Figure"]:
    plots = {name: make(source) for name, make in PLOTS.items()}
    return {name: plot.figure() for name, plot in plots.items() if not isinstance(plot, str)}


def _blocks(report: Report) -> Iterator[Block]:
    drawn: dict[str, Block] = {}
    for name in steps("Drawing the plots", list(PLOTS)):
        plot = PLOTS[name](report)
        drawn[name] = Paragraph(plot) if isinstance(plot, str) else plot.chart()
    yield from sections.advice(report)
    yield Heading("Data and predictions")
    yield from sections.data(report, drawn["data"])
    yield Heading("Probabilities and parameters")
    yield from sections.beliefs(report, drawn["probabilities"], drawn["parameters"])
    yield Heading("Where the information is")
    yield from sections.information(report, drawn["information"])
    yield Heading("Replicates and controls")
    yield from sections.replicates(report, drawn["yield"])
    yield Heading("Surprises and residuals")
    yield from sections.fit(report, drawn["residuals"])
    if report.plates:
        yield Heading("Plate layout")
        yield from sections.plates(report, drawn["plates"])
    yield Heading("Methods")
    yield from sections.methods(report)
    if report.notes:
        yield Heading("Notes")
        yield from map(Paragraph, report.notes)
