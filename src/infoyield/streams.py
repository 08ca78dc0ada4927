"""Random numbers keyed by seed and purpose, so that no result depends on the order of work."""

import zlib
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import scipy
from scipy import special

from infoyield.arrays import Array

Key = tuple[int | str, ...]
"""A seed, then words and indices that say what the numbers are for."""

SETS = 8
"""Independent point sets in a sample. Their disagreement measures its error."""
VERSIONS = np.vstack([np.ones(SETS), (1 - np.eye(SETS)) * SETS / (SETS - 1)])
"""[version, set]: all the sets, and then all but each."""

DIRECTIONS = Path(scipy.__file__).with_name("stats") / "_sobol_direction_numbers.npz"
"""Joe and Kuo's (2008) table, as SciPy ships it. Importing `scipy.stats` for the same points takes
as long as all the other imports together, so that is done only if SciPy has moved the table."""
MOST_DIMENSIONS = 21_201
"""The length of that table."""


def stream(*key: int | str) -> np.random.Generator:
    """The generator for a seed and a purpose, as in `stream(seed, "sheet", 2)`."""
    return np.random.default_rng(seed_words(key))


def seed_words(key: Key) -> list[int]:
    words = [zlib.crc32(part.encode()) if isinstance(part, str) else part for part in key]
    return [len(words), *(word % 2**64 for word in words)]


def normal_scores(key: Key, dimensions: int, size: int) -> Array:
    """Evenly spread standard normal points: [dimension, point], with `size` a power of two.

    Point i belongs to set i % SETS, and each set is a Sobol sequence with a scrambling of its
    own. So the first half, quarter, ... of the points are as evenly spread as so few can be.
    Asking for more dimensions leaves the earlier ones as they were.
    """
    shared = -(-dimensions // 4) * 4  # so that rivals with about as many parameters share them
    return _normal_scores(key, min(shared, MOST_DIMENSIONS), size)[:dimensions]


def error_of_sum(offsets: Array, sets: Array, quarters: Array) -> float:
    """The standard error of a sum over points, from each one's offset from the mean, its set, and
    the quarter of the sample in which it lies.

    Eight sets may agree by luck. Their quarters say a little too much, but steadily.
    """
    sums = np.bincount(sets * 4 + quarters, offsets, 4 * SETS)
    whole, quartered = SETS * sums.reshape(SETS, 4).sum(axis=1).var(ddof=1), sums @ sums
    return float(np.sqrt(max(whole, (whole + quartered / 2) / 2)))


@lru_cache(maxsize=24)
def _normal_scores(key: Key, dimensions: int, size: int) -> Array:
    cells = _sobol_cells(dimensions, size // SETS)
    chances = np.array(
        [stream(*key, index).random((dimensions, 2 * size // SETS)) for index in range(SETS)]
    )
    scores = special.ndtri(_scrambled(cells, chances).transpose(1, 2, 0).reshape(dimensions, size))
    scores.flags.writeable = False
    return scores


@lru_cache(maxsize=16)
def _sobol_cells(dimensions: int, count: int) -> Array:
    """The first `count` Sobol points times `count`, [dimension, point], in Gray code order. Each
    direction number doubles the points (Bratley and Fox 1988)."""
    if not DIRECTIONS.exists():
        from scipy.stats import qmc

        return (qmc.Sobol(dimensions, scramble=False).random(count).T * count).astype(np.intp)
    polynomials, initial = (column[:dimensions] for column in _sobol_table())
    degrees, bits = np.frexp(polynomials)[1] - 1, count.bit_length() - 1
    numbers = np.pad(initial, ((0, 0), (0, bits)))
    numbers[0] = 1
    cells = np.zeros((dimensions, 1), dtype=np.intp)
    for bit in range(bits):
        for lag in range(1, bit + 1):
            own = np.flatnonzero((lag <= degrees) & (degrees <= bit))
            earlier, last = numbers[own, bit - lag], degrees[own] == lag
            coefficient = polynomials[own] >> (degrees[own] - lag) & 1
            numbers[own, bit] ^= (coefficient * earlier << lag) ^ (last * earlier)
        cells = np.hstack([cells, cells[:, ::-1] ^ (numbers[:, [bit]] << (bits - 1 - bit))])
    return cells


@cache
def _sobol_table() -> tuple[Array, Array]:
    with np.load(DIRECTIONS) as table:
        return table["poly"], table["vinit"]


def _scrambled(cells: Array, chances: Array) -> Array:
    """Owen's scrambling: swap the halves of every binary interval, or not, by a coin of its own.

    `chances` are uniform, [set, dimension, 2 x point], and the result is [set, dimension, point].
    SciPy's own scrambling changes with the number of dimensions, and is slower to set up.
    """
    count = cells.shape[1]
    swaps, moved = chances[..., :count] < 0.5, np.zeros((*chances.shape[:2], 1), dtype=np.intp)
    while (width := moved.shape[2]) < count:
        moved = np.repeat(2 * moved + swaps[..., width : 2 * width], 2, axis=2)
        moved[..., 1::2] ^= 1
    inside = np.clip(chances[..., count:], 1e-9, 1 - 1e-9)
    return (np.take_along_axis(moved, cells[None], axis=2) + inside) / count
