"""`Scores` in words: the best of the user's plans, then all of them in their own order."""

import math
from collections.abc import Iterator

from infoyield.report.blocks import Block, Paragraph, Table
from infoyield.report.wording import GOALS, listed
from infoyield.report.yields import (
    KEY,
    costed,
    informative,
    relative_error,
    worth,
    yield_cells,
    yield_header,
)
from infoyield.results import PlanScore, Scores


def describe_scores(scores: Scores) -> Iterator[Block]:
    if not scores.plans:
        yield Paragraph("No plan could be scored.", strong=True)
        return
    with_cost = costed(scores.plans)
    yield Paragraph(_verdict(scores, with_cost), strong=True)
    yield Table(
        ["plan", "runs", *yield_header(with_cost)],
        [[plan.plan, f"{plan.runs:,}", *yield_cells(plan, with_cost)] for plan in scores.plans],
    )
    yield KEY


def _verdict(scores: Scores, with_cost: bool) -> str:
    useful = [plan for plan in scores.plans if informative(plan)]
    if not useful:
        return f"No plan here is expected to teach you anything more about {GOALS[scores.goal]}."
    best = max(useful, key=lambda plan: plan.bits_per_cost)
    value = worth(best, scores.goal, with_cost)
    if len(scores.plans) == 1:
        return f"This plan should give {value}."
    text = f'The best plan{" for its cost" if with_cost else ""} is "{best.plan}".'
    text += f" It should give {value}."
    if ties := [f'"{plan.plan}"' for plan in useful if plan is not best and _tied(plan, best)]:
        named = ties if len(ties) <= 5 else [*ties[:4], f"{len(ties) - 4:,} others"]
        text += f" It is tied with {listed(named)}, within the error of the calculation."
    return text


def _tied(plan: PlanScore, best: PlanScore) -> bool:
    """Whether their bits per cost differ by no more than the error of the difference."""
    margin = math.hypot(*(relative_error(one) * one.bits_per_cost for one in (plan, best)))
    return math.isclose(plan.bits_per_cost, best.bits_per_cost, abs_tol=margin)
