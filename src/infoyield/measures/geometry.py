"""Fisher information, and the lengths and priors that follow from it.

A `family` takes parameters (a number, or an array of them) and returns a distribution.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from infoyield.arrays import Array
from infoyield.measures.checks import distribution, unit
from infoyield.measures.expectation import log_density, outcomes

Family = Callable[[Any], Any]

CHANGE = 1e-3
"""A central difference should change the log density by about this much."""


def fisher_information(family: Family, parameters: ArrayLike, *, n: float = 1) -> Array:
    """The matrix for `n` observations, with natural logarithms; 1 by 1 for a single number."""
    point = np.asarray(parameters, dtype=float)
    if point.ndim > 1 or not point.size or not np.isfinite(point).all():
        raise ValueError(f"parameters must be a finite number or a list of them, not {point}")
    if not 0 < n < math.inf:
        raise ValueError(f"n is {n!r}; give a number of observations above 0")
    values, weights = outcomes(family(point[()]))
    values, roots = values[weights > 0], np.sqrt(weights[weights > 0])
    directions = np.eye(point.size).reshape(-1, *point.shape)
    scores = np.array([_score(family, point, way, values, roots) for way in directions])
    return np.asarray(n * scores @ scores.T)


def fisher_length(family: Family, path: ArrayLike) -> float:
    """The length of the straight pieces between the points of `path`, for one observation."""
    from scipy import integrate

    def speed(angle: float, start: Array, move: Array) -> float:
        # The pace slows at both ends, where the information may be infinite.
        metric = fisher_information(family, start + move * math.sin(angle) ** 2)
        return math.sqrt(max(0, move.ravel() @ metric @ move.ravel())) * math.sin(2 * angle)

    return math.fsum(
        integrate.quad(speed, 0, math.pi / 2, (start, end - start), epsabs=0, epsrel=1e-6)[0]
        for start, end in pairwise(_points(path, "path"))
    )


def jeffreys_prior(family: Family, grid: ArrayLike) -> Array:
    """The probability of each point of a grid: the root of the determinant, times its cell."""
    points = _points(grid, "grid")
    logs = _log_volumes(family, points) + np.log(_cells(points))
    if not np.isfinite(logs.max()):
        raise ValueError("the Fisher information is singular: some parameter changes nothing")
    return np.asarray(special.softmax(logs))


def zellner_gain(
    family: Family, grid: ArrayLike, weights: ArrayLike, *, n: float | None = None, base: float = 2
) -> float:
    """G: the prior's entropy, less the mean entropy of one observation.

    With `n`, the asymptotic gain: the prior's entropy, plus the mean log root of the determinant
    of the information of `n` observations. `weights` are the probabilities of the grid's cells.
    """
    points, masses = _points(grid, "grid"), distribution(weights, "weights")
    if masses.shape != (len(points),):
        raise ValueError(
            f"there are {len(points)} points, but weights has the shape {masses.shape}"
        )
    spread = -special.rel_entr(masses, _cells(points)).sum()
    held = points[masses > 0]
    gains = (
        [-_entropy(family(point)) for point in held] if n is None else _log_volumes(family, held, n)
    )
    return float(spread + masses[masses > 0] @ gains) / unit(base)


def _score(family: Family, point: Array, way: Array, values: Array, roots: Array) -> Array:
    """The weighted slope of the log density, with a step that suits the parameter's own scale."""
    step = 1e-5 * (abs(float((point * way).sum())) or 1)
    least, most, slope = 1e-9 * step, math.inf, None
    for _ in range(12):
        try:
            models = [family(point + s * way) for s in (step, -step)]
            up, down = (log_density(model, values) for model in models)
        except ValueError:  # SciPy refuses some impossible arguments, and gives NaN for others
            up = down = np.full(len(values), np.nan)
        with np.errstate(invalid="ignore"):
            change = roots * (up - down) / 2
        if not np.isfinite(change).all():
            most = step = step / 100
            if step < least:
                break
            continue
        if _ends(models[0]) != _ends(models[1]):
            break
        slope, largest = change / step, float(np.abs(up - down).max())
        wanted = min(most, step * min(1e3, CHANGE / max(largest, 1e-300)))
        if 0.01 < wanted / step < 10 or (largest == 0 and step > 1):
            break
        step = max(wanted, least)
    if slope is None or abs(roots @ slope) > 1e-3 * np.linalg.norm(slope) + 1e-9 / step:
        raise ValueError(
            f"there is no Fisher information at {point}: it lies on the edge of the possible "
            "parameters, or the range of outcomes moves with them"
        )
    return np.asarray(slope)


def _ends(model: Any) -> list[float]:
    return np.ravel(model.support()).tolist() if hasattr(model, "support") else []


def _entropy(model: Any) -> float:
    values, weights = outcomes(model)
    return float(-weights[weights > 0] @ log_density(model, values[weights > 0]))


def _log_volumes(family: Family, points: Array, n: float = 1) -> Array:
    signs, logs = np.linalg.slogdet([fisher_information(family, point, n=n) for point in points])
    return np.where(signs > 0, logs / 2, -np.inf)


def _points(given: ArrayLike, name: str) -> Array:
    points = np.asarray(given, dtype=float)
    if points.ndim not in (1, 2) or len(points) < 2 or not np.isfinite(points).all():
        raise ValueError(f"{name} must list two or more points, each a number or a row of numbers")
    return points


def _cells(points: Array) -> Array:
    """The volume that each point stands for: on each axis, halfway to the next values."""
    volumes = np.ones(len(points))
    for column in points.reshape(len(points), -1).T:
        levels, places = np.unique(column, return_inverse=True)
        if len(levels) > 1:
            widths = np.gradient(levels, edge_order=2 if len(levels) > 2 else 1)
            volumes *= np.maximum(widths, np.gradient(levels) / 2)[places]
    return volumes
