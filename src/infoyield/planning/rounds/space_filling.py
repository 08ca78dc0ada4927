"""Space-filling designs: batches that need no model, which a planned one has to beat.

Hammersley's (1960) points, ranked into a Latin hypercube, are evenly spaced along every factor.
Kennard and Stone's (1969) maximin points reach the corners of whatever region is allowed. Here they
start from the point farthest from the centre.
"""

from collections.abc import Callable, Iterator
from itertools import count as naturals
from itertools import islice

import numpy as np

from infoyield.arrays import Array
from infoyield.model.design_space.factors import Design
from infoyield.planning.rounds.exchange import SLACK, BatchLimits

MOST_EXPERIMENTS = 48
"""A larger round repeats so many, which keeps it quick to score."""
RANDOM = 3

Costs = Callable[[Array], tuple[Array, Array]]
"""Takes positions, and gives the cost of each one's setup and of its run."""


class SpaceFilling:
    """Rounds of the `allowed` experiments, [axis, experiment], that use up the limits."""

    def __init__(self, design: Design, allowed: Array, costs: Costs, limits: BatchLimits) -> None:
        self._costs, self._limits = costs, limits
        self.allowed = allowed[:, np.add(*costs(allowed)) <= limits.budget * SLACK]
        settings = design.at(self.allowed).settings.values()
        ranks = [np.unique(column, return_inverse=True)[1] for column in settings]
        places = [own / own.max() for own in ranks if own.any()]
        self._places = np.array(places or [np.zeros(self.allowed.shape[1])]).T

    def rounds(self, rng: np.random.Generator) -> Iterator[Array]:
        """Evenly spaced, maximin and random ones. Where setups take from a budget, also some with
        fewer experiments and more replicates."""
        most = int(min(self._limits.runs, MOST_EXPERIMENTS))
        for pattern in (self._hammersley, self._maximin):
            count = next(n for n in range(most, 0, -1) if self.affords(pattern(n)))
            yield self.filled(pattern(count))
            if self._limits.budget < np.inf and self._costs(pattern(count))[0].any():
                yield self.filled(pattern(-(-count // 2)))
        for _ in range(RANDOM):
            yield self.filled(self.allowed[:, rng.integers(self.allowed.shape[1], size=most)])

    def affords(self, positions: Array) -> bool:
        return self.filled(positions, positions.shape[1]).shape == positions.shape

    def filled(self, pattern: Array, most: float = np.inf) -> Array:
        """Go through the pattern again and again, taking each run that the limits still allow."""
        setups, prices = self._costs(pattern)
        kinds = np.unique(pattern, axis=1, return_inverse=True)[1].ravel()
        left, begun, taken = self._limits.budget * SLACK, set[int](), list[int]()
        while True:
            before = len(taken)
            for index, kind in enumerate(kinds.tolist()):
                cost = prices[index] + setups[index] * (kind not in begun)
                if cost <= left and len(taken) < min(most, self._limits.runs):
                    left -= cost
                    begun.add(kind)
                    taken.append(index)
                elif most < np.inf:
                    return pattern[:, taken]
            if len(taken) == before:
                return pattern[:, taken]

    def _hammersley(self, count: int) -> Array:
        primes = (n for n in naturals(2) if all(n % k for k in range(2, n)))
        bases = islice(primes, max(self._places.shape[1] - 1, 0))
        points = np.column_stack([np.arange(count), *(_van_der_corput(count, b) for b in bases)])
        points = points.argsort(axis=0).argsort(axis=0) / max(count - 1, 1)
        nearest = [((self._places - point) ** 2).sum(axis=1).argmin() for point in points]
        return self.allowed[:, nearest]

    def _maximin(self, count: int) -> Array:
        gaps, chosen = ((self._places - 0.5) ** 2).sum(axis=1) + len(self._places.T), list[int]()
        while len(chosen) < count and gaps.any():
            chosen.append(int(gaps.argmax()))
            gaps = np.minimum(gaps, ((self._places - self._places[chosen[-1]]) ** 2).sum(axis=1))
        return self.allowed[:, chosen or [0]]


def _van_der_corput(count: int, base: int) -> Array:
    """Each of 0, 1, ... with its digits mirrored in the point."""
    places = float(base) ** np.arange(count.bit_length())
    return np.asarray((np.arange(count)[:, None] // places % base) @ (1 / places / base))
