"""Which rows share a value of which nuisance, and the order in which to sum them out.

Rows that no shared value links are independent *blocks*. A *layer* sums out one value in every
block, after which the blocks fall into smaller ones. Nested groupings take a layer for each
nuisance. Crossed ones take a layer for each level of one grouping, so they must be small.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from infoyield.arrays import Array, row_codes
from infoyield.errors import InputError, refuse
from infoyield.model.factors import EXPERIMENT
from infoyield.model.nuisances.nuisance import RUN, Nuisance
from infoyield.model.runs import NEW_LEVEL, Runs

Levels = Mapping[Nuisance, Array]
"""For each shared nuisance, the number of each row's level. KNOWN rows need no sum."""

KNOWN = -1
MOST_NODES = 8192
"""Evaluations of each row, over all the layers."""
START, ANCHOR, REACHED = range(3)


@dataclass(frozen=True)
class Layout:
    """`order` puts the rows of each block together, in every layer.

    `marks` is [row in that order, layer, mark]: whether the row STARTs a block, whether it is the
    block's ANCHOR, whose factors the prior uses, and whether the layer's value has REACHED it.
    The anchor is the last such row in the original order. `tops` has the first row of each block.
    """

    order: Array
    layers: tuple[Nuisance, ...]
    marks: Array
    tops: Array


def levels_of(nuisance: Nuisance, data: Runs, runs: Runs) -> Array:
    """The levels of the rows of `data`, then of `runs`. A new level differs between the two."""
    tables, size = [table for table in (data, runs) if len(table)] or [runs], len(data) + len(runs)
    if nuisance.per == RUN:
        return np.arange(size)
    if nuisance.per == EXPERIMENT:
        names = [name for name in runs.settings if all(name in t.settings for t in tables)]
        return row_codes([np.concatenate([t.settings[n] for t in tables]) for n in names], size)[1]
    labels = np.concatenate(
        [table.groups.get(nuisance.per, np.full(len(table), NEW_LEVEL)) for table in tables]
    )
    codes = np.unique(labels, return_inverse=True)[1]
    return np.where((labels == NEW_LEVEL) & (np.arange(size) >= len(data)), size, codes)


def linked(levels: Levels, size: int) -> Array:
    """For each row, the first row of its block."""
    first = np.arange(size)
    while True:
        before = first.copy()
        for codes in levels.values():
            least = np.full(codes.max(initial=0) + 2, size)
            np.minimum.at(least, codes, first)
            np.minimum.at(first, first.copy(), np.where(codes == KNOWN, first, least[codes]))
            first = np.where(codes == KNOWN, first, np.minimum(first, least[codes]))
        first = first[first]
        if (first == before).all():
            return first


def lay_out(levels: Levels, per_run: Sequence[Nuisance], size: int) -> Layout:
    left, layers, blocks, reached = dict(levels), list[Nuisance](), list[Array](), list[Array]()
    while left := {n: codes for n, codes in left.items() if (codes != KNOWN).any()}:
        block = linked(left, size)
        counts = {n: _most_levels(block, codes) for n, codes in left.items()}
        nuisance = min(
            left, key=lambda n: ((counts[n] > 1) * counts[n] * math.log(n.nodes), not n.is_listed)
        )
        chosen = np.full(size, KNOWN)
        np.maximum.at(chosen, block, left[nuisance])
        reached.append((left[nuisance] == chosen[block]) & (left[nuisance] != KNOWN))
        left[nuisance] = np.where(reached[-1], KNOWN, left[nuisance])
        layers.append(nuisance)
        blocks.append(block)
        if math.prod(max(2, n.nodes) for n in (*layers, *per_run)) > MOST_NODES:
            raise too_many([*levels, *per_run], crossed=len(layers) > len(set(layers)))
    for nuisance in sorted(per_run, key=lambda n: not n.is_listed):
        layers.append(nuisance)
        blocks.append(np.arange(size))
        reached.append(np.ones(size, dtype=bool))
    order = np.lexsort([np.arange(size), *blocks[::-1]])
    marks = np.zeros((size, len(layers), 3), dtype=bool)
    for index, (block, mask) in enumerate(zip(blocks, reached, strict=True)):
        last = np.zeros(size, dtype=int)
        np.maximum.at(last, block, rank := np.arange(size) + size * mask)
        marks[:, index, START] = np.diff(block[order], prepend=-1) != 0
        marks[:, index, ANCHOR] = (rank == last[block])[order]
        marks[:, index, REACHED] = mask[order]
    return Layout(order, tuple(layers), marks, order[marks[:, 0, START]] if layers else order)


def _most_levels(block: Array, codes: Array) -> int:
    """The most levels that one block has."""
    rows = np.flatnonzero(codes != KNOWN)
    return int(np.bincount(block[rows[np.unique(codes[rows], return_index=True)[1]]]).max())


def too_many(nuisances: Sequence[Nuisance], crossed: bool) -> InputError:
    if not crossed:
        return refuse(
            f"{', '.join(n.name for n in nuisances)} are too many to sum out together",
            "Keep to four continuous nuisances, or make some of them parameters.",
            "nuisance",
        )
    names = ", ".join(f"{n.name} (per {n.per})" for n in nuisances if n.per != RUN)
    return refuse(
        f"the groupings of {names} are crossed, with too many levels to sum out",
        "If one lies within another, as plates within days, give each plate a label of its own. "
        "Otherwise make the grouping with fewer levels a factor, with a parameter for each level.",
        "nuisance",
    )
