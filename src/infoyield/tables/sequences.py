"""A sequence of symbols from a file, for `infoyield randomness`.

It may be typed as a string or a list, or kept as a table's column. `read_sequence` finds the cells
that hold it, and `_spell` cuts those into symbols: letters or words, less any heading.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, zip_longest
from operator import itemgetter
from pathlib import Path

from infoyield.errors import Mistakes, refuse, suggest
from infoyield.tables.cells.grid import (
    MOST_BYTES,
    Grid,
    as_text,
    check_size,
    column_letters,
    is_legible,
    show,
)
from infoyield.tables.disk.boundary import check_not_led_out
from infoyield.tables.disk.files import read_text
from infoyield.tables.formats.opening import open_sheets
from infoyield.tables.formats.workbook import is_workbook
from infoyield.tables.header import Block, ByName, ByNewWords
from infoyield.words import first_few

Line = tuple[int, tuple[str, ...]]
"""A line's number in the file, and its filled cells."""

MOST_HEADINGS = 10
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]\d+)?")
_MISSING = {"na", "n/a", "nan", "#n/a", "inf", "infinity", "#div/0!", "#value!", "#ref!"}
_DECORATION = str.maketrans("\u2212", "-", "[]`'\"\u200b\ufeff")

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
    listed = None if alphabet is None else _read_alphabet(alphabet)
    notes: list[str] = []
    if column is not None:
        header = ByName({"column": column}, ["column"])
        block = header.open(path, str(path))
        grid, lines, whole = block.grid, _named_column(block, header, column), True
    else:
        grid = _open_sequence(path)
        lines, whole = _find_sequence(grid, notes)
    symbols = _spell(lines, _Spelling(grid.place, listed, whole), notes)
    return SequenceFile(symbols, listed, tuple(notes))


def _open_sequence(path: Path) -> Grid:
    """The file's cells. Spaces part the columns only where the rows are numbered."""
    check_not_led_out(path)
    if not is_workbook(path):
        typed = read_text(path, MOST_BYTES).text.splitlines()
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


def _named_column(block: Block, header: ByName, name: str) -> list[Line]:
    if not (found := header.positions(block)):
        remedy = suggest(name, [text[:60] for text in block.headings if text])
        raise refuse(f"there is no column {show(name)}", remedy, block.grid.name)
    return _column(block, found["column"])


def _column(block: Block, position: int) -> list[Line]:
    """A column may end before the others, but a gap would join symbols that were not neighbours."""
    grid, cells = block.grid, [*map(as_text, block.cells(position))]
    while cells and not cells[-1]:
        cells.pop()
    if "" in cells:
        line = block.lines[cells.index("")]
        remedy = "Fill it in, or delete the row."
        raise refuse(f"cell {grid.address(line, position)} is empty", remedy, grid.place(line))
    alone = {cell: (cell,) for cell in set(cells)}
    return list(zip(block.lines, map(alone.__getitem__, cells), strict=False))


