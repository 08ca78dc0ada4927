"""`Scores` in words: the best of the user's plans, all of them in order, then their controls."""

from collections.abc import Iterator

from infoyield.display.blocks import Block, Paragraph, Table
from infoyield.display.wording import information, subject
from infoyield.report.answers.yields import (
    KEY,
    beyond_pending,
    costed,
    informative,
    split,
    worth,
    yield_cells,
    yield_header,
)
from infoyield.results import Scores
from infoyield.words import listed


def describe_scores(scores: Scores) -> Iterator[Block]:
    if not scores.plans:
        yield Paragraph("No plan could be scored.", strong=True)
        return
    with_cost = costed(scores.plans) or len({plan.runs for plan in scores.plans}) > 1
    yield Paragraph(_verdict(scores), strong=True)
    if scores.pending:
        yield beyond_pending(scores.pending)
    yield Table(
        ["plan", "runs", *yield_header(with_cost)],
        [[plan.plan, f"{plan.runs:,}", *yield_cells(plan, with_cost)] for plan in scores.plans],
    )
    if controls := list(scores.plans[0].control_bits):
        yield Paragraph("That is with every control. The bits that would be lost without each:")
        yield Table(
            ["plan", *controls],
            [
                [plan.plan, *(information(plan.control_bits[name], 1) for name in controls)]
                for plan in scores.plans
            ],
        )
    yield KEY


def _verdict(scores: Scores) -> str:
    useful = [plan for plan in scores.plans if informative(plan)]
    if not useful:
        return f"No plan here is expected to teach you anything more about {subject(scores.goal)}."
    best = max(useful, key=lambda plan: plan.bits_per_cost)
    value = f"{worth(best, scores.goal, costed(scores.plans))}.{split(best, best.hypothesis_bits)}"
    if len(scores.plans) == 1:
        return f"This plan should give {value}"
    unequal = len({plan.cost for plan in scores.plans}) > 1
    text = f'The best plan{" for its cost" if unequal else ""} is "{best.plan}".'
    text += f" It should give {value}"
    if ties := [f'"{plan.plan}"' for plan in useful if plan is not best and plan.tied]:
        named = ties if len(ties) <= 5 else [*ties[:4], f"{len(ties) - 4:,} others"]
        text += f" It is tied with {listed(named)}, within the error of the calculation."
    return text
