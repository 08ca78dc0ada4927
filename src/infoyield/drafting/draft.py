"""From a table and a template to the files of a new study."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from infoyield.boundary import check_not_led_out
from infoyield.drafting.reading import read_observed
from infoyield.drafting.rivals import build_rivals
from infoyield.drafting.roles import Choices, assign_roles
from infoyield.drafting.survey import survey
from infoyield.drafting.template import read_template
from infoyield.drafting.text import study_text
from infoyield.spec import build_study
from infoyield.spec.assembly import FILE_NAME
from infoyield.tables.grid import MOST_BYTES
from infoyield.tables.text import read_bytes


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
