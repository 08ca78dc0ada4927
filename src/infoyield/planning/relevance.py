"""Relevance: the chance that an outcome, or a hypothesis's own term, bears on the question.

A formula gives its mean under the current belief.
"""

import numpy as np

from infoyield.arrays import Array, blocks
from infoyield.errors import refuse
from infoyield.inference import Belief
from infoyield.model.expressions import Formula
from infoyield.model.runs import Runs


def of_hypotheses(belief: Belief) -> Array:
    found = np.ones(len(belief.members))
    for index, (hypothesis, own) in enumerate(
        zip(belief.model.hypotheses, belief.members, strict=True)
    ):
        if hypothesis.relevance:
            place, weights = f"hypotheses.{hypothesis.name}.relevance", belief.shares[own]
            found[index] = _mean(
                hypothesis.relevance, belief, own, weights, Runs(np.ones(1)), place
            )[0]
    return found


def of_outcome(belief: Belief, name: str, runs: Runs) -> Array:
    """In each row."""
    if (formula := belief.model.outcomes[name].relevance) is None:
        return np.ones(len(runs))
    strata = np.arange(len(belief.strata))
    return _mean(formula, belief, strata, belief.weights, runs, f"outcomes.{name}.relevance")


def _mean(
    formula: Formula, belief: Belief, members: Array, weights: Array, runs: Runs, place: str
) -> Array:
    total = np.zeros(len(runs))
    for member, weight in zip(members[weights > 0], weights[weights > 0], strict=True):
        stratum = belief.strata[member]
        sample = stratum.sample.likely()
        for rows in blocks(len(runs), len(sample), 1 << 20):
            settings = {name: column[rows, None] for name, column in runs.settings.items()}
            values = np.atleast_2d(
                stratum.hypothesis.evaluate(formula, {**settings, **sample.draws})
            )
            if len(wrong := values[~(np.abs(values - 0.5) <= 0.5 + 1e-9)]):
                raise refuse(
                    f"{formula.text!r} can be {wrong[0]:g} in {stratum.hypothesis.name}",
                    "A relevance is a chance, so it must stay between 0 and 1.",
                    place,
                )
            total[rows] += weight * (
                values @ sample.weights if values.shape[1] > 1 else values[:, 0]
            )
    return np.round(total, 12).clip(0, 1)
