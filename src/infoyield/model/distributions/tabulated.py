"""Priors with no formula, which are worked out once and kept as tables."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import special

from infoyield.arrays import Array, log
from infoyield.model.distributions.base import Distribution, Kind
from infoyield.model.distributions.continuous import TINY, Continuous


@dataclass(frozen=True)
class Listed(Distribution):
    """Rising `values`, each with a probability above 0."""

    values: Array
    masses: Array
    requires: ClassVar = "nothing"

    @property
    def kind(self) -> Kind:
        return "count"

    def valid(self) -> Array:
        return np.asarray(True)

    def support(self) -> tuple[Array | float, Array | float]:
        return self.values[0], self.values[-1]

    def log_density(self, x: Array) -> Array:
        place = np.searchsorted(self.values[:-1], x)
        return log(np.where(self.values[place] == x, self.masses[place], 0))

    def cdf(self, x: Array) -> Array:
        return _running(self.masses)[np.searchsorted(self.values, x, side="right")]

    def tail(self, x: Array) -> Array:
        return _running(self.masses[::-1])[::-1][np.searchsorted(self.values, x, side="right")]

    def quantile(self, z: Array) -> Array:
        return np.asarray(self.values[np.searchsorted(self.masses.cumsum()[:-1], special.ndtr(z))])


@dataclass(frozen=True)
class Piecewise(Continuous):
    """The log density is straight between rising `knots`, where it is `heights` plus a constant.

    Beyond the first and the last it drops at the rates `falls`, which are infinite at a bound.
    """

    knots: Array
    heights: Array
    falls: Array
    requires: ClassVar = "nothing"

    @cached_property
    def masses(self) -> Array:
        """The probability of the lower tail, of each piece, and of the upper tail."""
        return np.asarray(self._areas / self._areas.sum())

    @cached_property
    def _areas(self) -> Array:
        tops = np.exp(self.heights - self.heights.max())
        drops = special.exprel(-np.abs(np.diff(self.heights)))
        pieces = np.diff(self.knots) * np.maximum(tops[:-1], tops[1:]) * drops
        return np.concatenate([tops[:1] / self.falls[0], pieces, tops[-1:] / self.falls[1]])

    @cached_property
    def _mirror(self) -> "Piecewise":
        return Piecewise(-self.knots[::-1], self.heights[::-1], self.falls[::-1])

    def valid(self) -> Array:
        return np.asarray(True)

    def support(self) -> tuple[Array | float, Array | float]:
        least, most = np.where(np.isinf(self.falls), self.knots[[0, -1]], [-np.inf, np.inf])
        return least, most

    def log_density(self, x: Array) -> Array:
        gaps = self.knots[0] - x, x - self.knots[-1]
        height = np.interp(x, self.knots, self.heights - self.heights.max())
        for gap, fall in zip(gaps, self.falls, strict=True):
            height = height - gap.clip(0) * np.where(gap > 0, fall, 0)
        return np.asarray(height - np.log(self._areas.sum()))

    def cdf(self, x: Array) -> Array:
        place = np.searchsorted(self.knots, x, side="right")
        start = self.knots[np.maximum(place - 1, 0)]
        before, here = self.log_density(start), self.log_density(x)
        with np.errstate(invalid="ignore"):
            part = np.exp(np.maximum(before, here)) * special.exprel(-np.abs(here - before))
            inside = np.cumsum(self.masses)[place - 1] + (x - start) * part
        outside = [np.exp(here) / self.falls[0], 1 - np.exp(here) / self.falls[1]]
        return np.select([place == 0, place == len(self.knots)], outside, inside)

    def tail(self, x: Array) -> Array:
        return self._mirror.cdf(-x)

    def quantile(self, z: Array) -> Array:
        share = np.maximum(special.ndtr(-np.abs(z)), TINY)
        return np.where(z > 0, -self._mirror._at(share), self._at(share))

    def _at(self, share: Array) -> Array:
        """The value with this probability below it."""
        upto = np.cumsum(self.masses)
        piece = np.clip(np.searchsorted(upto, share) - 1, 0, len(self.knots) - 2)
        rise = np.diff(self.heights)[piece]
        with np.errstate(all="ignore"):
            part = np.clip((share - upto[piece]) / self.masses[piece + 1], 0, 1)
            steep = np.logaddexp(np.log1p(-part), np.log(part) + rise) / rise
            along = np.where(np.abs(rise) < 1e-7, part, steep)
            outside = [
                self.knots[0] + np.log(share / upto[0]) / self.falls[0],
                self.knots[-1] - np.log((1 - share) / self.masses[-1]) / self.falls[1],
            ]
        inside = self.knots[piece] + along * np.diff(self.knots)[piece]
        return np.select([share < upto[0], share > upto[-2]], outside, inside)


@dataclass(frozen=True)
class Squeezed(Continuous):
    """A value between two ends, whose log odds of the way along follow `odds`.

    A straight tail of log odds is a power of the distance from an end, which may be infinite there.
    """

    odds: Distribution
    low: Array
    high: Array
    requires: ClassVar = "nothing"

    def valid(self) -> Array:
        return np.asarray(True)

    def support(self) -> tuple[Array | float, Array | float]:
        return self.low, self.high

    def _gaps(self, x: Array) -> tuple[Array, Array]:
        return log(np.maximum(x - self.low, TINY)), log(np.maximum(self.high - x, TINY))

    def log_density(self, x: Array) -> Array:
        above, below = self._gaps(x)
        height = self.odds.log_density(above - below) + log(self.high - self.low) - above - below
        return np.where((x >= self.low) & (x <= self.high), height, -np.inf)

    def cdf(self, x: Array) -> Array:
        return np.where(x <= self.low, 0, self.odds.cdf(np.subtract(*self._gaps(x))))

    def tail(self, x: Array) -> Array:
        return np.where(x >= self.high, 0, self.odds.tail(np.subtract(*self._gaps(x))))

    def quantile(self, z: Array) -> Array:
        return squeeze(self.odds.quantile(z), self.low, self.high)


def squeeze(odds: Array, low: Array | float, high: Array | float) -> Array:
    """The values at some log odds, measured from the nearer end to keep their digits."""
    inward = (high - low) * special.expit(-np.abs(odds))
    return np.where(odds > 0, high - inward, low + inward)


def _running(masses: Array) -> Array:
    return np.concatenate([[0], np.cumsum(masses)])
