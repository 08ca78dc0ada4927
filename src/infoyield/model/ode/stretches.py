"""`Stretches`: pieces of a course, each from a state and a time of its own, up to a state event.

The solver knows only courses from time 0, so it is given other equations: y' = f(t + t0, y) + u,
where u is the inflow of infusions. Once the test of an event changes, every rate becomes 0. The
solver locates that as it does any threshold, and a clock that stops with the rest tells when.
"""

import ast
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from infoyield.arrays import Array
from infoyield.model.expressions import Formula, Function, Scope, reach, with_operands
from infoyield.model.ode.equations import Equations, given_up

Lets = Mapping[str, Formula]
Builder = Callable[[Lets, Equations], Lets]
"""Adds the states of equations with no schedule to some lets."""

# A space keeps these names apart from the user's.
BEGINNING, STOPPED, CLOCK, LATCH = "the beginning", "has stopped", "the clock", "the latch"
ZERO, ONE, MINUS_ONE = ast.Constant(0.0), ast.Constant(1.0), ast.Constant(-1.0)


@dataclass(frozen=True)
class Outset:
    """Where some cases stand: `states` and `inflows` are [state, case], `tests` [test, case]."""

    values: Mapping[str, Array]
    time: Array
    states: Array
    inflows: Array
    tests: Array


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
        self._states, self._has_tests = list(equations.rates), bool(tests)
        rates = {
            state: ast.BinOp(rate.tree, ast.Add(), _name(f"{state} inflow"))
            if state in infused
            else rate.tree
            for state, rate in equations.rates.items()
        }
        start = {state: Formula("", _name(f"{state} at first")) for state in rates}
        if tests:
            # Both clocks run backwards, where the guards on amounts and shares leave them alone.
            rates = {n: _if_stopped(ZERO, rate) for n, rate in {**rates, CLOCK: MINUS_ONE}.items()}
            changes: list[ast.expr] = [
                ast.IfExp(_name(f"test {at}"), ast.IfExp(test.tree, ZERO, ONE), test.tree)
                for at, test in enumerate(tests)
            ]
            if self._along in reach((name for test in tests for name in test.names), lets):
                # The time goes on, and could change a test back.
                rates[LATCH] = _if_stopped(MINUS_ONE, ZERO)
                changes.append(ast.Compare(_name(LATCH), [ast.Lt()], [ZERO]))
            stopped = ast.BoolOp(ast.Or(), changes) if len(changes) > 1 else changes[0]
            lets = {**lets, STOPPED: Formula("", stopped)}
            start |= {state: Formula("", ZERO) for state in rates if state not in start}
        shifted = {state: self._shifted(Formula("", rate)) for state, rate in rates.items()}
        self.lets = build(
            {name: self._shifted(let) for name, let in lets.items()},
            replace(equations, start=start, rates=shifted, schedule=None),
        )

    def advance(self, outset: Outset, cases: Array, spans: Array) -> tuple[Array, Array]:
        """The states of some `cases` after these `spans` of time, [state, reading], and how much of
        each span passed before a test changed. `cases` are in order, and each is among them."""
        counts = np.bincount(cases)
        # A case is named once for a whole column of its readings, so that less is to be sorted.
        height = -(-len(cases) // len(counts))
        widths = -(-counts // height)
        ranks = np.arange(len(cases)) - (np.cumsum(counts) - counts)[cases]
        places = ranks % height, (np.cumsum(widths) - widths)[cases] + ranks // height
        times = np.zeros((height, widths.sum()))
        times[places] = spans
        scope = self._scope(outset, np.repeat(np.arange(len(counts)), widths), times)
        states = np.array([scope[state][places] for state in self._states])
        return states, -scope[CLOCK][places] if self._has_tests else spans

    def given_up(self, outset: Outset, cases: Array, spans: Array) -> Array:
        """How far into its span each case ran out of steps; or NaN."""
        return given_up(self._scope(outset, cases, spans))

    def _scope(self, outset: Outset, cases: Array, spans: Array) -> Scope:
        values = {name: column[cases] for name, column in outset.values.items()}
        for state, first, inflow in zip(self._states, outset.states, outset.inflows, strict=True):
            values[f"{state} at first"] = first[cases]
            if state in self._infused:
                values[f"{state} inflow"] = inflow[cases]
        values |= {f"test {at}": 1.0 * test[cases] for at, test in enumerate(outset.tests)}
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


def _if_stopped(yes: ast.expr, no: ast.expr) -> ast.expr:
    return ast.IfExp(_name(STOPPED), yes, no)
