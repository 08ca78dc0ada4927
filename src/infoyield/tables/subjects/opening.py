"""Finding a table of subjects, whose headings may all be unknown, among titles and remarks."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median_high

import numpy as np

from infoyield.boundary import check_not_led_out
from infoyield.errors import refuse, suggest
from infoyield.randomness.allocation import MOST_UNITS
from infoyield.tables.grid import HEADER_ROWS, Grid, as_text, is_filled, show
from infoyield.tables.header import Header, open_sheets
from infoyield.tables.numbers import parse_number
from infoyield.tables.table import Table
from infoyield.words import first_few

MOST_COLUMNS = 1_000
LONGEST_CELL = 32_000
"""A workbook's cell holds little more."""

ID_HEADING = re.compile(
    r"(?:[^\W\d]+[ _.-])?id|(?:subject|participant|patient|animal|mouse|sample|unit)s?(?:id)?",
    re.IGNORECASE,
)
_SUMMARY = re.compile(r"(?:(?:grand |sub)?totals?|sum|mean|average):?", re.IGNORECASE)


class _Header(Header):
    """Without a wanted name to go by, the header is the first row that spans the table."""

    def row(self, grid: Grid) -> int:
        rows = grid.rows[:HEADER_ROWS]
        if not rows:
            return 0
        if self._score(rows[best := super().row(grid)])[1]:
            return best
        widths = [max(at for at, cell in enumerate(row) if cell != "") for row in rows]
        usual = median_high(widths)
        wide = [at for at, width in enumerate(widths) if width >= usual]
        if named := [at for at in wide if ID_HEADING.fullmatch(as_text(rows[at][0]))]:
            return named[0]
        # Headings above a last column that has none are not a title.
        above = max(wide[0] - 1, 0)
        is_short = widths[above] > 0 and any(parse_number(as_text(c)) for c in rows[wide[0]])
        return above if is_short else wide[0]


def open_table(path: Path, names: Sequence[str]) -> Table:
    """The table at `path`, which has a column for each of `names`."""
    check_not_led_out(path)
    header = _Header({name: name for name in names}, names)
    sheets = [*map(_without_comments, open_sheets(path, str(path), header.rank))]
    if not any(sheet.rows for sheet in sheets):
        raise refuse(
            "the table is empty", "Give it headings, and a row for each subject.", str(path)
        )
    table = Table(sheets, header, {})
    if len(table) > MOST_UNITS or len(table.headings) > MOST_COLUMNS:
        raise refuse(
            f"the table has {len(table):,} rows and {len(table.headings):,} columns, and the "
            f"limits are {MOST_UNITS:,} and {MOST_COLUMNS:,}",
            "Allocate it in parts, or remove columns.",
            str(path),
        )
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
