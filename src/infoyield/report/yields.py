"""What `plan` and `score` share: the columns and the sentence that give an experiment's worth."""

from collections.abc import Sequence

from infoyield.report.blocks import Paragraph
from infoyield.report.wording import (
    GOALS,
    NEGLIGIBLE_BITS,
    brief,
    information,
    information_error,
)
from infoyield.results import Experiment, PlanScore

Valued = Experiment | PlanScore

KEY = Paragraph(
    "One bit is the answer to one evenly balanced yes-or-no question."
    " The +/- column is the error of the calculation."
)


def informative(item: Valued) -> bool:
    return item.bits >= NEGLIGIBLE_BITS


def relative_error(item: Valued) -> float:
    return item.error / item.bits if informative(item) else 0.0


def costed(items: Sequence[Valued]) -> bool:
    """Whether costs say anything. They are all 1 in a study that gives none."""
    return any(item.cost != 1 for item in items)


def worth(item: Valued, goal: str, with_cost: bool) -> str:
    """As in: 0.2 bits about which hypothesis holds, for a cost of 5."""
    cost = f", for a cost of {brief(item.cost)}" if with_cost else ""
    return f"{information(item.bits, relative_error(item))} bits about {GOALS[goal]}{cost}"


def yield_header(with_cost: bool) -> list[str]:
    return ["bits", "+/-", *(["cost", "bits/cost"] if with_cost else [])]


def yield_cells(item: Valued, with_cost: bool) -> list[str]:
    doubt = relative_error(item)
    costs = [brief(item.cost), information(item.bits_per_cost, doubt)] if with_cost else []
    return [information(item.bits, doubt), information_error(item.error), *costs]
