"""Tables of subjects, for `infoyield allocate`: their ids, strata and covariates.

The allocated table has the subjects' own cells, then their arms and the rule that drew them. Every
row holds the rule and its own place in the order, so the table may be sorted afterwards.
"""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter, ValidationError

from infoyield.arrays import Array
from infoyield.errors import InputError, refuse, suggest
from infoyield.randomness.allocation import MOST_UNITS
from infoyield.tables.cells.fields import MISSING, Field
from infoyield.tables.cells.grid import Cell, Grid, Row, as_text, is_filled, is_legible, show
from infoyield.tables.cells.names import fold
from infoyield.tables.cells.numbers import parse_number
from infoyield.tables.disk.boundary import check_not_led_out
from infoyield.tables.formats.opening import open_sheets
from infoyield.tables.formats.writing import WORKBOOK, is_formula, write_table
from infoyield.tables.header import ID_HEADING, ByNameOrWidth
from infoyield.tables.shown import keep_as_shown
from infoyield.tables.table import Table
from infoyield.words import first_few

MOST_COLUMNS = 1_000
LONGEST_CELL = 32_000
"""A workbook's cell holds little more."""

_SUMMARY = re.compile(r"(?:(?:grand |sub)?totals?|sum|mean|average):?", re.IGNORECASE)

ARM, ORDER, RULE = "arm", "allocation_order", "allocation_rule"
"""The columns that an allocation adds."""

_PLAIN = re.compile(r"0|-?[1-9]\d{0,10}|-?0\.\d{0,9}[1-9]|-?[1-9]\d{0,4}\.(?!\d{3}$)\d{0,8}[1-9]")
"""A number that a spreadsheet shows as it was typed, and that has only one reading."""


@dataclass(frozen=True)
class Subjects:
    """Columns by their headings, in the order of allocation. A covariate is numbers or labels."""

    table: Table
    strata: Mapping[str, Array]
    covariates: Mapping[str, Array]


@dataclass(frozen=True)
class AllocationRule:
    """With the table's own columns, this is all that is needed to draw the allocation again."""

    method: str
    seed: int
    subjects: int
    arms: tuple[str, ...]
    strata: tuple[str, ...]
    balance: tuple[str, ...]


def read_subjects(
    path: Path, id_column: str | None, strata: Sequence[str], balance: Sequence[str]
) -> Subjects:
    """The subjects that are to be allocated."""
    table = _open_table(path, [*([id_column] if id_column else []), *strata, *balance])
    for heading in table.headings:
        if fold(heading) in map(fold, (ARM, ORDER, RULE)):
            table.mistakes.add(
                f"there is already a column {show(heading)}, so these subjects may have arms",
                "To test their outcomes use --test COLUMN. To allocate them anew, rename or "
                "remove that column.",
                table.header_place,
            )
    keep_as_shown(table, balance)
    _check_ids(table, id_column or _choose_id(table))
    return _describe(table, strata, balance, np.arange(len(table)))


def write_allocated(
    path: Path, table: Table, assignment: Sequence[str], rule: AllocationRule
) -> None:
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


def read_allocated(path: Path, outcome: str) -> tuple[Subjects, AllocationRule, list[str], Array]:
    """The subjects, the rule, and their arms and outcomes, all in the order of allocation."""
    rule = _read_rule(path)
    table = _open_table(path, [ARM, ORDER, *rule.strata, *rule.balance, outcome])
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
    subjects = _describe(table, rule.strata, rule.balance, order)
    return subjects, rule, [arms[row] for row in order], columns[outcome].values[order]


def _open_table(path: Path, names: Sequence[str]) -> Table:
    """The table at `path`, which has a column for each of `names`."""
    check_not_led_out(path)
    header = ByNameOrWidth({name: name for name in names}, names)
    sheets = [*map(_without_comments, open_sheets(path, str(path), header.rank))]
    if not any(sheet.rows for sheet in sheets):
        raise refuse(
            "the table is empty", "Give it headings, and a row for each subject.", str(path)
        )
    table = Table(header.choose(sheets), header, {})
    if len(table) > MOST_UNITS or len(table.headings) > MOST_COLUMNS:
        raise refuse(
            f"the table has {len(table):,} rows and {len(table.headings):,} columns, and the "
            f"limits are {MOST_UNITS:,} and {MOST_COLUMNS:,}",
            "Allocate it in parts, or remove columns.",
            str(path),
        )
    if not is_legible(header_text := " ".join(table.headings)):
        remedy = "Retype them, or save the file again as plain text in UTF-8."
        raise refuse(f"the headings {show(header_text)} cannot be read", remedy, table.header_place)
    for name in names:
        if name not in table:
            table.mistakes.add(
                f"there is no column {show(name)} among {first_few([*map(show, table.headings)])}",
                suggest(name, [heading[:60] for heading in table.headings if heading]),
                table.header_place,
            )
    _check_rows(table)
    table.mistakes.raise_any()
    return table


def _without_comments(grid: Grid) -> Grid:
    """Lines such as `# weighed on Monday` go. `# 12` may be a subject, or a heading."""
    kept = [
        at
        for at, row in enumerate(grid.rows)
        if not re.match(r"# [^\W\d]", as_text(row[0])) or is_filled(row[1:])
    ]
    return replace(grid, rows=[grid.rows[at] for at in kept], lines=[grid.lines[at] for at in kept])


