"""The yield of a few continuous readings, from how closely simulated results lie together.

A few precise readings leave a curved ridge of parameters, which neither shared draws nor peaks
can cover. But the results themselves have few dimensions, so their entropy can be told from the
distances between neighbours (Kozachenko and Leonenko, 1987), whatever the parameters do.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from infoyield.arrays import Array
from infoyield.measures.estimate import Estimate
from infoyield.model.runs import Runs
from infoyield.planning.estimators.simulation import simulate
from infoyield.planning.question import Question

MOST_READINGS = 4
BATCHES = 4
BATCH = 1 << 16
QUERIES = 1 << 14
NEIGHBOURS = np.array([4, 16])
"""Looking at two distances shows the detail that is still blurred."""


@dataclass(frozen=True)
class _Results:
    """`points` is [data set, reading]. `fits` is each one's log likelihood under its own draw."""

    points: Array
    weights: Array
    owners: Array
    fits: Array


def suits(question: Question, runs: Runs) -> bool:
    """Whether the results of these stand-ins have a density, in few dimensions."""
    outcomes = question.belief.model.outcomes
    return (
        len(runs) * len(question.outcomes) <= MOST_READINGS
        and all(outcomes[name].kind == "real" for name in question.outcomes)
        and not any(outcomes[name].is_limited for name in question.outcomes)
        and not any(np.isnan(column).any() for column in runs.outcomes.values())
        and not (question.within and (runs.counts > 1).any())  # then `fits` is not their density
        and bool((question.relevance == 1).all())
        and not question.quantities
    )


def by_spacings(question: Question, runs: Runs, known: int, care: float) -> Estimate:
    """What the rows after the first `known` add to those."""
    after = _of_all(question, runs, care)
    before = _of_all(question, runs[:known], care) if known else Estimate(0, 0, "")
    error = math.hypot(after.error, before.error)
    return Estimate(max(after.value - before.value, 0.0), error, after.method)


def _of_all(question: Question, runs: Runs, care: float) -> Estimate:
    results = _results(question, runs, BATCH * min(1, math.sqrt(care)))
    given = sum(
        results.weights[own].sum() * knn_entropy(results.points[own], results.weights[own])
        for own in (results.owners == owner for owner in np.unique(results.owners))
    )
    whole = knn_entropy(results.points, results.weights) if question.has_rivals else given
    before = whole if question.between else given
    after = -results.weights @ results.fits if question.within else given
    close, rough = np.asarray(before - after) / np.log(2)
    blur = rough - close
    error = math.hypot(blur, 0.012 * math.sqrt(results.points.shape[1]))
    return Estimate(float(max(close - blur, 0)), error, "simulated")


def _results(question: Question, runs: Runs, size: float) -> _Results:
    batches = [simulate(question.afresh(f"spacings {n}"), runs, size) for n in range(BATCHES)]
    points = np.hstack([np.vstack(list(batch.runs.outcomes.values())) for batch in batches])
    low, high = np.quantile(points, [0.25, 0.75], axis=1, keepdims=True)
    scales = high - low
    return _Results(
        (points / scales).T,
        np.hstack([batch.weights for batch in batches]) / BATCHES,
        np.hstack([question.owners[batch.strata] for batch in batches]),
        np.hstack([batch.fits for batch in batches]) + np.log(scales).sum(),
    )


def knn_entropy(points: Array, weights: Array) -> Array:
    """In nats, for each number of `NEIGHBOURS`."""
    from scipy.spatial import KDTree

    weights, size = weights / weights.sum(), points.shape[1]
    asked = np.arange(0, len(points), len(points) // QUERIES | 1)
    tree = KDTree(points, balanced_tree=False)
    distances, near = tree.query(points[asked], np.arange(2, NEIGHBOURS.max() + 2))
    ball = size / 2 * np.log(np.pi) - special.gammaln(size / 2 + 1)
    volumes = ball + size * np.log(distances[:, NEIGHBOURS - 1] + 1e-300)
    masses = np.log(weights[near].mean(axis=1, keepdims=True)) + special.digamma(NEIGHBOURS)
    return np.average(volumes - masses, axis=0, weights=weights[asked])
