"""An SBML model of Level 2 or 3 as a `Network` (Hucka et al. 2019, J. Integr. Bioinform. 16(2)).

A species stands for its concentration, or for its amount if it `hasOnlySubstanceUnits`. Reactions
move amounts, so a concentration c in a compartment of size V follows

    dc/dt = (sum of stoichiometry * rate of each reaction - c dV/dt) / V.
"""

import ast
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import libsbml

from infoyield.checking.proposals.rewriting import fill, text, tree
from infoyield.drafting.importing.formulas import (
    as_number,
    dependents,
    names_in,
    number,
    reached,
    total,
)
from infoyield.drafting.importing.mathml import MathReader
from infoyield.drafting.importing.problem import (
    TIME,
    FirstMistakes,
    ModelEvent,
    Network,
    study_name,
)
from infoyield.drafting.importing.screening import STOCHASTIC, screened
from infoyield.errors import refuse, suggest
from infoyield.spec.schema import MOST_SCHEDULED
from infoyield.spec.wording import show

DISCRETE_FRAMEWORKS = (63, 294, 295)
"""Terms of the Systems Biology Ontology that mark a model as one of counted molecules."""

ON_NOTES = (104, 108, 994)
"""The hundreds of libSBML's errors in notes and annotations, which are not read."""


def read_sbml(path: Path) -> Network:
    document = libsbml.readSBMLFromString(screened(path))
    mistakes = FirstMistakes()
    for error in map(document.getError, range(document.getNumErrors())):
        if (error.isError() or error.isFatal()) and error.getErrorId() // 100 not in ON_NOTES:
            detail = " ".join(error.getMessage().strip().rpartition("\n")[2].split())
            mistakes.add(
                f"this is not valid SBML: {error.getShortMessage()} ({detail[:300]!r})",
                "Export the model again, or correct that line.",
                f"{path}, line {error.getLine()}",
            )
    mistakes.raise_any()
    if document.getModel() is None or document.getLevel() < 2:
        remedy = "Export the model as SBML Level 2 or 3."
        raise refuse("it holds no model of Level 2 or 3", remedy, str(path))
    return _ModelReader(document.getModel(), path).network()


