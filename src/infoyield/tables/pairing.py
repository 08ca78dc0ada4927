"""Which run sheet a plate reader's grid belongs to, and which outcome it holds."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np

from infoyield.errors import refuse
from infoyield.tables.grid import show
from infoyield.tables.layout import Layout
from infoyield.tables.names import Names
from infoyield.tables.numbers import parse_number
from infoyield.tables.plates import Plate, well_name
from infoyield.tables.records import Record
from infoyield.words import first_few

_WORD = re.compile(r"[1-9]\d*|0(?!\d)|[^\W\d_]+")
_MAP = re.compile(r"\b(?:plate)?(?:layout|map)\b", re.IGNORECASE)
_RENAME = "Start its file's name with its run sheet's, as in 'round1 readings.csv'"


def label_of(plate: Plate, layout: Layout) -> str | None:
    """The outcome that the nearest title names. None for a map of the plate; empty for no label."""
    headings = layout.headings([])
    meanings = {text: layout.owners.get(name) for name, text in headings.items()}
    meanings = {name: name for name in layout.outcomes} | meanings
    names = Names(meanings)
    stem = PurePosixPath(plate.grid.file).stem
    endings = [stem[gap.end() :] for gap in re.finditer(r"[\s_.-]+", stem)]
    titles = [*plate.titles, plate.grid.sheet, stem, *endings]
    for title in titles:
        for part in (title, *title.split(":")):
            found = names.matches(part.strip())
            if len(found) == 1 and meanings[found[0]]:
                return meanings[found[0]]
    # A reader's preamble may mention the time or a layout, so only the nearest titles make a map.
    near = [*plate.titles[:1], plate.grid.sheet, stem]
    factors = Names(headings[name] for name in layout.setting_fields)
    is_map = any(factors.matches(t) or _MAP.search(t.replace("_", " ")) for t in near)
    return None if is_map else ""


def sheets_of(plate: Plate, records: Sequence[Record]) -> list[Record]:
    """The grid's run sheet: the table in the same workbook, or the one whose name starts the
    grid's, or the only one that awaits results.

    If there are several, they are copies of one sheet, saved in different formats.
    """
    if same := [record for record in records if record.table.grid.file == plate.grid.file]:
        return same
    sheets = [record for record in records if record.has_wells]
    words = _words(plate.grid.file)
    named = {r: own for r in sheets if (own := _words(r.table.grid.file)) == words[: len(own)]}
    if named := {record: own for record, own in named.items() if own}:
        longest = [record for record in named if named[record] == max(named.values(), key=len)]
        folder = PurePosixPath(plate.grid.file).parent
        beside = [r for r in longest if PurePosixPath(r.table.grid.file).parent == folder]
        return beside or longest
    waiting = [record for record in sheets if _has_blanks(record)]
    if len(waiting) > 1:
        files = first_few([show(record.table.grid.file) for record in waiting])
        raise refuse(f"this grid could belong to any of {files}", f"{_RENAME}.", plate.place)
    if not waiting:
        raise refuse(
            "this is a plate reader's grid, but no table in the data has wells that await results",
            "Put its run sheet, with the columns 'run' and 'well', among the data, or move the "
            "grid out of it.",
            plate.place,
        )
    sheet = waiting[0].table.grid.file
    if _numbered_apart(words, _words(sheet)):
        raise refuse(
            f"this grid has another number in its name than {show(sheet)}, the only sheet that "
            "awaits results",
            f"{_RENAME}, or move it out of the data.",
            plate.place,
        )
    for record in sheets:
        if record not in waiting and _repeats(plate, record):
            raise refuse(
                f"this grid repeats the results in {show(record.table.grid.file)}, and so may "
                f"not belong to {show(sheet)}",
                f"{_RENAME}, or move it out of the data.",
                plate.place,
            )
    return waiting


def blank_outcomes(record: Record, layout: Layout) -> list[str]:
    """The outcomes that some run in the table still lacks."""
    rows = record.needed & ~record.superseded
    blank = [name for name, own in record.readings.items() if (rows & ~own.written).any()]
    return list(dict.fromkeys(layout.owners[name] for name in blank))


def _has_blanks(record: Record) -> bool:
    """Whether it has pending runs, or a column of results that is wholly blank."""
    untouched = any(not readings.written.any() for readings in record.readings.values())
    return bool(record.pending.any() or (untouched and record.measured.any()))


def _repeats(plate: Plate, record: Record) -> bool:
    """Whether the grid was copied into the table, perhaps with some rounding."""
    cells = [plate.wells.get(well_name(well), ("", 0))[0] for well in record.wells]
    numbers = [parse_number(str(cell)) for cell in cells]
    values = np.array([number.value if number else np.nan for number in numbers])
    for readings in record.readings.values():
        both = np.isfinite(values) & ~np.isnan(readings.values)
        if both.any() and np.isclose(values[both], readings.values[both], rtol=0.02).mean() >= 0.9:
            return True
    return False


def _numbered_apart(ours: list[str], theirs: list[str]) -> bool:
    """Whether two names start alike and then differ in a number, as `round1` and `round2` do."""
    for at, (one, other) in enumerate(zip(ours, theirs, strict=False)):
        if one != other:
            return at > 0 and one.isdigit() and other.isdigit()
    return False


def _words(file: str) -> list[str]:
    """Words and whole numbers, so that `round10` does not start with `round1`."""
    return _WORD.findall(PurePosixPath(file).stem.casefold())
