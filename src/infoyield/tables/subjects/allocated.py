"""The allocated table: the subjects' own cells, then their arms and the rule that drew them.

Every row holds the rule and its own place in the order, so the table may be sorted afterwards.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter, ValidationError

from infoyield.arrays import Array
from infoyield.errors import InputError, refuse
from infoyield.tables.fields import Field
from infoyield.tables.grid import Cell, Row, as_text, is_filled
from infoyield.tables.subjects.opening import open_table
from infoyield.tables.subjects.reading import ARM, ORDER, RULE, Subjects, describe
from infoyield.tables.table import Table
from infoyield.tables.writing import WORKBOOK, is_formula, write_table

_PLAIN = re.compile(r"0|-?[1-9]\d{0,10}|-?0\.\d{0,9}[1-9]|-?[1-9]\d{0,4}\.(?!\d{3}$)\d{0,8}[1-9]")
"""A number that a spreadsheet shows as it was typed, and that has only one reading."""


@dataclass(frozen=True)
class Rule:
    """With the table's own columns, this is all that is needed to draw the allocation again."""

    method: str
    seed: int
    subjects: int
    arms: tuple[str, ...]
    strata: tuple[str, ...]
    balance: tuple[str, ...]


def write_allocated(path: Path, table: Table, assignment: Sequence[str], rule: Rule) -> None:
    """Create the table at `path`. Anything that the user should know joins the table's notes."""
    in_workbook = path.suffix.lower() == WORKBOOK
    columns: list[Row] = [
        [heading, *(_as_numbers(cells) if in_workbook and table.grid.delimiter else cells)]
        for heading, cells in zip(table.headings, table.columns(), strict=True)
        if heading or is_filled(cells)
    ]
    columns += [
        [ARM, *assignment],
        [ORDER, *map(float, range(1, len(table) + 1))],
        [RULE, *[json.dumps(asdict(rule), ensure_ascii=False)] * len(table)],
    ]
    rows: list[Row] = [list(row) for row in zip(*columns, strict=True)]
    comma = ";" if table.grid.delimiter == ";" else ","
    write_table(path, rows, "subjects", comma=comma, guard=is_formula)
    if not in_workbook and any(is_formula(as_text(cell)) for row in rows for cell in row):
        table.notes.append(
            f"{path}: text that a spreadsheet would run as a formula has an apostrophe before "
            "it. A .xlsx file needs none."
        )
    if not in_workbook and any(re.fullmatch(r"0\d+", as_text(c)) for row in rows for c in row):
        table.notes.append(
            f"{path}: leading zeros are kept, but a spreadsheet drops them as it opens such a "
            "file. For a spreadsheet, write a .xlsx file."
        )


def read_allocated(path: Path, outcome: str) -> tuple[Subjects, Rule, list[str], Array]:
    """The subjects, the rule, and their arms and outcomes, all in the order of allocation."""
    rule = _read_rule(path)
    table = open_table(path, [ARM, ORDER, *rule.strata, *rule.balance, outcome])
    columns = table.read([Field(ORDER, "count"), Field(outcome, optional=True)])
    table.check(columns.values(), np.ones(len(table), dtype=bool))
    table.mistakes.raise_any()
    order = np.argsort(places := columns[ORDER].values)
    if len(table) != rule.subjects or (places[order] != np.arange(1, len(table) + 1)).any():
        raise refuse(
            f"{rule.subjects:,} subjects were allocated, but the {len(table):,} rows do not hold "
            f"each {ORDER} once",
            "Keep every subject's row and add none. Leave the outcome blank for one that was lost.",
            str(path),
        )
    arms = table.texts(ARM)
    subjects = describe(table, rule.strata, rule.balance, order)
    return subjects, rule, [arms[row] for row in order], columns[outcome].values[order]


def _read_rule(path: Path) -> Rule:
    remedy = "Use the file that 'infoyield allocate' wrote, with the columns that it added intact."
    try:
        table = open_table(path, [RULE])
    except InputError as error:
        if any(RULE in mistake.problem for mistake in error.mistakes):
            raise refuse(f"there is no column {RULE!r}", remedy, str(path)) from None
        raise
    if len(texts := set(table.texts(RULE)) - {""}) != 1:
        raise refuse(f"the column {RULE!r} holds {len(texts)} rules, not one", remedy, str(path))
    try:
        return TypeAdapter(Rule).validate_json(texts.pop())
    except ValidationError:
        raise refuse(f"the column {RULE!r} cannot be read", remedy, str(path)) from None


def _as_numbers(cells: list[Cell]) -> list[Cell]:
    """A column of plain numbers becomes numbers. One with `007` or `1.50` in it stays text."""
    if all(cell == "" or _PLAIN.fullmatch(as_text(cell)) for cell in cells):
        return [cell if cell == "" else float(cell) for cell in cells]
    return cells
