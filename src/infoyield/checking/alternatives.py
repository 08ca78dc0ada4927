"""Alternatives to residuals z being independent and standard normal, as likelihood ratios.

Each is a proper density q for all the residuals together, with its own parameters integrated out
under conjugate or discrete priors. Each public function gives log q(z) - log phi(z), [draw].

| `shift`, `by_group`, `one_group` | normal random effects, of all rows, of each group, or of one |
| `smooth`                         | Bayesian linear regression on a basis                        |
| `spread`, `spread_by_group`      | an inverse gamma variance                                    |
| `shape`                          | a Dirichlet-multinomial histogram                            |
| `outliers`, `strays`             | contamination, by a Cauchy or by a flat guess                |

`codes` number the group of each row, [row], and a `basis` is [row, function].
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

import numpy as np
from scipy import special

from infoyield.arrays import Array, log, log_sum

SIZES = np.array([0.3, 0.7, 1.5, 4.0, 12.0, 40.0])
"""The sds of offsets, as multiples of the noise. Each is equally likely."""
VARIANCES = ((4.0, 4.0), (0.5, 0.05))
"""The shape and scale of inverse gamma laws for the noise's variance: near 1, and anything."""
RARE_SHARES = 10.0 ** -np.arange(5, 16)
"""Further shares of wild readings to allow for, in a table so long that it could hold one."""


