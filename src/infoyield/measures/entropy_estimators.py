"""Entropy from a sample, in nats, as the mean of one term for each of its n observations.

For real values it is the k-nearest-neighbour estimator (Kozachenko and Leonenko 1987), with r_i the
distance to the k-th neighbour and V the volume of the unit ball in d dimensions:

    h_i = psi(n) - psi(k) + log V + d log r_i

For labels and counts, where m_i observations share the value, it is the digamma estimator

    h_i = psi(n) - psi(m_i)

Both are estimated within each of many cells at once: `cells` numbers each observation's cell, and
terms are NaN in a cell that allows no estimate. Beyond the textbook forms, points are whitened,
readings tied by rounding are jittered within their step (dequantised), values seen only once get a
correction, and each estimator states an allowance for its bias.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

from infoyield.arrays import Array, row_codes
from infoyield.measures.estimate import Terms, members
from infoyield.measures.inputs import is_whole

SPARSE = 0.2
"""Whole numbers are too sparse to count once this share of them occur only once."""
DEPENDENCE = 0.8
"""Over k: the variance that terms from k-th neighbours add by sharing those neighbours."""
UNSEEN = 0.26
"""Over n: the most that one value can hide from n observations, the maximum of x E1(x)."""
WINDOW, CROWDED = 8, 3


def entropy_terms(sample: Array, cells: Array, discrete: bool, ordered: bool = True) -> Terms:
    """Of a sample [observation] or [observation, variable]. A cell's mean term is its entropy.
    `ordered` says that whole numbers are counts, and not the codes of labels."""
    table = sample.reshape(len(sample), -1)
    if not discrete:
        points, widths = rounding_intervals(table.astype(float))
        if points.shape[1] == 1:
            return _rounded_line(points, widths, cells)
        return _in_space(jittered(points, widths, cells), widths, cells)
    _, kinds = row_codes([cells, *table.T], len(table))
    repeats = np.bincount(kinds)[kinds]
    if ordered and table.shape[1] == 1 and is_whole(table) and np.mean(repeats == 1) > SPARSE:
        # A whole number plus a uniform fraction has exactly the entropy of the whole number.
        return _on_line(jittered(table.astype(float), np.ones(1), cells)[:, 0], cells)
    return _from_counts(repeats, cells)


def _from_counts(repeats: Array, cells: Array) -> Terms:
    """ψ(n) - ψ(repeats) is biased only by values too rare to repeat. What those hide is judged
    from the values seen once and twice, and counts as an error too."""
    sizes, single = np.bincount(cells)[cells], repeats == 1
    rarity = np.minimum((_total(repeats == 2, cells) + 2) / _total(single, cells).clip(1), 500)
    hidden = single * np.exp(rarity) * special.exp1(rarity)
    values = special.digamma(sizes) - special.digamma(repeats) + hidden
    others = (_total(1 / repeats, cells) - 1).clip(0)
    variance = (others / 2 + np.log(sizes) ** 2) / sizes  # the last: one more rare value, or none
    return Terms(np.where(sizes > 1, values, np.nan), variance, hidden + UNSEEN / sizes)


def _on_line(values: Array, cells: Array) -> Terms:
    """The terms of one variable, from the distance to each value's k-th neighbour in its cell."""
    order = np.lexsort([values, cells])
    sizes = np.bincount(cells)[cells]
    ranks, ordered, owners = _rank(sizes, 5), values[order], cells[order]
    most = int(ranks.max())
    below, above = np.full((2, most + 1, len(values)), np.inf)
    below[0] = above[0] = 0
    for step in range(1, most + 1):
        gaps = np.where(owners[step:] == owners[:-step], ordered[step:] - ordered[:-step], np.inf)
        below[step, step:] = above[step, :-step] = gaps
    distances = np.empty(len(values))
    for rank in np.unique(ranks):  # the k nearest are j below and k - j above, for the best j
        own = ranks[order] == rank
        distances[order[own]] = np.maximum(below[: rank + 1, own], above[rank::-1, own]).min(axis=0)
    terms = _from_distances(np.where(sizes > 1, distances, 0), sizes, ranks, 1)
    return Terms(terms, DEPENDENCE / ranks, 0.75 * ranks / sizes)


def _rounded_line(points: Array, widths: Array, cells: Array) -> Terms:
    """Rounding, then spreading, adds step² / 6 to the variance. What that would add to a normal's
    entropy counts as an error. A cell whose values are all alike shows no spread at all."""
    found = _on_line(jittered(points, widths, cells)[:, 0], cells)
    sizes = np.bincount(cells)[cells]
    first, owners = row_codes([cells], len(cells))
    varies = _total(np.abs(points - points[first[owners]])[:, 0] > widths[:, 0] / 2, cells) > 0
    typical = _total(found.values, cells) / sizes - math.log(2 * math.pi * math.e) / 2
    blur = np.log1p((widths[:, 0] / np.exp(typical)) ** 2 / 6) / 2
    usable = varies & ~np.isnan(typical)
    return Terms(np.where(usable, found.values, np.nan), found.variance, found.bias + blur)


