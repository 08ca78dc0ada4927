"""`Equations`, as a study file has them, and their states as lets."""

import ast
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from infoyield.arrays import Array
from infoyield.model.formulas import Formula, Function, Law, Scope, in_order, reach, with_operands
from infoyield.model.formulas.evaluation import State
from infoyield.model.ode.linear import is_linear
from infoyield.model.ode.pulses import hidden_functions
from infoyield.model.ode.rates import Rates
from infoyield.model.ode.switches import find_switches
from infoyield.model.ode.system import System

LOGARITHMS = ("log", "log2", "log10", "logit")
DEPTH, LOGGED_DEPTH = 1e-18, 1e-250
"""The share of its peak down to which a state keeps its relative precision: far more if a
prediction takes its logarithm."""


@dataclass(frozen=True, eq=False)
class Equations:
    """`start` and `rates` have the same states. `end` is the latest time that may be proposed."""

    along: str
    end: float
    start: Mapping[str, Formula]
    rates: Mapping[str, Formula]

    @property
    def formulas(self) -> list[Formula]:
        return [*self.start.values(), *self.rates.values()]

    def inputs(self, lets: Mapping[str, Formula]) -> list[str]:
        """Every name that the solution depends on."""
        return reach((name for formula in self.formulas for name in formula.names), lets)


@dataclass(frozen=True, eq=False)
class _Solver(System):
    equations: Equations


def with_states(
    lets: Mapping[str, Formula],
    equations: Equations | None,
    laws: Iterable[Law],
    functions: Mapping[str, Function],
) -> Mapping[str, Formula]:
    """The lets, and one more for each state. `laws` are the predictions that will read them.

    Each part of a rate that stays the same along the course becomes an argument of the states, so
    that it is worked out once, and so that a state names all that it depends on.
    """
    if equations is None:
        return lets
    states = tuple(equations.rates)
    inside = reach((name for rate in equations.rates.values() for name in rate.names), lets)
    moving = {name for name in inside if {equations.along, *states} & set(reach([name], lets))}
    constants: dict[str, ast.expr] = {}
    tests: dict[str, Formula] = {}

    def hoisted(node: ast.expr) -> ast.expr:
        name = ast.dump(node)
        if not isinstance(node, ast.Constant) and moving.isdisjoint(Formula("", node).names):
            constants[name] = node
        elif isinstance(node, ast.Compare):
            tests[name] = Formula("", with_operands(node, hoisted))
        else:
            return with_operands(node, hoisted)
        return ast.Name(name, ast.Load())

    trees = tuple(hoisted(equations.rates[state].tree) for state in states)
    inner = {n: Formula("", hoisted(lets[n].tree)) for n in inside if n in moving and n in lets}
    inner |= tests
    switches = find_switches(trees, inner, equations.along, states)
    logged = _logged(laws, lets, states)
    depths = np.array([[LOGGED_DEPTH if state in logged else DEPTH] for state in states])
    rates = Rates(
        equations.along,
        equations.end,
        states,
        trees,
        inner,
        tuple(tests),
        functions,
        switches,
        depths,
        is_linear(trees, inner, equations.along, states),
    )
    solver = _Solver(rates, tuple(constants), equations)
    starts = (equations.start[state].tree for state in states)
    arguments = [ast.Name(equations.along, ast.Load()), *starts, *constants.values()]
    solved = {
        name: Formula(name, State.of(solver, at, arguments)) for at, name in enumerate(states)
    }
    return {**lets, **solved}


def without_states(lets: Mapping[str, Formula]) -> tuple[dict[str, Formula], Equations | None]:
    """What `with_states` was given."""
    found = _solution(lets)
    plain = {name: let for name, let in lets.items() if not isinstance(let.tree, State)}
    return plain, found[0].equations if found else None


def is_one_leap(lets: Mapping[str, Formula]) -> bool:
    """Whether the equations are linear and have no switch, and so are quick to solve."""
    return bool((found := _solution(lets)) and found[0].rates.is_one_leap)


def functions_in_rates(lets: Mapping[str, Formula]) -> list[str]:
    """The user's functions that a rate calls with the time or a state."""
    return hidden_functions(found[0].rates) if (found := _solution(lets)) else []


def failure(scope: Scope) -> str:
    """In words, why the equations have no solution at a scope's one draw and run; or ""."""
    if not (found := _solution(scope.lets)):
        return ""
    with np.errstate(all="ignore"):
        return found[0].failure([scope.evaluate(argument) for argument in found[1]])


def given_up(scope: Scope) -> Array:
    """The time at which the solver ran out of steps, though there may be a solution; or NaN."""
    if not (found := _solution(scope.lets)):
        return np.asarray(np.nan)
    with np.errstate(all="ignore"):
        return found[0].given_up([scope.evaluate(argument) for argument in found[1]])


def _solution(lets: Mapping[str, Formula]) -> tuple[_Solver, list[ast.expr]] | None:
    for let in lets.values():
        if isinstance(let.tree, State) and isinstance(let.tree.solve, _Solver):
            return let.tree.solve, let.tree.arguments
    return None


def _logged(
    laws: Iterable[Law], lets: Mapping[str, Formula], states: Collection[str]
) -> Collection[str]:
    """The states whose decay, however deep, shows in some logarithm."""

    trees = [tree for law in laws for tree in law.trees]
    used = in_order((name for tree in trees for name in Formula("", tree).names), lets)
    named = {state: {state} for state in states}

    def vanishing(node: ast.AST) -> set[str]:
        if isinstance(node, ast.Name):
            return named.get(node.id, set())
        parts = [vanishing(n) for n in ast.iter_child_nodes(node) if isinstance(n, ast.expr)]
        is_sum = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub)
        return set() if is_sum and not all(parts) else set().union(*parts)

    for name in used:
        named[name] = vanishing(lets[name].tree)
    return {
        state
        for tree in (*trees, *(lets[name].tree for name in used))
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and ast.unparse(node.func) in LOGARITHMS
        for state in vanishing(node)
    }
