"""Run sheets: a round in random order, with blank cells for its results."""

import csv
import io
import itertools
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from infoyield.errors import InputError, Mistakes, refuse
from infoyield.files.tables import Data, Layout, would_find
from infoyield.files.tables.grid import MOST_ROWS, Cell, Row, as_text
from infoyield.files.tables.layout import EXCLUDE, RUN, SEED, WELL
from infoyield.files.tables.levels import Levels
from infoyield.files.tables.numbers import parse_number
from infoyield.files.tables.plates import SHAPES, well_names
from infoyield.model.runs import Setting
from infoyield.randomness.streams import stream

__all__ = ["check_sheet", "would_find", "write_sheet"]

DELIMITERS = {".csv": ",", ".tsv": "\t"}
WORKBOOK = ".xlsx"

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_CONVERTED = re.compile(
    rf"\s*[=+\-@'＝＋－＠].*|(?=.*\d)(?:[\d\s.,:/%$€£()+e-]|[ap]m\b|{_MONTH})++",
    re.IGNORECASE | re.DOTALL,
)
"""Text that a spreadsheet would take for a formula, a number or a date."""

_INTEGER = re.compile(r"0|[1-9]\d{0,9}")


def check_sheet(path: Path, count: int | None, wells: int | None) -> None:
    """Refuse a sheet of `count` runs that could not be written, without creating anything."""
    mistakes, place = Mistakes(), str(path)
    if path.suffix.lower() not in (WORKBOOK, *DELIMITERS):
        mistakes.add(
            "a run sheet is a .xlsx, .csv or .tsv file", "End its name with one of these.", place
        )
    try:
        if path.is_symlink() or path.exists():
            raise _exists(path)
        parent = next(folder for folder in path.absolute().parents if folder.exists())
        if not parent.is_dir():
            mistakes.add(f"{str(parent)!r} is not a folder", "Choose another path.", place)
        elif not os.access(parent, os.W_OK | os.X_OK):
            mistakes.add(f"you may not write in {str(parent)!r}", "Choose another folder.", place)
    except OSError as error:
        raise _unwritable(path, error) from None
    if wells is not None and wells not in SHAPES:
        mistakes.add(f"a plate of {wells} wells is not known", "Use 96 or 384.", "wells")
    elif wells and count and count > wells:
        mistakes.add(
            f"{count:,} runs do not fit in {wells} wells",
            "Plan one plate at a time: the next plan allows for the runs that are pending.",
            "wells",
        )
    if count is not None and not 0 < count < MOST_ROWS:
        mistakes.add(
            f"a run sheet cannot hold {count:,} runs", f"Plan 1 to {MOST_ROWS - 1:,}.", place
        )
    mistakes.raise_any()


def write_sheet(
    path: Path,
    settings: Sequence[Mapping[str, Setting]],
    outcomes: Sequence[str],
    layout: Layout,
    data: Data,
    *,
    seed: int,
    wells: int | None = None,
) -> tuple[str, ...]:
    """Create a sheet with a row for each of `settings`, and give notes for the user."""
    count = len(settings)
    check_sheet(path, count, wells)
    stem = "_".join(re.findall(r"[^\W_]+", path.stem)) or "sheet"
    first = _first_number(stem, data)
    rng = stream(seed, "sheet", stem, len(data.ids), data.runs.total)
    runs = [settings[at] for at in rng.permutation(count)]
    digits = len(str(first + count - 1))

    columns: dict[str, Sequence[Cell]] = {
        layout.extra(RUN): [f"{stem}_r{n:0{digits}}" for n in range(first, first + count)]
    }
    if wells:
        names = well_names(SHAPES[wells])
        # The runs are shuffled already, so the wells can be listed in the order of pipetting.
        columns[layout.extra(WELL)] = [names[at] for at in sorted(rng.permutation(wells)[:count])]
    for name in layout.setting_fields:
        columns[name] = [_cell(run.get(name, "")) for run in runs]
    levels = {name: _new_level(name, stem, first, data) for name in layout.own_groups}
    columns |= {name: [level] * count for name, level in levels.items()}
    columns |= {name: [""] * count for name in layout.optional_groups}
    headings = layout.headings([RUN, WELL, EXCLUDE, SEED])
    for name in outcomes:
        columns[name if name in headings else next(iter(layout.side_by_side[name]))] = [""] * count
    columns[layout.extra(EXCLUDE)] = [""] * count
    columns[layout.extra(SEED)] = [float(seed) if abs(seed) < 1e15 else str(seed)] * count

    rows: list[Row] = [[headings[name] for name in columns]]
    rows += map(list, zip(*columns.values(), strict=True))
    delimiter = DELIMITERS.get(path.suffix.lower())
    _create(path, _delimited(rows, delimiter) if delimiter else _workbook(rows))
    return (
        f"{path.name}: do the runs from the top down. Their order is random, from seed {seed}.",
        *(
            f"{path.name}: every run has the new {name} {level!r}. Change it where that is not so."
            for name, level in levels.items()
        ),
    )


