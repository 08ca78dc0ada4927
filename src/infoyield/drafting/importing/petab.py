"""A PEtab problem of version 1 or 2 (Schmiester et al. 2021, PLoS Comput. Biol. 17, e1008646).

Version 2 lists the periods of each experiment. Version 1 is read as a case of that: an experiment
is a condition from time 0, after perhaps another that is held until the steady state.
"""

import ast
import math
import re
from collections import Counter
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path

from infoyield.checking.proposals.rewriting import tree
from infoyield.drafting.importing.files import ProblemFiles, TableRow, to_number
from infoyield.drafting.importing.petab_math import IDENTIFIER, read_math
from infoyield.drafting.importing.priors import read_parameter
from infoyield.drafting.importing.problem import (
    UNCHANGED,
    EstimationProblem,
    FirstMistakes,
    Measurement,
    Observable,
    Period,
    study_name,
)
from infoyield.errors import refuse, suggest
from infoyield.spec.wording import show

Changes = dict[str, ast.expr]

_NOISES = {
    "lin": "{}(value, spread)",
    "log": "log{}(log(value), spread)",
    "log10": "log{}(log(value), spread*log(10))",
}
_FAMILIES = ("normal", "laplace")


def read_petab(path: Path, nominal: bool) -> EstimationProblem:
    """With `nominal`, every parameter is fixed at its nominal value."""
    return _ProblemReader(ProblemFiles(path)).problem(nominal)


def _check_known(identifier: str, known: Collection[str], what: str) -> None:
    if identifier not in known:
        raise refuse(f"there is no {what} {show(identifier)}", suggest(identifier, known))


def _check_new(identifier: str, known: Collection[str]) -> None:
    if identifier in known:
        raise refuse(f"{show(identifier)} is given twice", "Keep one of the two.")


