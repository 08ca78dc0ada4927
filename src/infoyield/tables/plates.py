"""Finding a plate reader's grids: a row of column numbers, over a row for each letter."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from string import ascii_uppercase
from typing import NamedTuple

from infoyield.tables.cells.grid import (
    HEADER_ROWS,
    Cell,
    Grid,
    Row,
    as_text,
    cell_at,
    column_letters,
)
from infoyield.tables.cells.numbers import parse_number

SHAPES = {96: (8, 12), 384: (16, 24)}
"""The rows and columns of a plate, by its number of wells."""

_WELL = re.compile(r"([A-P])[\s:_-]?0?([1-9]\d?)")


@dataclass(frozen=True)
class PlateGrid:
    """`wells` has each filled well's cell and line. `start` is the position of its column 1, and
    `titles` come nearest first.

    `lacking` is the first row letter that is not where it should be, if any.
    """

    grid: Grid
    line: int
    start: int
    titles: tuple[str, ...]
    wells: dict[str, tuple[Cell, int]]
    shape: tuple[int, int]
    lacking: str

    @property
    def place(self) -> str:
        place = self.grid.place(self.line)
        return place if self.start < 12 else f"{place}, column {column_letters(self.start)}"


def well_names(shape: tuple[int, int]) -> list[str]:
    rows, columns = shape
    return [f"{letter}{n}" for letter in ascii_uppercase[:rows] for n in range(1, columns + 1)]


def well_name(text: str) -> str:
    """`b07` as `B7`, and empty for what is not a well."""
    found = _WELL.fullmatch(text.removeprefix("'").upper())
    return found[1] + found[2] if found else ""


def find_plates(grid: Grid) -> list[PlateGrid]:
    """The grids in a sheet, above or beside one another. The first starts where a header could."""
    blocks: list[_Block] = []
    for top in range(len(grid.rows) - 1):
        if top >= HEADER_ROWS and not blocks:
            break
        for start, shape in _numberings(grid.rows[top]):
            beside = [block for block in blocks if top in block.rows]
            is_inside = any(start in block.columns for block in beside)
            if not is_inside and (block := _block_at(grid, top, start, shape, beside)):
                blocks.append(block)
    return [_plate(grid, block, blocks) for block in blocks]


def has_row_letters(grid: Grid) -> bool:
    """Whether some rows start with the letters A to H, in order, as a plate's do."""
    starts = [next(cell for cell in row if cell != "") for row in grid.rows[:HEADER_ROWS]]
    return " A B C D E F G H " in f" {' '.join(map(as_text, starts))} "


class _Block(NamedTuple):
    """Where a grid is: its row of numbers and its lettered rows, and the columns of its wells.

    Its row letters are at the position `letters`, and its numbers start at `corner`.
    """

    rows: range
    columns: range
    shape: tuple[int, int]
    letters: int
    corner: int


def _block_at(
    grid: Grid, top: int, start: int, shape: tuple[int, int], beside: list[_Block]
) -> _Block | None:
    letters = max(start - 1, 0)  # Some programs write no cell in the corner.
    if beside and _letter(grid.rows[top + 1], start) == "A" != _letter(grid.rows[top + 1], letters):
        letters = start
    first = letters + 1
    if not well_name(_letter(grid.rows[top + 1], letters) + "1"):
        shared = [block.letters for block in beside if block.rows.start == top]
        if not shared:
            return None
        letters = shared[-1]
    end = top + 1
    for letter, row in zip(ascii_uppercase[: shape[0]], grid.rows[end : end + 16], strict=False):
        if _letter(row, letters) != letter:
            break
        end += 1
    return _Block(range(top, end), range(first, first + shape[1]), shape, letters, start)


def _plate(grid: Grid, block: _Block, blocks: list[_Block]) -> PlateGrid:
    top, height = block.rows.start, len(block.rows) - 1
    wells = {
        f"{letter}{number}": (cell, grid.lines[at])
        for letter, at in zip(ascii_uppercase, block.rows[1:], strict=False)
        for number, cell in enumerate(grid.rows[at][block.columns.start : block.columns.stop], 1)
        if cell != ""
    }
    lacking = ascii_uppercase[height] if height < block.shape[0] else ""
    titles = _titles(grid, block, blocks)
    return PlateGrid(
        grid, grid.lines[top], block.columns.start, titles, wells, block.shape, lacking
    )


def _titles(grid: Grid, block: _Block, blocks: list[_Block]) -> tuple[str, ...]:
    """What stands in its corner, at the end of its row A and above it, as far as other grids."""
    top, own = block.rows.start, block.columns
    level = [b.columns for b in blocks if b.rows.start < block.rows.stop and top < b.rows.stop]
    left = max((other.stop for other in level if other.stop <= own.start), default=0)
    right = min((other.start - 1 for other in level if other.start >= own.stop), default=None)
    over = [b for b in blocks if b.columns.stop > left and (not right or b.columns.start < right)]
    after = max((b.rows.stop for b in over if b.rows.stop <= top), default=0)
    above = [row[left : own.stop if right else None] for row in reversed(grid.rows[after:top])]
    around = [grid.rows[top][left : block.corner], grid.rows[top + 1][own.stop : right], *above]
    return tuple(as_text(cell) for row in around for cell in row if cell != "")


def _numberings(row: Row) -> Iterator[tuple[int, tuple[int, int]]]:
    """Each place where the numbers 1 to 12, or to 24, start in a row, and that plate's shape."""
    values = [*map(_number, row)] if len(row) >= 12 else []
    for start in (at for at, value in enumerate(values) if value == 1):
        for shape in SHAPES.values():
            run = values[start : start + shape[1] + 1]
            if run[: shape[1]] == [*range(1, shape[1] + 1)] and run[-1] != shape[1] + 1:
                yield start, shape


def _number(cell: Cell) -> float | None:
    if isinstance(cell, str):
        return number.value if (number := parse_number(cell)) else None
    return cell


def _letter(row: Row, at: int) -> str:
    return as_text(cell_at(row, at)).upper()
