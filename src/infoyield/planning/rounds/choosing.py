"""Choose a whole round. Several guides each build one, and their true yields decide."""

import math
from dataclasses import dataclass

import numpy as np

from infoyield.arrays import Array
from infoyield.errors import refuse
from infoyield.measures.estimate import Estimate
from infoyield.model.factors import Design
from infoyield.planning.question import Question
from infoyield.planning.ranking import control_sets
from infoyield.planning.rounds.drafting import Drafter
from infoyield.planning.rounds.exchange import Limits
from infoyield.planning.worth import worth
from infoyield.progress import steps

CARE = 0.25
NEARLY = 0.97
"""The share of a round's bits at which fewer runs would do."""


@dataclass(frozen=True)
class Chosen:
    """`positions` has a column for each run, the more valuable first."""

    positions: Array
    controls: tuple[str, ...]
    bits: Estimate
    cost: float


def choose(question: Question, design: Design, limits: Limits, seeds: Array) -> Chosen:
    """`seeds` are the positions of good single experiments."""
    model = question.belief.model
    options = control_sets(model.controls) if limits.budget < np.inf else [model.controls]
    drafters = [Drafter(question, design, limits, seeds, controls) for controls in options]
    if not any(drafter.most_runs for drafter in drafters):
        raise refuse(
            f"a budget of {limits.budget:g} is below the cheapest run, "
            f"which costs {drafters[0].cheapest:g}",
            "Raise the budget.",
            "--budget",
        )
    found = [_best_draft(d) for d in steps("Choosing a round", drafters) if d.most_runs]
    best = max(found, key=lambda chosen: chosen.bits.value)
    whole = best.bits
    for control in best.controls:
        fewer = tuple(other for other in best.controls if other != control)
        without = _scored(question, design, best.positions, fewer, CARE)
        if without.bits.value >= whole.value - min(whole.error, 0.01 * whole.value) - 1e-9:
            best = without
    # The winner was partly lucky, so its figure comes from numbers that had no say.
    return _scored(question.afresh("final"), design, best.positions, best.controls, 1)


def _best_draft(drafter: Drafter) -> Chosen:
    """A later draft must be clearly better. Drafting ends when a guide's promise is kept."""
    best: Chosen | None = None
    for positions, promised in drafter.drafts():
        found = _scored(drafter.question, drafter.design, positions, drafter.controls, CARE)
        if best is None or found.bits.value > best.bits.value + best.bits.error + 1e-9:
            best = found
        if abs(found.bits.value - promised) <= 2 * found.bits.error + 0.02 * found.bits.value:
            break
    assert best
    return best


def enough(question: Question, design: Design, chosen: Chosen) -> tuple[int, float] | None:
    """Fewer of the runs that give nearly all the bits, if there are such."""
    found, count = None, chosen.positions.shape[1]
    if chosen.bits.value < max(0.01, 0.5 * (question.open_bits or 0)):
        return None
    sizes = {math.ceil(count / 2 ** (halves / 2)) for halves in range(1, 24)} - {count}
    for fewer in sorted(sizes, reverse=True):
        if question.open_bits is None and fewer > count / 2:
            continue
        first = chosen.positions[:, :fewer]
        part = _scored(question.afresh("final"), design, first, chosen.controls, CARE)
        if part.bits.value < NEARLY * chosen.bits.value:
            break
        found = fewer, min(part.bits.value, chosen.bits.value)
    return found


def _scored(
    question: Question, design: Design, positions: Array, controls: tuple[str, ...], care: float
) -> Chosen:
    plan = design.at(positions).merged()
    cost = question.belief.model.plan_cost(plan, controls)
    return Chosen(positions, controls, worth(question, plan, controls, care), cost)
