"""A sequence of symbols from a file: typed as a string or a list, or kept as a table's column."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path

from infoyield.boundary import check_not_led_out
from infoyield.errors import refuse, suggest
from infoyield.tables.grid import MOST_BYTES, Grid, as_text, check_size, column_letters, show
from infoyield.tables.header import Header, open_sheets
from infoyield.tables.sequences.symbols import Line, Spelling, is_number, read_alphabet, spell
from infoyield.tables.text import read_text
from infoyield.tables.workbook import is_workbook
from infoyield.words import first_few

LONGEST_ROW = 10_000
"""A line longer than this is a typed string, and no row of a table."""

_MARKS = re.compile(r'[,;|"\s]+')


@dataclass(frozen=True)
class SequenceFile:
    """`notes` say what was left out or taken for granted."""

    symbols: list[str]
    alphabet: list[str] | None
    notes: tuple[str, ...]


def read_sequence(
    path: Path, column: str | None = None, alphabet: str | None = None
) -> SequenceFile:
    """The sequence in the named `column` or, with none, wherever the file holds it."""
    listed = None if alphabet is None else read_alphabet(alphabet)
    notes: list[str] = []
    if column is not None:
        header = Header({"column": column}, ["column"])
        grid, _ = header.choose(open_sheets(path, str(path), header.rank))
        lines, whole = _named_column(grid, header, column), True
    else:
        grid = _open(path)
        lines, whole = _find_sequence(grid, notes)
    symbols = spell(lines, Spelling(grid.place, listed, whole), notes)
    return SequenceFile(symbols, listed, tuple(notes))


def _open(path: Path) -> Grid:
    """The file's cells. Spaces part the columns only where the rows are numbered."""
    check_not_led_out(path)
    if not is_workbook(path):
        typed = read_text(path, MOST_BYTES).splitlines()
        check_size(str(path), len(typed), 0)
        if not any(map(_MARKS.search, set(typed))) or max(map(len, typed)) > LONGEST_ROW:
            row = cache(_MARKS.split)
            filled = [number for number, line in enumerate(typed, 1) if line.strip()]
            return Grid(str(path), [row(typed[number - 1]) for number in filled], filled, ",")
        del typed
    sheets = open_sheets(path, str(path), lambda grid: (sum(map(len, grid.rows)),))
    if len(sheets) > 1:
        raise refuse(
            f"the sheets {first_few([show(sheet.sheet) for sheet in sheets])} all hold something",
            "Name the sequence's heading with --column, or save its sheet as a file of its own.",
            str(path),
        )
    grid = sheets[0]
    last = [as_text(row[0]).split() for row in grid.rows[-10:] if len(row) == 1]
    if len(last) == 10 and min(map(len, last)) > 1 and _counts_up([words[0] for words in last]):
        return replace(grid, rows=[[*as_text(row[0]).split()] for row in grid.rows])
    return grid


def _named_column(grid: Grid, header: Header, name: str) -> list[Line]:
    top = header.row(grid) if grid.rows else 0
    headings = grid.rows[top] if grid.rows else []
    found = header.positions(headings, grid.name)
    if not found:
        remedy = suggest(name, [as_text(cell)[:60] for cell in headings if cell != ""])
        raise refuse(f"there is no column {show(name)}", remedy, grid.name)
    return _column(_below(grid, top + 1), found["column"])


def _below(grid: Grid, top: int) -> Grid:
    return replace(grid, rows=grid.rows[top:], lines=grid.lines[top:])


def _cells(grid: Grid, position: int) -> list[str]:
    return [as_text(row[position]) if position < len(row) else "" for row in grid.rows]


def _column(grid: Grid, position: int) -> list[Line]:
    """A column may end before the others, but a gap would join symbols that were not neighbours."""
    cells = _cells(grid, position)
    while cells and not cells[-1]:
        cells.pop()
    if "" in cells:
        line = grid.lines[cells.index("")]
        remedy = "Fill it in, or delete the row."
        raise refuse(f"cell {grid.address(line, position)} is empty", remedy, grid.place(line))
    alone = {cell: (cell,) for cell in set(cells)}
    return list(zip(grid.lines, map(alone.__getitem__, cells), strict=False))


def _find_sequence(grid: Grid, notes: list[str]) -> tuple[list[Line], bool]:
    """The lines that hold the sequence, and whether each cell is known to be one symbol.

    Several columns are a table if they have headings or hold different things. Otherwise they
    are one sequence, wrapped.
    """
    sample = replace(grid, rows=grid.rows[min(10, len(grid.rows) // 3) :][:2000])
    width = max(map(len, sample.rows), default=0)
    if width > 1 and len(sample.rows) >= 10:
        filled = {at: [*filter(None, _cells(sample, at))] for at in range(width)}
        columns = {at: cells for at, cells in filled.items() if cells}
        top = _heading_row(grid, columns)
        if len(columns) > 1 and (top is not None or _differ(columns)):
            return _only_column(grid, columns, top, notes), True
    texts = cache(lambda row: tuple(as_text(cell) for cell in row if cell != ""))
    rows = map(texts, map(tuple, grid.rows))
    return list(zip(grid.lines, rows, strict=True)), False


def _heading_row(grid: Grid, columns: dict[int, list[str]]) -> int | None:
    """The last row at the top that has, over most columns, words that never come again."""
    later = {cell.casefold() for cell in chain(*columns.values())}
    letters, lengths = set("".join(later)), set(map(len, later))
    found = None
    for top, row in enumerate(grid.rows[: min(10, len(grid.rows) // 3)]):
        cells = [as_text(row[at]).casefold() for at in columns if at < len(row)]
        words = {cell for cell in cells if cell and not is_number(cell)} - later
        strange = any(set(word) - letters or len(word) not in lengths for word in words)
        if strange and 2 * len(words) >= len(columns) and all(c in words or not c for c in cells):
            found = top
    return found


def _differ(columns: dict[int, list[str]]) -> bool:
    """Whether a column counts the rows, or has hardly anything in common with the others."""
    everywhere = Counter(chain(*columns.values()))
    repeats = 2 * len(everywhere) <= everywhere.total()
    for cells in columns.values():
        own = Counter(cells)
        alone = sum(count for cell, count in own.items() if count == everywhere[cell])
        if len(cells) >= 10 and 2 * alone > len(cells) and (repeats or 2 * len(own) <= len(cells)):
            return True
    return any(len(cells) >= 10 and _counts_up(cells) for cells in columns.values())


def _counts_up(cells: list[str]) -> bool:
    if not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
        return False
    return [*map(int, cells)] == [*range(int(cells[0]), int(cells[0]) + len(cells))]


def _only_column(
    grid: Grid, columns: dict[int, list[str]], top: int | None, notes: list[str]
) -> list[Line]:
    """The column that is left when those that only label the rows are set aside."""
    headings = [] if top is None else grid.rows[top]
    names = {at: show(headings[at]) if at < len(headings) else column_letters(at) for at in columns}
    possible = [at for at, cells in columns.items() if len(set(cells)) < len(cells)]
    if len(possible) != 1:
        raise refuse(
            f"it is a table, and the sequence could be column {first_few([*names.values()])}",
            "Give the column a heading, if it has none, and name it with --column.",
            grid.name,
        )
    notes.append(f"The sequence is column {names[possible[0]]}: no other repeats a value.")
    return _column(_below(grid, 0 if top is None else top + 1), possible[0])
