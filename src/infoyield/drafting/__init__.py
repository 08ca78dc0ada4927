"""A study drafted from a user's table and a template.

`survey` finds the columns of a table whose headings nobody has named yet. `roles` says what each
is for, searching their `pool` by `clues`, and `reading` reads them as a study would. `scales` takes
their orders of magnitude, and `repeats` finds the plates. `rivals` fills the `template` in with all
that, and `text` writes it as a study file.
"""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from infoyield.drafting.reading import read_observed
from infoyield.drafting.rivals import build_rivals
from infoyield.drafting.roles import Choices, assign_roles
from infoyield.drafting.survey import survey
from infoyield.drafting.template import read_template
from infoyield.drafting.text import study_text
from infoyield.spec import build_study
from infoyield.spec.assembly import FILE_NAME
from infoyield.tables.boundary import check_not_led_out
from infoyield.tables.grid import MOST_BYTES
from infoyield.tables.text import read_bytes

__all__ = ["Choices", "Draft", "draft_study"]


@dataclass(frozen=True)
class Draft:
    """The `files` of a new study. `remarks` say what was made of the table, for a user to check."""

    files: dict[Path, bytes]
    remarks: tuple[str, ...]


def draft_study(folder: Path, table: Path, template_name: str, choices: Choices) -> Draft:
    """A study file and a copy of the table, both of which have been read without a mistake."""
    check_not_led_out(table)
    template = read_template(template_name)
    command = ["infoyield", "new", str(folder), "--from", str(table), "--template", template.name]
    roles = assign_roles(survey(table), template, choices, command)
    observed = read_observed(table, roles, template, choices)
    rivals = build_rivals(template, observed, choices.curve)
    text = study_text(table.name, observed, rivals)
    build_study(tomllib.loads(text), {})
    return Draft(
        {Path(FILE_NAME): text.encode(), Path("data", table.name): read_bytes(table, MOST_BYTES)},
        (*roles.remarks, *observed.remarks, *rivals.remarks),
    )