class _ModelReader:
    def __init__(self, model: Any, path: Path) -> None:
        self.model, self.path = model, path
        self.found = Network(model.getName() or model.getId())
        self.mistakes = FirstMistakes()
        self.ids: dict[str, Any] = {}
        definitions = {own.getId(): own for own in model.getListOfFunctionDefinitions()}
        self.math = MathReader(definitions, self.ids)

    def network(self) -> Network:
        if self.model.getSBOTerm() in DISCRETE_FRAMEWORKS:
            raise refuse(*STOCHASTIC, self._place(self.model))
        self._values()
        self._rules()
        terms = self._reactions()
        self._events()
        self.mistakes.raise_any()
        self._species(terms)
        self.mistakes.raise_any()
        found = self.found
        assigned = {name for event in found.events for name in event.assignments}
        found.parameters = {
            name: value
            for name, value in found.parameters.items()
            if name in found.initial and as_number(found.initial[name]) == value
            if name not in found.rates and name not in assigned
        }
        return found

    def _place(self, element: Any) -> str:
        name = f" {show(element.getId())}" if element.getId() else ""
        return f"{self.path}, line {element.getLine()}, {element.getElementName()}{name}"

    def _at(self, element: Any) -> AbstractContextManager[None]:
        return self.mistakes.at(self._place(element))

    def _declare(self, element: Any, name: str) -> str:
        self.found.places[name] = self._place(element)
        if element.getName() not in ("", element.getId()):
            self.found.labels[name] = element.getName()
        return name

    def _fresh(self, name: str) -> str:
        while name in self.found.places:
            name += "_"
        return name

    def _target(self, identifier: str) -> str:
        if identifier not in self.ids:
            raise refuse(f"the model has no id {show(identifier)}", suggest(identifier, self.ids))
        return study_name(identifier)

    def _values(self) -> None:
        """Every id, with the value that its own element gives it."""
        model, found = self.model, self.found
        named = [own for r in model.getListOfReactions() for _, own in _parts(r) if own.isSetId()]
        for element in (
            *model.getListOfCompartments(),
            *model.getListOfSpecies(),
            *model.getListOfParameters(),
            *model.getListOfReactions(),
            *named,
        ):
            with self._at(element):
                if element.getId() in self.ids:
                    raise refuse("this id is used twice", "Give each element an id of its own.")
                self.ids[element.getId()] = element
                self._declare(element, study_name(element.getId()))
        for own in model.getListOfCompartments():
            if own.isSetSize():
                found.initial[study_name(own.getId())] = number(own.getSize())
        for own in model.getListOfParameters():
            if own.isSetValue():
                self._parameter(study_name(own.getId()), own.getValue())
        for own in named:
            if own.isSetStoichiometry() or model.getLevel() == 2:
                found.initial[study_name(own.getId())] = number(own.getStoichiometry())
        for own in model.getListOfSpecies():
            with self._at(own):
                self._initial_species(own)

    def _parameter(self, name: str, value: float) -> None:
        self.found.initial[name], self.found.parameters[name] = number(value), value

    def _initial_species(self, species: Any) -> None:
        name, size = study_name(species.getId()), self._target(species.getCompartment())
        compartment = self.model.getCompartment(species.getCompartment())
        is_point = compartment is not None and compartment.getSpatialDimensionsAsDouble() == 0
        if not (is_amount := species.getHasOnlySubstanceUnits() or is_point):
            self.found.compartments[name] = size
        if species.isSetInitialAmount():
            value, form = species.getInitialAmount(), "x" if is_amount else "x/size"
        elif species.isSetInitialConcentration():
            value, form = species.getInitialConcentration(), "x*size" if is_amount else "x"
        else:
            return
        self.found.initial[name] = fill(form if value else "x", x=number(value), size=size)

    def _rules(self) -> None:
        found = self.found
        for own in self.model.getListOfInitialAssignments():
            with self._at(own):
                found.initial[self._target(own.getSymbol())] = self.math.read(own)
        for rule in self.model.getListOfRules():
            with self._at(rule):
                if rule.isAlgebraic():
                    raise refuse(
                        "a study cannot express an algebraic rule",
                        "Solve it for one of its variables, and write that as an assignment rule.",
                    )
                name = self._target(rule.getVariable())
                if name in found.rules or name in found.rates:
                    raise refuse(f"{show(name)} has a rule already", "Keep one of the two.")
                (found.rates if rule.isRate() else found.rules)[name] = self.math.read(rule)
                if not rule.isRate():
                    found.initial.pop(name, None)
        if count := self.model.getNumConstraints():
            found.remarks.append(f"The model's constraints ({count}) are not checked.")

    def _reactions(self) -> dict[str, list[tuple[int, ast.expr]]]:
        """Each reaction's rate becomes a rule. Returns the terms that move each species."""
        terms: dict[str, list[tuple[int, ast.expr]]] = {}
        for reaction in self.model.getListOfReactions():
            with self._at(reaction):
                name = study_name(reaction.getId())
                self.found.rules[name] = self._kinetic_law(reaction)
                for sign, part in _parts(reaction):
                    if self.model.getSpecies(part.getSpecies()) is None:
                        species = [own.getId() for own in self.model.getListOfSpecies()]
                        problem = f"the model has no species {show(part.getSpecies())}"
                        raise refuse(problem, suggest(part.getSpecies(), species))
                    count = self._stoichiometry(part)
                    term = fill("v" if as_number(count) == 1 else "n*v", n=count, v=name)
                    terms.setdefault(study_name(part.getSpecies()), []).append((sign, term))
        return terms

    def _kinetic_law(self, reaction: Any) -> ast.expr:
        if reaction.isSetFast() and reaction.getFast():
            raise refuse(
                "a study cannot express a fast reaction",
                "Give it large rate constants, and set fast to false.",
            )
        if (law := reaction.getKineticLaw()) is None:
            raise refuse("it has no kinetic law", "Give every reaction a formula for its rate.")
        local = {}
        for own in map(law.getParameter, range(law.getNumParameters())):
            name = self._declare(own, self._fresh(f"{reaction.getId()}_{own.getId()}"))
            local[own.getId()] = tree(name)
            if own.isSetValue():
                self._parameter(name, own.getValue())
        return self.math.read(law, local)

    def _stoichiometry(self, part: Any) -> ast.expr:
        if part.isSetStoichiometryMath():
            return self.math.read(part.getStoichiometryMath())
        if part.isSetId():
            return tree(study_name(part.getId()))
        if self.model.getLevel() > 2 and not part.isSetStoichiometry():
            raise refuse(f"{show(part.getSpecies())} has no stoichiometry", "Give it one.")
        return number(part.getStoichiometry())

    def _events(self) -> None:
        """In the order in which those of one instant happen."""
        if self.model.getNumEvents() > MOST_SCHEDULED:
            problem = f"it has more than the limit of {MOST_SCHEDULED:,} events"
            raise refuse(problem, "Use a smaller model.", self._place(self.model))
        read = []
        for position, event in enumerate(self.model.getListOfEvents(), 1):
            with self._at(event):
                if event.isSetDelay() and as_number(self.math.read(event.getDelay())) != 0:
                    raise refuse(
                        "the event has a delay, which a study cannot express",
                        "If it is triggered at a known time, add the delay to that time.",
                    )
                rank = (
                    as_number(self.math.read(event.getPriority())) if event.isSetPriority() else 0
                )
                if rank is None:
                    raise refuse("the event's priority is a formula", "Make it a number.")
                changes = {
                    self._target(own.getVariable()): self.math.read(own)
                    for own in event.getListOfEventAssignments()
                }
                if ruled := [name for name in changes if name in self.found.rules]:
                    raise refuse(f"it sets {show(ruled[0])}, which has a rule", "Keep one of them.")
                trigger, name = self.math.read(event.getTrigger()), event.getId() or str(position)
                at_start = not event.getTrigger().getInitialValue()
                read.append((rank, event, ModelEvent(name, trigger, changes, at_start)))
        read.sort(key=lambda entry: -entry[0])
        self.found.events = [own for _, _, own in read]
        if len(read) > 1:
            self._coincidences([(event, own) for _, event, own in read])

    def _coincidences(self, events: list[tuple[Any, ModelEvent]]) -> None:
        """In a study each event sees what the last one did, and none is called off by another."""
        self.found.remarks.append(
            "Events of one instant happen one after another, each with the values that the last "
            "one left."
        )
        changed: dict[str, set[str]] = {}
        for event, own in events:
            earlier = changed.setdefault(text(own.trigger), set())
            used = [*own.assignments.values()] if event.getUseValuesFromTriggerTime() else []
            used += [] if event.getTrigger().getPersistent() else [own.trigger]
            names = [name for node in used for name in names_in(node)]
            if earlier and (clashes := earlier & reached(names, self.found.rules.items())):
                raise refuse(
                    f"it uses {show(min(clashes))}, which an event changes at the same instant",
                    "Join the two into one event.",
                    self._place(event),
                )
            earlier.update(own.assignments)

    def _species(self, terms: dict[str, list[tuple[int, ast.expr]]]) -> None:
        found = self.found
        moving = {TIME, *found.rates, *terms, *(n for e in found.events for n in e.assignments)}
        ruled = dependents(moving, found.rules.items()).intersection(found.rules)
        for species in self.model.getListOfSpecies():
            name = study_name(species.getId())
            with self._at(species):
                is_held = species.getBoundaryCondition() or species.getConstant()
                own = [] if is_held else terms.get(name, [])
                if name not in found.rules and name not in found.rates:
                    self._flow(species, own, found.compartments.get(name) in ruled)
                elif own:
                    raise refuse(
                        "both a rule and reactions change it",
                        "Remove the rule, or set boundaryCondition to true.",
                    )
                if name in found.rates or name in found.rules:
                    found.species.append(name)

    def _flow(self, species: Any, terms: list[tuple[int, ast.expr]], by_amount: bool) -> None:
        """The rate of a species with no rule. `by_amount` serves where dV/dt is not given."""
        found, name = self.found, study_name(species.getId())
        flow, size = total(terms), found.compartments.get(name)
        if terms and (factor := species.getConversionFactor() or self.model.getConversionFactor()):
            flow = fill("factor*flow", factor=self._target(factor), flow=flow)
        if size and by_amount:
            amount = found.amounts[name] = self._declare(species, self._fresh(f"{name}_amount"))
            if name in found.initial:
                found.initial[amount] = fill("c*V", c=found.initial.pop(name), V=size)
            found.rates[amount], found.rules[name] = flow, fill("n/V", n=amount, V=size)
        elif size and size in found.rates:
            growth = found.rates[size]
            found.rates[name] = fill("(flow - c*dV)/V", flow=flow, c=name, dV=growth, V=size)
        elif terms:
            found.rates[name] = fill("flow/V", flow=flow, V=size) if size else flow


def _parts(reaction: Any) -> Iterator[tuple[int, Any]]:
    yield from ((-1, part) for part in reaction.getListOfReactants())
    yield from ((1, part) for part in reaction.getListOfProducts())
