"""`Equations`, as a study file has them, and their states as lets.

Each state becomes a node of a formula, whose arguments may have any shapes. The equations are
solved once for each distinct *case*, a set of starting values and constants, and recent solutions
are kept.
"""

import ast
import hashlib
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from infoyield.arrays import BLOCK, Array, blocks, row_codes
from infoyield.errors import refuse
from infoyield.model.expressions import (
    Formula,
    Function,
    Law,
    Scope,
    in_order,
    reach,
    with_operands,
)
from infoyield.model.expressions.evaluation import OdeState, state_formulas
from infoyield.model.ode.exponential import by_leaps, in_one_leap
from infoyield.model.ode.integration import Trajectories, in_order_of, solve
from infoyield.model.ode.pulses import hidden_functions
from infoyield.model.ode.rates import Constants, Rates, find_switches, is_linear
from infoyield.model.ode.schedule import Schedule

MOST_KEPT = 1 << 27
"""Bytes of recent courses that are kept, since the same draws are asked about at many times."""

_recent: dict[tuple["_Solver", float, bytes], Trajectories] = {}


LOGARITHMS = ("log", "log2", "log10", "logit")
DEPTH, LOGGED_DEPTH = 1e-18, 1e-250
"""The share of its peak down to which a state keeps its relative precision: far more if a
prediction takes its logarithm."""


@dataclass(frozen=True, eq=False)
class Equations:
    """`start` and `rates` have the same states. `end` is the latest time that may be proposed.
    A solution stops where one of the `triggers` turns true."""

    along: str
    end: float
    start: Mapping[str, Formula]
    rates: Mapping[str, Formula]
    schedule: Schedule | None = None
    triggers: tuple[Formula, ...] = ()

    @property
    def formulas(self) -> list[Formula]:
        scheduled = self.schedule.formulas if self.schedule else []
        return [*self.start.values(), *self.rates.values(), *scheduled]

    def inputs(self, lets: Mapping[str, Formula]) -> list[str]:
        """Every name that the solution depends on."""
        return reach((name for formula in self.formulas for name in formula.names), lets)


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
    formulas = [*equations.rates.values(), *equations.triggers]
    inside = reach((name for formula in formulas for name in formula.names), lets)
    moving = {equations.along, *states}
    for name in in_order(inside, lets):
        if not moving.isdisjoint(lets[name].names):
            moving.add(name)
    constants: dict[str, ast.expr] = {}
    tests: dict[str, Formula] = {}

    @cache
    def moves(node: ast.AST) -> bool:
        if isinstance(node, ast.Name):
            return node.id in moving
        parts = [*node.args, *node.keywords] if isinstance(node, ast.Call) else None
        return any(map(moves, ast.iter_child_nodes(node) if parts is None else parts))

    def hoisted(node: ast.expr) -> ast.expr:
        if not isinstance(node, ast.Constant) and not moves(node):
            constants[name := ast.dump(node)] = node
        elif isinstance(node, ast.Compare):
            tests[name := ast.dump(node)] = Formula("", with_operands(node, hoisted))
        else:
            return with_operands(node, hoisted)
        return ast.Name(name, ast.Load())

    trees = tuple(hoisted(equations.rates[state].tree) for state in states)
    triggers = tuple(hoisted(trigger.tree) for trigger in equations.triggers)
    inner = {n: Formula("", hoisted(lets[n].tree)) for n in inside if n in moving and n in lets}
    inner |= tests
    switches = find_switches((*trees, *triggers), inner, equations.along, states)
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
        triggers,
    )
    solver = _Solver(rates, tuple(constants), equations)
    starts = (equations.start[state].tree for state in states)
    arguments = [ast.Name(equations.along, ast.Load()), *starts, *constants.values()]
    return {**lets, **state_formulas(solver, states, arguments)}