class _ProblemReader:
    """Each table is checked whole, and those that refer to it are read only if it is sound."""

    def __init__(self, files: ProblemFiles) -> None:
        self.files, self.is_first = files, files.version == 1
        self.network = files.network()
        self.mistakes = FirstMistakes()
        self.known = set(self.network.places)
        self.aliases: dict[str, str] = {}
        self.parameters: dict[str, float | str] = {}
        self.observables: dict[str, Observable] = {}
        self.counts: dict[str, tuple[int, int]] = {}
        self.conditions: dict[str, Changes] = {}
        self.experiments: dict[str, list[Period]] = {}

    def problem(self, nominal: bool) -> EstimationProblem:
        self._mapping()
        self._parameters(nominal)
        self._conditions()
        self._observables()
        self.mistakes.raise_any()
        where = ["simulationConditionId"] if self.is_first else []
        rows = self.files.rows("measurement", "observableId", "measurement", "time", *where)
        names = self._pairs(rows) if self.is_first else self._experiments(rows)
        self.mistakes.raise_any()
        measurements = []
        for row, name in zip(rows, names, strict=True):
            with self.mistakes.at(row.place):
                measurements.append(self._measurement(row, name))
        if not self.observables:
            self.mistakes.add("it has no observable", "Add one.", str(self.files.path))
        self.mistakes.raise_any()
        outside = [f"Read from outside the problem's folder: {own}" for own in self.files.outside]
        return EstimationProblem(
            str(self.files.path),
            self.network,
            self.parameters,
            self.experiments or {UNCHANGED: [Period(0, {})]},
            self.observables,
            measurements,
            self.is_first,
            tuple(outside),
        )

    def _name(self, identifier: str) -> str:
        return study_name(self.aliases.get(identifier, identifier))

    def _resolve(self, identifier: str, local: Mapping[str, str] | None = None) -> str:
        if local and identifier in local:
            return local[identifier]
        if (name := self._name(identifier)) not in self.known:
            raise refuse(
                f"{show(identifier)} is not an id of the model or of the parameter table",
                suggest(identifier, sorted(self.known)),
            )
        return name

    def _mapping(self) -> None:
        for row in self.files.rows("mapping", "petabEntityId", is_needed=False):
            with self.mistakes.at(row.place):
                _check_new(alias := row.id("petabEntityId"), self.aliases)
                if (own := row.cells.get("modelEntityId", alias)) != alias:
                    self._resolve(own)
                self.aliases[alias] = own
                if "name" in row.cells:
                    self.network.labels[self._name(alias)] = row.cells["name"]

    def _parameters(self, nominal: bool) -> None:
        network = self.network
        for row in self.files.rows("parameter", "parameterId", "estimate"):
            with self.mistakes.at(row.place):
                _check_new(name := self._name(row.id("parameterId")), self.parameters)
                self.known.add(name)
                if name in network.rules:
                    raise refuse(
                        f"a rule of the model sets {show(name)}, so it cannot be a parameter",
                        "Remove the row, or the rule.",
                    )
                self.parameters[name] = read_parameter(row, self.files.version, nominal)
                if row.cells.get("parameterName", name) != name:
                    network.labels[name] = row.cells["parameterName"]

    def _conditions(self) -> None:
        """A target may be an id that only the observables use."""
        columns = [] if self.is_first else ["targetId", "targetValue"]
        entries = []
        for row in self.files.rows("condition", "conditionId", *columns, is_needed=self.is_first):
            with self.mistakes.at(row.place):
                condition = row.id("conditionId")
                if self.is_first:
                    _check_new(condition, self.conditions)
                    cells = {
                        column: value
                        for column, value in row.cells.items()
                        if column not in ("conditionId", "conditionName")
                    }
                elif "targetId" in row.cells or "targetValue" in row.cells:
                    cells = {row.id("targetId"): row.text("targetValue")}
                else:
                    cells = {}
                self.conditions.setdefault(condition, {})
                entries += [(row.place, condition, *pair) for pair in cells.items()]
        formulas = (
            row.cells.get(column, "")
            for row in self._observable_rows
            for column in ("observableFormula", "noiseFormula")
        )
        outputs = set(IDENTIFIER.findall(" ".join(formulas)))
        self.known |= {self._name(target) for _, _, target, _ in entries if target in outputs}
        for place, condition, target, value in entries:
            with self.mistakes.at(place):
                _check_new(name := self._resolve(target), self.conditions[condition])
                if name in self.network.rules and name not in self.network.amounts:
                    remedy = "Change what that rule uses instead."
                    raise refuse(f"a rule of the model sets {show(target)}", remedy)
                if name in self.parameters:
                    remedy = "Keep it in one of the two tables."
                    raise refuse(f"{show(target)} is in the parameter table too", remedy)
                self.conditions[condition][name] = read_math(value, self._resolve)

    @cached_property
    def _observable_rows(self) -> list[TableRow]:
        return self.files.rows("observable", "observableId", "observableFormula", "noiseFormula")

    def _observables(self) -> None:
        """An observable with the id of something in the model gets another name."""
        names: dict[str, str] = {}
        for row in self._observable_rows:
            identifier = row.cells.get("observableId", "")
            name = study_name(identifier)
            while name in self.known or name in names.values():
                name += "_observed"
            names[identifier] = name
        ids = {own: name for own, name in names.items() if self._name(own) not in self.known}
        for row in self._observable_rows:
            with self.mistakes.at(row.place):
                _check_new(identifier := row.id("observableId"), self.observables)
                self.observables[identifier] = self._observable(row, names[identifier], ids)

    def _observable(self, row: TableRow, name: str, ids: Mapping[str, str]) -> Observable:
        own, noise = (self._placeholders(row, kind) for kind in ("observable", "noise"))
        self.counts[row.id("observableId")] = len(own), len(noise)
        local = {placeholder: study_name(placeholder) for placeholder in (*own, *noise)}
        formula, spread = (
            read_math(row.text(column), lambda word: self._resolve(word, {**ids, **local}))
            for column in ("observableFormula", "noiseFormula")
        )
        if self.is_first:
            scale = row.one_of("observableTransformation", list(_NOISES))
            family = row.one_of("noiseDistribution", _FAMILIES)
        else:
            choices = [*_FAMILIES, *(f"log-{family}" for family in _FAMILIES)]
            scale, _, family = row.one_of("noiseDistribution", choices).rpartition("-")
        law = _NOISES[scale or "lin"].format(family)
        placeholders = tuple(local[placeholder] for placeholder in (*own, *noise))
        label = row.cells.get("observableName", "")
        return Observable(name, formula, spread, law, placeholders, "" if label == name else label)

    def _placeholders(self, row: TableRow, kind: str) -> list[str]:
        if not self.is_first:
            column = f"{kind}Placeholders"
            return [
                TableRow("", {"placeholder": own}).id("placeholder") for own in row.items(column)
            ]
        identifier = row.id("observableId")
        formulas = f"{row.text('observableFormula')} {row.text('noiseFormula')}"
        numbers = set(re.findall(rf"\b{kind}Parameter([1-9]\d{{0,2}})_{identifier}\b", formulas))
        count = max(map(int, numbers), default=0)
        return [f"{kind}Parameter{n}_{identifier}" for n in range(1, count + 1)]

    def _pairs(self, rows: list[TableRow]) -> list[str]:
        """PEtab 1: the experiment of each row. A condition that has no row is one too."""
        pairs = []
        for row in rows:
            with self.mistakes.at(row.place):
                before = row.cells.get("preequilibrationConditionId", "")
                condition = row.text("simulationConditionId")
                for own in filter(None, (before, condition)):
                    _check_known(own, self.conditions, "condition")
                pairs.append((before, condition))
        used = {own for pair in pairs for own in pair}
        distinct = dict.fromkeys(pairs)
        if len(befores := {before for before, _ in pairs} or {""}) == 1:
            distinct |= {(min(befores), own): None for own in self.conditions if own not in used}
        counts = Counter(condition for _, condition in distinct)
        names = {}
        for before, condition in distinct:
            is_plain = counts[condition] == 1 or not before
            name = names[before, condition] = condition + ("" if is_plain else f" after {before}")
            self.experiments[name] = self._periods(before, condition)
        return [names[pair] for pair in pairs]

    def _periods(self, before: str, condition: str) -> list[Period]:
        """A state that the condition leaves blank carries on. A parameter is the model's again."""
        if not before:
            return [Period(0, self.conditions[condition])]
        defaults = self.network.parameters
        restored = {n: tree(defaults[n]) for n in self.conditions[before] if n in defaults}
        changes = restored | self.conditions[condition]
        return [Period(-math.inf, self.conditions[before]), Period(0, changes)]

    def _experiments(self, rows: list[TableRow]) -> list[str]:
        """PEtab 2: the experiment of each row."""
        found: dict[str, dict[float, Changes]] = {}
        columns = ("experimentId", "time", "conditionId")
        for row in self.files.rows("experiment", *columns, is_needed=False):
            with self.mistakes.at(row.place):
                periods = found.setdefault(row.id("experimentId"), {})
                time = row.number("time") if row.number("time") < 0 else row.finite("time")
                changes = periods.setdefault(time, {})
                if condition := row.cells.get("conditionId"):
                    _check_known(condition, self.conditions, "condition")
                    for name, value in self.conditions[condition].items():
                        _check_new(name, changes)
                        changes[name] = value
        unchanged = UNCHANGED + (" model" if UNCHANGED in found else "")
        for row in rows:
            with self.mistakes.at(row.place):
                if "experimentId" in row.cells:
                    _check_known(row.cells["experimentId"], found, "experiment")
                else:
                    found[unchanged] = {}
        for name, periods in found.items():
            if max(periods, default=-math.inf) == -math.inf:
                periods[0] = {}
            self.experiments[name] = [Period(time, periods[time]) for time in sorted(periods)]
        return [row.cells.get("experimentId", unchanged) for row in rows]

    def _measurement(self, row: TableRow, experiment: str) -> Measurement:
        _check_known(observable := row.text("observableId"), self.observables, "observable")
        start = next(own.time for own in self.experiments[experiment] if own.time > -math.inf)
        if (time := row.number("time")) < start:
            problem = f"the time {time:g} is before its experiment starts, at {start:g}"
            raise refuse(problem, "Correct the time, or remove the row.")
        overrides: list[float | str] = []
        for kind, count in zip(("observable", "noise"), self.counts[observable], strict=True):
            items = row.items(f"{kind}Parameters")
            if len(items) != count:
                raise refuse(
                    f"{kind}Parameters has {len(items)} values, and {observable} takes {count}",
                    "Give one for each placeholder, with ; between them.",
                )
            overrides += [self._resolve(x) if (n := to_number(x)) is None else n for x in items]
        value = row.finite("measurement")
        if value <= 0 and self.observables[observable].law.startswith("log"):
            problem = f"the measurement is {value:g}, but {observable} has noise on a log scale"
            raise refuse(problem, "Remove the row, or choose another noise distribution.")
        return Measurement(experiment, observable, time, value, tuple(overrides))
