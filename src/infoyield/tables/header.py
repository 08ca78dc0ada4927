"""Where a table is: its delimiter, its sheet and the row of its headings.

Every reader searches in the same way, by `HeaderFinder`. Each row near the top gets a score, and
the best is the header. The best header also decides between delimiters, and between sheets. The
result is a `Block`: the raw cells under that header, with their addresses.

Readers differ only in what they know beforehand, and so in how they score a row:

- `ByName` knows the headings, as for results, plans and experiments.
- `ByNameOrWidth` may know some of them, as for subjects.
- `OverNumbers` knows only that some columns hold numbers, as for a draft.
- `ByNewWords` knows only that the symbols below come again and again, as for a sequence.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain, zip_longest
from typing import Any

from infoyield.errors import Mistakes, refuse
from infoyield.tables.cells.fields import apparent_value, is_mostly_numbers
from infoyield.tables.cells.grid import (
    HEADER_ROWS,
    Cell,
    Grid,
    Row,
    as_text,
    cell_at,
    column_letters,
    show,
)
from infoyield.tables.cells.names import Names
from infoyield.tables.cells.numbers import parse_number
from infoyield.tables.formats.opening import open_sheets
from infoyield.words import first_few

Score = tuple[int, ...]
"""How like a header a row is. The first number counts most, and is 0 where there is no likeness."""

ID_HEADING = re.compile(
    r"(?:[^\W\d]+[ _.-])?id|(?:subject|participant|patient|animal|mouse|sample|unit)s?(?:id)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Block:
    """The cells of `grid` under its row `top`, which is -1 if there is no header.

    The grid may be any part of a sheet, since its rows carry their own line numbers.
    """

    grid: Grid
    top: int = -1
    score: Score = (0,)
    other_sheets: tuple[str, ...] = ()

    @cached_property
    def headings(self) -> list[str]:
        return [*map(as_text, self.grid.rows[self.top])] if self.top >= 0 else []

    @cached_property
    def rows(self) -> Sequence[Row]:
        return self.grid.rows[self.top + 1 :]

    @cached_property
    def lines(self) -> Sequence[int]:
        """The line of each of the `rows` in its file."""
        return self.grid.lines[self.top + 1 :]

    @property
    def place(self) -> str:
        """Where the header is, for a message."""
        return self.grid.place(self.grid.lines[self.top] if self.top >= 0 else 0)

    def cells(self, position: int) -> list[Cell]:
        return [cell_at(row, position) for row in self.rows]


class HeaderFinder(ABC):
    """The search for a header. Of rows that score alike it takes the first, or else the last."""

    takes_last = False

    @abstractmethod
    def scores(self, grid: Grid) -> list[Score]:
        """One for each row from the top, as far down as a header could be."""

    def open(self, source: Any, name: str) -> Block:
        """The table in a file or a data frame, which is called `name` in messages."""
        return self.choose(open_sheets(source, name, self.rank))

    def choose(self, sheets: Sequence[Grid]) -> Block:
        """The table in one of these sheets."""
        chosen = self._best([*map(self.find, sheets)])
        others = tuple(sheet.sheet for sheet in sheets if sheet is not chosen.grid)
        return replace(chosen, other_sheets=others)

    def find(self, grid: Grid) -> Block:
        """The table under the row that looks most like a header."""
        if not (scores := self.scores(grid)):
            return Block(grid)
        tops = range(len(scores))
        top = max(reversed(tops) if self.takes_last else tops, key=scores.__getitem__)
        return Block(grid, top, scores[top])

    def rank(self, grid: Grid) -> Score:
        return self.find(grid).score

    def _best(self, blocks: Sequence[Block]) -> Block:
        return max(blocks, key=lambda block: block.score)


class ByName(HeaderFinder):
    """The header holds most of the `headings`, by name. Those of the names in `main` count most.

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

    def scores(self, grid: Grid) -> list[Score]:
        return [self._score(row) for row in grid.rows[: 1 if grid.is_frame else HEADER_ROWS]]

    def names(self, grid: Grid) -> set[str]:
        """The names whose headings are in the row that looks most like the header."""
        found = {heading for text in self.find(grid).headings for heading in self._matches(text)}
        return {name for name, heading in self.headings.items() if heading in found}

    def positions(self, block: Block) -> dict[str, int]:
        """Each name's column, for the names that have one."""
        texts, mistakes = block.headings, Mistakes()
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
                    block.place,
                )
            elif columns and columns[0] in found.values():
                mistakes.add(
                    f"the column {show(texts[columns[0]])} matches {name} and another name too",
                    "Give each name its own column, spelt as in the study, letter case included.",
                    block.place,
                )
            elif columns:
                found[name] = columns[0]
        mistakes.raise_any()
        return found

    def _score(self, row: Row) -> Score:
        words = [cell for cell in row if cell and isinstance(cell, str)]
        found = {heading for word in words for heading in self._matches(word)}
        return len(found & self._main), len(found), len(words)

    def _best(self, blocks: Sequence[Block]) -> Block:
        """Two sheets that both hold the table are refused, since one may be a copy."""
        ranks = [(block.score[0], bool(block.rows)) for block in blocks]
        top = max(ranks)
        best = [block for block, rank in zip(blocks, ranks, strict=True) if rank == top]
        if len(best) > 1 and all(top):
            names = first_few([show(block.grid.sheet) for block in best])
            raise refuse(
                f"the sheets {names} all hold the study's columns",
                "Put the rows on one sheet, or save each sheet that should count as its own file.",
                best[0].grid.file,
            )
        return super()._best(best)


