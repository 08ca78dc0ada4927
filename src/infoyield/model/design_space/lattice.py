"""Starts and moves for a search over a constrained grid, which is walked and never built.

Starts are a Latin hypercube, with some points moved to edges and corners, where optimal designs
tend to lie. One that is not allowed is repaired by coordinate descent on the violation. Moves are
those of a pattern search: 1, 2, 4, ... levels along one axis, and along two where a constraint
binds. Points are arrays [axis, point] of ranks; on a numeric axis a higher rank is a higher value.

McKay, Beckman and Conover (1979), Technometrics 21, for the Latin hypercube.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from infoyield.arrays import Array

TRIED = 9
"""The levels that a slide tries at a time, before it closes in on the best."""


FEWEST_STARTS = 256
MOST_BATCHES = 6
RETRIED_AXES = 20
"""Under a rule of more axes, a batch that finds nothing is too slow to try again."""
MOST_SWEEPS = 40
PATIENCE = 3
"""A point is given up after so many sweeps in a row that bring it no nearer."""


PAIRS_TRIED = 2048
"""Of each kind of move in two factors, unless more neighbours are wanted than that."""


@dataclass(frozen=True, eq=False)
class Lattice:
    """`sizes` and `numeric` describe each axis. `ruled` lists the axes that can change
    `violation`, which is 0 for the points that are allowed."""

    sizes: Array
    numeric: Array
    ruled: Array
    violation: Callable[[Array], Array]

    def slide(self, points: Array, axes: Array, wanted: Array) -> tuple[Array, Array]:
        """Move each point along one axis, to the allowed level that is nearest its `wanted` rank,
        or else to the least violation. Returns the points, and their violations.

        This is exact if the violation has one valley along the line, and never makes it worse.
        """
        each, top = np.arange(len(axes)), self.sizes[axes] - 1
        best, low, high = points[axes, each], np.zeros_like(top), top
        trials = np.repeat(points[:, None], TRIED + 2, axis=1)
        while True:
            stride = -((low - high) // (TRIED - 1))
            even = np.minimum(low + stride * np.arange(TRIED)[:, None], high)
            ranks = np.vstack([best, wanted, even])
            trials[axes, :, each] = ranks.T
            violations = self.violation(trials.reshape(len(points), -1)).reshape(ranks.shape)
            least = violations.min(axis=0)
            chosen = np.where(violations == least, np.abs(ranks - wanted), np.inf).argmin(axis=0)
            best = ranks[chosen, each]
            if (stride <= 1).all():
                return trials[:, chosen, each], least
            low, high = np.maximum(best - stride + 1, 0), np.minimum(best + stride - 1, top)


def distinct(*parts: Array) -> Array:
    """The points of all the parts in order, each once."""
    points = np.hstack(parts)
    return points[:, _first_of_each(points)]


def _first_of_each(points: Array) -> Array:
    """Where each distinct point first stands, in order."""
    rows = np.ascontiguousarray(points.T)
    whole = rows.view(np.dtype((np.void, rows.itemsize * len(points)))).ravel()
    return np.sort(np.unique(whole, return_index=True)[1])


def space_filling(lattice: Lattice, count: int, rng: np.random.Generator) -> Array:
    """Up to `count` distinct allowed points; none if the search finds none.

    A point that breaks the rule descends to the rule's edge. Under a tight rule nearly all do, so
    as many again are blends of two allowed points, which fill the inside.
    """
    found = np.empty((len(lattice.sizes), 0), dtype=np.int64)
    batch = max(count, FEWEST_STARTS)
    for _ in range(MOST_BATCHES):
        starts = _starts(lattice, batch, rng)
        fresh = _repaired(lattice, starts, rng)
        if fresh.size and (broken := int(np.count_nonzero(lattice.violation(starts)))):
            blends = _repaired(lattice, _blends(lattice, distinct(fresh), broken, rng), rng)
            fresh = rng.permutation(np.hstack([fresh, blends]), axis=1)
        found = distinct(found, fresh)
        if found.shape[1] >= count or (not found.size and len(lattice.ruled) > RETRIED_AXES):
            break
    return found[:, :count]


def _starts(lattice: Lattice, count: int, rng: np.random.Generator) -> Array:
    """A Latin hypercube, with a sixth of its points moved to corners and a third to edges."""
    sizes = lattice.sizes[:, None]
    strata = rng.permuted(np.tile(np.arange(count), (len(sizes), 1)), axis=1)
    points = (strata * sizes + rng.integers(sizes, size=strata.shape)) // count
    at_an_end = rng.random(points.shape) < rng.uniform(-1.5, 1.5, count)
    ends = (rng.random(points.shape) < rng.random(count)) * (sizes - 1)
    return np.where(at_an_end & lattice.numeric[:, None], ends, points)


def _blends(lattice: Lattice, points: Array, count: int, rng: np.random.Generator) -> Array:
    one, other = (points[:, rng.integers(points.shape[1], size=count)] for _ in range(2))
    between = np.floor(one + rng.random(count) * (other - one) + rng.random(one.shape))
    return np.where(lattice.numeric[:, None], between.astype(np.int64), one)


def _repaired(lattice: Lattice, points: Array, rng: np.random.Generator) -> Array:
    """Slide each point along the axes in an order of its own until it is allowed, or drop it.

    The first sweep moves as little as it can. Later ones wander where the violation is level.
    """
    points, violation = points.copy(), lattice.violation(points)
    idle = np.zeros(len(violation), dtype=np.int64)
    for sweep in range(MOST_SWEEPS):
        before = violation.copy()
        for axes in rng.permuted(np.tile(lattice.ruled[:, None], len(idle)), axis=0):
            active = np.flatnonzero((violation > 0) & (idle < PATIENCE))
            if not len(active):
                return points[:, violation == 0]
            along = axes[active]
            wanted = rng.integers(lattice.sizes[along]) if sweep else points[along, active]
            points[:, active], violation[active] = lattice.slide(points[:, active], along, wanted)
        idle = np.where(violation < before, 0, idle + 1)
    return points[:, violation == 0]


def neighbours(lattice: Lattice, point: Array, rng: np.random.Generator, most: int) -> Array:
    """Distinct allowed points. Past `most`, each kind of move along each axis has a fair share."""
    ranks = [_ranks(lattice, axis, rank) for axis, rank in enumerate(point)]
    axes = np.repeat(np.arange(len(point)), [len(own) for own in ranks])
    singles = _moved(np.repeat(point[:, None], len(axes), axis=1), axes, np.concatenate(ranks))
    kinds = [(singles, axes)]
    if len(ruled := lattice.ruled[lattice.numeric[lattice.ruled]]):
        kinds += _along_the_rule(lattice, point, ruled, singles, axes, rng, max(most, PAIRS_TRIED))
    moves = np.hstack([points for points, _ in kinds])
    groups = np.concatenate([kind * len(point) + own for kind, (_, own) in enumerate(kinds)])
    kept = _first_of_each(moves)
    kept = kept[(moves[:, kept] != point[:, None]).any(axis=0)]
    kept = kept[lattice.violation(moves[:, kept]) == 0]
    if len(kept) > most:
        kept = rng.permutation(kept)
        kept = kept[np.argsort(groups[kept], kind="stable")]
        turn = np.arange(len(kept)) - np.searchsorted(groups[kept], groups[kept])
        kept = kept[np.argsort(turn + rng.random(len(kept)))[:most]]
    return moves[:, kept]


def _ranks(lattice: Lattice, axis: int, rank: int) -> Array:
    """1, 2, 4, ... levels away and both ends; where levels have no order, all the others."""
    size = int(lattice.sizes[axis])
    if lattice.numeric[axis]:
        strides = 2 ** np.arange(size.bit_length() + 1)
        ranks = np.unique(np.clip(rank + np.concatenate([-strides, strides]), 0, size - 1))
    else:
        ranks = np.arange(size)
    return ranks[ranks != rank]


def _along_the_rule(
    lattice: Lattice,
    point: Array,
    ruled: Array,
    singles: Array,
    axes: Array,
    rng: np.random.Generator,
    most: int,
) -> list[tuple[Array, Array]]:
    """Kinds of move that reach the rule's edge or follow it, with the axis that each moves last."""
    top = lattice.sizes - 1
    both = np.tile(ruled, 2)
    ends = np.concatenate([0 * ruled, top[ruled]])
    kinds = [(lattice.slide(np.repeat(point[:, None], len(both), axis=1), both, ends)[0], both)]

    firsts = np.flatnonzero(np.isin(axes, lattice.ruled))
    strides = (singles - point[:, None]).sum(axis=0)[firsts]
    opposite = np.clip(point[ruled] - strides[:, None], 0, top[ruled])
    which, other = np.nonzero(axes[firsts, None] != ruled)
    is_stuck = opposite[which, other] == point[ruled[other]]  # at an end: such pairs come last
    tried = np.argsort(is_stuck + rng.random(len(which)))[:most]
    which, other = which[tried], other[tried]
    moves, second = singles[:, firsts[which]], ruled[other]
    kinds.append((_moved(moves, second, opposite[which, other]), second))
    kinds += [(lattice.slide(moves, second, end)[0], second) for end in (top[second], 0 * second)]
    return kinds


def _moved(points: Array, axes: Array, ranks: Array) -> Array:
    moved = points.copy()
    moved[axes, np.arange(len(axes))] = ranks
    return moved
