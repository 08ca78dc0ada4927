"""Which rows are the table's body.

Titles, remarks and repeated headers are skipped. A run must never be lost among them, so what is
skipped is first tried as a run: above the header, inside a quotation, and in a line that has
another delimiter.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from infoyield.errors import Mistakes
from infoyield.tables.delimited import DELIMITERS
from infoyield.tables.fields import Field
from infoyield.tables.grid import Cell, Grid, Row, as_text, is_filled, show

MOST_FAULTY_ROWS = 10


@dataclass(frozen=True)
class Body:
    """What lies under row `top` of a grid. `fields` are the study's columns, by position."""

    grid: Grid
    top: int
    fields: Mapping[int, Field]

    def rows(self, mistakes: Mistakes) -> tuple[list[int], list[int]]:
        """The positions of the body's rows in the grid, and the lines that were skipped."""
        rows, lines, header = self.grid.rows, self.grid.lines, self.grid.rows[self.top]
        even = len({len(row) for row in rows[self.top + 1 :]}) == 1
        kept, skipped, faults = [], [], []
        for at, (row, line, next_line) in enumerate(zip(rows, lines, [*lines[1:], 0], strict=True)):
            if self.grid.delimiter and next_line != line + 1 and (fault := self._swallowed(row)):
                faults.append((at, *fault))
            elif at == self.top:
                continue
            elif (at < self.top or row == header or self._is_remark(row)) and not self._is_run(row):
                skipped.append(line)
            elif at < self.top:
                faults.append((at, "is a run above the headings", "Move the headings to the top."))
            elif len(row) != len(header) and (fault := self._ragged(row, even)):
                faults.append((at, *fault))
            else:
                kept.append(at)
        for at, problem, remedy in faults[:MOST_FAULTY_ROWS]:
            text = (self.grid.delimiter or ", ").join(map(as_text, rows[at]))
            mistakes.add(f"{show(text)} {problem}", remedy, self.grid.place(lines[at]))
        if more := len(faults[MOST_FAULTY_ROWS:]):
            mistakes.add(f"{more:,} more rows do not fit", "Correct them too.", self.grid.name)
        return kept, skipped

    def _is_remark(self, row: Row) -> bool:
        return bool(self.fields) and str(row[0]).startswith("# ") and not is_filled(row[1:])

    def _is_run(self, row: Sequence[Cell]) -> bool:
        cells = [row[at] if at < len(row) else "" for at in self.fields]
        return is_filled(cells) and all(map(Field.accepts, self.fields.values(), cells))

    def _splits_into_run(self, text: str, delimiter: str | None) -> bool:
        cells = [cell.strip() for cell in text.split(delimiter)]
        return len(cells) > max(self.fields, default=0) and self._is_run(cells)

    def _swallowed(self, row: Row) -> tuple[str, str] | None:
        """The problem and remedy, if a cell of this row holds further runs."""
        inner = [line for cell in row for line in as_text(cell).splitlines()[1:]]
        if any(self._splits_into_run(line, self.grid.delimiter) for line in inner):
            return "opens a quotation that swallows the next rows", 'Remove or close the ".'
        return None

    def _ragged(self, row: Row, even: bool) -> tuple[str, str] | None:
        """The problem and remedy for a row that is not as long as the header, if it has one. Blank
        cells may be left off the end or added to it, unless a number seems split by a comma."""
        header = self.grid.rows[self.top]
        if len(row) < len(header):
            if self._is_run(row):
                return None
            text = self.grid.delimiter.join(map(as_text, row))
            if any(self._splits_into_run(text, mark) for mark in (*DELIMITERS, None)):
                return "is not separated as the headings are", f"Use {self.grid.delimiter!r} in it."
            return None
        named = max(at for at, cell in enumerate(header) if cell != "") + 1
        split = self.grid.delimiter == "," and any(
            as_text(left).lstrip("+-").isdigit() and as_text(right).isdigit()
            for left, right in pairwise(row)
        )
        if is_filled(row[named:]) or (split and not even):
            return (
                f"has {len(row)} cells under {named} headings",
                "Give every column a heading. If a number or a remark holds the delimiter, as "
                "0,5 does among commas, put it in quotation marks or save with semicolons.",
            )
        return None
