"""Formulas and distributions to first order in the parameters, by the chain rule.

    d f / d z = sum over parameters of (df / d theta) (d theta / d z)
    d log p(y) / d z = sum over the law's arguments a of (d log p(y) / da) (da / dz)

df / d theta is symbolic, from the expression graph. Formulas that the graph cannot see into, such
as users' functions and the states of equations, take differences instead: a solver is quickest,
and its error smoothest, with all the points in one call.
"""

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from infoyield.arrays import Array
from infoyield.measures.differences import Tangents
from infoyield.model.distributions import Distribution, LogNormal, Normal
from infoyield.model.distributions.discrete import Poisson
from infoyield.model.expressions import Formula, Function, Scope, reach
from infoyield.model.expressions.derivatives import jacobian
from infoyield.model.expressions.evaluation import OdeState
from infoyield.model.expressions.graph import Evaluator, ExpressionGraph, needed
from infoyield.model.expressions.tracing import Tracer

_Program = tuple[Evaluator, dict[str, list[str]]]
"""It gives the formulas' values, and then each one's derivatives by the names listed for it."""


class FormulaSlopes:
    """Named formulas, differentiated once for each set of names that are given and that move."""

    def __init__(
        self,
        trees: Mapping[str, ast.expr],
        lets: Mapping[str, Formula],
        functions: Mapping[str, Function],
    ) -> None:
        self._trees, self._lets, self._functions = trees, lets, functions
        self._programs: dict[tuple[tuple[str, ...], ...], _Program | None] = {}

    def __call__(self, given: Tangents) -> Tangents:
        """Symbolic if they can be, or else by differences."""
        if found := self.symbolic(given, {}):
            return found
        scope = Scope(given.nearby, self._lets, self._functions)
        with np.errstate(all="ignore"):
            return given.differenced({n: scope.evaluate(t) for n, t in self._trees.items()})

    def symbolic(self, given: Tangents, fixed: Mapping[str, Array]) -> Tangents | None:
        """None if a formula is opaque, or has a finite value whose derivative is not finite.
        `fixed` are the values of further names."""
        inputs = {**fixed, **given.values}
        if (key := (tuple(inputs), tuple(given.slopes))) not in self._programs:
            self._programs[key] = self._differentiated(*key)
        if not (program := self._programs[key]):
            return None
        evaluate, uses = program
        with np.errstate(all="ignore"):
            found = iter(evaluate(inputs))
            values = dict(zip(self._trees, found, strict=False))
            slopes = {
                formula: given.chained(dict(zip(names, found, strict=False)))
                for formula, names in uses.items()
            }
        for formula, own in slopes.items():
            if not (is_finite := np.isfinite(own)).all():
                if (np.isfinite(values[formula]) & ~is_finite).any():
                    return None
                own[~is_finite] = 0
        return given.holding(values, slopes)

    def _differentiated(self, names: Sequence[str], moving: Sequence[str]) -> _Program | None:
        used = reach((n for t in self._trees.values() for n in Formula("", t).names), self._lets)
        if any(isinstance(self._lets[n].tree, OdeState) for n in used if n in self._lets):
            return None
        graph = ExpressionGraph()
        tracer = Tracer(graph, {n: graph.input(n) for n in names}, self._lets, self._functions)
        outputs = [tracer.trace(tree) for tree in self._trees.values()]
        if any(node.operation == "opaque" for node in needed(outputs)):
            return None
        rows = jacobian(outputs, [graph.input(name) for name in moving])
        uses = {
            formula: [moving[at] for at in row]
            for formula, row in zip(self._trees, rows, strict=True)
            if row
        }
        return Evaluator([*outputs, *(node for row in rows for node in row.values())]), uses


@dataclass(frozen=True, eq=False)
class LinearisedLaw:
    """A distribution, [row, 1, *shape], with the tangents of its `arguments`: all the arrays in
    it, named by their positions."""

    law: Distribution
    arguments: Tangents

    @staticmethod
    def by_differences(nearby: Distribution, given: Tangents) -> "LinearisedLaw":
        """From the distribution at the values that are `nearby` the given ones."""
        arguments = given.differenced(numbered_arguments(nearby))
        return LinearisedLaw(with_arguments(nearby, arguments.values), arguments)

    def slopes(self, function: Callable[[Any], Array]) -> Array:
        """Of any function of the distribution, by differences in its arguments alone. The result
        broadcasts to [..., direction, *shape]."""
        found = function(with_arguments(self.law, self.arguments.nearby))
        return self.arguments.differenced({"": found}).slopes.get("", np.zeros(()))

    def scores(self, readings: Array) -> Array:
        """The slopes of the log density. They are exact for the commonest families."""
        law, slopes = self.law, self.arguments.slopes
        if isinstance(law, LogNormal):
            law, readings = law.of_log(), np.log(readings)
        if isinstance(law, Normal):
            misses = (readings - law.mean) / law.sd
            scores = misses * (slopes.get("0", 0) / law.sd)
            return scores + (misses**2 - 1) * (slopes["1"] / law.sd) if "1" in slopes else scores
        if isinstance(law, Poisson):
            return (np.where(readings == 0, 0, readings / law.mean) - 1) * slopes.get("0", 0)
        return self.slopes(lambda near: near.log_density(readings))


def numbered_arguments(law: Distribution) -> dict[str, Array]:
    found: dict[str, Array] = {}
    law.map(lambda argument: found.setdefault(str(len(found)), argument))
    return found


def with_arguments(law: Distribution, arguments: Mapping[str, Array]) -> Distribution:
    waiting = iter(arguments.values())
    return law.map(lambda _: next(waiting))
