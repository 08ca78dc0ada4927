"""Families of real values."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from infoyield.arrays import Array, log
from infoyield.model.distributions.base import Distribution, Kind, positive

LOG_ROOT_2PI = 0.5 * math.log(2 * math.pi)
TINY = np.finfo(float).tiny


WIDEST_LOG_TAIL = 30.0
"""The sd of a tail on a log scale, beyond which its values would overflow."""


class Continuous(Distribution):
    @property
    def kind(self) -> Kind:
        return "real"

    def support(self) -> tuple[Array | float, Array | float]:
        return -np.inf, np.inf


class Positive(Continuous):
    def support(self) -> tuple[Array | float, Array | float]:
        return 0.0, np.inf


@dataclass(frozen=True)
class Normal(Continuous):
    mean: Array
    sd: Array
    requires: ClassVar = "a finite mean and an sd above 0"

    def valid(self) -> Array:
        return np.isfinite(self.mean) & positive(self.sd)

    def log_density(self, x: Array) -> Array:
        squares = (x - self.mean) * (math.sqrt(0.5) / self.sd)
        squares *= squares
        return -(log(self.sd) + LOG_ROOT_2PI) - squares

    def cdf(self, x: Array) -> Array:
        return special.ndtr((x - self.mean) / self.sd)

    def tail(self, x: Array) -> Array:
        return special.ndtr((self.mean - x) / self.sd)

    def log_cdf(self, x: Array) -> Array:
        return special.log_ndtr((x - self.mean) / self.sd)

    def log_tail(self, x: Array) -> Array:
        return special.log_ndtr((self.mean - x) / self.sd)

    def quantile(self, z: Array) -> Array:
        return self.mean + self.sd * z

    def entropy(self) -> Array:
        return log(self.sd) + LOG_ROOT_2PI + 0.5


@dataclass(frozen=True)
class StudentT(Continuous):
    mean: Array
    scale: Array
    df: Array
    requires: ClassVar = "a finite mean, and a scale and df above 0"

    def valid(self) -> Array:
        return np.isfinite(self.mean) & positive(self.scale, self.df)

    def _log_width(self) -> Array:
        return log(self.scale) + 0.5 * log(self.df) + special.betaln(self.df / 2, 0.5)

    def log_density(self, x: Array) -> Array:
        squares = ((x - self.mean) / self.scale) ** 2
        return -self._log_width() - (self.df + 1) / 2 * np.log1p(squares / self.df)

    def cdf(self, x: Array) -> Array:
        return special.stdtr(self.df, (x - self.mean) / self.scale)

    def tail(self, x: Array) -> Array:
        return special.stdtr(self.df, (self.mean - x) / self.scale)

    def quantile(self, z: Array) -> Array:
        lower = special.stdtrit(self.df, special.ndtr(-np.abs(z)))
        return self.mean + self.scale * np.copysign(lower, z)

    def entropy(self) -> Array:
        half = (self.df + 1) / 2
        return self._log_width() + half * (special.digamma(half) - special.digamma(self.df / 2))


@dataclass(frozen=True)
class Laplace(Continuous):
    mean: Array
    scale: Array
    requires: ClassVar = "a finite mean and a scale above 0"

    def valid(self) -> Array:
        return np.isfinite(self.mean) & positive(self.scale)

    def log_density(self, x: Array) -> Array:
        return -np.abs(x - self.mean) / self.scale - log(2 * self.scale)

    def cdf(self, x: Array) -> Array:
        return np.exp(self.log_cdf(x))

    def tail(self, x: Array) -> Array:
        return np.exp(self.log_tail(x))

    def log_cdf(self, x: Array) -> Array:
        return self._log_below((x - self.mean) / self.scale)

    def log_tail(self, x: Array) -> Array:
        return self._log_below((self.mean - x) / self.scale)

    @staticmethod
    def _log_below(u: Array) -> Array:
        return np.where(u < 0, u - math.log(2), np.log1p(-np.exp(-np.abs(u)) / 2))

    def quantile(self, z: Array) -> Array:
        return self.mean - self.scale * np.sign(z) * (special.log_ndtr(-np.abs(z)) + math.log(2))

    def entropy(self) -> Array:
        return 1 + log(2 * self.scale)


@dataclass(frozen=True)
class HalfNormal(Positive):
    sd: Array
    requires: ClassVar = "an sd above 0"

    def valid(self) -> Array:
        return positive(self.sd)

    def log_density(self, x: Array) -> Array:
        return np.where(x < 0, -np.inf, -0.5 * (x / self.sd) ** 2 - log(self.sd / 2) - LOG_ROOT_2PI)

    def cdf(self, x: Array) -> Array:
        return special.erf(np.maximum(x, 0) / self.sd / math.sqrt(2))

    def tail(self, x: Array) -> Array:
        return special.erfc(np.maximum(x, 0) / self.sd / math.sqrt(2))

    def quantile(self, z: Array) -> Array:
        return self.sd * math.sqrt(2) * _by_tail(z, special.erfinv, special.erfcinv)

    def entropy(self) -> Array:
        return log(self.sd / 2) + LOG_ROOT_2PI + 0.5


@dataclass(frozen=True)
class Uniform(Continuous):
    low: Array
    high: Array
    requires: ClassVar = "finite ends, with low below high"

    def valid(self) -> Array:
        return positive(self.high - self.low)

    def support(self) -> tuple[Array | float, Array | float]:
        return self.low, self.high

    def log_density(self, x: Array) -> Array:
        return np.where((x >= self.low) & (x <= self.high), -self.entropy(), -np.inf)

    def cdf(self, x: Array) -> Array:
        return np.clip((x - self.low) / (self.high - self.low), 0, 1)

    def tail(self, x: Array) -> Array:
        return np.clip((self.high - x) / (self.high - self.low), 0, 1)

    def quantile(self, z: Array) -> Array:
        inward = (self.high - self.low) * special.ndtr(-np.abs(z))
        return np.where(z > 0, self.high - inward, self.low + inward)

    def entropy(self) -> Array:
        return log(self.high - self.low)


class Exponentiated(Positive):
    """A family whose logarithm follows another."""

    def of_log(self) -> Distribution:
        raise NotImplementedError

    def valid(self) -> Array:
        return self.of_log().valid()

    def log_density(self, x: Array) -> Array:
        inside = log(np.where(x > 0, x, 1))
        return self.of_log().log_density(inside) - np.where(x > 0, inside, np.inf)

    def cdf(self, x: Array) -> Array:
        return self.of_log().cdf(log(np.maximum(x, 0)))

    def tail(self, x: Array) -> Array:
        return self.of_log().tail(log(np.maximum(x, 0)))

    def log_cdf(self, x: Array) -> Array:
        return self.of_log().log_cdf(log(np.maximum(x, 0)))

    def log_tail(self, x: Array) -> Array:
        return self.of_log().log_tail(log(np.maximum(x, 0)))

    def quantile(self, z: Array) -> Array:
        return np.exp(self.of_log().quantile(z))

    def entropy(self) -> Array:
        symmetric = self.of_log()
        return symmetric.entropy() + symmetric.quantile(np.zeros(()))


@dataclass(frozen=True)
class LogNormal(Exponentiated):
    mean_log: Array
    sd_log: Array
    requires: ClassVar = "a finite mean_log and an sd_log above 0"

    def of_log(self) -> Distribution:
        return Normal(self.mean_log, self.sd_log)


@dataclass(frozen=True)
class LogLaplace(Exponentiated):
    mean_log: Array
    scale_log: Array
    requires: ClassVar = "a finite mean_log and a scale_log above 0"

    def of_log(self) -> Distribution:
        return Laplace(self.mean_log, self.scale_log)


@dataclass(frozen=True)
class LogUniform(Exponentiated):
    low: Array
    high: Array
    requires: ClassVar = "finite ends above 0, with low below high"

    def of_log(self) -> Distribution:
        return Uniform(log(self.low), log(self.high))

    def support(self) -> tuple[Array | float, Array | float]:
        return self.low, self.high

    def quantile(self, z: Array) -> Array:
        return np.clip(super().quantile(z), self.low, self.high)


@dataclass(frozen=True)
class Exponential(Positive):
    rate: Array
    requires: ClassVar = "a rate above 0"

    def valid(self) -> Array:
        return positive(self.rate)

    def log_density(self, x: Array) -> Array:
        return np.where(x < 0, -np.inf, log(self.rate) - self.rate * x)

    def cdf(self, x: Array) -> Array:
        return -np.expm1(self.log_tail(x))

    def tail(self, x: Array) -> Array:
        return np.exp(self.log_tail(x))

    def log_tail(self, x: Array) -> Array:
        return -self.rate * np.maximum(x, 0)

    def quantile(self, z: Array) -> Array:
        return -special.log_ndtr(-z) / self.rate

    def entropy(self) -> Array:
        return 1 - log(self.rate)


@dataclass(frozen=True)
class Gamma(Positive):
    shape: Array
    rate: Array
    requires: ClassVar = "a shape and a rate above 0"

    def valid(self) -> Array:
        return positive(self.shape, self.rate)

    def log_density(self, x: Array) -> Array:
        constant = self.shape * log(self.rate) - special.gammaln(self.shape)
        inside = constant + (self.shape - 1) * log(np.where(x > 0, x, 1)) - self.rate * x
        return np.where((x > 0) | ((x == 0) & (self.shape == 1)), inside, -np.inf)

    def cdf(self, x: Array) -> Array:
        return special.gammainc(self.shape, self.rate * np.maximum(x, 0))

    def tail(self, x: Array) -> Array:
        return special.gammaincc(self.shape, self.rate * np.maximum(x, 0))

    def quantile(self, z: Array) -> Array:
        standard = _by_tail(z, special.gammaincinv, special.gammainccinv, self.shape)
        return np.maximum(standard / self.rate, TINY)

    def entropy(self) -> Array:
        a = self.shape
        return a - log(self.rate) + special.gammaln(a) + (1 - a) * special.digamma(a)


@dataclass(frozen=True)
class Weibull(Positive):
    shape: Array
    scale: Array
    requires: ClassVar = "a shape and a scale above 0"

    def valid(self) -> Array:
        return positive(self.shape, self.scale)

    def log_density(self, x: Array) -> Array:
        power = special.xlogy(self.shape - 1, np.maximum(x, 0) / self.scale)
        is_inside = (x > 0) | ((x == 0) & (self.shape == 1))
        return np.where(is_inside, log(self.shape / self.scale) + power + self.log_tail(x), -np.inf)

    def cdf(self, x: Array) -> Array:
        return -np.expm1(self.log_tail(x))

    def tail(self, x: Array) -> Array:
        return np.exp(self.log_tail(x))

    def log_tail(self, x: Array) -> Array:
        return -((np.maximum(x, 0) / self.scale) ** self.shape)

    def quantile(self, z: Array) -> Array:
        return np.maximum(self.scale * (-special.log_ndtr(-z)) ** (1 / self.shape), TINY)

    def entropy(self) -> Array:
        return np.euler_gamma * (1 - 1 / self.shape) + log(self.scale / self.shape) + 1


@dataclass(frozen=True)
class Beta(Continuous):
    a: Array
    b: Array
    requires: ClassVar = "a and b above 0"

    def valid(self) -> Array:
        return positive(self.a, self.b)

    def support(self) -> tuple[Array | float, Array | float]:
        return 0.0, 1.0

    def log_density(self, x: Array) -> Array:
        inside = (x > 0) & (x < 1)
        within = inside | ((x == 0) & (self.a == 1)) | ((x == 1) & (self.b == 1))
        low, high = np.log(np.where(inside, x, 1)), np.log1p(-np.where(inside, x, 0))
        powers = (self.a - 1) * low + (self.b - 1) * high
        return np.where(within, powers - special.betaln(self.a, self.b), -np.inf)

    def cdf(self, x: Array) -> Array:
        return special.betainc(self.a, self.b, np.clip(x, 0, 1))

    def tail(self, x: Array) -> Array:
        return special.betainc(self.b, self.a, np.clip(1 - x, 0, 1))

    def quantile(self, z: Array) -> Array:
        x = _by_tail(z, special.betaincinv, special.betainccinv, self.a, self.b)
        return np.clip(x, TINY, np.nextafter(1, 0))

    def entropy(self) -> Array:
        a, b, digamma = self.a, self.b, special.digamma
        spread = (a + b - 2) * digamma(a + b) - (a - 1) * digamma(a) - (b - 1) * digamma(b)
        return special.betaln(a, b) + spread


def _by_tail(
    z: Array, from_below: Callable[..., Array], from_above: Callable[..., Array], *arguments: Array
) -> Array:
    """Invert each half from its own end: Φ(z) rounds to 1 past z = 8.3."""
    z, *columns = np.broadcast_arrays(z, *arguments)
    values = np.empty(z.shape)
    for half, invert in ((z <= 0, from_below), (~(z <= 0), from_above)):
        values[half] = invert(*(c[half] for c in columns), special.ndtr(-np.abs(z[half])))
    return values


@dataclass(frozen=True)
class Between(Continuous):
    """The prior `between`: flat from `low` to `high`, then falling away as halves of a normal.

    Of all priors with that probability inside, and the same mean squared distance outside, it has
    the most entropy. A range above 0 is on a log scale; one that starts at 0 has no lower tail.
    """

    low: Array
    high: Array
    probability: Array
    requires: ClassVar = (
        "finite ends with low below high, and a probability up to 1 (0.9, not 90) "
        "that is not close to 0"
    )

    def _scaled(self, x: Array) -> Array:
        return np.where(self.low > 0, log(np.maximum(x, 0)), x)

    def _width(self) -> Array:
        return np.asarray(self._scaled(self.high) - self._scaled(self.low))

    def _tails(self) -> tuple[Array, Array, Array]:
        """The probability below and above, and the sd of a tail."""
        below = np.where(self.low == 0, 0, (1 - self.probability) / 2)
        above = 1 - self.probability - below
        return below, above, 2 * above * self._width() / self.probability / np.exp(LOG_ROOT_2PI)

    def _beyond(self, x: Array) -> tuple[Array, Array]:
        """How far `x` is below `low`, and above `high`, in sds of a tail; 0 if it is not."""
        u, sd = self._scaled(x), self._tails()[2]
        gaps = self._scaled(self.low) - u, u - self._scaled(self.high)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(gaps[0] > 0, gaps[0] / sd, 0), np.where(gaps[1] > 0, gaps[1] / sd, 0)

    def valid(self) -> Array:
        is_tame = (self.low <= 0) | (self._tails()[2] < WIDEST_LOG_TAIL)
        return positive(self.high - self.low, self.probability) & (self.probability <= 1) & is_tame

    def support(self) -> tuple[Array | float, Array | float]:
        least, is_sure = np.where(self.low >= 0, 0, -np.inf), self.probability == 1
        return np.where(is_sure, self.low, least), np.where(is_sure, self.high, np.inf)

    def log_density(self, x: Array) -> Array:
        under, over = self._beyond(x)
        stretch = np.where((self.low > 0) & (x > 0), log(x), 0)
        height = log(self.probability / self._width()) - (under + over) ** 2 / 2 - stretch
        return np.where((self.low == 0) & (x < 0), -np.inf, height)

    def cdf(self, x: Array) -> Array:
        (below, above, _), (under, over) = self._tails(), self._beyond(x)
        inside = np.clip((self._scaled(x) - self._scaled(self.low)) / self._width(), 0, 1)
        outside = 2 * below * special.ndtr(-under) + above * special.erf(over / np.sqrt(2))
        return np.asarray(self.probability * inside + outside)

    def tail(self, x: Array) -> Array:
        (below, above, _), (under, over) = self._tails(), self._beyond(x)
        inside = np.clip((self._scaled(self.high) - self._scaled(x)) / self._width(), 0, 1)
        outside = 2 * above * special.ndtr(-over) + below * special.erf(under / np.sqrt(2))
        return np.asarray(self.probability * inside + outside)

    def quantile(self, z: Array) -> Array:
        (below, above, sd), low, width = self._tails(), self._scaled(self.low), self._width()
        with np.errstate(all="ignore"):
            shares = special.ndtr(z)
            u = np.asarray(low + width * (shares - below) / self.probability)
            for side, mass, end, beyond in (
                (-1, below, low, shares < below),
                (1, above, low + width, shares > 1 - above),
            ):
                beyond = np.broadcast_to(beyond, u.shape)
                scores, mass, end, scale = (
                    own if np.ndim(own) == 0 else np.broadcast_to(own, u.shape)[beyond]
                    for own in (z, mass, end, sd)
                )
                share = special.log_ndtr(-side * scores) - np.log(2 * mass)
                u[beyond] = end - side * scale * special.ndtri_exp(share)
            return np.where(self.low > 0, np.exp(u), u)
