"""Readings that are known only to lie beyond some value."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from infoyield.arrays import Array, log
from infoyield.model.distributions.base import Distribution, Kind

UNDERFLOW = -700.0
"""The logarithm of a probability that is about to round to 0."""


@dataclass(frozen=True)
class Censored(Distribution):
    """`whole`, with all that lies at or beyond `least` or `most` lumped at that value."""

    whole: Distribution
    least: Array
    most: Array

    @staticmethod
    def of(whole: Distribution, low: float, high: float) -> "Censored":
        """A count at a limit is still read, so counts are lumped one step beyond it."""
        if whole.kind != "real":
            low, high = np.ceil(low) - 1, np.floor(high) + 1
        return Censored(whole, np.asarray(low), np.asarray(high))

    @property
    def requires(self) -> Any:  # type: ignore[override]
        return self.whole.requires

    @property
    def kind(self) -> Kind:
        return self.whole.kind

    def valid(self) -> Array:
        return self.whole.valid()

    def support(self) -> tuple[Array | float, Array | float]:
        low, high = self.whole.support()
        return np.clip(low, self.least, self.most), np.clip(high, self.least, self.most)

    def log_density(self, x: Array) -> Array:
        """At a lump, the probability of its tail. Counts beyond a lump are impossible, so that a
        sum over all counts meets each result once."""
        terms = self.whole.log_density(x)
        for side, end in ((-1, self.least), (1, self.most)):
            if (lumped := side * x >= side * end).any():
                terms = np.where(lumped, log_beyond(self.whole, end, side), terms)
                if self.kind != "real":
                    terms = np.where(side * x > side * end, -np.inf, terms)
        return terms

    def cdf(self, x: Array) -> Array:
        return np.where(x < self.least, 0.0, np.where(x >= self.most, 1.0, self.whole.cdf(x)))

    def tail(self, x: Array) -> Array:
        return np.where(x < self.least, 1.0, np.where(x >= self.most, 0.0, self.whole.tail(x)))

    def quantile(self, z: Array) -> Array:
        return np.clip(self.whole.quantile(z), self.least, self.most)


def log_reading(distribution: Distribution, x: Array, sides: Array | None) -> Array:
    """The log likelihood of readings, each at most (-1), exactly (0) or at least (1) its value."""
    terms = distribution.log_density(x)
    if sides is not None:
        whole = distribution.whole if isinstance(distribution, Censored) else distribution
        for side in (-1, 1):
            if (censored := sides == side).any():
                terms = np.where(censored, log_beyond(whole, x, side), terms)
    return terms


def log_beyond(distribution: Distribution, x: Array, side: int) -> Array:
    """log P(X <= x) for side -1, and log P(X >= x) for side 1.

    Where the probability underflows, the tail is taken to fall off geometrically from `x`.
    """
    real = distribution.kind == "real"
    if not real:
        x = side * np.ceil(side * x)
    exact = distribution.log_cdf(x) if side < 0 else distribution.log_tail(x if real else x - 1)
    if not (lost := exact == -math.inf).any():
        return exact
    step = 1e-7 * np.maximum(np.abs(x), 1e-100) if real else np.ones(())
    with np.errstate(all="ignore"):
        height = distribution.log_density(x)
        fall = height - distribution.log_density(x + side * step)
        far = height - log(fall / step if real else -np.expm1(-fall))
    return np.where(lost & (far < UNDERFLOW), far, exact)