class ByNameOrWidth(ByName):
    """Where no row has a wanted name, the header is the first row that spans the table."""

    def scores(self, grid: Grid) -> list[Score]:
        scores = super().scores(grid)
        if not scores or max(scores)[1]:
            return scores
        top = self._first_spanning(grid.rows[: len(scores)])
        return [score if at == top else (0,) for at, score in enumerate(scores)]

    @staticmethod
    def _first_spanning(rows: Sequence[Row]) -> int:
        widths = [max(at for at, cell in enumerate(row) if cell != "") for row in rows]
        usual = sorted(widths)[len(widths) // 2]
        wide = [at for at, width in enumerate(widths) if width >= usual]
        if named := [at for at in wide if ID_HEADING.fullmatch(as_text(rows[at][0]))]:
            return named[0]
        # Headings above a last column that has none are not a title.
        above = max(wide[0] - 1, 0)
        is_short = widths[above] > 0 and any(parse_number(as_text(c)) for c in rows[wide[0]])
        return above if is_short else wide[0]


class OverNumbers(HeaderFinder):
    """The header has the most words that stand over numbers, in the first `width` columns."""

    takes_last = True  # A title may score as well as the header, which comes later.
    ROWS_TRIED = 12
    """So many rows under a possible header show whether its columns hold numbers."""

    def __init__(self, width: int) -> None:
        self._width = width

    def scores(self, grid: Grid) -> list[Score]:
        rows = grid.rows[: HEADER_ROWS + self.ROWS_TRIED]
        values = [[*map(apparent_value, row[: self._width])] for row in rows]
        scores: list[Score] = []
        for top, row in enumerate(values[:HEADER_ROWS]):
            words = [at for at, value in enumerate(row) if isinstance(value, str)]
            below = [*zip_longest(*values[top + 1 : top + 1 + self.ROWS_TRIED])] if words else []
            over = sum(at < len(below) and is_mostly_numbers(below[at]) for at in words)
            scores.append((over, len(row) - row.count(None)))
        return scores

    def _best(self, blocks: Sequence[Block]) -> Block:
        """The first sheet with two such columns. Later ones tend to hold what was worked out."""
        return max(blocks, key=lambda block: min(block.score[0], 2))


class ByNewWords(HeaderFinder):
    """Over most columns, the header has words that never come again and are unlike those below.

    `columns` has the filled cells, by position, of some rows that lie under the first `depth`.
    """

    takes_last = True

    def __init__(self, columns: Mapping[int, Sequence[str]], depth: int) -> None:
        self._positions, self._depth = list(columns), depth
        self._later = {cell.casefold() for cell in chain(*columns.values())}
        self._letters, self._lengths = set("".join(self._later)), set(map(len, self._later))

    def scores(self, grid: Grid) -> list[Score]:
        return [(int(self._is_header(row)),) for row in grid.rows[: self._depth]]

    def _is_header(self, row: Row) -> bool:
        words = {as_text(cell_at(row, at)).casefold() for at in self._positions} - {""}
        return (
            2 * len(words) >= len(self._positions)
            and not any(word in self._later or parse_number(word) for word in words)
            and any(set(word) - self._letters or len(word) not in self._lengths for word in words)
        )
