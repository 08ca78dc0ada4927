"""`Scheme`: the rule by which units are dealt to arms, drawn many times at once.

Every method is one deal. Groups of units are shuffled and laid end to end, and the arms, in a
random order, take turns along the line. So sizes differ by at most one in each group and overall.
No step tells one arm from another, so each unit has the same chance of each arm.

Stored allocations are checked by drawing them again, so which numbers a deal takes, and in what
order, must not change.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from infoyield.arrays import Array, blocks
from infoyield.randomness.pcg64 import PCG64

Uniforms = np.random.Generator | PCG64

BATCH = 1 << 17
"""Units dealt at once."""

LONGEST_BLOCK = 3
"""A permuted block holds each arm once, twice, ... or this many times."""

TIE = 1e-9
"""Figures that are this close, relatively, differ only by rounding."""


@dataclass(frozen=True, eq=False)
class Scheme:
    """`strata` numbers each unit's stratum from 0. `scores` are whitened covariates, [unit, axis].

    A deal counts only if its imbalance is within `threshold`, as a share `acceptance` of them are.
    """

    arms: int
    strata: Array
    blocked: bool = False
    scores: Array | None = None
    threshold: float = np.inf
    acceptance: float = 1.0

    def draws(self, count: int, rng: Uniforms) -> Iterator[Array]:
        """`count` independent allocations in all, in batches of [draw, unit]."""
        most = max(1, BATCH // len(self.strata))
        while count > 0:
            dealt = self._deal(min(most, int(np.ceil(count / self.acceptance))), rng)
            if self.scores is not None:
                dealt = dealt[self.accepts(self.imbalance(dealt))][:count]
            count -= len(dealt)
            yield dealt

    def accepts(self, imbalance: Array) -> Array:
        return imbalance <= self.threshold + TIE * (1 + self.threshold)

    def imbalance(self, dealt: Array) -> Array:
        """Mahalanobis distances of the arms' means from the overall mean, weighted by size.

        For two arms this is (n₁n₀/n) d'S⁻¹d, where d is the difference of their means.
        """
        if self.scores is None:
            return np.zeros(len(dealt))
        return between_arms(dealt, self.arms, self.scores)

    def _deal(self, count: int, rng: Uniforms) -> Array:
        units = len(self.strata)
        groups = self._blocks(count, rng) if self.blocked else self.strata[None]
        ranks = rng.random((count, groups.max() + 1)).argsort(axis=1)
        places = np.take_along_axis(ranks, groups, axis=1) + 0.5 * rng.random((count, units))
        turns = rng.random((count, self.arms)).argsort(axis=1)
        dealt = np.empty((count, units), dtype=np.int16)
        np.put_along_axis(dealt, places.argsort(axis=1), turns[:, np.arange(units) % self.arms], 1)
        return dealt

    def _blocks(self, count: int, rng: Uniforms) -> Array:
        """Each unit's block, [draw, unit]. A stratum's last block takes the units that are left.

        Each stratum is cut, in order, into laps of one unit for each arm; a block is some laps.
        """
        sizes = np.bincount(self.strata)
        laps = -(-sizes // self.arms)
        first_lap = np.cumsum(laps) - laps
        place = self.strata.argsort(kind="stable").argsort()
        place -= (np.cumsum(sizes) - sizes)[self.strata]
        first, end = np.repeat(first_lap, laps), np.repeat(first_lap + laps, laps)

        lengths = 1 + (LONGEST_BLOCK * rng.random((count, len(first)))).astype(np.intp)
        before = np.cumsum(lengths, axis=1) - lengths
        starts = first + before - before[:, first]
        opens = np.zeros(lengths.shape, dtype=bool)
        np.put_along_axis(opens, np.where(starts < end, starts, first), True, axis=1)
        return (np.cumsum(opens, axis=1) - 1)[:, first_lap[self.strata] + place // self.arms]


def between_arms(dealt: Array, arms: int, centred: Array) -> Array:
    """For each draw, the sum of squares between arms of some centred columns, [unit, column]."""
    total = np.zeros(len(dealt))
    for some in blocks(arms, dealt.size):
        members = (dealt == np.arange(arms, dtype=dealt.dtype)[some, None, None]).astype(float)
        squares = np.square(members @ centred).sum(axis=-1)
        total += (squares / np.maximum(members.sum(axis=-1), 1)).sum(axis=0)
    return total
