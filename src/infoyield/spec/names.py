"""What may be a name, the rule that a name means one thing, and the names of grouping columns."""

from collections.abc import Collection

from infoyield.errors import Mistakes, refuse
from infoyield.model.design_space.factors import EXPERIMENT, Design
from infoyield.model.expressions import NAME, WORDS
from infoyield.model.random_effects import RUN
from infoyield.spec.schema import Statements, StudyKeys
from infoyield.spec.wording import check_label, first_keys, key, show
from infoyield.tables import layout

RESERVED = (EXPERIMENT, layout.REPLICATES, layout.RUN, layout.EXCLUDE, layout.PLAN)
"""Columns that have a meaning of their own in tables."""


def check_name(name: str) -> None:
    """Refuse a name that no formula could use."""
    if not NAME.fullmatch(name) or name in WORDS:
        raise refuse(
            f"{show(name)} cannot be used in a formula",
            f"Use letters, digits and _, starting with a letter, and none of {', '.join(WORDS)}. "
            "[columns] can match such a name to any heading in a table.",
        )


def check_column(name: str) -> None:
    check_label(name)
    if name in RESERVED:
        raise refuse(f"{name!r} has a meaning of its own in tables", "Choose another name.")


def scopes(keys: StudyKeys) -> list[tuple[tuple[str, ...], Statements]]:
    """The top level and each hypothesis, with its path."""
    return [((), keys), *((("hypotheses", n), own) for n, own in keys.hypotheses.items())]


def check_names(keys: StudyKeys, factors: Collection[str], mistakes: Mistakes) -> None:
    """A hypothesis may redefine a shared parameter, let, nuisance or state, as any of the four."""
    outcomes = {n: (*path, "predict", n) for path, own in scopes(keys) for n in own.predict}
    for name, place in outcomes.items():
        with mistakes.at(key(*place)):
            check_column(name)
            if name in factors:
                raise refuse(f"{name!r} is both an outcome and a factor", "Rename one of them.")
    for path, own in scopes(keys):
        rivals: dict[str, Collection[str]] = {"a factor": factors, "an outcome": outcomes}
        places: dict[str, dict[str, tuple[str, ...]]] = {
            table.removesuffix("s"): dict.fromkeys(getattr(own, table), (table,))
            for table in ("parameters", "let", "nuisance")
        }
        places["state"] = {name: ("ode", table) for name, table in own.ode.states.items()}
        for what, tables in places.items():
            for name, table in tables.items():
                with mistakes.at(key(*path, *table, name)):
                    check_name(name)
                    if taken := [role for role, names in rivals.items() if name in names]:
                        raise refuse(
                            f"{name!r} is both a {what} and {taken[0]}", "Rename one of them."
                        )
            rivals[f"a {what}"] = tables


def read_groupings(keys: StudyKeys, design: Design, mistakes: Mistakes) -> list[str]:
    """Check every `per`, and return those that name a column."""
    factors = design.columns
    outcomes = {name for _, own in scopes(keys) for name in own.predict}
    continuous = [name for name, factor in design.factors.items() if factor.continuous]
    groupings: dict[str, None] = {}
    for path, own in scopes(keys):
        for name, nuisance in own.nuisance.items():
            with mistakes.at(key(*path, "nuisance", name, "per")):
                per = nuisance.per
                if per == EXPERIMENT and continuous:
                    raise refuse(
                        f"it varies by experiment, but {first_keys(continuous)} is continuous, so "
                        "the least change would count as a new experiment",
                        "Give every factor steps or a list of levels, or vary it by a column.",
                    )
                if per in (RUN, EXPERIMENT):
                    continue
                if (word := per.strip().casefold().removesuffix("s")) in (RUN, EXPERIMENT):
                    raise refuse(f"{show(per)} would name a column", f"Did you mean {word!r}?")
                check_column(per)
                if per in factors or per in outcomes:
                    raise refuse(
                        f"{show(per)} is {'a factor' if per in factors else 'an outcome'}, "
                        "and cannot be a grouping too",
                        'Write "run", "experiment", or a column that only says which runs belong '
                        'together, such as "plate".',
                    )
                groupings[per] = None
    return list(groupings)


def read_examined(keys: StudyKeys, design: Design, mistakes: Mistakes) -> tuple[str, ...]:
    """The columns under `groups`, each once."""
    outcomes = {name for _, own in scopes(keys) for name in own.predict}
    names = tuple(dict.fromkeys([keys.groups] if isinstance(keys.groups, str) else keys.groups))
    for name in names:
        with mistakes.at("groups"):
            if name not in design.columns:
                check_column(name)
            if name in outcomes:
                raise refuse(
                    f"{show(name)} is an outcome, and cannot be a grouping too",
                    'Name a column that says which runs belong together, such as "plant".',
                )
    return names
