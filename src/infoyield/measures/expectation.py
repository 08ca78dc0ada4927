"""Means over a frozen SciPy distribution, as weighted sums over some of its outcomes."""

import math
from typing import Any

import numpy as np
from scipy import special

from infoyield.arrays import Array, compositions, grid_positions
from infoyield.measures.checks import distribution

MOST_OUTCOMES = 2_000_000
NEGLECTED = 1e-14
"""The probability of either tail that is left out."""


def outcomes(model: Any) -> tuple[Array, Array]:
    """Outcomes and weights. `model` may be a list of probabilities too."""
    if not hasattr(model, "rvs"):
        weights = distribution(model, "what family returns").ravel()
        return np.arange(len(weights)), weights
    if hasattr(model, "ppf") and np.ndim(model.support()[0]) == 0:
        return _on_a_line(model)
    if hasattr(model, "n") and hasattr(model, "p"):
        _check_count(math.comb(int(model.n) + len(model.p) - 1, len(model.p) - 1))
        counts = compositions(int(model.n), len(model.p))
        return counts, model.pmf(counts)
    if hasattr(model, "cov_object"):  # the scores are quadratic, so three nodes each are exact
        _check_count(3**model.dim)
        scores, weights = special.roots_hermitenorm(3)
        grid = grid_positions([3] * model.dim).T
        values = model.mean + scores[grid] @ np.linalg.cholesky(model.cov).T
        return values, (weights / weights.sum())[grid].prod(axis=1)
    raise ValueError(
        "family must return a list of probabilities, or a frozen SciPy distribution of one "
        f"value, a multinomial or a multivariate normal, not {type(model).__name__}"
    )


def log_density(model: Any, values: Array) -> Array:
    with np.errstate(all="ignore"):
        if not hasattr(model, "rvs"):
            return np.log(np.ravel(model)[values])
        return np.asarray((model.logpmf if hasattr(model, "logpmf") else model.logpdf)(values))


def _on_a_line(model: Any) -> tuple[Array, Array]:
    least, most = model.support()
    if np.isnan(least):
        raise ValueError(f"family gives a distribution with impossible arguments, {model.args}")
    if hasattr(model, "pmf"):
        low, high = max(least, model.ppf(NEGLECTED) - 2), min(most, model.isf(NEGLECTED) + 2)
        _check_count(high - low)
        values = np.arange(low, high + 1)
        return values, model.pmf(values)
    scores = np.linspace(-7, 7, 281)
    tails = special.ndtr(-np.abs(scores))
    values = np.where(scores < 0, model.ppf(tails), model.isf(tails))
    weights = np.exp(-(scores**2) / 2) * ((values > least) & (values < most))
    return values, weights / weights.sum()


def _check_count(count: float) -> None:
    if not count <= MOST_OUTCOMES:
        raise ValueError(f"the distribution has over {MOST_OUTCOMES:,} outcomes to sum over")
