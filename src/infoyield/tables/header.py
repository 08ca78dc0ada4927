"""Finding the sheet and the row that hold the study's names, and the column of each name."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache

from infoyield.errors import Mistakes, refuse
from infoyield.tables.cells.grid import HEADER_ROWS, Grid, Row, as_text, column_letters, show
from infoyield.tables.cells.names import Names
from infoyield.words import first_few


class Header:
    """The headings to look for, by name. Those of the names in `main` count most.

    A name in `replaced` is not looked for where one of the names that it maps to has a column.
    """

    def __init__(
        self,
        headings: Mapping[str, str],
        main: Collection[str],
        replaced: Mapping[str, Collection[str]] | None = None,
    ) -> None:
        self.headings = headings
        self._main = {headings[name] for name in main if name in headings}
        self._replaced = replaced or {}
        self._matches = cache(Names(headings.values()).matches)

    def choose(self, sheets: Sequence[Grid]) -> tuple[Grid, list[str]]:
        """The sheet that holds the table, and the names of the others."""
        if len(sheets) == 1:
            return sheets[0], []
        ranks = [(self.rank(s)[0], self.row(s) + 1 < len(s.rows)) for s in sheets]
        top = max(ranks)
        best = [sheet for sheet, rank in zip(sheets, ranks, strict=True) if rank == top]
        if len(best) > 1 and all(top):
            names = first_few([show(sheet.sheet) for sheet in best])
            raise refuse(
                f"the sheets {names} all hold the study's columns",
                "Put the rows on one sheet, or save each sheet that should count as its own file.",
                sheets[0].file,
            )
        chosen = max(best, key=self.rank)
        return chosen, [sheet.sheet for sheet in sheets if sheet is not chosen]

    def row(self, grid: Grid) -> int:
        """The first of the rows that look most like the header."""
        scores = [self._score(row) for row in grid.rows[: 1 if grid.is_frame else HEADER_ROWS]]
        return scores.index(max(scores))

    def positions(self, row: Row, place: str) -> dict[str, int]:
        """Each name's column, for the names that have one."""
        texts = [as_text(cell) for cell in row]
        mistakes = Mistakes()
        found: dict[str, int] = {}
        for name, heading in self.headings.items():
            if any(other in found for other in self._replaced.get(name, ())):
                continue
            near = [at for at, text in enumerate(texts) if heading in self._matches(text)]
            columns = [at for at in near if texts[at] == heading] or near
            if len(columns) > 1:
                listed = first_few([f"{column_letters(at)} ({show(texts[at])})" for at in columns])
                mistakes.add(
                    f"columns {listed} could each be {name}",
                    f"Give the heading {show(heading)} to one of them only. "
                    "List replicates that stand side by side under [columns].",
                    place,
                )
            elif columns and columns[0] in found.values():
                mistakes.add(
                    f"the column {show(texts[columns[0]])} matches {name} and another name too",
                    "Give each name its own column, spelt as in the study, letter case included.",
                    place,
                )
            elif columns:
                found[name] = columns[0]
        mistakes.raise_any()
        return found

    def names(self, grid: Grid) -> set[str]:
        """The names whose headings are in the row that looks most like the header."""
        row = grid.rows[self.row(grid)] if grid.rows else []
        found = {heading for cell in row for heading in self._matches(as_text(cell))}
        return {name for name, heading in self.headings.items() if heading in found}

    def rank(self, grid: Grid) -> tuple[int, int, int]:
        return self._score(grid.rows[self.row(grid)]) if grid.rows else (0, 0, 0)

    def _score(self, row: Row) -> tuple[int, int, int]:
        words = [cell for cell in row if cell and isinstance(cell, str)]
        found = {heading for word in words for heading in self._matches(word)}
        return len(found & self._main), len(found), len(words)
