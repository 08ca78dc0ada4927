"""The families that have the most entropy for their moments, fitted to those moments."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from infoyield.arrays import Array

_MOMENTS = {
    "normal": ({"mean", "cov"}, {"mean", "sd"}),
    "dirichlet": ({"mean_log"},),
    "wishart": ({"mean", "mean_log_det"},),
}


def maxent_distribution(family: str, **moments: ArrayLike) -> Any:
    """A frozen SciPy distribution. Logarithms are natural.

    "normal" takes `mean` with `sd` or `cov`; "dirichlet" takes `mean_log`, the mean logarithm of
    each share; "wishart" takes `mean` and `mean_log_det`.
    """
    from scipy import stats

    if family not in _MOMENTS:
        raise ValueError(f"family is {family!r}; use one of {', '.join(_MOMENTS)}")
    if set(moments) not in _MOMENTS[family]:
        wanted = ", or ".join(" and ".join(sorted(names)) for names in _MOMENTS[family])
        raise ValueError(f"a {family} takes {wanted}; it was given {sorted(moments)}")
    given = {name: np.asarray(value, dtype=float) for name, value in moments.items()}
    if not all(np.isfinite(value).all() for value in given.values()):
        raise ValueError("the moments must be finite numbers")
    if family == "dirichlet":
        return stats.dirichlet(_concentrations(given["mean_log"]))
    if family == "wishart":
        mean = _definite(given["mean"], "mean")
        freedom = _freedom(np.linalg.slogdet(mean)[1] - given["mean_log_det"].item(), len(mean))
        return stats.wishart(freedom, mean / freedom)
    if "cov" in given:
        return stats.multivariate_normal(given["mean"], _definite(given["cov"], "cov"))
    if not (given["sd"] > 0).all():
        raise ValueError(f"sd must be above 0, not {moments['sd']!r}")
    return stats.norm(given["mean"], given["sd"])


def _definite(values: Array, name: str) -> Array:
    matrix = np.atleast_2d(values)
    is_square = matrix.shape == (len(matrix), len(matrix))
    if not (is_square and np.allclose(matrix, matrix.T) and np.linalg.eigvalsh(matrix)[0] > 0):
        raise ValueError(f"{name} must be a symmetric matrix that is positive definite")
    return matrix


def _concentrations(mean_log: Array) -> Array:
    """Each concentration follows from their total, and the total must be their sum."""
    from scipy import optimize

    if mean_log.ndim != 1 or len(mean_log) < 2 or not np.exp(mean_log).sum() < 1 - 1e-10:
        raise ValueError(
            "mean_log is infeasible: it needs two or more shares, with sum(exp(mean_log)) below 1"
        )

    def given(log_total: float) -> Array:
        wanted = mean_log + special.digamma(np.exp(log_total))
        found = np.exp(np.maximum(wanted, -3)) + 0.5
        found = np.where(wanted < -2.22, -1 / np.minimum(wanted + np.euler_gamma, -1), found)
        for _ in range(8):  # Newton's method from Minka's start inverts the digamma function
            found -= (special.digamma(found) - wanted) / special.polygamma(1, found)
        return found

    return given(optimize.brentq(lambda t: np.log(given(t).sum()) - t, -40, 40, xtol=1e-13))


def _freedom(gap: float, size: int) -> float:
    """The degrees of freedom at which log det E(S) - E(log det S) is `gap`."""
    from scipy import optimize

    if not gap > 1e-10:
        raise ValueError("mean_log_det is infeasible: it must be below the log determinant of mean")

    def excess(log_spare: float) -> float:
        halves = (np.exp(log_spare) + np.arange(size)) / 2
        return float(size * np.log(halves[-1]) - special.digamma(halves).sum() - gap)

    return float(size - 1 + np.exp(optimize.brentq(excess, -40, 40, xtol=1e-13)))
