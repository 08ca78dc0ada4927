"""Label switching: the reorderings and changes of sign that leave a posterior as it is.

Two modes of the same height suggest a symmetry, by matching their coordinates. It is kept if it
holds at other points too. A false one would cost efficiency, but bias nothing.
"""

import numpy as np

from infoyield.arrays import Array
from infoyield.inference.posterior import Posterior
from infoyield.inference.relabelling import Group
from infoyield.model.peaks import Peaks
from infoyield.streams import stream

MOST_PAIRS = 48
SAME_HEIGHT = 0.1


def extended(group: Group, posterior: Posterior, modes: Peaks) -> Group:
    """The `group`, with any symmetries that carry one of the `modes` to another. These are
    distinct under the group, and in falling order of height."""
    pairs, tops = np.flatnonzero(-np.diff(modes.heights) < SAME_HEIGHT)[:MOST_PAIRS], modes.tops
    if not len(pairs):
        return group
    found = [_matching(tops[i], tops[i + 1], signed) for i in pairs for signed in (False, True)]
    guesses = Group(*np.unique(found, axis=0).swapaxes(0, 1))
    for index in np.flatnonzero(holding(guesses, posterior, modes)):
        group = group.generated(guesses[index:])
    return group


def holding(guesses: Group, posterior: Posterior, modes: Peaks) -> Array:
    """Which elements keep the density at a point of the prior, and at two near the first mode."""
    noise = stream(0, "symmetry").standard_normal((posterior.dimensions, 3))
    points = np.hstack([noise[:, :1], modes.tops[0, :, None] + modes.roots[0] @ noise[:, 1:]])
    moved = np.concatenate([points[None], guesses.images(points)])
    heights = np.maximum(posterior.log_density(moved.swapaxes(0, 1)), -1e300)
    return np.isclose(heights[1:], heights[0], rtol=1e-5, atol=1e-4).all(axis=1)


def _matching(start: Array, end: Array, signed: bool) -> tuple[Array, Array]:
    """The sources and signs that take `start` nearest to `end`. Among equals, a coordinate stays
    as it is."""
    from scipy.optimize import linear_sum_assignment

    signs = np.where(signed & (np.outer(end, start) < -1e-4), -1, 1)
    costs = np.abs(end[:, None] - signs * start) - 0.005 * np.eye(len(start))
    places, sources = linear_sum_assignment(costs)
    return sources, signs[places, sources]
