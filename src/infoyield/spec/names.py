"""What may be a name, and the rule that a name means one thing."""

from collections.abc import Collection

from infoyield.errors import Mistakes, refuse
from infoyield.model.design_space.factors import EXPERIMENT
from infoyield.model.expressions import NAME, WORDS
from infoyield.spec.schema import Statements, StudyKeys
from infoyield.spec.wording import check_label, key, show
from infoyield.tables.layout import EXCLUDE, PLAN, REPLICATES, RUN

RESERVED = (EXPERIMENT, REPLICATES, RUN, EXCLUDE, PLAN)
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
