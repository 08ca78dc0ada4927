"""Importance densities: what one must offer, the prior as one, and Student's t for the others.

Points are [coordinate, point], in the prior's standard normal scores. A multivariate t point is a
normal one times sqrt(ν / χ²_ν), so it is a smooth function of quasi-random normal scores.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import Protocol

import numpy as np
from scipy import special

from infoyield.arrays import Array

FREEDOM = 5.0
"""Degrees of freedom of each component: its tails outlast those of a posterior."""
SPARE = 2
"""Scores that a draw needs besides its coordinates: one picks a component, one a radius."""


class ImportanceDensity(Protocol):
    def draw(self, scores: Array) -> Array:
        """Points from standard normal `scores`, which have SPARE more rows."""

    def log_density(self, points: Array) -> Array: ...


@dataclass(frozen=True)
class PriorDensity:
    """The prior itself, or with its scores spread `width` times as far."""

    width: float = 1.0

    def draw(self, scores: Array) -> Array:
        return scores[:-SPARE] * self.width

    def log_density(self, points: Array) -> Array:
        squares = (points**2).sum(axis=0) / self.width**2
        return -0.5 * (squares + len(points) * math.log(2 * math.pi * self.width**2))


def log_student(distances: Array, dimensions: int, freedom: float = FREEDOM) -> Array:
    """The standard multivariate t's log density at squared distances from its centre."""
    power = (freedom + dimensions) / 2
    constant = math.lgamma(power) - math.lgamma(freedom / 2)
    constant -= dimensions / 2 * math.log(freedom * math.pi)
    return constant - power * np.log(1 + distances / freedom)


def stretch(scores: Array, freedom: float = FREEDOM) -> Array:
    """Factors that turn normal points into t points, from one further normal score each."""
    return np.exp(np.interp(scores, *_log_stretches(freedom)))


@cache
def _log_stretches(freedom: float) -> tuple[Array, Array]:
    scores = np.linspace(-7, 7, 1401)
    return scores, -0.5 * np.log(special.chdtri(freedom, special.ndtr(scores)) / freedom)
