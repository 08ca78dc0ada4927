"""The order of variable elimination, and the rows arranged by it against draws.

A *layer* conditions on one level of one effect in every block, after which the blocks fall into
smaller ones. The order is greedy: an effect with one level in each block goes first, or else the
one whose levels have the fewest combinations of nodes. Nested groupings take a layer for each
effect. Crossed ones take a layer for each level of one grouping, so they must be small.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from infoyield.arrays import Array
from infoyield.errors import InputError, refuse
from infoyield.model.outcomes import Shape
from infoyield.model.priors.prior import Draws
from infoyield.model.random_effects.effects import (
    KNOWN,
    RUN,
    Levels,
    RandomEffect,
    connected_components,
)
from infoyield.model.runs import Runs, with_axes

MOST_NODES = 8192
"""Evaluations of each row, over all the layers."""
START, ANCHOR, REACHED = range(3)


@dataclass(frozen=True)
class EliminationOrder:
    """`order` puts the rows of each block together, in every layer.

    `marks` is [row in that order, layer, mark]: whether the row STARTs a block, whether it is the
    block's ANCHOR, whose factors the prior uses, and whether the layer's value has REACHED it.
    The anchor is the last such row in the original order. `tops` has the first row of each block.
    """

    order: Array
    layers: tuple[RandomEffect, ...]
    marks: Array
    tops: Array


def elimination_order(
    levels: Levels, per_run: Sequence[RandomEffect], size: int
) -> EliminationOrder:
    left, layers, blocks, reached = dict(levels), list[RandomEffect](), list[Array](), list[Array]()
    while left := {n: codes for n, codes in left.items() if (codes != KNOWN).any()}:
        block = connected_components(left, size)
        counts = {n: _most_levels(block, codes) for n, codes in left.items()}
        effect = min(
            left, key=lambda n: ((counts[n] > 1) * counts[n] * math.log(n.nodes), not n.is_listed)
        )
        chosen = np.full(size, KNOWN)
        np.maximum.at(chosen, block, left[effect])
        reached.append((left[effect] == chosen[block]) & (left[effect] != KNOWN))
        left[effect] = np.where(reached[-1], KNOWN, left[effect])
        layers.append(effect)
        blocks.append(block)
        if math.prod(max(2, n.nodes) for n in (*layers, *per_run)) > MOST_NODES:
            raise too_many([*levels, *per_run], crossed=len(layers) > len(set(layers)))
    for effect in sorted(per_run, key=lambda n: not n.is_listed):
        layers.append(effect)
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
    return EliminationOrder(
        order, tuple(layers), marks, order[marks[:, 0, START]] if layers else order
    )


def _most_levels(block: Array, codes: Array) -> int:
    """The most levels that one block has."""
    rows = np.flatnonzero(codes != KNOWN)
    return int(np.bincount(block[rows[np.unique(codes[rows], return_index=True)[1]]]).max())


def too_many(effects: Sequence[RandomEffect], crossed: bool) -> InputError:
    if not crossed:
        return refuse(
            f"{', '.join(n.name for n in effects)} are too many to sum out together",
            "Keep to four continuous nuisances, or make some of them parameters.",
            "nuisance",
        )
    names = ", ".join(f"{n.name} (per {n.per})" for n in effects if n.per != RUN)
    return refuse(
        f"the groupings of {names} are crossed, with too many levels to sum out",
        "If one lies within another, as plates within days, give each plate a label of its own. "
        "Otherwise make the grouping with fewer levels a factor, with a parameter for each level.",
        "nuisance",
    )


@dataclass(frozen=True)
class Cells:
    """Rows against draws, in a form that can be cut up, widened by nodes and picked from.

    Every array broadcasts to [row, *shape]; a vector has its shares on an axis before those.

    `values` are factors, parameters and the effects of outer layers. `marks` are those of an
    `EliminationOrder`, for the layers that are left. Blocks are those of the first of them.
    """

    values: Mapping[str, Array]
    outcomes: Mapping[str, Array]
    sides: Mapping[str, Array]
    counts: Array
    marks: Array
    shape: Shape

    @staticmethod
    def of(draws: Draws, runs: Runs, marks: Array, shape: Shape) -> "Cells":
        axes = len(shape)

        def columns(table: Mapping[str, Array]) -> dict[str, Array]:
            return {name: with_axes(column, axes) for name, column in table.items()}

        drawn = {
            name: v[:, None] if v.ndim > axes else v.reshape((1,) * (1 + axes - v.ndim) + v.shape)
            for name, v in draws.items()
        }
        values, counts = columns(runs.settings) | drawn, with_axes(runs.counts, axes)
        return Cells(values, columns(runs.outcomes), columns(runs.sides), counts, marks, shape)

    @property
    def size(self) -> int:
        return len(self.marks) * math.prod(self.shape)

    @cached_property
    def starts(self) -> Array:
        """The first row of each block. Past the last layer, each row is a block."""
        return np.flatnonzero(self.marks[:, :1, START].all(axis=1))

    @cached_property
    def lengths(self) -> Array:
        return np.diff(self.starts, append=len(self.marks))

    def _changed(self, change: Callable[[Array], Array], marks: Array, shape: Shape) -> "Cells":
        def table(arrays: Mapping[str, Array]) -> dict[str, Array]:
            return {
                name: np.stack([*map(change, a)]) if a.ndim > 1 + len(self.shape) else change(a)
                for name, a in arrays.items()
            }

        tables = table(self.values), table(self.outcomes), table(self.sides)
        return Cells(*tables, change(self.counts), marks, shape)

    def rows(self, which: slice | Array) -> "Cells":
        return self._changed(lambda a: a[which] if len(a) > 1 else a, self.marks[which], self.shape)

    def along(self, axis: int, part: slice) -> "Cells":
        """A part of one axis of the shape."""
        index = (*[slice(None)] * (1 + axis), part)
        shape = (*self.shape[:axis], part.stop - part.start, *self.shape[axis + 1 :])
        return self._changed(lambda a: a[index] if a.shape[1 + axis] > 1 else a, self.marks, shape)

    def widened(self, nodes: int) -> "Cells":
        """With a new first axis in the shape."""
        return self._changed(lambda a: a[:, None], self.marks, (nodes, *self.shape))

    def inward(self, name: str, values: Array, reached: Array) -> "Cells":
        """Past the first layer, whose effect has these `values`, [block, *shape]."""
        if len(values) > 1:
            values = np.repeat(values, self.lengths, axis=0)
        if name in self.values and not reached.all():
            values = np.where(with_axes(reached, len(self.shape)), values, self.values[name])
        return replace(self, values={**self.values, name: values}, marks=self.marks[:, 1:])

    def row_by_row(self) -> "Cells":
        """With each row a block of its own."""
        return replace(self, marks=self.marks[:, :0])

    def only(self, cases: Array) -> "Cells":
        """Some *cases*, which are flat positions in [block, *shape], as the cases of new cells."""
        block, *place = np.unravel_index(cases, (len(self.starts), *self.shape))
        starts, lengths = self.starts[block], self.lengths[block]
        shape: Shape
        if self._alike:  # one block, with the cases along the last axis, where NumPy is quickest
            rows, shape = starts + np.arange(lengths[0])[:, None], (len(cases),)
            marks = self.marks[: lengths[0]]
        else:
            rows = np.repeat(starts - lengths.cumsum() + lengths, lengths) + np.arange(
                lengths.sum()
            )
            marks, place, shape = self.marks[rows], [np.repeat(p, lengths) for p in place], ()

        def picked(a: Array) -> Array:
            found = a[
                tuple(i if n > 1 else 0 for i, n in zip((rows, *place), a.shape, strict=True))
            ]
            return np.reshape(found, (1,) * (rows.ndim - found.ndim) + found.shape)

        return self._changed(picked, marks, shape)

    @cached_property
    def _alike(self) -> bool:
        """Whether every block has the same marks."""
        if (self.lengths != self.lengths[0]).any():
            return False
        marks = self.marks.reshape(len(self.starts), -1)
        return bool((marks == marks[0]).all())


def totals(terms: Array, starts: Array) -> Array:
    """The sums of the stretches of `terms` that begin at `starts`."""
    if len(starts) == len(terms):
        return terms
    lengths = np.diff(starts, append=len(terms))
    if (lengths == lengths[0]).all():
        return np.asarray(terms.reshape(len(starts), -1, *terms.shape[1:]).sum(axis=1))
    return np.add.reduceat(terms, starts, axis=0)