def _find_sequence(grid: Grid, notes: list[str]) -> tuple[list[Line], bool]:
    """The lines that hold the sequence, and whether each cell is known to be one symbol.

    Several columns are a table if they have headings or hold different things. Otherwise they
    are one sequence, wrapped.
    """
    depth = min(MOST_HEADINGS, len(grid.rows) // 3)
    sample = grid.rows[depth:][:2000]
    if len(sample) >= 10:
        across = enumerate(zip_longest(*sample, fillvalue=""))
        filled = {at: [as_text(cell) for cell in cells if cell != ""] for at, cells in across}
        if len(columns := {at: cells for at, cells in filled.items() if cells}) > 1:
            if (block := ByNewWords(columns, depth).find(grid)).score[0]:
                return _only_column(block, columns, notes), True
            if _differ(columns):
                return _only_column(Block(grid), columns, notes), True
    texts = cache(lambda row: tuple(as_text(cell) for cell in row if cell != ""))
    rows = map(texts, map(tuple, grid.rows))
    return list(zip(grid.lines, rows, strict=True)), False


def _only_column(block: Block, columns: dict[int, list[str]], notes: list[str]) -> list[Line]:
    """The column that is left when those that only label the rows are set aside."""
    headings = block.headings
    names = {at: show(headings[at]) if at < len(headings) else column_letters(at) for at in columns}
    possible = [at for at, cells in columns.items() if len(set(cells)) < len(cells)]
    if len(possible) != 1:
        raise refuse(
            f"it is a table, and the sequence could be column {first_few([*names.values()])}",
            "Give the column a heading, if it has none, and name it with --column.",
            block.grid.name,
        )
    notes.append(f"The sequence is column {names[possible[0]]}: no other repeats a value.")
    return _column(block, possible[0])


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


@dataclass(frozen=True)
class _Spelling:
    """`place` names a line for a message. If `whole`, each cell is one symbol."""

    place: Callable[[int], str]
    alphabet: Sequence[str] | None
    whole: bool


def _is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def _read_alphabet(text: str) -> list[str]:
    """`HT`, `H T` or `heads,tails`."""
    parts = text.split(",") if "," in text else text.split()
    symbols = [*parts[0]] if len(parts) == 1 else [_plain(part.strip()) for part in parts]
    if len(symbols) < 2 or "" in symbols or len(set(symbols)) < len(symbols):
        raise refuse(
            f"{show(text)} is not a list of two or more different symbols",
            "Write it as in HT, 123456 or heads,tails.",
            "--alphabet",
        )
    return symbols


def _spell(lines: list[Line], spelling: _Spelling, notes: list[str]) -> list[str]:
    """Cut the lines into symbols. Those below the top decide what a symbol is, and top lines that
    are unlike them are left out as headings."""
    top = 0 if spelling.whole else min(MOST_HEADINGS, (len(lines) + 1) // 3)
    split = cache(_splitter([cell for _, cells in lines[top:] for cell in cells], spelling))

    def symbols_of(some: Iterable[Line]) -> list[str]:
        return [*chain.from_iterable(map(split, chain.from_iterable(map(itemgetter(1), some))))]

    body = symbols_of(lines[top:])
    seen = {symbol.casefold() for symbol in chain(set(body), spelling.alphabet or ())}
    is_spaced = all(len(cell) == 1 for _, cells in lines[top:][:100] for cell in cells)
    is_spaced &= len(lines) > 10
    start = 0
    while start < top:
        text = " ".join(lines[start][1])
        words = [symbol.casefold() for symbol in symbols_of([lines[start]])]
        is_new = 4 * sum(word not in seen for word in words) >= len(words)
        is_text = not all(map(_is_number, words)) and text.casefold() not in _MISSING
        # A symbol that never comes again says little unless the others come often.
        often = 12 if len(text) == 1 else 4
        is_complete = spelling.alphabet is not None or len(body) >= max(12, often * len(seen))
        stands_out = is_new and (all(map(_is_number, seen)) or (is_complete and len(seen) > 1))
        is_word = is_spaced and any(len(word) > 1 for word in _words(text))
        if words and not (is_text and (stands_out or is_word)):
            break
        notes.append(f"{show(text)} at the top was taken for a heading, and left out.")
        start += 1
    symbols = symbols_of(lines[start:top]) + body
    counts = Counter(symbols)
    names = _one_case(counts, spelling.alphabet, notes)
    mistakes = Mistakes()
    for symbol, problem, remedy in _strays(counts, names, spelling.alphabet)[:5]:
        line = next(line[0] for line in lines[start:] if symbol in symbols_of([line]))
        mistakes.add(f"{show(symbol)} {problem}", remedy, spelling.place(line))
    mistakes.raise_any()
    return [*map(names.__getitem__, symbols)]


def _plain(word: str) -> str:
    """A whole number is the same symbol whether it is saved as 1, 1.0 or 1e+00."""
    word = unicodedata.normalize("NFKC", word).translate(_DECORATION)
    if _is_number(word) and not word.lstrip("+-").isdecimal():
        return as_text(float(word.replace(",", ".")))
    return word


def _words(cell: str) -> list[str]:
    return [word for word in map(_plain, cell.split()) if word]


def _letters(cell: str) -> list[str]:
    return [*"".join(_words(cell)).replace(",", "").replace(";", "")]


def _whole(cell: str) -> list[str]:
    return [" ".join(_words(cell))]


def _splitter(cells: list[str], spelling: _Spelling) -> Callable[[str], list[str]]:
    """How a cell is cut into symbols."""
    if spelling.whole or any(" " in symbol for symbol in spelling.alphabet or ()):
        return _whole
    if spelling.alphabet:
        return _letters if max(map(len, spelling.alphabet)) == 1 else _words
    cells = cells[:5000]
    words = [word.casefold() for cell in cells for word in _words(cell)]
    if len(words) >= 10 and 2 * sum(len(word) == 1 for word in words) >= len(words):
        return _words
    if not words or _are_strings(words, spelling.place(0)):
        return _letters
    is_phrases = len(cells) >= 5 * len(set(cells)) and len(set(cells)) <= len(set(words))
    return _whole if is_phrases and len(words) <= 3 * len(cells) else _words


def _are_strings(words: list[str], place: str) -> bool:
    """Whether these are pieces of a string, such as HTTHT HHTHT, and not symbols, such as heads."""
    kinds = set(words)
    letters, longest = set("".join(kinds)), max(map(len, kinds))
    if longest == 1 or len(words) == 1:
        return True
    if all(map(_is_number, kinds)) and not all(map(str.isdecimal, kinds)):
        return False
    if longest >= 2 * len(letters) + 2 or (longest >= 20 and 2 * len(kinds) > len(words)):
        return True
    is_regular = set(map(len, words[:-1])) == {longest}
    if len(kinds) <= len(letters):
        return is_regular and len(kinds) == len(words) and longest * len(words) >= 3 * len(letters)
    if is_regular and longest <= 3:
        raise refuse(
            f"{first_few([*map(show, words[:3])])} could each be one symbol, or {longest} in a row",
            "List the symbols with --alphabet, as in 01 or 00,01,10,11; or put them under a "
            "heading and name it with --column.",
            place,
        )
    return longest > 3 and (is_regular or len(letters) <= 4)


def _one_case(
    counts: Counter[str], alphabet: Sequence[str] | None, notes: list[str]
) -> dict[str, str]:
    """Each symbol's usual spelling. Case counts only where nothing else tells symbols apart."""
    usual: dict[str, str] = {}
    for symbol in alphabet or [symbol for symbol, _ in counts.most_common()]:
        usual.setdefault(symbol.casefold(), symbol)
    if len(usual) < len(alphabet) if alphabet else len(usual) == 1:
        return {symbol: symbol for symbol in counts}
    if not alphabet and len(usual) < len(counts):
        notes.append("Capital and small letters count as the same. --alphabet can list both.")
    return {symbol: usual.get(symbol.casefold(), symbol) for symbol in counts}


def _strays(
    counts: Counter[str], names: dict[str, str], alphabet: Sequence[str] | None
) -> list[tuple[str, str, str]]:
    """Symbols that look like slips, each with its problem and remedy. A slip would count as one
    more symbol, and make a fair sequence look biased."""
    if alphabet:
        remedy = f"Correct it, or add it to --alphabet, which lists {first_few(alphabet)}."
        return [(s, "is not in the alphabet", remedy) for s in counts if names[s] not in alphabet]
    remedy = "Correct or remove it. If it belongs, list all the symbols with --alphabet."
    if missing := [symbol for symbol in counts if symbol.casefold() in _MISSING]:
        return [(symbol, "marks a missing value", remedy) for symbol in missing]
    if unprintable := [symbol for symbol in counts if not is_legible(symbol)]:
        again = "Remove it, or save the file again as plain text in UTF-8."
        return [(symbol, "cannot be printed, and is no symbol", again) for symbol in unprintable]
    totals: Counter[str] = Counter()
    for symbol, count in counts.items():
        totals[names[symbol]] += count
    others = [symbol for symbol in counts if not _is_number(symbol)]
    if len(others) == 1 == counts[others[0]] and len(counts) > 2:
        return [(others[0], "is not a number, as the other symbols are", remedy)]
    common = [total for total in totals.values() if total > 1]
    if len(common) < 2 or min(common) < 12:
        return []
    return [
        (s, "comes only once, and may be a slip", remedy) for s in counts if totals[names[s]] == 1
    ]
