"""Every way to place a few loci on chromosomes, at a grid of distances."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import combinations, pairwise, permutations, product

import numpy as np

from infoyield.arrays import Array, grid_positions, normalised, row_codes

MOST_LOCI = 4
GAPS = np.array([2.0, 7, 12, 18, 24, 31])
"""The distances between neighbours that are considered, in cM."""
LINK = 0.4
"""The prior odds of each link."""

Layout = tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class Maps:
    """Arrays are by map. A *pattern* says from which parent each locus of a gamete comes.

    `gametes` has the probability of each pattern, and `pairs` that of each pair of them, where
    only the first half are listed: a pattern and its mirror image are equally likely.
    `distances` is [map, locus, locus], and infinite between chromosomes. `neighbours` marks loci
    next to each other, and `groupings` numbers the ways of sharing loci among chromosomes.
    """

    layouts: list[Layout]
    log_priors: Array
    gametes: Array
    pairs: Array
    distances: Array
    neighbours: Array
    groupings: Array


def patterns(loci: int) -> Array:
    """[locus, pattern]."""
    return grid_positions([2] * loci)


@cache
def maps(loci: int) -> Maps:
    layouts, priors, gametes, distances, neighbours = [], [], [], [], []
    for layout in _layouts(tuple(range(loci))):
        links = [pair for chromosome in layout for pair in pairwise(chromosome)]
        orders = np.prod([max(1, len(list(permutations(own))) // 2) for own in layout])
        for gaps in product(GAPS, repeat=len(links)):
            layouts.append(layout)
            priors.append((LINK / len(GAPS)) ** len(links) / orders)
            chances = np.full(2**loci, 0.5 ** len(layout))
            apart = np.where(np.eye(loci), 0, np.inf)
            for (one, other), gap in zip(links, gaps, strict=True):
                crossed = (1 - np.exp(-gap / 50)) / 2  # Haldane's map function
                chances *= np.where(
                    patterns(loci)[one] != patterns(loci)[other], crossed, 1 - crossed
                )
                apart[one, other] = apart[other, one] = gap
            neighbours.append((apart > 0) & (apart < np.inf))
            for between in range(loci):
                apart = np.minimum(apart, apart[:, [between]] + apart[between])
            gametes.append(chances)
            distances.append(apart)
    half = np.array(gametes)[:, : max(1, 2**loci // 2)]
    linked = np.isfinite(distances).reshape(len(layouts), -1)
    return Maps(
        layouts,
        np.log(normalised(np.log(priors))),
        np.array(gametes),
        (half[:, :, None] * half[:, None]).reshape(len(half), -1).astype("f4"),
        np.array(distances),
        np.array(neighbours),
        row_codes(list(linked.T), len(layouts))[1],
    )


def _layouts(loci: tuple[int, ...]) -> Iterator[Layout]:
    if not loci:
        yield ()
        return
    first, *rest = loci
    for size in range(len(rest) + 1):
        for others in combinations(rest, size):
            left = tuple(locus for locus in rest if locus not in others)
            for order in permutations((first, *others)):
                if order[0] <= order[-1]:  # a chromosome read backwards is the same
                    yield from ((order, *more) for more in _layouts(left))
