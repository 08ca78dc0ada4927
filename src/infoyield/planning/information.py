"""Expected information gain (Lindley 1956), in bits: the one place that chooses an estimator.

    EIG(plan) = I(goal; results) = E_results KL(belief after them || belief before them)

The estimators that suit a problem are tried from the cheapest up. Each gets the plans for which
no earlier one has reached the accuracy, and the figure with the least error stands.
"""

import numpy as np

from infoyield.measures.estimate import Estimate
from infoyield.model.runs import Runs
from infoyield.planning.accuracy import REPORTED, Accuracy
from infoyield.planning.estimators.base import Estimator, Problem
from infoyield.planning.estimators.binning import Binning
from infoyield.planning.estimators.convolution import Convolution
from infoyield.planning.estimators.enumeration import PlanEnumeration, RunEnumeration
from infoyield.planning.estimators.laplace import LaplaceImportanceSampling
from infoyield.planning.estimators.nearest_neighbours import NearestNeighbours
from infoyield.planning.estimators.nested import NestedMonteCarlo, NestedOnRidges
from infoyield.planning.estimators.reweighting import ReweightedSimulation, ReweightedTable
from infoyield.planning.question import Question

ESTIMATORS: tuple[Estimator, ...] = (
    RunEnumeration(),
    PlanEnumeration(),
    Convolution(),
    Binning(),
    ReweightedTable(),
    ReweightedSimulation(),
    LaplaceImportanceSampling(),
    NestedMonteCarlo(),
    NearestNeighbours(),
    NestedOnRidges(),
)
"""`NestedMonteCarlo` suits every problem. A question may bring further `estimators`."""


def eig_per_row(question: Question, runs: Runs, accuracy: Accuracy = REPORTED) -> list[Estimate]:
    """The yield of each row as a plan of its own."""
    return _estimates(Problem.of_each(question, runs), accuracy) if len(runs) else []


def joint_eig(
    question: Question, plan: Runs, accuracy: Accuracy = REPORTED, known: int = 0
) -> Estimate:
    """What the rows after the first `known` add to those, all together.

    A row does not measure an outcome for which it holds NaN.
    """
    return _estimates(Problem.of_all(question, plan, known), accuracy)[0]


def suitable(problem: Problem) -> list[Estimator]:
    return [own for own in (*problem.question.estimators, *ESTIMATORS) if own.suits(problem)]


def least_cost(problem: Problem, accuracy: Accuracy) -> float:
    """For each plan, by the estimator that would be tried first."""
    return min(own.cost(problem, accuracy) for own in suitable(problem))


def _estimates(problem: Problem, accuracy: Accuracy) -> list[Estimate]:
    best: dict[int, Estimate] = {}
    bits, errors = np.zeros(len(problem)), np.full(len(problem), np.inf)
    waiting, left = np.arange(len(problem)), problem
    for estimator in sorted(suitable(problem), key=lambda own: own.cost(problem, accuracy)):
        for plan, found in zip(waiting.tolist(), estimator.estimate(left, accuracy), strict=True):
            if found and (plan not in best or _is_better(found, best[plan], problem)):
                best[plan], bits[plan], errors[plan] = found, found.value, found.error
        if not len(waiting := np.flatnonzero(~accuracy.is_met(bits, errors))):
            break
        left = problem.only(waiting, errors[waiting])
    return [best[plan] for plan in range(len(problem))]


def _is_better(new: Estimate, old: Estimate, problem: Problem) -> bool:
    """Yields about continuous quantities are lower bounds. So one that is clearly below another
    has missed some fine detail, however small its error."""
    below = problem.has_densities and new.value + 2 * new.error < old.value - 3 * old.error
    return new.error < old.error and not below
