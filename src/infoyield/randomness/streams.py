"""Random numbers keyed by seed and purpose, so that no result depends on the order of work."""

import zlib
from functools import lru_cache

import numpy as np
from scipy import special

from infoyield.arrays import Array

Key = tuple[int | str, ...]
"""A seed, then words and indices that say what the numbers are for."""

SETS = 8
"""Independent point sets in a sample. Their disagreement measures its error."""

MOST_DIMENSIONS = 21_201
"""The length of SciPy's table of Sobol directions."""


def stream(*key: int | str) -> np.random.Generator:
    words = [zlib.crc32(part.encode()) if isinstance(part, str) else part for part in key]
    return np.random.default_rng([len(words), *(word % 2**64 for word in words)])


def normal_scores(key: Key, dimensions: int, size: int) -> Array:
    """Evenly spread standard normal points: [dimension, point], with `size` a power of two.

    Point i belongs to set i % SETS, and each set is a Sobol sequence with a scrambling of its
    own. So the first half, quarter, ... of the points are as evenly spread as so few can be.
    Asking for more dimensions leaves the earlier ones as they were.
    """
    shared = -(-dimensions // 4) * 4  # so that rivals with about as many parameters share them
    return _normal_scores(key, min(shared, MOST_DIMENSIONS), size)[:dimensions]


@lru_cache(maxsize=24)
def _normal_scores(key: Key, dimensions: int, size: int) -> Array:
    cells = _sobol_cells(dimensions, size // SETS)
    sets = [_scrambled(cells, stream(*key, index)) for index in range(SETS)]
    scores = special.ndtri(np.stack(sets, axis=-1).reshape(dimensions, size))
    scores.flags.writeable = False
    return scores


@lru_cache(maxsize=16)
def _sobol_cells(dimensions: int, count: int) -> Array:
    from scipy.stats import qmc

    points = qmc.Sobol(dimensions, scramble=False).random(count)
    return (points.T * count).astype(np.intp)


def _scrambled(cells: Array, rng: np.random.Generator) -> Array:
    """Owen's scrambling: swap the halves of every binary interval, or not, by a coin of its own.

    SciPy's own scrambling changes with the number of dimensions, and is slower to set up.
    """
    dimensions, count = cells.shape
    chances = rng.random((dimensions, 2 * count))
    moved = np.zeros((dimensions, 1), dtype=np.intp)
    while (width := moved.shape[1]) < count:
        swap = chances[:, width : 2 * width] < 0.5
        moved = np.stack([2 * moved + swap, 2 * moved + ~swap], axis=-1).reshape(dimensions, -1)
    inside = np.clip(chances[:, count:], 1e-9, 1 - 1e-9)
    return (np.take_along_axis(moved, cells, axis=1) + inside) / count
