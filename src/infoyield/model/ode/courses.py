"""The states of any equations as lets: with a schedule or without, at any time or at `inf`.

This is all that other packages use. Equations with no schedule go straight to `equations`.
"""

import ast
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from infoyield.arrays import BLOCK, Array, blocks, row_codes
from infoyield.errors import refuse
from infoyield.model.expressions import Formula, Function, Law, Scope, in_order, reach
from infoyield.model.expressions.evaluation import OdeState, state_formulas
from infoyield.model.ode import equations as unscheduled
from infoyield.model.ode.equations import Equations
from infoyield.model.ode.hybrid import HybridSimulation, HybridSystem
from infoyield.model.ode.last_switch import after_last_switch
from infoyield.model.ode.schedule import SUBJECT
from infoyield.model.ode.steady_state import Reader, steady_states, why_unsteady
from infoyield.model.ode.stretches import Builder, Lets


def with_states(
    lets: Lets, equations: Equations | None, laws: Iterable[Law], functions: Mapping[str, Function]
) -> Lets:
    """The lets, and one more for each state. `laws` are the predictions that will read them."""
    if equations is None:
        return lets
    laws = list(laws)

    def build(own: Lets, plain: Equations) -> Lets:
        return unscheduled.with_states(own, plain, laws, functions)

    used = [name for law in laws for name in law.names]
    used += [name for formula in equations.formulas for name in formula.names]
    course = (
        _ScheduledCourse(equations, {n: lets[n] for n in in_order(used, lets)}, build, functions)
        if equations.schedule
        else _PlainCourse(equations, build(lets, equations))
    )
    return {**lets, **state_formulas(course, equations.rates, course.arguments)}


def without_states(lets: Lets) -> tuple[dict[str, Formula], Equations | None]:
    """What `with_states` was given."""
    course = _course(lets)
    plain = {name: let for name, let in lets.items() if not isinstance(let.tree, OdeState)}
    return plain, course.equations if course else None


def is_one_leap(lets: Lets) -> bool:
    """Whether the equations are linear, with no switch or schedule, and so are quick to solve."""
    return isinstance(course := _course(lets), _PlainCourse) and unscheduled.is_one_leap(
        course.inner
    )


def functions_in_rates(lets: Lets) -> list[str]:
    """The user's functions that a rate calls with the time or a state."""
    return unscheduled.functions_in_rates(course.inner) if (course := _course(lets)) else []


def failure(scope: Scope) -> str:
    """In words, why the equations have no solution at a scope's one draw and run; or ""."""
    if not (course := _course(scope.lets)):
        return ""
    with np.errstate(all="ignore"):
        return course.failure([scope.evaluate(argument) for argument in course.arguments])


def given_up(scope: Scope) -> Array:
    """The time at which the solver ran out of steps, though there may be a solution; or NaN."""
    if not (course := _course(scope.lets)):
        return np.asarray(np.nan)
    with np.errstate(all="ignore"):
        time, *rest = (scope.evaluate(argument) for argument in course.arguments)
        return course.given_up([np.where(time == np.inf, 0, time), *rest])


class _Course(ABC):
    """Its `arguments` begin with the time. `inner` has the states that the solver is given."""

    equations: Equations
    arguments: list[ast.expr]
    inner: Lets

    def __call__(self, arguments: Sequence[Array]) -> Array:
        """[state, *shape], for the shape that the arguments broadcast to."""
        time, *rest = arguments
        if not (is_steady := time == np.inf).any():
            return self.at_finite_times(arguments)
        found = np.array(self.at_finite_times([np.where(is_steady, 0, time), *rest]))
        columns, codes = _cases(rest, found.shape[1:])
        is_steady = np.broadcast_to(is_steady, codes.shape)
        wanted, own = np.unique(codes[is_steady], return_inverse=True)
        steady = np.empty((len(found), len(wanted)))
        for part in blocks(len(wanted), 32 * len(found)):
            chosen, count = [column[wanted[part]] for column in columns], len(wanted[part])
            first = self.quiet_from(chosen, count)
            steady[:, part] = steady_states(self._reader(chosen), first, len(found))
        found[:, is_steady] = steady[:, own]
        return found

    def failure(self, arguments: Sequence[Array]) -> str:
        """In words, why the first of these readings has no value; or "" if it has one."""
        time, *rest = arguments = [argument.ravel()[:1] for argument in arguments]
        if time[0] != np.inf:
            return self.finite_failure(arguments)
        if np.isfinite(self(arguments)).all():
            return ""
        first, equations = self.quiet_from(rest, 1), self.equations
        if np.isfinite(first[0]) and (fault := self.finite_failure([first, *rest])):
            return fault
        why = why_unsteady(self._reader(rest), first[0], equations.along, list(equations.rates))
        return f"its differential equations reach no steady state: {why}"

    def _reader(self, columns: list[Array]) -> Reader:
        return lambda cases, times: self.at_finite_times([times, *(c[cases] for c in columns)])

    @abstractmethod
    def at_finite_times(self, arguments: Sequence[Array]) -> Array: ...

    @abstractmethod
    def finite_failure(self, arguments: Sequence[Array]) -> str: ...

    @abstractmethod
    def given_up(self, arguments: Sequence[Array]) -> Array: ...

    @abstractmethod
    def quiet_from(self, columns: list[Array], count: int) -> Array:
        """[case]: a time, of the size of the course, after which nothing more is done."""


