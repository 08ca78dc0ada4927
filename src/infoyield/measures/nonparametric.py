"""What training data alone predict. Both predictions are proper: they sum or integrate to 1."""

import math

import numpy as np
from scipy import special

from infoyield.arrays import Array, row_codes
from infoyield.measures.entropies import whitening
from infoyield.measures.rounding import intervals, spread


def log_frequencies(sample: Array, training: Array) -> Array:
    """The training counts plus a half, over the values that either table holds."""
    both = np.concatenate([training, sample])
    first, kinds = row_codes(list(both.T), len(both))
    counts = np.bincount(kinds[: len(training)], minlength=len(first)) + 0.5
    return np.asarray(np.log(counts / counts.sum())[kinds[len(training) :]])


def log_histogram(sample: Array, training: Array) -> Array:
    """A Bayesian average of histograms, which needs no bandwidth: an optional Pólya tree.

    Whitened points go into the unit cube by the CDF of Student's t with 2 degrees of freedom,
    whose heavy tails keep a far observation possible. The cube is halved along each axis in turn.
    """
    both = np.concatenate([training, sample]).astype(float)
    trains = np.arange(len(both)) < len(training)
    if (matrix := whitening(both[trains])) is None:
        raise ValueError(
            "training has too few distinct observations for a density, or a column that the "
            "others determine"
        )
    white = (spread(*intervals(both), trains) - both[trains].mean(axis=0)) @ matrix
    radii = np.hypot(white, math.sqrt(2))
    outline = np.linalg.slogdet(matrix)[1] - 3 * np.log(radii).sum(axis=1)
    cube = np.minimum(0.5 + white / (2 * radii), 1 - 1e-16)
    return np.asarray(outline + _tree(cube, trains))[~trains]


def _tree(cube: Array, trains: Array) -> Array:
    """Log densities in the cube. Each box is as likely to be uniform as to be split in two."""
    dimensions = cube.shape[1]
    depth = min(8 + 8 * dimensions, 62)
    paths = np.zeros(len(cube), dtype=np.int64)
    for level in range(depth):
        turn, axis = divmod(level, dimensions)
        paths = 2 * paths + (cube[:, axis] * 2 ** (turn + 1)).astype(np.int64) % 2
    boxes, leaves = np.unique(paths, return_inverse=True)
    counts, evidence = np.bincount(leaves, trains), np.zeros(len(boxes))
    densities, places = np.ones(len(boxes)), np.arange(len(boxes))
    for _ in range(depth):
        boxes, parents = np.unique(boxes >> 1, return_inverse=True)
        totals = np.bincount(parents, counts)
        split = np.bincount(parents, evidence + special.gammaln(counts + 1))
        split += totals * math.log(2) - special.gammaln(totals + 2)
        chance = special.expit(split)[parents]
        ratios = chance * 2 * (counts + 1) / (totals[parents] + 2)
        densities = 1 - chance[places] + ratios[places] * densities
        counts, evidence, places = totals, np.logaddexp(0, split) - math.log(2), parents[places]
    return np.asarray(np.log(densities)[leaves])
