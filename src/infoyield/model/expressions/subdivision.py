"""Adaptive subdivision by interval bounds: where along a line do formulas have narrow features?

A method that only samples a formula can stride over a pulse. Here the line is halved until, on each
piece, the bounds of every curved operation show that it

1. moves through only a part of its whole range, and
2. is nowhere much larger than at the piece's ends, nor falls far from an end that is a peak.

So no pulse or steep front is left inside a piece, whatever its shape or width. Each operation is
held to its own range, so a faint pulse is found beside a large trend. A solver or a quadrature rule
that stops at the last cuts made meets the feature, and its own error control does the rest. That
is as sure as the bounds are: `intervals` says where they are only estimates.

Moore, Kearfott and Cloud (2009), Introduction to Interval Analysis, chapter 6.
"""

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from infoyield.arrays import BLOCK, Array, blocks
from infoyield.model.expressions.intervals import Enclosure, Graph

Path = Callable[[Array, Array], Mapping[str, Array]]
"""From cases, [piece], and places, [place, piece], to the moving values there."""

PART = 0.4
"""Of its whole range, the most that an operation may move on one piece."""
RISE, FAINT = 2.0, 1e-9
"""It may be so many times as large as at the ends, plus this share of its greatest size."""
SLIGHT = 0.02
CUT = 0.4857
"""Just off the middle, so that cuts do not keep time with a pulse that repeats."""
FINEST = 2.3e-16
"""A piece that is so narrow, for its place, holds no further floating-point number."""
AT_ONCE = 1 << 17
"""Pieces, beyond which the cases take turns."""


@dataclass(frozen=True)
class Features:
    """Each lies at a place in one of the cases, and has about such a width. `is_lost` marks the
    cases that have too many to find them all."""

    cases: Array
    places: Array
    widths: Array
    is_lost: Array

    @staticmethod
    def none(count: int) -> "Features":
        return Features(np.zeros(0, int), np.zeros(0), np.zeros(0), np.zeros(count, bool))

    @staticmethod
    def gathered(parts: Sequence["Features"], owners: Array) -> "Features":
        """All those of the `parts`, with each case replaced by its owner."""
        columns = zip(*((part.cases, part.places, part.widths) for part in parts), strict=True)
        cases, places, widths = map(np.concatenate, columns)
        is_lost = np.bincount(owners, sum(part.is_lost for part in parts)) > 0
        return Features(owners[cases], places, widths, is_lost)

    def narrower(self, width: float) -> "Features":
        kept = self.widths < width
        return Features(self.cases[kept], self.places[kept], self.widths[kept], self.is_lost)

    def shared(self, kinds: Array) -> "Features":
        """For new cases, each like one of these or, at -1, with no features."""
        sizes = np.bincount(self.cases, minlength=len(self.is_lost) + 1)
        cases = np.repeat(np.arange(len(kinds)), counts := sizes[kinds])
        rank = np.arange(len(cases)) - (counts.cumsum() - counts)[cases]
        own = np.argsort(self.cases, kind="stable")[(sizes.cumsum() - sizes)[kinds[cases]] + rank]
        return Features(
            cases, self.places[own], self.widths[own], np.r_[self.is_lost, False][kinds]
        )


def picked(constants: Mapping[str, Array], cases: Array) -> dict[str, Array]:
    return {name: a[..., cases] if a.ndim else a for name, a in constants.items()}


def curved(graph: Graph) -> list[str]:
    """The operations that can be narrower than their operands. A wave is as wide as its gaps, so
    only what is made of it can be missed."""

    def is_curved(name: str) -> bool:
        moves = [operand in graph.sources for operand in graph.operands[name]]
        match graph.operations[name]:
            case ast.BinOp(op=ast.Mult()):
                return all(moves)
            case ast.BinOp(op=ast.Div()):
                return moves[1]
            case ast.BinOp(op=ast.Add() | ast.Sub() | ast.Mod()) | ast.UnaryOp():
                return False
            case ast.Call(ast.Name("sin" | "cos")):
                return False
        return not graph.is_opaque(name)

    inside = set[str]()  # the products within a ratio of differences, whose poles it may cancel
    for name in reversed(graph.operations):
        if name in inside or all(graph.has_difference(name)):
            inside.update(own for own in graph.operands[name] if graph.has_difference(own)[1])
    return [name for name in graph.operations if is_curved(name) and name not in inside]


