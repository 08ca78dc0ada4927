"""MERGED

From a table and a template to the files of a new study.

A draft as the text of a study file, with comments for whoever edits it next.
"""

import textwrap
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from infoyield.drafting.observed import Observed, read_observed
from infoyield.drafting.rivals import Commented, Rivals, build_rivals
from infoyield.drafting.roles import Choices, assign_roles
from infoyield.drafting.survey import survey
from infoyield.drafting.template import read_template
from infoyield.drafting.toml_text import toml_key, toml_value
from infoyield.spec import build_study
from infoyield.spec.assembly import FILE_NAME
from infoyield.tables.cells.grid import MOST_BYTES
from infoyield.tables.disk.boundary import check_not_led_out
from infoyield.tables.disk.files import read_bytes
from infoyield.tables.disk.paths import would_find

WIDTH = 100
COMMENT_COLUMN = 44

_OPENING = (
    "Drafted from {}. It works as it stands, and it is yours to correct: add a rival, delete "
    "one that is absurd here, or narrow a prior to what you knew beforehand."
)
_FACTORS = (
    "What may be proposed for the next run. The range is that of your table: widen it if you can "
    "go further, since rivals often differ most out there."
)
_PARAMETERS = (
    "The unknowns, in the units of your table. These priors are wide, and take only orders of "
    "magnitude from it. between(a, b) means probably from a to b, with each power of ten as likely "
    "as the next. To see whether they decide the answer: infoyield status --sensitivity"
)
_NUISANCE = "Runs of one plate or repeat share an offset. In later tables, label each one anew."


def study_text(table_name: str, observed: Observed, rivals: Rivals) -> str:
    top = {"title": Commented(rivals.title)}
    if not would_find(Path("data", table_name), None, Path()):
        top["data"] = Commented([f"data/{table_name}", "data"])
    if groups := rivals.pooled:
        top["groups"] = Commented(groups, "pooled, but the fit check compares their levels")
    columns = {n: Commented(text) for n, text in observed.keys["columns"].items() if text != n}
    parts = [
        [*_comment(_OPENING.format(toml_value(f"data/{table_name}")))],
        [*_entries(top)],
        _table("columns", "The heading in your table of each name used here.", columns),
        _table("factors", _FACTORS, rivals.factors),
        _table("parameters", _PARAMETERS, rivals.parameters),
        _table("nuisance", _NUISANCE, rivals.nuisance),
        _table("let", "Shorthands that every hypothesis can use.", rivals.let),
        _table("predict", "What one run gives, around each hypothesis's curve.", rivals.predict),
        _table(
            "outcomes", "A reading at a limit is known only to be there or beyond.", rivals.outcomes
        ),
    ]
    for name, (lets, comment) in rivals.hypotheses.items():
        own = [f"let.{toml_key(let)} = {toml_value(formula)}" for let, formula in lets.items()]
        parts.append([*_comment(comment), f"[hypotheses.{toml_key(name)}]", *own])
    return "\n\n".join("\n".join(part) for part in parts if part) + "\n"


def _table(name: str, comment: str, entries: Mapping[str, Commented]) -> list[str]:
    return [*_comment(comment), f"[{name}]", *_entries(entries)] if entries else []


def _entries(entries: Mapping[str, Commented]) -> Iterator[str]:
    for name, (value, comment) in entries.items():
        line = f"{toml_key(name)} = {toml_value(value)}"
        yield f"{line:{COMMENT_COLUMN - 2}}  # {comment}" if comment else line


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, WIDTH, initial_indent="# ", subsequent_indent="# ")


@dataclass(frozen=True)
class DraftedStudy:
    """The `files` of a new study. `remarks` say what was made of the table, for a user to check."""

    files: dict[Path, bytes]
    remarks: tuple[str, ...]


def draft_study(folder: Path, table: Path, template_name: str, choices: Choices) -> DraftedStudy:
    """A study file and a copy of the table, both of which have been read without a mistake."""
    check_not_led_out(table)
    template = read_template(template_name)
    command = ["infoyield", "new", str(folder), "--from", str(table), "--template", template.name]
    roles = assign_roles(survey(table), template, choices, command)
    observed = read_observed(table, roles, template, choices)
    rivals = build_rivals(template, observed, choices.curve)
    text = study_text(table.name, observed, rivals)
    build_study(tomllib.loads(text), {})
    return DraftedStudy(
        {Path(FILE_NAME): text.encode(), Path("data", table.name): read_bytes(table, MOST_BYTES)},
        (*roles.remarks, *observed.remarks, *rivals.remarks),
    )
