"""A model under all its experiments, as one set of differential equations.

This follows "Initialization and parameter application" in the PEtab 2.0 specification. The first
period of an experiment replaces initial values, before initial assignments are worked out. Each
later period is an event. A constant that changes along the way becomes a state with the rate 0,
unless it merely has another value during the pre-equilibration.
"""

import ast
import math
from collections.abc import Mapping

from infoyield.checking.proposals.rewriting import fill, text, tree
from infoyield.drafting.importing.formulas import (
    dependents,
    is_among,
    names_in,
    reached,
    replaced,
)
from infoyield.drafting.importing.problem import TIME, ModelEvent, Period
from infoyield.drafting.importing.translation import Change, Translation, lacks_value
from infoyield.errors import refuse
from infoyield.model.design_space.factors import EXPERIMENT
from infoyield.spec.wording import show


def add_dynamics(study: Translation) -> ast.expr:
    """Returns the model's own time, in the study's terms."""
    return _Dynamics(study).add()


class _Dynamics:
    def __init__(self, study: Translation) -> None:
        self.study, self.problem, self.network = study, study.problem, study.problem.network
        self.periods = {
            name: [Period(own.time, self._in_amounts(own.changes)) for own in periods]
            for name, periods in self.problem.experiments.items()
        }
        self.settled = [name for name, own in self.periods.items() if own[0].time == -math.inf]
        self.is_late = any(own[0].time > 0 for own in self.periods.values())
        self.events = [(event, self._assignments(event)) for event in self.network.events]
        self.initial = dict(self.network.initial)
        self.states = dict.fromkeys([*self.network.rates, *(n for _, e in self.events for n in e)])
        self.moving: set[str] = set()
        self.at_start: dict[str, str] = {}
        self.clock: ast.expr = tree(TIME)

    def add(self) -> ast.expr:
        study, rules = self.study, self.network.rules
        self._parameters()
        later = [n for own in self.periods.values() for period in own[1:] for n in period.changes]
        held = self._held(set(later) - set(self.states))
        self.states |= dict.fromkeys(name for name in later if name not in held)
        self.moving = dependents([TIME, *self.states], rules.items())
        self._times()
        first = (name for own in self.periods.values() for name in own[0].changes)
        for name in dict.fromkeys([*self.initial, *first, *later]):
            if name not in self.states:
                self._constant(name, name in held)
        for name, rule in rules.items():
            study.define(name, self._running(rule))
        for name in self.states:
            study.start[name] = study.by_experiment(study.fresh(f"{name}_start"), self._first(name))
            study.rates[name] = self._running(self.network.rates.get(name, tree(0)))
        triggers = [self._trigger(event.trigger) for event, _ in self.events]
        self._starting_values()
        for position in range(1, max(map(len, self.periods.values()))):
            self._period(position)
        for (event, assignments), trigger in zip(self.events, triggers, strict=True):
            keys: dict[str, ast.expr | bool] = {"when": self._running(trigger)}
            sets = {name: self._running(node) for name, node in assignments.items()}
            if sets:
                keys["at_start"] = event.at_start
                study.events.append(Change(keys, sets, f"the model's event {event.name}"))
        return self.clock

    def _in_amounts(self, changes: Mapping[str, ast.expr]) -> dict[str, ast.expr]:
        """Where a species is held as an amount, a change to it is a change to that."""
        amounts, sizes = self.network.amounts, self.network.compartments
        return {
            amounts.get(name, name): fill("c*V", c=node, V=sizes[name]) if name in amounts else node
            for name, node in changes.items()
        }

    def _assignments(self, event: ModelEvent) -> dict[str, ast.expr]:
        """An event that resizes a compartment keeps the amounts in it. A condition does not."""
        found = self._in_amounts(event.assignments)
        for species, size in self.network.compartments.items():
            if size in event.assignments and species not in self.network.rules:
                if species in found:
                    raise refuse(
                        f"the event {show(event.name)} sets both this concentration and the size "
                        "of its compartment",
                        "Make the species an amount, with hasOnlySubstanceUnits.",
                        self.network.places[species],
                    )
                found[species] = fill("c*V/new", c=species, V=size, new=event.assignments[size])
        return found

    def _trigger(self, node: ast.expr) -> ast.expr:
        """`time == T` turns true when `time >= T` does, unless the experiment begins after T."""
        match node:
            case ast.Compare(left, [ast.Eq()], [right]):
                for clock, moment in ((left, right), (right, left)):
                    if text(clock) == TIME and self.moving.isdisjoint(names_in(moment)):
                        test = "t >= T and T >= begin" if self.is_late else "t >= T"
                        begin = self._initially(clock) if self.is_late else 0
                        return fill(test, t=clock, T=moment, begin=begin)
        return node

    def _parameters(self) -> None:
        """A parameter of something that changes is its value at the start."""
        for name, value in self.problem.parameters.items():
            self.initial.pop(name, None)
            if name in self.states:
                own = self.study.fresh(f"{name}_initial")
                self.initial[name], name = tree(own), own
            self.study.parameters[name] = value

    def _held(self, changed: set[str]) -> set[str]:
        """Of the constants that later periods change, those that need not become states."""
        everywhere = [*self.periods.values()]
        starts = [*self.initial.items(), *(p for own in everywhere for p in own[0].changes.items())]
        formulas = [*starts, *self.network.rules.items()]
        unsteady = dependents([TIME, *self.states, *changed], formulas)
        later = [
            (name, node, position == 1 and own[0].time == -math.inf)
            for own in everywhere
            for position, period in enumerate(own[1:], 1)
            for name, node in period.changes.items()
        ]
        held = changed - {name for name, _, is_after_settling in later if not is_after_settling}
        values = [*starts, *((name, node) for name, node, _ in later)]
        held -= {name for name, node in values if unsteady.intersection(names_in(node))}
        if self.problem.recomputes:
            return held
        # What has read the earlier value must keep it.
        readers = [node for name, node in starts if name not in self.states]
        readers += [node for _, node, _ in later]
        return held - reached((name for node in readers for name in names_in(node)), formulas)

    def _times(self) -> None:
        """A study has no negative times, so all are put off as far as is needed."""
        study = self.study
        begins = {name: own[name in self.settled].time for name, own in self.periods.items()}
        if self.settled:
            study.equilibrate, study.equilibrated = {}, self._only(self.settled)
        if (earliest := min(begins.values())) < 0:
            study.offset, name = -earliest, study.fresh("time_offset")
            study.parameters[name], self.clock = study.offset, fill("t - o", t=TIME, o=name)
            study.remarks.append(f"Every time is {study.offset:g} later, so that none is negative.")
            if study.equilibrate is not None:
                study.equilibrate[name] = tree(0)
        shifted = {name: tree(time + study.offset) for name, time in begins.items()}
        study.start_time = study.by_experiment(study.fresh("start_time"), shifted)

    def _only(self, experiments: list[str]) -> ast.expr | None:
        return is_among(EXPERIMENT, experiments) if len(experiments) < len(self.periods) else None

    def _running(self, node: ast.expr) -> ast.expr:
        return replaced(node, {TIME: self.clock}) if self.study.offset else node

    def _initially(self, node: ast.expr) -> ast.expr:
        """The formula's value before anything has moved."""
        moving = [name for name in names_in(node) if name in self.moving]
        for name in moving:
            if name not in self.at_start:
                self.at_start[name] = self.study.fresh(f"{name}_at_start")
        return replaced(node, self.at_start) if moving else node

    def _first(self, name: str) -> dict[str, ast.expr]:
        """Its value at the start of each experiment."""
        found = {}
        default = self._initially(self.initial[name]) if name in self.initial else None
        for experiment, periods in self.periods.items():
            if name in periods[0].changes:
                found[experiment] = self._initially(periods[0].changes[name])
            elif default is not None:
                found[experiment] = default
            else:
                raise refuse(*lacks_value(self.problem, name))
        return found

    def _constant(self, name: str, is_held: bool) -> None:
        study, values = self.study, self._first(name)
        if is_held:
            before = {own: values[own] for own in self.settled}
            values |= {own: self.periods[own][1].changes.get(name, before[own]) for own in before}
            if any(text(before[own]) != text(values[own]) for own in before):
                assert study.equilibrate is not None
                study.equilibrate[name] = study.by_experiment(study.fresh(f"{name}_before"), before)
        study.define(name, study.by_experiment(name, values))

    def _starting_values(self) -> None:
        """Define what initial assignments have asked for, which may ask for more in turn."""
        study, done = self.study, set[str]()
        while waiting := [name for name in self.at_start if name not in done]:
            for name in waiting:
                own = self.at_start[name]
                if name in self.states:
                    node, study.start[name] = study.start[name], tree(own)
                elif name == TIME:
                    times = {
                        experiment: tree(0 if experiment in self.settled else periods[0].time)
                        for experiment, periods in self.periods.items()
                    }
                    node = study.by_experiment(own, times)
                else:
                    node = self._initially(self.network.rules[name])
                study.define(own, node)
                done.add(name)

    def _period(self, position: int) -> None:
        """One event, for the period at this position in every experiment that changes a state."""
        study = self.study
        periods = {
            name: own[position]
            for name, own in self.periods.items()
            if position < len(own) and not self.states.keys().isdisjoint(own[position].changes)
        }
        if not periods:
            return
        times = {name: tree(own.time + study.offset) for name, own in periods.items()}
        keys: dict[str, ast.expr | bool] = {
            "at": study.by_experiment(study.fresh(f"period{position + 1}_time"), times)
        }
        if test := self._only(list(periods)):
            keys["only_if"] = test
        sets = {}
        for state in dict.fromkeys(n for own in periods.values() for n in own.changes):
            if state in self.states:
                values = {
                    name: self._running(own.changes.get(state, tree(state)))
                    for name, own in periods.items()
                }
                column = study.fresh(f"{state}_period{position + 1}")
                sets[state] = study.by_experiment(column, values)
        study.events.append(Change(keys, sets, f"the conditions of period {position + 1}"))
