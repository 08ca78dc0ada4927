"""A template: one field's usual curves, as a small file in the package's folder `templates`.

In its formulas `{x}` is the setting and `{i}` an inhibitor's concentration. In its priors, braces
hold arithmetic on the orders of magnitude that `scales` names.
"""

import re
import tomllib
from typing import Literal

from pydantic import BaseModel, ConfigDict

from infoyield.drafting.new_study import TEMPLATE_FOLDER, TEMPLATES
from infoyield.errors import refuse, suggest


class _Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Role(_Keys):
    """`words` suggest that a heading has this role. `name` serves if the heading makes none."""

    name: str
    words: str


class SettingRole(Role):
    is_time: bool = False


class OutcomeRole(Role):
    """The curves of a `positive` outcome are never below 0, so it may be given as a logarithm."""

    positive: bool = False


class Family(_Keys):
    """Each parameter is a prior and a comment, and each curve a formula and a comment.

    The first curve is the usual one. `changes` says how a condition may alter each parameter: by a
    ratio, a shift or, for a share, an odds ratio; and the prior of that. Its order is that of the
    words in the rivals' names.
    """

    parameters: dict[str, tuple[str, str]]
    curves: dict[str, tuple[str, str]]
    changes: dict[str, tuple[Literal["ratio", "shift", "odds_ratio"], str]] = {}


class Template(Family):
    """Other families take over for `counts` out of a total, or if an enzyme is `inhibited`."""

    name: str
    spellings: list[str]
    setting: SettingRole
    outcome: OutcomeRole
    counts: Family | None = None
    inhibited: Family | None = None

    @property
    def parameter_names(self) -> set[str]:
        families = (self, self.counts, self.inhibited)
        return {name for family in families if family for name in family.parameters}


def read_template(name: str) -> Template:
    for own in TEMPLATES:
        keys = tomllib.loads((TEMPLATE_FOLDER / f"{own}.toml").read_text(encoding="utf-8"))
        template = Template(name=own, **keys)
        if _letters(name) in map(_letters, (own, *template.spellings)):
            return template
    raise refuse(f"there is no template {name!r}", suggest(name, TEMPLATES), "--template")


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()
