"""The Donsker-Varadhan bound: how far a result moves the belief about some quantities.

For every function h of the quantities z, and with equality at the log of the density ratio,

    KL(after || before) >= E_after[h(z)] - log E_before[exp h(z)]

(Donsker and Varadhan 1983, Comm. Pure Appl. Math. 36, 183-212). Both beliefs are weights on the
same draws, so their sampling noise cancels as the result tells less. Here h is the log ratio of
two normal densities that have the beliefs' moments, plus a constant for each cell of a k-d tree.
The first part is exact for normal beliefs, and the best constants are known in closed form.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from infoyield.arrays import Array, invert, row_codes

BOUND, REMAINDER, WITHIN = range(3)
"""The figures for each result: the bound, extrapolated to cells of no size; what extrapolating
added; and the part of the bound that lies within the cells."""
LEVELS = 5
"""Sizes of cell. Level 0 has the smallest, and each further one joins them in fours."""

ATOM = 64
"""A value that so many draws share has a probability of its own, not a density."""
LEAF = 32
"""The fewest draws in a smallest cell."""
TINY = 1e-30


@dataclass(frozen=True)
class _KdTree:
    """A k-d tree over the draws at `columns`, which are in the order of their smallest `cells`.

    `points` are their quantities as uncorrelated normal scores, [draw, coordinate].
    """

    columns: Array
    points: Array
    cells: Array

    @staticmethod
    def of(columns: Array, values: Array, weights: Array) -> "_KdTree":
        points = _whitened(values, weights / weights.sum())
        depth = int(np.clip(np.log2(len(columns) / LEAF) + 0.5, 0, 10)) if len(points) else 0
        cells = np.zeros(len(columns), dtype=int)
        # A draw in the tails counts for more, so that the cells there do not grow too wide.
        sizes = np.exp(np.minimum((points**2).sum(axis=0) / (2 + 2 * len(points)), 2))
        for level in range(depth):
            along, totals = points[level % len(points)], np.bincount(cells, sizes)
            order = np.lexsort((along, cells))
            middles = order[invert(sizes[order], (np.cumsum(totals) - totals / 2) / totals.sum())]
            cells = 2 * cells + (along > along[middles][cells])
        order = np.argsort(cells, kind="stable")
        return _KdTree(columns[order], points.T[order], cells[order])

    def among(self, chosen: Array) -> "_KdTree":
        """With only the draws that a mask over all of them picks."""
        kept = chosen[self.columns]
        return _KdTree(self.columns[kept], self.points[kept], self.cells[kept])

    @cached_property
    def _features(self) -> Array:
        """[draw, feature]: 1, each coordinate, and each product of two."""
        padded = np.column_stack([np.ones(len(self.points)), self.points])
        return (padded[:, self._pairs[0]] * padded[:, self._pairs[1]]).astype("f4")

    @cached_property
    def _pairs(self) -> tuple[Array, ...]:
        return np.triu_indices(self.points.shape[1] + 1)

    @cached_property
    def _starts(self) -> list[Array]:
        """The draws at which the cells start, for each level and one more."""
        changes = (np.diff(self.cells >> 2 * level, prepend=-1) for level in range(LEVELS + 1))
        return [np.flatnonzero(own) for own in changes]

    def _log_normal(self, weights: Array) -> Array:
        """The coefficients of the features in the log of a normal density with the moments that
        each row of weights gives, but for the constant. Few effective draws widen it."""
        (first, second), size = self._pairs, self.points.shape[1]
        sums = (weights @ self._features).astype(float)
        totals = sums[:, :1] + TINY
        moments = np.empty((len(sums), size + 1, size + 1))
        moments[:, first, second] = moments[:, second, first] = sums / totals
        doubt = 1e-4 + (2 * np.einsum("rn,rn->r", weights, weights) / totals[:, 0] ** 2) ** 2
        moments += doubt[:, None, None] * np.diag(np.arange(size + 1) > 0)
        moments[:, 0, 0] = 1
        # The inverse of the moments about 0 is the quadratic form of the distance from the mean.
        return -np.linalg.inv(moments)[:, first, second] * np.where(first == second, 0.5, 1)

    def bounds(
        self, after: Array, before: Array, relevance: Array | None, level: int | None = None
    ) -> tuple[Array, Array | None]:
        """These draws' part of the figures, [figure, level, result]. Given a `level`, also
        after * h - before * exp(h) there, [result, draw]."""
        after, before = after.take(self.columns, axis=1), before.take(self.columns, axis=1)
        counted = after if relevance is None else after * relevance[self.columns]
        slopes = (self._log_normal(after) - self._log_normal(before)).astype("f4")
        logs = np.clip(slopes @ self._features.T, -30, 30)
        tilted = np.exp(logs) * before
        normal = np.einsum("rn,rn->r", counted, logs)
        masses = [after, tilted, before, *([] if relevance is None else [counted])]
        ratios, bounds, between, last = [], [], [], np.arange(len(self.columns))
        for starts in self._starts:
            joined, last = np.searchsorted(last, starts), starts
            masses = [np.add.reduceat(own, joined, axis=1) + np.float64(TINY) for own in masses]
            weights = masses[0 if relevance is None else 3]
            ratios.append(masses[0] / masses[1])
            bounds.append(normal + (weights * np.log(ratios[-1])).sum(axis=1))
            between.append((weights * np.log(masses[0] / masses[2])).sum(axis=1))
        # What a cell hides falls as the square of its width, or at a jump as the width.
        beyond = 1 / (4 ** (2 / max(self.points.shape[1], 2)) - 1)
        remainders = -beyond * np.diff(bounds, axis=0)
        figures = np.array(
            [bounds[:-1] + remainders, remainders, np.subtract(bounds, between)[:-1]]
        )
        if level is None:
            return figures, None
        sizes, own = np.diff(self._starts[level], append=len(self.columns)), ratios[level]
        logs += np.repeat(np.log(own).astype("f4"), sizes, axis=1)
        tilted *= np.repeat(own.astype("f4"), sizes, axis=1)
        return figures, after * logs - tilted


@dataclass(frozen=True)
class Divergences:
    """In nats. `figures` and their `biases` are [figure, level, result]. `influences` has each
    draw's part in the sampling error of the mean bound, at one level."""

    figures: Array
    biases: Array
    influences: Array

    def unbiased(self, level: int) -> Array:
        """Each result's divergence."""
        return np.asarray(self.figures[BOUND, level] - self.biases[BOUND, level])