def _first_number(stem: str, data: Data) -> int:
    """Numbering goes on from any earlier sheet of the same name."""
    own = re.compile(rf"{re.escape(stem)}_r(\d{{1,18}})", re.IGNORECASE)
    return 1 + max((int(found[1]) for run in data.ids if (found := own.fullmatch(run))), default=0)


def _new_level(name: str, stem: str, first: int, data: Data) -> str:
    seen = Levels(data.runs, data.pending)
    levels = (f"{stem}_{name}{n if n > 1 else ''}" for n in itertools.count(first))
    return next(level for level in levels if not seen.has(name, level))


def _cell(value: Setting) -> Cell:
    return value if isinstance(value, str) else float(value)


def _delimited(rows: Sequence[Row], delimiter: str) -> bytes:
    """The byte order mark is what tells Excel that the file is UTF-8."""
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(map(_spelt, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _spelt(cell: Cell) -> str:
    if isinstance(cell, str):
        return f"'{cell}" if _CONVERTED.fullmatch(cell) and not _INTEGER.fullmatch(cell) else cell
    number = parse_number(text := as_text(cell))
    return f"{text}0" if number and number.doubtful else text


def _workbook(rows: Sequence[Row]) -> bytes:
    import xlsxwriter

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet("runs")
        bold = book.add_format({"bold": True, "bottom": 1, "num_format": "@"})
        text = book.add_format({"num_format": "@"})
        for line, row in enumerate(rows):
            for at, cell in enumerate(row):
                # XlsxWriter keeps 16 digits, so a number that needs 17 is exact only as text.
                if not isinstance(cell, str) and float(f"{cell:.16G}") == cell:
                    sheet.write_number(line, at, cell)
                elif cell != "":
                    # It would also take text in <r> tags for its own markup.
                    guard = "'" * as_text(cell).startswith("<r>")
                    sheet.write_string(line, at, guard + as_text(cell), text if line else bold)
        for at, column in enumerate(zip(*rows, strict=True)):
            longest = max(len(as_text(cell)) for cell in column)
            sheet.set_column(at, at, min(max(longest + 3, 12), 50))
        sheet.freeze_panes(1, 1)
        sheet.repeat_rows(0)
    return file.getvalue()


def _create(path: Path, contents: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("xb")
        try:
            with file:
                file.write(contents)
        except BaseException:
            path.unlink()
            raise
    except FileExistsError:
        raise _exists(path) from None
    except OSError as error:
        raise _unwritable(path, error) from None


def _exists(path: Path) -> InputError:
    return refuse(
        "the file already exists, and is never overwritten",
        "Give the new sheet another name.",
        str(path),
    )


def _unwritable(path: Path, error: OSError) -> InputError:
    return refuse(f"it cannot be written ({error.strerror})", "Choose another path.", str(path))