@dataclass(frozen=True)
class NormalScores:
    """`values` are [row, draw], and each row stands for `counts` runs."""

    values: Array
    counts: Array

    @cached_property
    def total(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def squares(self) -> Array:
        return np.asarray(self.counts @ self.values**2)

    @cached_property
    def weighted(self) -> Array:
        return self.values * self.counts[:, None]


def shift(scores: NormalScores) -> Array:
    """All the scores lie to one side."""
    along = scores.weighted.sum(axis=0, keepdims=True) ** 2 / scores.total
    return _offsets(scores, along, np.array([scores.total]), np.array([0.3, 0.5, 0.8, 3.0]))


def by_group(scores: NormalScores, codes: Array) -> Array:
    """Each group has an offset of its own."""
    sums, counts = _sums(scores.weighted, scores.counts, codes)
    return _offsets(scores, sums**2 / counts[:, None], counts)


def one_group(scores: NormalScores, codes: Array, *, ordered: bool = False) -> Array:
    """Just one group has an offset, so that the others cannot hide it, however many they are. If
    they are `ordered`, it may also be a stretch of 4, 16, 64, ... of them."""
    sums, counts = _sums(scores.weighted, scores.counts, codes)
    terms = [_one_offset(sums, counts)]
    while ordered and len(counts) > 32:
        sums, counts = _sums(sums, counts, np.arange(len(counts)) // 4)
        terms.append(_one_offset(sums, counts))
    return log_sum(np.array(terms), axis=0) - math.log(len(terms))


def smooth(scores: NormalScores, basis: Array) -> Array:
    """The scores follow a sum of the columns of `basis`, each with a normal coefficient."""
    roots = np.sqrt(scores.counts)[:, None]
    axes, widths, _ = np.linalg.svd(roots * basis, full_matrices=False)
    return _offsets(scores, ((roots * axes).T @ scores.values) ** 2, widths**2)


def spread(scores: NormalScores) -> Array:
    """The noise is larger or smaller than predicted."""
    laws = np.array([_unknown_variance(scores.squares, scores.total, *law) for law in VARIANCES])
    return log_sum(laws, axis=0) - math.log(len(laws)) + scores.squares / 2


def spread_by_group(scores: NormalScores, codes: Array) -> Array:
    """Each group, as likely as not, has a noise of its own."""
    squares, counts = _sums(scores.weighted * scores.values, scores.counts, codes)
    laws = [_unknown_variance(squares, counts[:, None], *law) for law in ((2, 1.5), (0.5, 0.01))]
    own = np.logaddexp(*laws) - math.log(2) + squares / 2
    return (np.logaddexp(own, 0) - math.log(2)).sum(axis=0)


def shape(scores: NormalScores) -> Array:
    """A histogram of eight equally likely bins, whose counts start at 2."""
    tallies = _tallies(scores, special.ndtri(np.arange(1, 8) / 8))
    constant = math.lgamma(16) - math.lgamma(16 + scores.total) + scores.total * math.log(8)
    return special.gammaln(tallies + 2).sum(axis=1) + constant


def outliers(scores: NormalScores) -> Array:
    """Some share of the scores is wild, and the rest may be closer together than predicted."""
    edges, ratios = _contaminated(_rare_shares(scores.total))
    return log_sum(_tallies(scores, edges) @ ratios) - math.log(ratios.shape[1])


def strays(odds: NormalScores) -> Array:
    """Some share of the values ignores the prediction. `odds` are those of a flat guess."""
    gains, shares = np.expm1(odds.values), (*_rare_shares(odds.total), 0.0003, 0.01, 0.2, 0.7)
    terms = [odds.counts @ np.log1p(share * gains) for share in shares]
    return log_sum(np.array(terms), axis=0) - math.log(len(terms))


def _unknown_variance(squares: Array, count: Array | int, shape: float, scale: float) -> Array:
    """Normal scores with one unknown variance, given their sum of squares; 2π is left out."""
    after = shape + np.asarray(count) / 2
    constant = special.gammaln(after) - math.lgamma(shape) + shape * math.log(scale)
    return constant - after * np.log(scale + squares / 2)


def _any_noise(squares: Array, count: int) -> Array:
    """A free noise hides a wrong curve by growing, so alternatives must allow a smaller one."""
    others = [_unknown_variance(squares, count, *law) - math.log(4) for law in VARIANCES]
    return log_sum(np.array([-squares / 2 - math.log(2), *others]), axis=0)


def _offsets(scores: NormalScores, along: Array, variances: Array, sizes: Array = SIZES) -> Array:
    """Normal offsets in some orthogonal directions. `along` is the scores' squared length in each,
    [direction, draw], and `variances` that of an offset of size 1."""
    squares, grown = scores.squares, sizes[:, None] ** 2 * variances
    left = np.maximum(squares - (grown / (1 + grown)) @ along, 0)
    terms = _any_noise(left, scores.total) - np.log1p(grown).sum(axis=1)[:, None] / 2
    return log_sum(terms, axis=0) - math.log(len(sizes)) + squares / 2


def _sums(values: Array, counts: Array, codes: Array) -> tuple[Array, Array]:
    """By group: the sums of the rows of both."""
    order = np.argsort(codes, kind="stable")
    starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
    return np.add.reduceat(values[order], starts), np.add.reduceat(counts[order], starts)


def _one_offset(sums: Array, counts: Array) -> Array:
    """Its sd is 3 times the noise."""
    grown = 1 + 9.0 * counts[:, None]
    return log_sum(sums**2 * (4.5 / grown) - np.log(grown) / 2, axis=0) - math.log(len(counts))


def _tallies(scores: NormalScores, edges: Array) -> Array:
    """[draw, bin]."""
    bins, draws = len(edges) + 1, scores.values.shape[1]
    flat = np.searchsorted(edges, scores.values) + bins * np.arange(draws)
    counts = np.repeat(scores.counts.astype(float), draws)
    return np.bincount(flat.ravel(), counts, minlength=bins * draws).reshape(draws, bins)


def _rare_shares(runs: int) -> tuple[float, ...]:
    return tuple(RARE_SHARES[RARE_SHARES * runs > 0.1].tolist())


@cache
def _contaminated(rare_shares: tuple[float, ...]) -> tuple[Array, Array]:
    """Edges of bins, and the log ratios of their probabilities under some mixtures."""
    half = np.append(0.4 * np.sinh(np.linspace(0, 5.15, 64)), np.inf)
    normal = log(-np.diff(special.ndtr(-half)))
    usual = product((1, 1, 1, 0.8, 0.55, 0.35, 0.2), (0.0001, 0.003, 0.03, 0.15))
    laws = [
        -np.diff(
            (1 - share) * special.ndtr(-half / sd) - share * np.arctan(half / (3 * sd)) / np.pi
        )
        for sd, share in (*usual, *product([1], rare_shares))
    ]
    ratios = (log(np.array(laws)) - normal).T
    return np.hstack([-half[-2:0:-1], half[:-1]]), np.vstack([ratios[::-1], ratios])
