"""Hybrid simulation: stretches of the equations, with jumps in the states between them.

At one instant come timed events in their written order, then doses, then events whose tests have
turned true, and then readings. Events follow SBML Level 3 (Keating et al. 2020, Mol. Syst. Biol.
16, e9110), with no delays, and with their written order for priorities.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from infoyield.arrays import Array
from infoyield.model.expressions import Function, Scope
from infoyield.model.ode.equations import Equations
from infoyield.model.ode.last_switch import after_last_switch
from infoyield.model.ode.schedule import Event, Schedule
from infoyield.model.ode.steady_state import Reader, steady_states, why_unsteady
from infoyield.model.ode.stretches import Builder, Lets, Outset, Stretches
from infoyield.model.ode.timetable import Timetable

MOST_STRETCHES, MOST_STOPS = 20_000, 2000
"""In one course; and of those, the ones that end because a test changes."""
MOST_ROUNDS = 100
"""Of events that set one another off at one instant."""
INSTANT = 1e-11
"""Times that differ by less than this share are the same instant."""

Values = Mapping[str, Array]
"""[case], for each name that stays the same along a course."""


class HybridSystem:
    """Equations with a schedule. `lets` are those that have no value of their own in a case."""

    def __init__(
        self, equations: Equations, lets: Lets, build: Builder, functions: Mapping[str, Function]
    ) -> None:
        self.equations, self.lets, self.functions = equations, lets, functions
        self.schedule = schedule = equations.schedule or Schedule()
        self.states = list(equations.rates)
        self.triggered = [event for event in schedule.events if event.when]
        infused = {dose.to for dose in schedule.doses if dose.over}
        self.series = len(schedule.doses) + len(schedule.events)
        if recorded := schedule.recorded:
            self.series += max(map(len, recorded.histories.values()))
            if any(row.over for history in recorded.histories.values() for row in history):
                infused.add(recorded.to)
        self.tests = [event.test for event in self.triggered]
        self.stretches = Stretches(equations, lets, infused, self.tests, build, functions)
        self.before: HybridSystem | None = None
        if schedule.equilibration:
            kept = {n: f for n, f in lets.items() if n not in schedule.equilibration.replacements}
            undisturbed = replace(equations, schedule=Schedule(events=tuple(self.triggered)))
            self.before = HybridSystem(undisturbed, kept, build, functions)

    def scope(self, values: Values) -> Scope:
        return Scope(values, self.lets, self.functions)

    def quiet_from(self, values: Values, count: int) -> Array:
        """[case]: a time, of the size of the course, after which nothing more is done."""
        equations, timetable = self.equations, Timetable(self.schedule, self.scope(values), count)
        first = np.fmax(2 * timetable.last, equations.end)
        start = {state: timetable.value(formula, 0) for state, formula in equations.start.items()}
        trees = (formula.tree for formula in (*equations.rates.values(), *self.tests))
        return after_last_switch(trees, self.scope(values), equations.along, start, first)

    def reader(self, values: Values) -> Reader:
        def read(cases: Array, times: Array) -> Array:
            course = HybridSimulation(self, _of(values, cases), len(cases))
            found = course.read(np.repeat(np.arange(len(cases)), len(times)), times.T.ravel())
            return found.reshape(len(found), len(cases), -1).swapaxes(1, 2)

        return read


class HybridSimulation:
    """The courses of `count` cases, which are read once. A case that fails has a fault in words,
    and `given_up` has the time at which it needed too much work, if that was why."""

    def __init__(self, system: HybridSystem, values: Values, count: int) -> None:
        self._system, self._values, self._along = system, values, system.equations.along
        self._timetable = timetable = Timetable(system.schedule, system.scope(values), count)
        self._time = timetable.start.copy()
        self._states = np.array([timetable.value(f, 0) for f in system.equations.start.values()])
        self._tests = np.zeros((len(system.tests), count), dtype=bool)
        self._tests[[not event.at_start for event in system.triggered]] = True
        self._stops, self._is_going = np.zeros(count, dtype=int), np.ones(count, dtype=bool)
        self._fault = ""
        self.given_up = np.full(count, np.nan)
        for is_faulty, fault in timetable.faults():
            self._fail(np.flatnonzero(is_faulty), fault)
        self._unsteady: Values | None = None
        if system.before:
            self._equilibrate(system.before)

    @property
    def fault(self) -> str:
        """Why the only case failed, or ""."""
        if (before := self._system.before) and self._unsteady is not None:
            read, first = before.reader(self._unsteady), before.quiet_from(self._unsteady, 1)
            why = why_unsteady(read, first[0], self._along, before.states)
            return f"its differential equations reach no steady state before the start: {why}"
        return self._fault

    def read(self, cases: Array, times: Array) -> Array:
        """[state, reading], for `cases` in order. NaN from a failure on."""
        found = np.full((len(self._states), len(cases)), np.nan)
        if (is_early := times < self._time[cases]).any() and not self._fault:
            self._fault = f"its course starts at {self._along} = {self._time[0]:.4g}"
        waiting = np.flatnonzero(~is_early & np.isfinite(times))
        last = np.full(len(self._time), -np.inf)
        np.maximum.at(last, cases[waiting], times[waiting])
        self._is_going &= last >= 0
        for stretch in range(MOST_STRETCHES):
            self._jump(np.flatnonzero(self._is_going), is_first=stretch == 0)
            waiting = waiting[self._is_going[cases[waiting]]]
            is_now = times[waiting] <= self._time[cases[waiting]]
            found[:, waiting[is_now]] = self._states[:, cases[waiting[is_now]]]
            waiting = waiting[~is_now]
            self._is_going &= self._time < last
            if not len(going := np.flatnonzero(self._is_going)):
                return found
            until = np.full(len(last), np.inf)
            until[going] = np.minimum(self._timetable.following(going), last[going])
            asked = waiting[times[waiting] < until[cases[waiting]]]
            states, is_read = self._advance(going, until[going], cases[asked], times[asked])
            found[:, asked[is_read]] = states[:, is_read]
            waiting = np.setdiff1d(waiting, asked[is_read], assume_unique=True)
        self._give_up(np.flatnonzero(self._is_going), "there are too many doses or events")
        return found

    def _equilibrate(self, before: HybridSystem) -> None:
        equilibration, scope = self._system.schedule.equilibration, self._system.scope(self._values)
        assert equilibration
        is_wanted = self._timetable.value(equilibration.only_if, 1)
        self._states[:, np.isnan(is_wanted)] = np.nan
        if not len(cases := np.flatnonzero((is_wanted != 0) & ~np.isnan(is_wanted))):
            return
        replaced = {
            name: np.broadcast_to(scope.evaluate(formula.tree), len(self._time))
            for name, formula in equilibration.replacements.items()
        }
        values = _of({**self._values, **replaced}, cases)
        first = before.quiet_from(values, len(cases))
        self._states[:, cases] = steady_states(before.reader(values), first, len(before.states))
        states = dict(zip(before.states, self._states[:, cases], strict=True))
        settled = before.scope({**values, **states, self._along: np.asarray(np.inf)})
        self._tests[:, cases] = self._tested(settled, len(cases))
        if (is_unsteady := np.isnan(self._states[0, cases])).any():
            self._is_going[cases[is_unsteady]], self._unsteady = False, values

    def _jump(self, cases: Array, is_first: bool) -> None:
        """Do all that is due."""
        events, amounts = self._timetable.take_due(cases, self._time[cases])
        for event, chosen in events:
            self._assign(event, chosen)
        self._states[:, cases] += self._timetable.by_state(amounts, self._system.states)
        if is_first:
            self._trigger(cases, 0)
        self._trigger(cases, INSTANT)
        if len(undefined := cases[~np.isfinite(self._states[:, cases]).all(axis=0)]):
            moment = f"{self._along} = {self._time[undefined[0]]:.4g}"
            self._fail(undefined, f"its start or an event makes a state undefined at {moment}")

    def _trigger(self, cases: Array, later: float) -> None:
        """Carry out the events whose tests have turned true, testing again after each."""
        is_due = np.zeros((len(self._tests), len(cases)), dtype=bool)
        for _ in range(MOST_ROUNDS * len(is_due)):
            tests = self._tested(self._scope(cases, later), len(cases))
            is_due |= tests & ~self._tests[:, cases]
            self._tests[:, cases] = tests
            cases, is_due = cases[is_due.any(axis=0)], is_due[:, is_due.any(axis=0)]
            if not len(cases):
                return
            first = is_due.argmax(axis=0)
            is_due[first, np.arange(len(cases))] = False
            for position in np.unique(first):
                self._assign(self._system.triggered[position], cases[first == position])
        if len(is_due):
            self._fail(cases, "its events keep setting one another off")

    def _assign(self, event: Event, cases: Array) -> None:
        if len(cases):
            scope = self._scope(cases)
            for state, formula in event.assignments.items():
                self._states[self._system.states.index(state), cases] = scope.evaluate(formula.tree)

    def _advance(
        self, going: Array, until: Array, cases: Array, times: Array
    ) -> tuple[Array, Array]:
        """Move some cases on, as far as no test changes. Returns the states at some readings on the
        way, and which of those were reached."""
        system, began = self._system, self._time[going]
        inflows = self._timetable.by_state(self._timetable.inflows(going), system.states)
        values, before = _of(self._values, going), self._states[:, going]
        outset = Outset(values, began, before, inflows)
        own = np.r_[np.arange(len(going)), np.searchsorted(going, cases)]
        order, spans = np.argsort(own, kind="stable"), np.r_[until, times] - began[own]
        states, passed = np.empty((len(before), len(own))), np.empty(len(own))
        states[:, order], passed[order] = system.stretches.advance(outset, own[order], spans[order])
        ends, readings = slice(len(going)), slice(len(going), None)
        is_stopped = passed[ends] < spans[ends] * (1 - INSTANT)
        reached = np.where(is_stopped, began + passed[ends], until)
        self._time[going], self._states[:, going] = reached, states[:, ends]
        if len(failed := np.flatnonzero(np.isnan(states[:, ends]).any(axis=0))):
            spent = system.stretches.given_up(outset, failed, spans[failed])
            self._explain(going[failed], began[failed] + spent)
        is_read = ~is_stopped[own[readings]] | (times < reached[own[readings]] * (1 - INSTANT))
        self._stops[going] += is_stopped
        self._give_up(going[self._stops[going] > MOST_STOPS], "its events come too often")
        return states[:, readings], is_read

    def _explain(self, cases: Array, given_up: Array) -> None:
        self.given_up[cases] = given_up
        self._cannot_pass(
            cases,
            "a state or a rate becomes infinite or undefined there"
            if np.isnan(given_up[0])
            else "they need too many steps, as if a rate kept switching or had too narrow a pulse",
        )

    def _give_up(self, cases: Array, why: str) -> None:
        self.given_up[cases] = self._time[cases]
        self._cannot_pass(cases, why)

    def _cannot_pass(self, cases: Array, why: str) -> None:
        if len(cases):
            moment = f"{self._along} = {self._time[cases[0]]:.4g}"
            self._fail(cases, f"its differential equations cannot be solved past {moment}: {why}")

    def _fail(self, cases: Array, fault: str) -> None:
        if len(cases):
            self._is_going[cases], self._fault = False, self._fault or fault

    def _scope(self, cases: Array, later: float = 0) -> Scope:
        """Where some cases stand, though `later` by a share of the time."""
        time = self._time[cases] * (1 + later) + later * 1e-2 * self._system.equations.end
        states = dict(zip(self._system.states, self._states[:, cases], strict=True))
        return self._system.scope({**_of(self._values, cases), **states, self._along: time})

    def _tested(self, scope: Scope, count: int) -> Array:
        tests = [np.broadcast_to(scope.evaluate(test.tree), count) for test in self._system.tests]
        return np.abs(np.reshape(tests, (len(tests), count))) > 0


def _of(values: Values, cases: Array) -> dict[str, Array]:
    return {name: column[cases] for name, column in values.items()}