class _PlainCourse(_Course):
    def __init__(self, equations: Equations, inner: Lets) -> None:
        self.equations, self.inner = equations, inner
        self._solver, self.arguments = unscheduled.solver_of(inner)

    def at_finite_times(self, arguments: Sequence[Array]) -> Array:
        return self._solver(arguments)

    def finite_failure(self, arguments: Sequence[Array]) -> str:
        return self._solver.failure(arguments)

    def given_up(self, arguments: Sequence[Array]) -> Array:
        return self._solver.given_up(arguments)

    def quiet_from(self, columns: list[Array], count: int) -> Array:
        rates, first = self._solver.rates, np.full(count, self.equations.end)
        start = dict(zip(rates.states, columns, strict=False))
        constants = dict(zip(self._solver.constants, columns[len(start) :], strict=True))
        scope = Scope(constants, rates.lets, rates.functions)
        return after_last_switch(rates.trees, scope, rates.along, start, first)


class _ScheduledCourse(_Course):
    """After the time, its arguments are the names that stay the same along a course. Each of the
    `lets` comes after those that it uses."""

    def __init__(
        self, equations: Equations, lets: Lets, build: Builder, functions: Mapping[str, Function]
    ) -> None:
        schedule = equations.schedule
        assert schedule
        moving = {equations.along, *equations.rates}
        changing = {
            *moving,
            *(schedule.equilibration.replacements if schedule.equilibration else ()),
        }
        own = {}
        for name in lets:
            if not changing.isdisjoint(lets[name].names):
                changing.add(name)
                own[name] = lets[name]
        used = reach((name for formula in equations.formulas for name in formula.names), own)
        used += [SUBJECT] if schedule.recorded else []
        self._names = [n for n in dict.fromkeys(used) if n not in moving and n not in own]
        self._system = HybridSystem(equations, own, build, functions)
        self.equations, self.inner = equations, self._system.stretches.lets
        self.arguments = [ast.Name(name, ast.Load()) for name in (equations.along, *self._names)]

    def at_finite_times(self, arguments: Sequence[Array]) -> Array:
        shape = np.broadcast_shapes(*(argument.shape for argument in arguments))
        found = np.empty((len(self.equations.rates), math.prod(shape)))
        for simulation, readings, cases, times in self._simulations(arguments):
            found[:, readings] = simulation.read(cases, times)
        return found.reshape(len(found), *shape)

    def finite_failure(self, arguments: Sequence[Array]) -> str:
        simulation, _, cases, times = next(self._simulations(arguments))
        return simulation.fault if np.isnan(simulation.read(cases, times)).any() else ""

    def given_up(self, arguments: Sequence[Array]) -> Array:
        shape = np.broadcast_shapes(*(argument.shape for argument in arguments))
        found = np.empty(math.prod(shape))
        for simulation, readings, cases, times in self._simulations(arguments):
            is_lost = np.isnan(simulation.read(cases, times)[0])
            found[readings] = np.where(is_lost, simulation.given_up[cases], np.nan)
        return found.reshape(shape)

    def quiet_from(self, columns: list[Array], count: int) -> Array:
        return self._system.quiet_from(dict(zip(self._names, columns, strict=True)), count)

    def _simulations(
        self, arguments: Sequence[Array]
    ) -> Iterator[tuple[HybridSimulation, Array, Array, Array]]:
        """Blocks of cases, each with its readings: their flat positions, cases and times."""
        time, *rest = arguments
        if (time < 0).any():
            raise refuse(
                f"{self.equations.along} is {time[time < 0].min():g} in a run, before the "
                "differential equations start",
                "Count from the start of the course, or leave that run out.",
            )
        columns, codes = _cases(rest, np.broadcast_shapes(*(a.shape for a in arguments)))
        times, order = np.broadcast_to(time, codes.shape).ravel(), codes.argsort(None, "stable")
        ordered = codes.ravel()[order]
        count = int(codes.max(initial=-1)) + 1
        for part in blocks(count, len(self.equations.rates) + self._system.series, BLOCK // 4):
            own = slice(*np.searchsorted(ordered, [part.start, part.stop]))
            values = {name: c[part] for name, c in zip(self._names, columns, strict=True)}
            simulation = HybridSimulation(self._system, values, min(part.stop, count) - part.start)
            yield simulation, order[own], ordered[own] - part.start, times[order[own]]


def _cases(arguments: Sequence[Array], shape: tuple[int, ...]) -> tuple[list[Array], Array]:
    """The distinct sets of values, as a column for each argument, and which set is at each place of
    the `shape`. Arguments of one shape are sorted together, before they are spread over it."""
    codes = np.zeros((), dtype=np.int64)
    for own in dict.fromkeys(argument.shape for argument in arguments):
        alike = [argument.ravel() for argument in arguments if argument.shape == own]
        first, kinds = row_codes(alike, math.prod(own))
        codes = codes * len(first) + kinds.reshape(own)
        codes = np.unique(codes, return_inverse=True)[1].reshape(codes.shape)
    first = np.unique(codes, return_index=True)[1]
    columns = [np.broadcast_to(argument, codes.shape).flat[first] for argument in arguments]
    return columns, np.broadcast_to(codes, shape)


def _course(lets: Lets) -> _Course | None:
    for let in lets.values():
        if isinstance(let.tree, OdeState) and isinstance(let.tree.solve, _Course):
            return let.tree.solve
    return None
