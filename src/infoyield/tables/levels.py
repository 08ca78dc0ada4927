"""The levels of grouping columns, such as plates, which no study lists beforehand."""

import re
import unicodedata

import numpy as np

from infoyield.arrays import Array
from infoyield.model.runs import NEW_LEVEL, Runs
from infoyield.tables.fields import MISSING
from infoyield.tables.grid import Cell, as_text, show
from infoyield.tables.names import SPACES, fold
from infoyield.tables.table import Table

_WHOLE = re.compile(r"0*(\d+?)(?:[.,](?!000$)0*)?")
_DECIMAL_COMMA = re.compile(r"^(\d+),(\d+)$")
_IDLE_GAP = re.compile(r"(?<!\d) | (?!\d)")  # `1 11` and `11 1` are different levels.
_SPELL_ALIKE = "Spell them alike if they are the same, and otherwise rename one."


class Levels:
    """Gives each level one spelling, the first that was seen, across all tables."""

    def __init__(self, *known: Runs) -> None:
        self._seen: dict[tuple[str, str], tuple[str, str]] = {}
        for runs in known:
            for name, column in runs.groups.items():
                for level in np.unique(column).tolist():
                    self._first(name, level)

    def has(self, name: str, level: str) -> bool:
        return (name, _spaceless(level).casefold()) in self._seen

    def read(self, table: Table, name: str, needed: Array, *, required: bool) -> Array:
        """A column's levels in the `needed` rows. Other rows, and blanks, are NEW_LEVEL."""
        rows: dict[Cell, list[int]] = {}
        cells = table.cells(name)
        for row in np.flatnonzero(needed).tolist():
            rows.setdefault(cells[row], []).append(row)
        levels, codes = [NEW_LEVEL], np.zeros(len(table), dtype=np.int64)
        for cell, own in rows.items():
            text = " ".join(as_text(cell).split())
            if fold(text) in MISSING:
                continue
            level, alike = self._first(name, whole[1] if (whole := _is_whole(text)) else text)
            if not alike:
                table.fault(
                    name,
                    np.array(own),
                    f"differs only in letter case from the {name} {show(level)}",
                    _SPELL_ALIKE,
                )
            codes[own] = len(levels)
            levels.append(level)
        if required and name in table:
            table.fault(
                name,
                np.flatnonzero(needed & (codes == 0)),
                f"does not say which {name} the run belongs to",
                f"Name the {name} in every row.",
            )
        return np.array(levels)[codes]

    def _first(self, name: str, text: str) -> tuple[str, bool]:
        """The level's first spelling, and whether `text` has the same letter case."""
        key = _spaceless(text)
        level, first_key = self._seen.setdefault((name, key.casefold()), (text, key))
        return level, key == first_key


def refuse_case_clashes(table: Table, name: str, texts: list[str], needed: Array) -> None:
    """Names that are kept as they are written, but that differ in nothing but case or spacing."""
    first: dict[str, str] = {}
    for text in dict.fromkeys(np.array(texts, dtype=object)[needed].tolist()):
        if (other := first.setdefault(_spaceless(text).casefold(), text)) != text:
            table.fault(
                name,
                np.flatnonzero(needed & [own == text for own in texts]),
                f"differs only in letter case or spacing from the {name} {show(other)}",
                _SPELL_ALIKE,
            )


def _is_whole(text: str) -> re.Match[str] | None:
    return _WHOLE.fullmatch(text) if len(text) <= 100 else None


def _spaceless(text: str) -> str:
    text = SPACES.sub(" ", unicodedata.normalize("NFKC", text))
    return _DECIMAL_COMMA.sub(r"\1.\2", _IDLE_GAP.sub("", text))
