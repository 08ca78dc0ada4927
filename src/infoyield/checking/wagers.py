"""Wagers against scores being independent and standard normal.

Each is a probability density for all the scores together, fixed in advance, and is paid its ratio
to the standard normal one. Scores are [run, draw], and each function gives the logarithm of that
ratio for every draw.
"""

import math
from functools import cache

import numpy as np
from scipy import special

from infoyield.arrays import Array, log, log_sum

SIZES = np.array([0.3, 0.7, 1.5, 4.0, 12.0, 40.0])
"""The sds of offsets, as multiples of the noise. Each is equally likely."""
VARIANCES = ((4.0, 4.0), (0.5, 0.05))
"""The shape and scale of inverse gamma laws for the noise's variance: near 1, and anything."""


def _unknown_variance(squares: Array, count: Array | int, shape: float, scale: float) -> Array:
    """Normal scores with one unknown variance, given their sum of squares; 2π is left out."""
    after = shape + np.asarray(count) / 2
    constant = special.gammaln(after) - math.lgamma(shape) + shape * math.log(scale)
    return constant - after * np.log(scale + squares / 2)


def _any_noise(squares: Array, count: int) -> Array:
    """A free noise hides a wrong curve by growing, so wagers must allow a smaller one."""
    others = [_unknown_variance(squares, count, *law) - math.log(4) for law in VARIANCES]
    return log_sum(np.array([-squares / 2 - math.log(2), *others]), axis=0)


def spread(scores: Array) -> Array:
    """The noise is larger or smaller than predicted."""
    squares = (scores**2).sum(axis=0)
    laws = np.array([_unknown_variance(squares, len(scores), *law) for law in VARIANCES])
    return log_sum(laws, axis=0) - math.log(len(laws)) + squares / 2


def _offsets(scores: Array, along: Array, variances: Array, sizes: Array = SIZES) -> Array:
    """Normal offsets in some orthogonal directions. `along` is the scores' squared length in each,
    [direction, draw], and `variances` that of an offset of size 1."""
    squares, grown = (scores**2).sum(axis=0), sizes[:, None] ** 2 * variances
    left = np.maximum(squares - (grown / (1 + grown)) @ along, 0)
    terms = _any_noise(left, len(scores)) - np.log1p(grown).sum(axis=1)[:, None] / 2
    return log_sum(terms, axis=0) - math.log(len(sizes)) + squares / 2


def _sums(values: Array, codes: Array) -> tuple[Array, Array]:
    """By group: the sums of rows, and their number."""
    order = np.argsort(codes, kind="stable")
    starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
    return np.add.reduceat(values[order], starts), np.diff(starts, append=len(codes))


def shift(scores: Array) -> Array:
    """All the scores lie to one side."""
    along = scores.sum(axis=0, keepdims=True) ** 2 / len(scores)
    return _offsets(scores, along, np.array([len(scores)]), np.array([0.3, 0.5, 0.8, 3.0]))


def by_group(scores: Array, codes: Array) -> Array:
    """Each group has an offset of its own."""
    sums, counts = _sums(scores, codes)
    return _offsets(scores, sums**2 / counts[:, None], counts)


def spread_by_group(scores: Array, codes: Array) -> Array:
    """Each group, as likely as not, has a noise of its own."""
    squares, counts = _sums(scores**2, codes)
    laws = [_unknown_variance(squares, counts[:, None], *law) for law in ((2, 1.5), (0.5, 0.01))]
    own = np.logaddexp(*laws) - math.log(2) + squares / 2
    return (np.logaddexp(own, 0) - math.log(2)).sum(axis=0)


def smooth(scores: Array, basis: Array) -> Array:
    """The scores follow a sum of the columns of `basis`, each with a normal coefficient."""
    axes, widths, _ = np.linalg.svd(basis, full_matrices=False)
    return _offsets(scores, (axes.T @ scores) ** 2, widths**2)


def _tallies(scores: Array, edges: Array) -> Array:
    """[draw, bin]."""
    bins, draws = len(edges) + 1, scores.shape[1]
    flat = np.searchsorted(edges, scores) + bins * np.arange(draws)
    return np.bincount(flat.ravel(), minlength=bins * draws).reshape(draws, bins)


def shape(scores: Array) -> Array:
    """A histogram of eight equally likely bins, whose counts start at 2."""
    tallies = _tallies(scores, special.ndtri(np.arange(1, 8) / 8))
    constant = math.lgamma(16) - math.lgamma(16 + len(scores)) + len(scores) * math.log(8)
    return special.gammaln(tallies + 2).sum(axis=1) + constant


def outliers(scores: Array) -> Array:
    """Some share of the scores is wild, and the rest may be closer together than predicted."""
    edges, ratios = _contaminated()
    return log_sum(_tallies(scores, edges) @ ratios) - math.log(ratios.shape[1])


def strays(odds: Array) -> Array:
    """Some share of the values ignores the prediction. `odds` are those of a flat guess."""
    ratios = np.exp(odds)
    terms = [np.log1p(share * (ratios - 1)).sum(axis=0) for share in (0.0003, 0.01, 0.2, 0.7)]
    return log_sum(np.array(terms), axis=0) - math.log(len(terms))


@cache
def _contaminated() -> tuple[Array, Array]:
    """Edges of bins, and the log ratios of their probabilities under some mixtures."""
    half = np.append(0.4 * np.sinh(np.linspace(0, 5.15, 64)), np.inf)
    normal = log(-np.diff(special.ndtr(-half)))
    laws = [
        -np.diff(
            (1 - share) * special.ndtr(-half / sd) - share * np.arctan(half / (3 * sd)) / np.pi
        )
        for sd in (1, 1, 1, 0.8, 0.55, 0.35, 0.2)
        for share in (0.0001, 0.003, 0.03, 0.15)
    ]
    ratios = (log(np.array(laws)) - normal).T
    return np.hstack([-half[-2:0:-1], half[:-1]]), np.vstack([ratios[::-1], ratios])