def subdivide(
    graph: Graph,
    watched: Sequence[str],
    constants: Mapping[str, Array],
    path: Path,
    first: Array,
    most: int,
    slight: float = SLIGHT,
    unit: float = FINEST,
) -> Features:
    """The features of the `watched` operations. Cases lie along the last axis of the constants, and
    of their `first` pieces, [end, piece, case]. A case is lost if more than the `most` pieces need
    halving at once. A move by a `slight` share of an operation's size is no feature. Places nearer
    0 than the `unit` get no more digits than it has."""
    count = first.shape[2]
    search = _Search(graph, watched, constants, path, count, slight, unit)
    is_lost = np.zeros(count, dtype=bool)
    cases, ends = np.tile(np.arange(count), first.shape[1]), first.reshape(2, -1).astype(float)
    found = [(cases[:0], ends[0, :0], ends[0, :0])]
    waiting = [search.judged(cases, ends, None)] if watched else []
    while waiting:
        pieces = waiting.pop()
        going = pieces.is_rough.any(axis=0)
        is_lost |= np.bincount(pieces.cases[going], minlength=count) > most
        pieces = pieces[going & ~is_lost[pieces.cases]]
        cases, (lows, highs) = pieces.cases, pieces.ends
        if len(cases) > max(most, AT_ONCE):
            is_early = cases <= (cases.min() + cases.max()) // 2
            waiting += [pieces[is_early], pieces[~is_early]]
        elif len(cases):
            cuts = lows + CUT * (highs - lows)
            ends = np.concatenate([lows, cuts, cuts, highs]).reshape(2, -1)
            waiting.append(halves := search.judged(np.tile(cases, 2), ends, pieces))
            still = halves.is_rough.reshape(len(watched), 2, -1).any(axis=1)
            is_last = (pieces.is_rough & ~still).any(axis=0)
            found.append((cases[is_last], cuts[is_last], (highs - lows)[is_last]))
    cases, places, widths = map(np.concatenate, zip(*found, strict=True))
    return Features(cases, places, widths, is_lost)


@dataclass(frozen=True)
class _Pieces:
    """`ends` are [end, piece], and the rest [operation, piece]: whether a feature may lie inside,
    the greater size at the ends, and whether that end stood out as a peak when it was cut."""

    cases: Array
    ends: Array
    is_rough: Array
    at_ends: Array
    is_on_peak: Array

    def __getitem__(self, kept: Array) -> "_Pieces":
        return _Pieces(*(getattr(self, f.name).compress(kept, axis=-1) for f in fields(self)))


@dataclass(frozen=True)
class _Search:
    graph: Graph
    names: Sequence[str]
    constants: Mapping[str, Array]
    path: Path
    count: int
    slight: float
    unit: float

    @cached_property
    def seen(self) -> Array:
        """[3, operation, case]: so far, the greatest value, minus the least, the greatest size."""
        return np.full((3, len(self.names), self.count), -np.inf)

    def judged(self, cases: Array, ends: Array, wholes: _Pieces | None) -> _Pieces:
        """The first halves of the `wholes` and then their second, or the first pieces of all."""
        moves, heights, at_ends = self._measured(cases, ends)
        most, least, size = self.seen.take(cases, axis=2)
        is_rough = moves > np.maximum(PART * (most + least), self.slight * size)
        is_rough |= heights > RISE * at_ends + FAINT * size
        is_on_peak = np.zeros_like(is_rough)
        if wholes:
            before, was_on_peak = np.tile(wholes.at_ends, 2), np.tile(wholes.is_on_peak, 2)
            is_on_peak = (at_ends > RISE * before + FAINT * size) | was_on_peak & (
                at_ends == before
            )
            is_rough |= is_on_peak & (moves > PART * at_ends)
        can_halve = ends[1] - ends[0] > FINEST * np.maximum(np.abs(ends[1]), self.unit)
        return _Pieces(cases, ends, is_rough & (at_ends < np.inf) & can_halve, at_ends, is_on_peak)

    def _measured(self, cases: Array, ends: Array) -> Array:
        """[3, operation, piece]: bounds on its move and its size, and its size at the ends."""
        found = np.zeros((3, len(self.names), len(cases)))
        for part in blocks(len(cases), 1, BLOCK // 4):
            own = cases[part]
            given = picked(self.constants, own)
            places = np.vstack([ends[:, part], ends[:, part].mean(axis=0)])
            enclosure = self.graph.enclose({**given, **self.path(own, places)})
            sizes = _sizes(self.graph, enclosure)
            for index, name in enumerate(self.names):
                if name in sizes:
                    values, (low, high) = enclosure.values[name][:2], enclosure.bounds[name]
                    size = np.fmax(np.fmax(*sizes[name][:2]), 0)
                    found[:, index, part] = np.broadcast_arrays(
                        high - low, np.fmax(high, -low), size
                    )
                    extremes = np.array([np.fmax(*values), -np.fmin(*values), size])
                    extremes[~np.isfinite(extremes)] = -np.inf
                    for seen, extreme in zip(self.seen[:, index], extremes, strict=True):
                        np.maximum.at(seen, own, extreme)
        return found


def _sizes(graph: Graph, enclosure: Enclosure) -> dict[str, Array]:
    """At the ends, as if no terms cancelled. Bounds do not see them cancel, so they can only be
    made small against this."""
    sizes = {n: np.abs(a) for n, a in enclosure.values.items() if a.dtype.kind != "U"}
    for name, node in graph.operations.items():
        first, last = graph.operands[name][0], graph.operands[name][-1]
        match node:
            case ast.BinOp(op=ast.Add() | ast.Sub()) if {first, last} <= graph.sources.keys():
                sizes[name] = sizes[first] + sizes[last]
            case ast.BinOp(op=ast.Mult()):
                sizes[name] = sizes[first] * sizes[last]
            case ast.BinOp(op=ast.Div()):
                sizes[name] = sizes[first] / np.abs(enclosure.values[last])
    return sizes
