"""Find the best of many candidates, spending the work on the contenders."""

import numpy as np

from infoyield.arrays import Array
from infoyield.measures.estimate import Estimate
from infoyield.model.runs import Runs
from infoyield.planning.information import each
from infoyield.planning.question import Question

BUDGET = 32
"""The work of one round of screening, in carefully scored candidates."""
LEAST_CARE = 1 / 64


def per_cost(bits: Array, costs: Array) -> Array:
    return bits / costs


def contenders(
    question: Question, candidates: Runs, costs: Array, top: int
) -> tuple[Array, list[Estimate]]:
    """At least the `top` best rows by bits per cost, with careful estimates."""
    rows = np.arange(len(candidates))
    while len(rows) > (wanted := max(top + 6, 16)):
        found = each(
            question, candidates[rows], float(np.clip(BUDGET / len(rows), LEAST_CARE, 0.25))
        )
        hopes = per_cost(np.array([e.value + 2 * e.error for e in found]), costs[rows])
        rows = np.sort(rows[np.argsort(-hopes, kind="stable")[: max(wanted, len(rows) // 8)]])
    return rows, each(question, candidates[rows])


def ranked(bits: Array, errors: Array, costs: Array) -> tuple[Array, Array]:
    """Positions, best first, and which of them tie with the best. Of those, the cheapest leads."""
    rates, slack = per_cost(bits, costs), per_cost(errors, costs)
    best = rates.argmax()
    tied = rates[best] - rates <= np.hypot(slack, slack[best]) + 1e-9 * rates[best]
    order = np.lexsort((-np.round(rates, 12), np.where(tied, costs, 0), ~tied))
    return order, tied[order]
