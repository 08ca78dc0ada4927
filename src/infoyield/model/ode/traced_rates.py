"""The rates on an expression graph: their values, their Jacobian, and where they switch.

Each is traced once, on inputs of its own, and then copied onto whichever nodes it is asked about.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from infoyield.arrays import Array
from infoyield.model.expressions import Formula, Function, reach
from infoyield.model.expressions.derivatives import jacobian
from infoyield.model.expressions.graph import (
    Evaluator,
    ExpressionGraph,
    Node,
    maximum,
    minimum,
    needed,
    substituted,
    where,
)
from infoyield.model.expressions.monotonicity import STEEP_FUNCTIONS
from infoyield.model.expressions.tracing import Tracer
from infoyield.model.ode.rates import INSIDE, SLACK, Rates, Turn, just_after

PARTIAL = ("sqrt", "power", "log", "log2", "log10", "logit", "opaque")
"""The operations that may be undefined just below 0."""


@dataclass(frozen=True)
class Point:
    """A place on a course, with the rates' tests as they are `held` through the step."""

    time: Node
    states: Sequence[Node]
    held: Sequence[Node] = ()


class TracedRates:
    """Its inputs are the constants, under their own names, and "#end", the course's length."""

    def __init__(self, rates: Rates) -> None:
        self.rates, self.graph = rates, ExpressionGraph()
        self.end = self.graph.input("#end")
        trees = (*rates.trees, *rates.triggers)
        used = reach((name for tree in trees for name in Formula("", tree).names), rates.lets)
        moving = {rates.along, *rates.states, *rates.lets}
        self._constants = {name: self.graph.input(name) for name in used if name not in moving}
        self._own = Point(
            self.graph.input("#moment"),
            self.inputs("point"),
            [self.graph.input(f"#test {at}") for at in range(len(rates.tests))],
        )
        self._peaks = self.inputs("size")
        self._plain = [*map(self._tracer(self._own).trace, rates.trees)]

    def inputs(self, name: str) -> list[Node]:
        """One for each state."""
        return [self.graph.input(f"#{name} {at}") for at in range(len(self.rates.states))]

    def held(self, time: Node, states: Sequence[Node]) -> Point:
        """With the tests as they stand from this time on. Held so, they leave the rates no jump."""
        tracer = self._tracer(Point(just_after(time, self.end), states))
        return Point(time, states, [tracer[name] for name in self.rates.tests])

    def triggers(self, time: Node, states: Sequence[Node]) -> list[Node]:
        tracer = self._tracer(Point(just_after(time, self.end), states))
        return [abs(tracer.trace(tree)) > 0 for tree in self.rates.triggers]

    def slopes(self, point: Point, peaks: Sequence[Node]) -> list[Node]:
        """A root of a state that has overshot 0 by a negligible share of its peak is taken at 0."""
        return self._moved(self._mended, point, peaks)

    def jacobian(self, point: Point) -> list[dict[int, Node]]:
        """Sparse rows, with the time as a last column. An infinite slope counts as none."""
        entries = iter(self._moved([a for row in self._jacobian for a in row.values()], point))
        return [{at: next(entries) for at in row} for row in self._jacobian]

    def next_switch(self, time: Node) -> Node:
        """The first that comes after the time, or the end."""
        after, stop = just_after(time, self.end), self.end
        early = self._tracer(Point(after, self._own.states))
        for turn in self.rates.switches.turns:
            before = stop * (1 - INSIDE)
            share = _share(turn, early, self._tracer(Point(before, self._own.states)))
            comes = (share >= 0) & (share < 1) & (before > after)
            stop = where(comes, after + share * (before - after), stop)
        return stop

    def first_crossing(self, first: Point, last: Point) -> Node:
        """About what share of the way the first threshold lies; infinite if none does."""
        ends = self._tracer(first), self._tracer(last)
        shares = (_share(threshold, *ends) for threshold in self.rates.switches.thresholds)
        crossed = (where((share >= 0) & (share <= 1), share, np.inf) for share in shares)
        return minimum(self.graph.constant(np.inf), *crossed)

    def may_recross(self, first: Point, last: Point, peaks: Sequence[Node]) -> Node:
        """Whether a threshold may be crossed and crossed back between two points: the tangent to
        its gap at one end reaches 0, and the other end shows that the gap does not just level off.
        """
        own, found = self._own, self.graph.constant(0)
        thresholds, speeds = self.rates.switches.thresholds, [*self._mended, found + 1]
        lines = [self._tracer(own).trace(threshold.line) for threshold in thresholds]
        rows = jacobian(lines, [*own.states, own.time])
        for threshold, line, row in zip(thresholds, lines, rows, strict=True):
            slope = sum((a * speeds[at] for at, a in row.items()), self.graph.constant(0))
            (a, early), (b, late) = (self._moved([line, slope], p, peaks) for p in (first, last))
            below = self.graph.apply("floor", a)
            for level in (below, below + 1) if threshold.wraps else (0.0,):
                side = where(a < level, -1, 1)
                before, after = side * (a - level), side * (b - level)
                leaving, arriving = (side * (last.time - first.time) * s for s in (early, late))
                chord = after - before
                found |= (before + leaving < 0) & ((arriving > 0) | (arriving < chord))
                found |= (after < arriving) & ((leaving < 0) | (leaving > chord))
        return found

    def cannot_run_out(self, point: Point) -> dict[int, Node]:
        """For each state that is in a divisor or a power in its own rate, whether that rate stops
        falling at 0. It may do so too late for any stage of a step to see, as x/(Km + x) does."""
        found = {}
        for at, (state, rate) in enumerate(zip(self._own.states, self._plain, strict=True)):
            inner = [
                node.operands[-1 if node.operation == "divide" else 0]
                for node in needed([rate])
                if node.operation in ("divide", "power")
            ]
            if any(node is state for node in needed(inner)):
                emptied = substituted([rate], {state: self.graph.constant(0)})
                found[at] = self._moved(emptied, point)[0] >= 0
        return found

    def may_regrow(self, at: int) -> bool:
        """Whether a state's rate is a multiple of it, by a factor that the time or another state
        may turn from a loss to a gain. The least remnant of such a state matters."""
        own, nodes = self._own, needed([self._plain[at]])
        multiples = {own.states[at], self.graph.constant(0)}
        for node in nodes:
            has = [operand in multiples for operand in node.operands]
            if (
                (node.operation in ("multiply", "negative") and any(has))
                or (node.operation in ("add", "subtract") and all(has))
                or (node.operation == "divide" and has[0])
                or (node.operation == "where" and all(has[1:]))
            ):
                multiples.add(node)
        others = {own.time, *own.held, *own.states} - {own.states[at]}
        return self._plain[at] in multiples and not others.isdisjoint(nodes)

    def steepness(self, first: Point, last: Point) -> Node:
        """The most that an exponent, or the log of a power, moves between two points."""
        exponents = [
            self.graph.apply("log", abs(node)) if node.operation == "power" else node.operands[0]
            for node in needed(self._plain)
            if node.operation in (*STEEP_FUNCTIONS, "power")
        ]
        ends = zip(self._moved(exponents, first), self._moved(exponents, last), strict=True)
        moves = (where(a.equals(b) | ~(a.equals(a) | b.equals(b)), 0, abs(b - a)) for a, b in ends)
        return maximum(self.graph.constant(0), *moves)

    @cached_property
    def _jacobian(self) -> list[dict[int, Node]]:
        rows = jacobian(self._plain, [*self._own.states, self._own.time])
        if not self._partial:
            return rows
        return [{at: where(a.is_finite(), a, 0) for at, a in row.items()} for row in rows]

    @cached_property
    def _partial(self) -> list[Node]:
        return [node for node in needed(self._plain) if node.operation in PARTIAL]

    @cached_property
    def _mended(self) -> list[Node]:
        lifted = {
            state: where((state < 0) & (state >= -10 * SLACK * peak), 0, state)
            for state, peak in zip(self._own.states, self._peaks, strict=True)
        }
        operands = [operand for node in self._partial for operand in node.operands]
        spare = dict(zip(operands, substituted(operands, lifted), strict=True))

        def rebuilt(node: Node, operands: list[Node]) -> Node:
            if node.operation not in PARTIAL or all(spare[a] is a for a in node.operands):
                return self.graph.like(node, operands)
            others = [spare[a] for a in node.operands]
            if node.operation == "opaque":
                return self.graph.opaque(_Retried(node.detail), *operands, *others)
            first, *rest = operands
            return self.graph.like(node, [where(first < 0, others[0], first), *rest])

        return substituted(self._plain, {}, rebuilt)

    def _moved(self, nodes: Sequence[Node], point: Point, peaks: Sequence[Node] = ()) -> list[Node]:
        own = self._own
        olds = [own.time, *own.states, *own.held, *self._peaks]
        news = [point.time, *point.states, *point.held, *peaks]
        return substituted(nodes, dict(zip(olds, news, strict=False)))

    def _tracer(self, point: Point) -> Tracer:
        rates = self.rates
        values = self._constants | {rates.along: point.time}
        values |= zip(rates.states, point.states, strict=True)
        values |= zip(rates.tests, point.held, strict=False)
        return Tracer(self.graph, values, rates.lets, rates.functions)


@lru_cache(maxsize=256)
def switch_times(rates: Rates) -> Evaluator:
    """`TracedRates.next_switch` over arrays, after the input "#time"."""
    traced = TracedRates(rates)
    return Evaluator([traced.next_switch(traced.graph.input("#time"))])


def _share(turn: Turn, early: Tracer, late: Tracer) -> Node:
    """Of the way between two points, where a straight line would reach the next level."""
    first, last = early.trace(turn.line), late.trace(turn.line)
    level = first.graph.apply("floor", first) + (last > first) if turn.wraps else 0.0
    return (level - first) / (last - first)


@dataclass(frozen=True)
class _Retried:
    """Calls a function with the first half of the operands and, where that fails, the second."""

    function: Function

    def __call__(self, *operands: Array) -> Array:
        found = self.function(*operands[: len(operands) // 2])
        if not (failed := np.isnan(found)).any():
            return np.asarray(found)
        again = np.asarray(self.function(*operands[len(operands) // 2 :]))
        return np.where(failed, again, found)