def _check_rows(table: Table) -> None:
    """A remark or a total must not be given an arm, nor a subject be lost inside a quotation."""
    rows = [[as_text(c) for c in row if c != ""] for row in zip(*table.columns(), strict=True)]
    usual = np.median([len(row) for row in rows] or [0])
    delimiter = table.grid.delimiter
    for row, line in zip(rows, table.lines.tolist(), strict=True):
        inner = [text for cell in row for text in cell.splitlines()[1:]] if delimiter else []
        if any(text.count(delimiter) >= len(table.headings) - 1 for text in inner):
            fault = "opens a quotation that swallows the next rows", 'Remove or close the ".'
        elif any(len(cell) > LONGEST_CELL for cell in row):
            fault = f"has a cell of more than {LONGEST_CELL:,} characters", "Shorten it."
        elif row and (
            _SUMMARY.fullmatch(row[0])
            or (len(row) == 1 < usual and re.search(r"[\s,;|]|^\W+$", row[0]))
        ):
            fault = (
                "looks like a remark or a total, not a subject",
                "Delete the row or, if it is a subject, fill in its cells as in the other rows.",
            )
        else:
            continue
        table.mistakes.add(f"{show(', '.join(row))} {fault[0]}", fault[1], table.grid.place(line))


def _describe(
    table: Table, strata: Sequence[str], balance: Sequence[str], order: Array
) -> Subjects:
    """Read the named columns, taking the rows in `order`."""
    for name in dict.fromkeys((*strata, *balance)):
        missing = [fold(text) in MISSING - {"failed"} for text in table.texts(name)]
        table.fault(
            name,
            np.flatnonzero(missing),
            f"gives no value for the {'stratum' if name in strata else 'covariate'} {show(name)}",
            "Fill it in for every subject. A label such as 'unknown' will do among labels.",
        )
    table.mistakes.raise_any()
    numbers = table.read(Field(name) for name in balance if _holds_numbers(table, name))
    table.check(numbers.values(), np.ones(len(table), dtype=bool))
    table.mistakes.raise_any()

    def heading(name: str) -> str:
        return table.headings[table.positions[name]]

    def covariate(name: str) -> Array:
        return numbers[name].values if name in numbers else _labels(table, name)

    return Subjects(
        table,
        {heading(name): _labels(table, name)[order] for name in strata},
        {heading(name): covariate(name)[order] for name in balance},
    )


def _choose_id(table: Table) -> str:
    at = next((at for at, text in enumerate(table.headings) if ID_HEADING.fullmatch(text)), 0)
    name = table.headings[at]
    table.positions[name] = at
    shapes = {re.sub(r"\d+", "0", text) for text in table.texts(name)}
    if re.search(r"\d", name) and re.sub(r"\d+", "0", name) in shapes:
        raise refuse(
            f"{show(name)} looks like a subject, not a heading",
            "Add a row of headings above it. If it is a heading, name it with --id.",
            table.header_place,
        )
    if not ID_HEADING.fullmatch(name):
        table.note(f"took the first column, headed {show(name)}, as the ids; --id names another")
    return name


def _check_ids(table: Table, name: str) -> None:
    rows = defaultdict(list)
    for row, text in enumerate(table.texts(name)):
        rows[text].append(row)
    remedy = "Give each subject one row and its own id, or name the column of ids with --id."
    table.fault(name, np.array(rows.pop("", [])), "is no subject id", remedy)
    for shared in [shared for shared in rows.values() if len(shared) > 1][:10]:
        table.fault(name, np.array(shared), "is a duplicate subject id", remedy)


def _holds_numbers(table: Table, name: str) -> bool:
    """Slips among numbers, or measurements with units, are errors: they must not become labels."""
    texts = table.texts(name)
    plain = sum(parse_number(text) is not None for text in texts)
    measurements = {text for text in texts if re.match(r"[-+$€£]?\d", text)}
    return 2 * max(plain, len(measurements)) > len(texts)


def _labels(table: Table, name: str) -> Array:
    texts = table.texts(name)
    spellings = defaultdict(list)
    for label in dict.fromkeys(texts):
        spellings[fold(label)].append(show(label))
    if alike := [" and ".join(labels) for labels in spellings.values() if len(labels) > 1]:
        table.note(f"in {show(name)}, {first_few(alike)} count as different labels")
    return np.array(texts, dtype=object)


def _read_rule(path: Path) -> AllocationRule:
    remedy = "Use the file that 'infoyield allocate' wrote, with the columns that it added intact."
    try:
        table = _open_table(path, [RULE])
    except InputError as error:
        if any(RULE in mistake.problem for mistake in error.mistakes):
            raise refuse(f"there is no column {RULE!r}", remedy, str(path)) from None
        raise
    if len(texts := set(table.texts(RULE)) - {""}) != 1:
        raise refuse(f"the column {RULE!r} holds {len(texts)} rules, not one", remedy, str(path))
    try:
        return TypeAdapter(AllocationRule).validate_json(texts.pop())
    except ValidationError:
        raise refuse(f"the column {RULE!r} cannot be read", remedy, str(path)) from None


def _as_numbers(cells: list[Cell]) -> list[Cell]:
    """A column of plain numbers becomes numbers. One with `007` or `1.50` in it stays text."""
    if all(cell == "" or _PLAIN.fullmatch(as_text(cell)) for cell in cells):
        return [cell if cell == "" else float(cell) for cell in cells]
    return cells
