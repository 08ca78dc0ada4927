"""Grouping columns: what a nuisance may vary by, and what the fit check examines."""

from infoyield.errors import Mistakes, refuse
from infoyield.model.design_space.factors import EXPERIMENT, Design
from infoyield.model.random_effects import RUN
from infoyield.spec.names import check_column, scopes
from infoyield.spec.schema import StudyKeys
from infoyield.spec.wording import first_keys, key, show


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
