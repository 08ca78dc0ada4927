"""One problem in a study's terms, as `dynamics` and `readings` build it up."""

import ast
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from statistics import mode
from typing import Any

from infoyield.checking.proposals.rewriting import tree
from infoyield.drafting.importing.formulas import as_number, by_level, names_in, reached
from infoyield.drafting.importing.problem import TAKEN, EstimationProblem
from infoyield.errors import Mistakes
from infoyield.model.design_space.factors import EXPERIMENT
from infoyield.spec.wording import show


@dataclass
class Change:
    """An entry of `ode.events`: it `sets` states, at the moment that its other `keys` give."""

    keys: dict[str, ast.expr | bool]
    sets: dict[str, ast.expr]
    comment: str

    @property
    def moment(self) -> list[ast.expr]:
        return [own for own in self.keys.values() if isinstance(own, ast.expr)]


@dataclass(frozen=True)
class RowFactor:
    """A setting with a value in each measurement, and one `level` for those to come."""

    level: float
    values: list[float]


@dataclass
class Translation:
    """A new column gets the `suffix` if it is among the `contested`, which rivals use otherwise.

    `offset` is added to the problem's times. `equilibrate` has the values that hold during the
    pre-equilibration, if there is one, and `equilibrated` the test of which experiments have it.
    """

    problem: EstimationProblem
    contested: Collection[str] = ()
    suffix: str = ""
    offset: float = 0
    columns: dict[str, dict[str, float]] = field(default_factory=dict)
    factors: dict[str, RowFactor] = field(default_factory=dict)
    parameters: dict[str, float | str] = field(default_factory=dict)
    lets: dict[str, ast.expr] = field(default_factory=dict)
    start: dict[str, ast.expr] = field(default_factory=dict)
    rates: dict[str, ast.expr] = field(default_factory=dict)
    start_time: ast.expr = field(default_factory=lambda: tree(0))
    events: list[Change] = field(default_factory=list)
    equilibrate: dict[str, ast.expr] | None = None
    equilibrated: ast.expr | None = None
    law: ast.expr = field(default_factory=lambda: tree(0))
    comments: dict[str, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        problem = self.problem
        self.comments |= problem.network.labels
        self._taken = {*TAKEN, *problem.network.places, *problem.parameters}
        self._taken |= {own.name for own in problem.observables.values()}
        self._taken |= {n for own in problem.experiments.values() for p in own for n in p.changes}

    def fresh(self, name: str) -> str:
        """This name or one like it, which nothing else has."""
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def column(self, name: str) -> str:
        """The heading under which this problem's own name can stand among its rivals'."""
        return self.fresh(f"{name}_{self.suffix}") if name in self.contested else name

    def by_experiment(self, name: str, values: Mapping[str, ast.expr]) -> ast.expr:
        """Numbers that differ become a column of this name. Others take the commonest value."""
        numbers = {own: x for own, node in values.items() if (x := as_number(node)) is not None}
        if len(numbers) < len(values) or len(set(numbers.values())) == 1:
            return by_level(EXPERIMENT, values)
        name, commonest = self.column(name), mode(numbers.values())
        self.columns[name] = {own: numbers.get(own, commonest) for own in self.problem.experiments}
        return tree(name)

    def define(self, name: str, node: ast.expr) -> None:
        """As a fixed parameter or as a let, unless it is the column of that name."""
        if (value := as_number(node)) is not None:
            self.parameters[name] = value
        elif not (isinstance(node, ast.Name) and node.id == name and name in self.columns):
            self.lets[name] = node

    @property
    def defined(self) -> set[str]:
        return {*self.parameters, *self.lets, *self.rates}

    def prune(self) -> None:
        """Drop all that the prediction does not rest on, which a hypothesis may not hold."""
        uses = [*self.lets.items(), *self.start.items(), *self.rates.items()]
        uses += (self.equilibrate or {}).items()
        uses += ((state, self.start_time) for state in self.rates)
        for event in self.events:
            uses += (
                (state, own) for state, node in event.sets.items() for own in (node, *event.moment)
            )
        used = reached(names_in(self.law), uses)
        tables: list[dict[str, Any]] = [self.parameters, self.lets, self.start, self.rates]
        tables += [self.equilibrate or {}, self.columns, self.factors]
        for table in (*tables, *(own.sets for own in self.events)):
            for name in table.keys() - used:
                del table[name]
        self.events = [event for event in self.events if event.sets]

    def check_values(self) -> None:
        """Refuse an id that is used, but that nothing gives a value."""
        known, mistakes = {*self.defined, *self.columns, *self.factors, *TAKEN}, Mistakes()
        for name in (name for node in self._formulas() for name in names_in(node)):
            if name not in known:
                mistakes.add(*lacks_value(self.problem, name))
        mistakes.raise_any()

    def _formulas(self) -> Iterator[ast.expr]:
        for table in (self.lets, self.start, self.rates, self.equilibrate or {}):
            yield from table.values()
        for event in self.events:
            yield from (*event.moment, *event.sets.values())


def lacks_value(problem: EstimationProblem, name: str) -> tuple[str, str, str]:
    """The problem, the remedy and the place."""
    return (
        f"{show(name)} has no value",
        "Give it one in the model, in the parameter table or in every condition.",
        problem.network.places.get(name, problem.file),
    )
