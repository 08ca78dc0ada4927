"""Laplace's approximation: the normal distribution that a posterior tends to.

    p(theta) ~ N(mode, H^-1),  where H is minus the Hessian of log p at the mode

The mode is found by Nelder-Mead and then Newton's method, on central differences. This is for a
caller's own function of one point. A study's posteriors use the batched `model.newton`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from infoyield.arrays import Array

DROP = 1e-4
"""How far the log density should fall over the step of a difference."""

_NO_PEAK = "the posterior has no smooth peak near {}: it is flat there, or highest at an edge"


class NormalApproximation(NamedTuple):
    """The mode, and minus the second derivatives there: the inverse of the covariance."""

    centre: Array
    precision: Array


def normal_approximation(
    log_posterior: Callable[[Any], float], start: ArrayLike
) -> NormalApproximation:
    """At the peak that is uphill from `start`. The function gives a natural log, up to a constant,
    and is passed a number or an array, as `start` is."""
    from scipy import optimize

    def depth(point: Array) -> float:
        height = np.asarray(log_posterior(point.reshape(np.shape(start))[()])).item()
        return -height if np.isfinite(height) else np.inf

    centre = np.ravel(start).astype(float)
    with np.errstate(all="ignore"):
        if depth(centre) == np.inf:
            raise ValueError(f"log_posterior must be finite at start, {start!r}")
        for _ in range(5):
            options = {"xatol": np.inf, "fatol": 1e-10, "adaptive": len(centre) > 2}
            centre = optimize.minimize(depth, centre, method="Nelder-Mead", options=options).x
            for _ in range(20):
                slope, precision = _derivatives(depth, centre)
                if not _is_peak(precision):
                    break
                move = -np.linalg.solve(precision, slope)
                if -slope @ move < 1e-8:
                    return NormalApproximation(centre + move, precision)
                centre = min((centre + move / 2**halved for halved in range(10)), key=depth)
    raise ValueError(_NO_PEAK.format(centre))


def _is_peak(precision: Array) -> bool:
    scales = np.sqrt(np.diag(precision))
    scaled = precision / np.outer(scales, scales)
    return bool(np.isfinite(scaled).all() and np.linalg.eigvalsh(scaled)[0] > 1e-9)


def _derivatives(depth: Callable[[Array], float], centre: Array) -> tuple[Array, Array]:
    """Central differences, with each step fitted to the width of the peak."""
    steps, level = 1e-4 * np.where(centre == 0, 1, np.abs(centre)), depth(centre)
    for _ in range(20):
        ups, downs = (np.array([depth(centre + m) for m in s * np.diag(steps)]) for s in (1, -1))
        ratios = np.abs((ups + downs) / 2 - level) / DROP
        if ((ratios > 0.25) & (ratios < 4)).all():
            break
        steps = steps / np.sqrt(ratios.clip(1e-3, 1e3))
    else:
        return np.full(len(centre), np.nan), np.full((len(centre),) * 2, np.nan)
    moves = np.diag(steps)
    second = np.diag(ups + downs - 2 * level)
    for i, j in zip(*np.triu_indices(len(centre), 1), strict=True):
        corners = (
            a * b * depth(centre + a * moves[i] + b * moves[j]) for a in (1, -1) for b in (1, -1)
        )
        second[i, j] = second[j, i] = sum(corners) / 4
    return (ups - downs) / (2 * steps), second / np.outer(steps, steps)
