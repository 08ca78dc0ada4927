"""`Curve` in words: the rate and the capacity, then the yield of each number of replicates."""

from collections.abc import Iterator

from infoyield.display.blocks import Block, Paragraph, Table
from infoyield.display.wording import (
    NEGLIGIBLE_BITS,
    brief,
    information,
    information_error,
    named,
    subject,
    with_controls,
)
from infoyield.report.answers.yields import KEY
from infoyield.results import Curve, Growth

BAR_WIDTH = 24
MOST_ROWS = 25


def describe_curve(curve: Curve) -> Iterator[Block]:
    controls = f", {with_controls(curve.controls)}," if curve.controls else ""
    yield Paragraph(
        f"At first, each replicate of {named(curve.settings)}{controls} gives"
        f" {_rate(curve)} bits about {subject(curve.goal)}: that is its rate. {_capacity(curve)}",
        strong=True,
    )
    if bare := curve.without_controls:
        limit = "has no limit" if bare.capacity is None else f"is {_limit(bare)} bits"
        yield Paragraph(
            f"Without controls, the rate is {_rate(bare)} bits and the capacity {limit}."
        )
    yield _table(curve)
    if bare:
        yield Paragraph("In the bars, # is what you get without controls and + is what they add.")
    yield KEY


def _figure(bits: float, error: float) -> str:
    return information(bits, error / bits if bits > 0 else 0)


def _rate(growth: Growth) -> str:
    return _figure(growth.rate, growth.errors[0])


def _limit(growth: Growth) -> str:
    return _figure(growth.capacity or 0.0, growth.capacity_error)


def _capacity(growth: Growth) -> str:
    if growth.capacity is None:
        return "More replicates always add something, so its capacity has no limit."
    return f"No number of replicates can give more than {_limit(growth)} bits: its capacity."


def _table(curve: Curve) -> Table:
    bare, total = curve.without_controls, len(curve.bits)
    with_cost = any(cost != runs for runs, cost in enumerate(curve.costs, start=1))
    columns = {
        "bits": list(map(_figure, curve.bits, curve.errors)),
        "+/-": list(map(information_error, curve.errors)),
    }
    if with_cost:
        columns["cost"] = list(map(brief, curve.costs))
    if bare:
        columns["bits without"] = list(map(_figure, bare.bits, bare.errors))
        if with_cost:
            columns["cost without"] = list(map(brief, bare.costs))
    full = max(*curve.bits, NEGLIGIBLE_BITS)
    rows = []
    for row in _rows(total):
        whole, own = (round(BAR_WIDTH * g.bits[row] / full) for g in (curve, bare or curve))
        bar = ("#" * min(own, whole)).ljust(whole, "+")
        rows.append([f"{row + 1:,}", bar, *(cells[row] for cells in columns.values())])
    return Table(["runs", "", *columns], rows, labels=2)


def _rows(total: int) -> list[int]:
    """Every row of a short curve. Of a long one, rows that are ever further apart."""
    if total <= MOST_ROWS:
        return list(range(total))
    return sorted({round(total ** (step / (MOST_ROWS - 1))) - 1 for step in range(MOST_ROWS)})
