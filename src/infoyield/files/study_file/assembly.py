"""Put a study's parts together, and report everything that is wrong with them at once."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np

from infoyield.errors import InputError, Mistakes, refuse, suggest
from infoyield.files.study_file.definitions import Entry, Resolver, needed_by
from infoyield.files.study_file.document import plain, read_document
from infoyield.files.study_file.factors import read_design
from infoyield.files.study_file.hypotheses import Hypotheses
from infoyield.files.study_file.later import not_built
from infoyield.files.study_file.names import RESERVED, check_names
from infoyield.files.study_file.schema import CostKeys, StudyKeys
from infoyield.files.study_file.validation import MOST_MISTAKES, validate
from infoyield.files.study_file.wording import LONGEST_TEXT, check_label, key, show
from infoyield.model.formulas import NAME, NUMBER, Function, Type
from infoyield.model.model import Cost, Goal, Model

FILE_NAME = "study.toml"
COSTS_TRIED = 10_000
"""Costs are tried on this many experiments at most; the rest are checked when they are used."""


@dataclass(frozen=True)
class StudyFile:
    """`data` is None where the key is absent. Its paths are relative to `folder`."""

    model: Model
    data: tuple[str, ...] | None
    columns: Mapping[str, str]
    folder: Path


def read_study(path: Path, functions: Mapping[str, Function]) -> StudyFile:
    """The study in a file, or in a folder's study.toml."""
    file = path / FILE_NAME if path.is_dir() else path
    document = read_document(file)
    try:
        return _assemble(plain(document), file.parent, functions)
    except InputError as error:
        placed = (replace(m, place=f"{file}, {m.place}".removesuffix(", ")) for m in error.mistakes)
        raise InputError(*placed) from None


def build_study(keys: Mapping[str, Any], functions: Mapping[str, Function]) -> StudyFile:
    """The study with a file's keys, given from Python."""
    return _assemble(plain(keys), Path.cwd(), functions)


def read_goal(text: str, model: Model) -> Goal:
    """A goal given as an option."""
    goals: tuple[Goal, ...] = get_args(Goal)
    if text in goals:
        return goals[goals.index(text)]
    parameters = {p.name for hypothesis in model.hypotheses for p in hypothesis.prior.parameters}
    if parameters.intersection(NAME.findall(str(text))) and (later := not_built("goal[]")):
        raise refuse(f"{show(text)} is a quantity, and {later.problem}", later.remedy, "goal")
    raise refuse(f"{show(text)} is not a goal", suggest(str(text), goals), "goal")


def _assemble(
    document: dict[str, Any], folder: Path, functions: Mapping[str, Function]
) -> StudyFile:
    mistakes = Mistakes()
    keys, excused = validate(document, mistakes)
    title, data = (
        " ".join(keys.title.split()),
        [keys.data] if isinstance(keys.data, str) else keys.data,
    )
    for place, texts in (("title", [title] if title else []), ("data", data or [])):
        with mistakes.at(place):
            for text in texts:
                check_label(text, LONGEST_TEXT)
    design, faulty = read_design(keys, folder, mistakes)
    factors = {
        name: Type(tuple(map(str, factor.levels))) if factor.is_text else NUMBER
        for name, factor in design.columns.items()
    }
    check_names(keys, factors, mistakes)
    resolver = Resolver(factors, excused | faulty, functions)
    rivals = Hypotheses(keys, resolver, mistakes)
    cost = _cost(keys.cost, resolver, rivals.shared, mistakes)
    if cost:
        with mistakes.at("cost"):
            cost.at(design.sample(COSTS_TRIED, np.random.default_rng(0)))
    predicted = [name for own in (keys, *keys.hypotheses.values()) for name in own.predict]
    _check_columns(keys, [*factors, *dict.fromkeys(predicted), *excused, *faulty], mistakes)
    mistakes.raise_any()  # what follows compares the hypotheses, and needs each to be sound
    hypotheses, outcomes = rivals.build()
    mistakes.raise_any()
    assert cost
    goal = keys.goal or ("hypotheses" if len(hypotheses) > 1 else "everything")
    model = Model(title, design, outcomes, hypotheses, cost, goal, keys.seed)
    return StudyFile(model, None if data is None else tuple(data), keys.columns, folder)


def _cost(
    keys: CostKeys, resolver: Resolver, shared: Mapping[str, Entry], mistakes: Mistakes
) -> Cost | None:
    setup, run = (resolver.entry(("cost", name), value, mistakes) for name, value in keys)
    with mistakes.at():
        meanings = needed_by(resolver.resolve([setup, run], shared))
        if not all(meaning.type.known for meaning in meanings):
            raise InputError(*(mistake for meaning in meanings for mistake in meaning.mistakes))
        return Cost(setup.value, run.value, resolver.prior(meanings).lets, resolver.functions)
    return None


def _check_columns(keys: StudyKeys, names: list[str], mistakes: Mistakes) -> None:
    owners: dict[str, str] = {}
    for name, heading in keys.columns.items():
        if len(mistakes) > MOST_MISTAKES:
            return
        with mistakes.at(key("columns", name)):
            if name not in names and name not in RESERVED:
                raise refuse(
                    f"{show(name)} is not a factor or an outcome",
                    f'{suggest(name, names)} Write name = "the table\'s heading".',
                )
            if not heading.strip():
                raise refuse("the heading is blank", "Copy it from the table's header row.")
            if owners.setdefault(heading, name) != name:
                raise refuse(
                    f"{show(heading)} is the heading of {owners[heading]} too",
                    "Give each name a column of its own.",
                )