def without_states(lets: Mapping[str, Formula]) -> tuple[dict[str, Formula], Equations | None]:
    """What `with_states` was given."""
    found = _solution(lets)
    plain = {name: let for name, let in lets.items() if not isinstance(let.tree, OdeState)}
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


@dataclass(frozen=True, eq=False)
class _Solver:
    """Its arguments are the time, the start of each state, and a value for each of `constants`.

    Every course is stepped as if it ran to the rates' `end`, or to some doubling of it, so that a
    state's value at one time does not depend on which other times within it are asked about.
    """

    rates: Rates
    constants: tuple[str, ...]
    equations: Equations

    def __call__(self, arguments: Sequence[Array]) -> Array:
        """[state, *shape], for the shape that the arguments broadcast to."""
        shape = np.broadcast_shapes(*(argument.shape for argument in arguments))
        if not self.rates.can_leap:
            return self._read(arguments, math.prod(shape)).reshape(len(self.rates.states), *shape)
        states, left, rest = self._leapt(arguments, shape)
        if len(left):
            states[:, left] = self._read(rest, len(left))
        return states.reshape(len(states), *shape)

    def until_stopped(self, arguments: Sequence[Array]) -> tuple[Array, Array]:
        """The states as for a call, but as they stood where a trigger stopped the solution; and for
        each reading its time, or the earlier one at which the solution stopped or failed."""
        shape = np.broadcast_shapes(*(argument.shape for argument in arguments))
        if self.rates.can_leap and not np.isnan(states := self(arguments)).any():
            return states, np.broadcast_to(arguments[0], shape)
        states = np.empty((len(self.rates.states), math.prod(shape)))
        reached = np.empty(math.prod(shape))
        for trajectories, readings, cases, times in self._solved(arguments):
            reached[readings] = np.minimum(times, last := trajectories.reached[cases])
            is_stopped = trajectories.fired[:, cases].any(axis=0) & (times >= last)
            found = trajectories.at(cases, times)
            states[:, readings] = np.where(is_stopped, trajectories.final[:, cases], found)
        return states.reshape(len(states), *shape), reached.reshape(shape)

    def given_up(self, arguments: Sequence[Array]) -> Array:
        """For each reading, the time before it at which the solver ran out of steps; or NaN."""
        shape = np.broadcast_shapes(*(argument.shape for argument in arguments))
        found, left = np.full(math.prod(shape), np.nan), np.arange(math.prod(shape))
        if self.rates.can_leap:
            _, left, arguments = self._leapt(arguments, shape)
        for trajectories, readings, cases, times in self._solved(arguments) if len(left) else ():
            reached = trajectories.reached[cases]
            found[left[readings]] = np.where(
                trajectories.is_spent[cases] & (times > reached), reached, np.nan
            )
        return found.reshape(shape)

    def failure(self, arguments: Sequence[Array]) -> str:
        """In words, why the first of these readings has no value; or "" if it has one."""
        if self.rates.can_leap and not np.isnan(self(arguments)).any():
            return ""
        trajectories, _, (case, *_), (time, *_) = next(self._solved(arguments))
        if not np.isfinite(trajectories.start[:, case]).all():
            return "the start of its differential equations is undefined"
        if time <= (reached := trajectories.reached[case]):
            return ""
        cause = (
            "they need too many steps, as if a rate kept switching or had too narrow a pulse"
            if trajectories.is_spent[case]
            else "a state or a rate becomes infinite or undefined there"
        )
        moment = f"{self.rates.along} = {reached:.4g}"
        return f"its differential equations cannot be solved past {moment}: {cause}"

    def _leapt(
        self, arguments: Sequence[Array], shape: tuple[int, ...]
    ) -> tuple[Array, Array, list[Array]]:
        """The states in closed form; and the readings that are left for steps, with their
        arguments."""
        end = self._end(arguments[0])
        states = np.empty((len(self.rates.states), math.prod(shape)))
        if self.rates.is_one_leap:
            times, *columns = (np.broadcast_to(a, shape).ravel() for a in arguments)
            for part in blocks(len(times), len(states), BLOCK // 4):
                start, constants = self._cases([column[part] for column in columns])
                states[:, part] = in_one_leap(self.rates, start, constants, times[part])
        else:
            for columns, readings, *asked in self._distinct(arguments, BLOCK // 4):
                start, constants = self._cases(columns)
                states[:, readings] = by_leaps(self.rates, start, constants, end, *asked)
        left = np.flatnonzero(np.isnan(states).any(axis=0))
        return states, left, [np.broadcast_to(a, shape).flat[left] for a in arguments]

    def _read(self, arguments: Sequence[Array], size: int) -> Array:
        states = np.empty((len(self.rates.states), size))
        for trajectories, readings, cases, times in self._solved(arguments):
            states[:, readings] = trajectories.at(cases, times)
        return states

    def _cases(self, columns: list[Array]) -> tuple[Array, Constants]:
        count = len(self.rates.states)
        constants = dict(zip(self.constants, columns[count:], strict=True))
        return np.array(columns[:count], dtype=float), constants

    def _solved(
        self, arguments: Sequence[Array]
    ) -> Iterator[tuple[Trajectories, Array, Array, Array]]:
        """Blocks of cases, each with its readings: their flat positions, cases and times."""
        end = self._end(arguments[0])
        for columns, readings, cases, times in self._distinct(arguments, 4 * BLOCK):
            yield self._trajectories(columns, end, cases, times), readings, cases, times

    def _distinct(
        self, arguments: Sequence[Array], size: int
    ) -> Iterator[tuple[list[Array], Array, Array, Array]]:
        """The same, with the cases' starts and constants, in blocks of about `size` states."""
        time = arguments[0]
        spread = np.broadcast_arrays(*arguments[1:])
        columns = [column.ravel() for column in spread]
        first, codes = row_codes(columns, len(columns[0]))
        times, cases = map(np.ravel, np.broadcast_arrays(time, codes.reshape(spread[0].shape)))
        order = in_order_of(cases)
        ordered = cases[order]
        for part in blocks(len(first), len(self.rates.states), size):
            readings = order[slice(*np.searchsorted(ordered, [part.start, part.stop]))]
            asked = cases[readings] - part.start, times[readings]
            yield [column[first[part]] for column in columns], readings, *asked

    def _end(self, time: Array) -> float:
        if (time < 0).any():
            raise refuse(
                f"{self.rates.along} is {time[time < 0].min():g} in a run, before the "
                "differential equations start at 0",
                "Count from the start of the course, or leave that run out.",
            )
        latest = float(np.fmax.reduce(time, axis=None, initial=self.rates.end))
        return float(self.rates.end * 2.0 ** math.ceil(math.log2(latest / self.rates.end)))

    def _trajectories(
        self, columns: list[Array], end: float, cases: Array, times: Array
    ) -> Trajectories:
        """At first only for these readings. If others follow, then for all that may."""
        digest = hashlib.sha256(b"".join(column.tobytes() for column in columns)).digest()
        trajectories = _recent.pop((self, end, digest), None)
        if trajectories is None or not trajectories.holds(cases, times):
            again = trajectories is not None
            trajectories = solve(self.rates, *self._cases(columns), end, cases, times, again=again)
        _recent[self, end, digest] = trajectories
        size = 0
        for key, kept in reversed(_recent.copy().items()):
            if (size := size + max(kept.size, MOST_KEPT // 256)) > MOST_KEPT:
                _recent.pop(key, None)
        return trajectories


def solver_of(lets: Mapping[str, Formula]) -> tuple[_Solver, list[ast.expr]]:
    """That of lets with states, and its arguments."""
    found = _solution(lets)
    assert found
    return found


def _solution(lets: Mapping[str, Formula]) -> tuple[_Solver, list[ast.expr]] | None:
    for let in lets.values():
        if isinstance(let.tree, OdeState) and isinstance(let.tree.solve, _Solver):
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
