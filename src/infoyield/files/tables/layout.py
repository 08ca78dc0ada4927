"""`Layout`: the columns that a study looks for in its tables."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from infoyield.files.tables.fields import Field
from infoyield.model.factors import Design, Factor
from infoyield.model.outcomes import Outcome

REPLICATES = "replicates"
RUN = "run"
EXCLUDE = "exclude"
PLAN = "plan"


@dataclass(frozen=True)
class Layout:
    """`columns` maps a name in the study to the heading that tables use for it."""

    design: Design
    outcomes: Mapping[str, Outcome]
    columns: Mapping[str, str]

    @cached_property
    def setting_fields(self) -> dict[str, Field]:
        """A named experiment's own columns may be blank, since its name fills them in."""
        return {
            name: setting_field(factor, optional=name not in self.design.factors)
            for name, factor in self.design.columns.items()
        }

    @cached_property
    def outcome_fields(self) -> dict[str, Field]:
        return {
            name: Field(name, outcome.kind, outcome.labels, optional=True)
            for name, outcome in self.outcomes.items()
        }

    def uses(self, name: str) -> bool:
        """Whether this is a factor or an outcome, and so not one of the optional columns."""
        return name in self.setting_fields or name in self.outcomes

    def headings(self, fields: Iterable[str], optional: Iterable[str]) -> dict[str, str]:
        """The heading to look for, by name. An optional column gives way to the study's own."""
        own = {name: self.columns.get(name, name).strip() for name in fields}
        others = {name: self.columns.get(name, name) for name in optional if not self.uses(name)}
        return own | {name: text for name, text in others.items() if text not in own.values()}


def setting_field(factor: Factor, *, optional: bool = False) -> Field:
    if factor.is_text:
        return Field(factor.name, "label", tuple(map(str, factor.levels)), optional)
    return Field(factor.name, optional=optional)