class Partition:
    """Draws sorted by their quantities, `values` [quantity, draw]. Those that have the same atoms
    share a tree. `first_half` is a mask that splits the draws into two independent samples."""

    def __init__(self, values: Array, weights: Array, first_half: Array) -> None:
        atoms = np.array([_atoms(own) for own in values])
        kinds = np.where(weights > 0, row_codes(list(atoms), len(weights))[1], -1)
        self._trees = []
        for kind in np.unique(kinds[kinds >= 0]):
            own = np.flatnonzero(kinds == kind)
            free = (atoms[:, own[0]] < 0) & (len(own) >= 2 * LEAF * len(values))
            self._trees.append(_KdTree.of(own, values[free][:, own], weights[own]))
        self._halves = [
            (
                half.astype("f4"),
                [tree.among(half) for tree in self._trees if half[tree.columns].any()],
            )
            for half in (first_half, ~first_half)
        ]

    def divergences(
        self, after: Array, before: Array, shares: Array, relevance: Array | None, level: int
    ) -> Divergences:
        """`after` and `before` are weights that sum to 1, [result, draw]; one row of `before` may
        serve all. The results are averaged by `shares`, and a draw counts by its `relevance`.

        Fitting h to the draws overrates the bound, by twice as much with half of them.
        """
        shares = shares.astype("f4")
        figures, influences = np.zeros((3, LEVELS, len(after))), np.zeros(after.shape[1])
        for tree in self._trees:
            own, terms = tree.bounds(after, before, relevance, level)
            assert terms is not None
            influences[tree.columns] = shares @ terms
            figures += own
        influences += shares @ np.broadcast_to(before, after.shape)
        influences -= (shares * figures[BOUND, level].astype("f4")) @ after
        halved = np.zeros_like(figures)
        for half, trees in self._halves:
            scaled = [own * (1 / (own @ half + TINY))[:, None] for own in (after, before)]
            halved += sum(tree.bounds(scaled[0], scaled[1], relevance)[0] for tree in trees) / 2
        return Divergences(figures, halved - figures, influences)


def _atoms(values: Array) -> Array:
    """For each value, the number of its atom, or -1."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.where(counts[which] >= ATOM, which, -1)


def _whitened(values: Array, weights: Array) -> Array:
    """Normal scores of each quantity's ranks, on those principal axes along which they vary."""
    scores = np.empty(values.shape)
    for row, own in enumerate(values):
        which = np.unique(own, return_inverse=True)[1]
        masses = np.bincount(which, weights)
        scores[row] = special.ndtri((np.cumsum(masses) - masses / 2).clip(1e-7, 1 - 1e-7))[which]
    scores -= (scores @ weights)[:, None]
    variances, axes = np.linalg.eigh((scores * weights) @ scores.T)
    kept = np.flatnonzero(variances > 1e-9)[::-1]
    return np.asarray((axes[:, kept] / np.sqrt(variances[kept])).T @ scores)