def _in_space(points: Array, widths: Array, cells: Array) -> Terms:
    """Distances are taken after whitening, so that units and correlations do not matter.

    The bias grows with the neighbour's distance, as rank^(1/d) at worst. So a second estimate,
    from farther neighbours, shows its size.
    """
    from scipy.spatial import KDTree

    values, variance, bias = np.full((3, len(points)), np.nan)
    dimensions = points.shape[1]
    for own in members(cells):
        size = len(own)
        if size < dimensions + 2 or (matrix := whitening(points[own])) is None:
            continue
        white = (points[own] - points[own].mean(axis=0)) @ matrix
        rank = int(_rank(size, 2))
        ranks = np.array([rank, min(4 * rank, size - 1)])
        tree = KDTree(white)
        distances = np.empty((size, 2))
        distances[tree.indices] = tree.query(white[tree.indices], k=ranks + 1)[0]
        near, far = _from_distances(distances, size, ranks, dimensions).T
        values[own], variance[own] = near - np.linalg.slogdet(matrix)[1], DEPENDENCE / rank
        trend = np.mean(far - near) / ((ranks[1] / rank) ** (1 / dimensions) - 1)
        usual = dimensions / 4 * (rank / size) ** (2 / dimensions)
        blur = np.log1p(widths[own] ** 2 * (matrix**2).sum(axis=1) / 6).sum(axis=1) / 2
        bias[own] = max(abs(trend), usual) + blur
    return Terms(values, variance, bias)


def _rank(sizes: Array | int, most: int) -> Array:
    """Which neighbour to use: a farther one is steadier, but more biased in a small sample."""
    return np.asarray(np.clip(np.sqrt(sizes) // 2, 1, most), dtype=np.int64)


def _from_distances(distances: Array, sizes: Array | int, rank: Array, dimensions: int) -> Array:
    """Kozachenko and Leonenko's terms."""
    ball = dimensions / 2 * math.log(math.pi) - math.lgamma(dimensions / 2 + 1)
    volumes = ball + dimensions * np.log(np.where(distances > 0, distances, np.nan))
    return np.asarray(volumes + special.digamma(sizes) - special.digamma(rank))


def _total(values: Array, cells: Array) -> Array:
    """The sum over each observation's cell."""
    return np.bincount(cells, values)[cells]


def whitening(points: Array) -> Array | None:
    """The matrix that gives centred points a unit covariance; None if they lie in a plane."""
    scales = points.std(axis=0)
    if len(points) <= points.shape[1] or not np.ptp(points, axis=0).all():
        return None
    variances, axes = np.linalg.eigh(np.atleast_2d(np.corrcoef(points.T)))
    if variances[0] < 1e-13:
        return None
    return np.asarray((axes / np.sqrt(variances)) @ axes.T / scales[:, None])


def rounding_intervals(points: Array) -> tuple[Array, Array]:
    """For each of [point, variable], the centre and width of the range that was rounded to it.
    The width is 0 in a column where nothing is tied, or everything is."""
    below, above = np.stack([_steps(column) for column in points.T], axis=-1)
    return points + (above - below) / 4, (below + above) / 2


def _steps(column: Array) -> Array:
    """The step of the rounding below and above each value.

    It is judged locally, since rounding to significant digits has steps of many sizes. A gap is a
    step if it matches the next and lies between CROWDED values; elsewhere the least gap in a
    WINDOW on either side is. Values that differ only by the error of arithmetic, as after
    subtracting a blank, are tied.
    """
    order = np.argsort(column)
    ordered = column[order]
    gaps, sizes = np.diff(ordered), np.abs(ordered[1:])
    apart = gaps > np.maximum(4 * np.spacing(sizes), 1e-9 * np.minimum(sizes, np.ptp(column)))
    found = np.zeros((2, len(column)))
    if apart.all() or not apart.any():
        return found
    gaps, distinct = gaps[apart], np.concatenate([[0], np.cumsum(apart)])
    padded = np.pad(gaps, WINDOW, constant_values=np.inf)
    least = sliding_window_view(padded, 2 * WINDOW + 1).min(axis=1)
    crowded = np.bincount(distinct) >= CROWDED
    matched = np.pad(np.isclose(gaps[1:], gaps[:-1], rtol=1e-3, atol=0), 1)
    regular = (matched[1:] | matched[:-1]) & crowded[1:] & crowded[:-1]
    steps = np.pad(np.where(regular, gaps, least), 1, mode="edge")
    found[:, order] = steps[distinct], steps[distinct + 1]
    return found


def jittered(centres: Array, widths: Array, cells: Array) -> Array:
    """Each of [point, variable] moved at random within its interval. The moves are the same on
    every call, and do not depend on the order of the rows."""
    if not widths.any():
        return centres
    shifts = np.empty(centres.shape)
    shifts[np.lexsort([*centres.T, cells])] = np.random.default_rng(0).random(centres.shape) - 0.5
    return np.asarray(centres + shifts * widths)
