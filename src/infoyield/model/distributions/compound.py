"""Families made of others: mixtures, and shares of a whole."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import ClassVar

import numpy as np

from infoyield.arrays import Array
from infoyield.model.distributions.base import Chance, Distribution, positive, sum_to_one
from infoyield.model.distributions.continuous import Beta
from infoyield.model.outcomes import Kind


@dataclass(frozen=True)
class Mixture(Distribution):
    """A part may be undefined wherever its weight is 0."""

    weights: tuple[Chance, ...]
    parts: tuple[Distribution, ...]
    requires: ClassVar = "weights between 0 and 1 that sum to 1, and parts that are defined"

    @property
    def kind(self) -> Kind:
        kinds = {part.kind for part in self.parts}
        return kinds.pop() if len(kinds) == 1 else "count"

    def _each(self, value: Callable[[Chance, Distribution], Array], unused: float) -> list[Array]:
        pairs = zip(self.weights, self.parts, strict=True)
        return [np.where(w.log_yes > -np.inf, value(w, part), unused) for w, part in pairs]

    def _mean(self, value: Callable[[Distribution], Array]) -> Array:
        return reduce(np.add, self._each(lambda w, part: w.yes * value(part), 0))

    def _log_mean(self, value: Callable[[Distribution], Array]) -> Array:
        return reduce(np.logaddexp, self._each(lambda w, part: w.log_yes + value(part), -np.inf))

    def valid(self) -> Array:
        parts = self._each(lambda _, part: part.valid(), True)
        return reduce(np.logical_and, parts, sum_to_one(self.weights))

    def support(self) -> tuple[Array | float, Array | float]:
        lows, highs = zip(*(part.support() for part in self.parts), strict=True)
        return reduce(np.fmin, lows), reduce(np.fmax, highs)

    def log_density(self, x: Array) -> Array:
        return self._log_mean(lambda part: part.log_density(x))

    def cdf(self, x: Array) -> Array:
        return self._mean(lambda part: part.cdf(x))

    def tail(self, x: Array) -> Array:
        return self._mean(lambda part: part.tail(x))

    def log_cdf(self, x: Array) -> Array:
        return self._log_mean(lambda part: part.log_cdf(x))

    def log_tail(self, x: Array) -> Array:
        return self._log_mean(lambda part: part.log_tail(x))

    def expect(self, function: Callable[[Array], Array]) -> Array:
        return self._mean(lambda part: part.expect(function))

    def quantile(self, z: Array) -> Array:
        """The mixture's quantile lies between those of its parts: bisect."""
        quantiles = self._each(lambda _, part: part.quantile(z), np.nan)
        low, high = reduce(np.fmin, quantiles), reduce(np.fmax, quantiles)
        continuous = self.kind == "real"
        low = low if continuous else low - 1
        for _ in range(60):
            middle = (low + high) / 2 if continuous else np.floor((low + high) / 2)
            if not (high - middle > (1e-12 * np.abs(high) if continuous else 0))[
                middle > low
            ].any():
                break
            reached = self.reaches(middle, z)
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        return np.asarray(high)


@dataclass(frozen=True)
class Dirichlet:
    """A prior for shares that sum to 1. Its values have the shares on their first axis."""

    concentrations: tuple[Array, ...]
    requires: ClassVar = "every argument above 0"

    def valid(self) -> Array:
        return positive(*self.concentrations)

    def quantile(self, z: Array) -> Array:
        """Break a stick; `z` has one normal score fewer than there are shares."""
        left, shares = np.ones(z.shape[1:]), []
        for index, score in enumerate(z):
            own, rest = self.concentrations[index], reduce(np.add, self.concentrations[index + 1 :])
            taken = Beta(own, rest).quantile(score)
            shares.append(left * taken)
            left = left * (1 - taken)
        return np.stack([*shares, left])
