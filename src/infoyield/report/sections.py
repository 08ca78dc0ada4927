"""The sentences and tables around the report's plots. A plot with nothing to show is a sentence.

What `status` and `plan` also say comes from their own code, so that it reads the same.
"""

from collections.abc import Iterator
from dataclasses import replace

from infoyield.commands.report.residuals import notable
from infoyield.display.blocks import Block, Callout, Chart, Paragraph, Table, Verbatim
from infoyield.display.wording import information as bits
from infoyield.display.wording import information_error
from infoyield.report.answers.fit import REMEDIES, describe_measures, surprise_table
from infoyield.report.answers.plan import describe_ranking
from infoyield.report.answers.status import (
    caveat,
    describe_quantities,
    estimate,
    hypothesis_table,
    verdict,
)
from infoyield.report.answers.summary import gist
from infoyield.report.answers.yields import setting_columns
from infoyield.report.plots.plates import well_table
from infoyield.results.report import Report, YieldCurve
from infoyield.words import count, listed

HEADLINE = 110
MOST_ROWS = 60
"""A longer table is cut short."""


def advice(report: Report) -> Iterator[Block]:
    lead, rest = gist(report)
    yield Callout([part for block in lead for part in _headline(block)])
    yield from rest
    if report.notes:
        yield Paragraph(f"See also the {count(len(report.notes), 'note')} at the end.")


def _headline(block: Block) -> Iterator[Block]:
    """Of a long strong paragraph, only the first sentence stays strong."""
    if isinstance(block, Paragraph) and block.text in REMEDIES.values():
        block = replace(block, text=block.text.replace("`", '"'))
    if isinstance(block, Paragraph) and block.strong and len(block.text) > HEADLINE:
        first, stop, rest = block.text.partition(". ")
        if stop:
            yield from (Paragraph(f"{first}.", strong=True), Paragraph(rest))
            return
    yield block


def data(report: Report, plot: Block) -> Iterator[Block]:
    yield plot
    if isinstance(plot, Chart) and (numbered := report.comparisons[0].numbered):
        header, cells = setting_columns(numbered)
        rows = [[str(number), *own] for number, own in enumerate(cells, start=1)]
        yield Table(["number", *header], rows, labels=1 + len(header))


def beliefs(report: Report, probabilities: Block, parameters: Block) -> Iterator[Block]:
    status = report.status
    if status.fit.verdict == "misfit":
        yield from (replace(text, strong=True) for text in caveat(status))
    else:
        yield Paragraph(verdict(status), strong=True)
    yield probabilities
    if len(status.hypotheses) > 1 and status.rows:
        yield from _cut(hypothesis_table(status))
    if any(report.plan.probabilities.values()):
        yield from describe_quantities(
            report.plan.quantities, len(status.hypotheses) > 1, MOST_ROWS
        )
    yield parameters
    yield from _estimates(report)


def _estimates(report: Report) -> Iterator[Block]:
    """For the hypotheses whose parameters are drawn."""
    status, rows = report.status, []
    for name in dict.fromkeys(name for unknown in report.unknowns for name in unknown.before):
        priors = {u.axis.name: u.priors[name] for u in report.unknowns if name in u.priors}
        found = status.hypotheses[name].parameters if name else {}
        for place, (parameter, summary) in enumerate(found.items()):
            rows.append(
                [name * (not place), parameter, *estimate(summary), priors.get(parameter, "")]
            )
    header = ["if this holds", "parameter", "estimate", "95% range", "prior"]
    first = int(len(status.hypotheses) == 1)
    if rows:
        yield from _cut(Table(header[first:], [row[first:] for row in rows], labels=5 - first))


def information(report: Report, plot: Block) -> Iterator[Block]:
    yield plot
    if isinstance(plot, Chart):
        yield from describe_ranking(report.plan)


def replicates(report: Report, plot: Block) -> Iterator[Block]:
    yield plot
    if isinstance(plot, Chart):
        curves, limited = report.curves, not report.plan.pending
        counts = curves[0].replicates
        header = ["controls", "bits from 1 run", f"from {counts[-1]:,}", *["capacity"] * limited]
        rows = [[listed(curve.controls) or "none", *_ends(curve, limited)] for curve in curves]
        first = int(len(curves) == 1)
        yield Table(header[first:], [row[first:] for row in rows], labels=1 - first)


def _ends(curve: YieldCurve, limited: bool) -> list[str]:
    ends = [_with_error(curve.bits[at], curve.errors[at]) for at in (0, -1)]
    if curve.capacity is None:
        return ends + ["no limit"] * limited
    return [*ends, _with_error(curve.capacity, curve.capacity_error)]


def _with_error(value: float, error: float) -> str:
    doubt = information_error(error)
    return bits(value, error / value if value > 0 else 0) + f" +/- {doubt}" * (doubt != "0")


def fit(report: Report, plot: Block) -> Iterator[Block]:
    checked = report.status.fit
    yield Paragraph(checked.reason, strong=checked.verdict != "no_data")
    yield from (Paragraph(finding.text) for finding in checked.findings)
    yield plot
    if surprises := notable(checked):
        usual = checked.verdict == "ok" and checked.repeat is None
        yield Paragraph(
            f"The most surprising reading{'s' * (len(surprises) > 1)}. At 10 bits, a reading is"
            " about 1,000 times less likely than a usual one."
            + " Some always come first, even when nothing is wrong."
            * usual
        )
        table = surprise_table(surprises)
        rows = [[str(rank), *row] for rank, row in enumerate(table.rows, start=1)]
        yield Table(["", *table.header], rows, table.labels + 1)
    elif checked.verdict == "ok":
        yield Paragraph("No single reading is surprising.")
    yield from describe_measures([row for row in report.status.measures if row.potential])


def plates(report: Report, plot: Block) -> Iterator[Block]:
    yield plot
    yield well_table(report.plates)
    if (first := report.plates[0]).planned:
        yield Paragraph(
            "The proposed round is laid out at random. For a run sheet with this very layout, run"
            " infoyield plan in the study's folder with the same options, and add:"
        )
        yield Verbatim(f"--sheet {first.sheet}")


def methods(report: Report) -> Iterator[Block]:
    yield Paragraph(report.methods)
    yield Paragraph("The formulas, as they stand in the study file:")
    rivals, rows, last = len(report.status.hypotheses) > 1, [], None
    for one in report.definitions:
        name = (one.hypothesis or "all") * (one.hypothesis != last)
        rows.append([*[name] * rivals, one.name, one.text])
        last = one.hypothesis
    header = [*["hypothesis"] * rivals, "name", "formula"]
    yield from _cut(Table(header, rows, labels=len(header)))


def _cut(table: Table) -> Iterator[Block]:
    yield replace(table, rows=table.rows[:MOST_ROWS])
    if (more := len(table.rows) - MOST_ROWS) > 0:
        yield Paragraph(f"The table stops here, {count(more, 'row')} from its end.")
