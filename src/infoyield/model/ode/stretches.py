"""`Stretches`: pieces of a course, each from a state and a time of its own, up to a state event.

The solver knows only courses from time 0, so it is given other equations: y' = f(t + t0, y) + u,
where u is the inflow of infusions. It stops where the test of an event turns true, and also where
one turns false, so that the event may happen again.
"""

import ast
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from infoyield.arrays import Array
from infoyield.model.expressions import Formula, Function, Scope, with_operands
from infoyield.model.ode.equations import Equations, given_up, solver_of

Lets = Mapping[str, Formula]
Builder = Callable[[Lets, Equations], Lets]
"""Adds the states of equations with no schedule to some lets."""

BEGINNING = "the beginning"
"""A space keeps this name, and those below, apart from the user's."""


@dataclass(frozen=True)
class Outset:
    """Where some cases stand: `states` and `inflows` are [state, case]."""

    values: Mapping[str, Array]
    time: Array
    states: Array
    inflows: Array


class Stretches:
    """`infused` names the states that may have an inflow, and `tests` are those of events."""

    def __init__(
        self,
        equations: Equations,
        lets: Lets,
        infused: Collection[str],
        tests: Sequence[Formula],
        build: Builder,
        functions: Mapping[str, Function],
    ) -> None:
        self._along, self._functions, self._infused = equations.along, functions, infused
        self._states = list(equations.rates)
        rates = {
            state: ast.BinOp(rate.tree, ast.Add(), _name(f"{state} inflow"))
            if state in infused
            else rate.tree
            for state, rate in equations.rates.items()
        }
        start = {state: Formula("", _name(f"{state} at first")) for state in rates}
        ended = (Formula("", ast.UnaryOp(ast.Not(), test.tree)) for test in tests)
        triggers = tuple(map(self._shifted, (*tests, *ended)))
        shifted = {state: self._shifted(Formula("", rate)) for state, rate in rates.items()}
        self.lets = build(
            {name: self._shifted(let) for name, let in lets.items()},
            replace(equations, start=start, rates=shifted, schedule=None, triggers=triggers),
        )

    def advance(self, outset: Outset, cases: Array, spans: Array) -> tuple[Array, Array]:
        """The states of some `cases` after these `spans` of time, [state, reading], and how much of
        each span passed before a stop or a failure. `cases` are in order, and none is absent."""
        counts = np.bincount(cases)
        # A case is named once for a whole column of its readings, so that less is to be sorted.
        height = -(-len(cases) // len(counts))
        widths = -(-counts // height)
        ranks = np.arange(len(cases)) - (np.cumsum(counts) - counts)[cases]
        places = ranks % height, (np.cumsum(widths) - widths)[cases] + ranks // height
        times = np.zeros((height, widths.sum()))
        times[places] = spans
        scope = self._scope(outset, np.repeat(np.arange(len(counts)), widths), times)
        solver, arguments = solver_of(self.lets)
        states, reached = solver.until_stopped([scope.evaluate(node) for node in arguments])
        return states[:, *places], reached[places]

    def given_up(self, outset: Outset, cases: Array, spans: Array) -> Array:
        """How far into its span each case ran out of steps; or NaN."""
        return given_up(self._scope(outset, cases, spans))

    def _scope(self, outset: Outset, cases: Array, spans: Array) -> Scope:
        values = {name: column[cases] for name, column in outset.values.items()}
        for state, first, inflow in zip(self._states, outset.states, outset.inflows, strict=True):
            values[f"{state} at first"] = first[cases]
            if state in self._infused:
                values[f"{state} inflow"] = inflow[cases]
        values |= {BEGINNING: outset.time[cases], self._along: spans}
        return Scope(values, self.lets, self._functions)

    def _shifted(self, formula: Formula) -> Formula:
        def shifted(node: ast.expr) -> ast.expr:
            if isinstance(node, ast.Name) and node.id == self._along:
                return ast.BinOp(node, ast.Add(), _name(BEGINNING))
            return with_operands(node, shifted)

        return Formula("", shifted(formula.tree)) if self._along in formula.names else formula


def _name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())
