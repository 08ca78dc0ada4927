"""Workbooks, through calamine.

calamine lays a sheet out as a full rectangle, and ends the process if that does not fit in
memory. So the extent of each sheet in an archive is measured first. (A sheet of the older .xls
format is bounded by the format itself.)
"""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from infoyield.errors import InputError, refuse
from infoyield.tables.cells.grid import (
    MOST_BYTES,
    UNCALCULATED,
    Cell,
    Formatting,
    Grid,
    Span,
    check_size,
    is_filled,
)
from infoyield.tables.disk.files import read_bytes
from infoyield.tables.formats.formatting import (
    OPEN_TAG,
    column_number,
    excel_formatting,
    open_document_formatting,
    times,
)

MOST_UNPACKED = 200_000_000

_ARCHIVE = b"PK\x03\x04"
_COMPOUND = b"\xd0\xcf\x11\xe0"
_SAVE_AGAIN = "Open it in a spreadsheet and save it as .xlsx or CSV, with no password."
_FILLED_CELL = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Z]{1,7})(\d{1,10})["'][^<>]*(?<!/)>""")
_ELAPSED = re.compile(rb"\[(h+|m+|s+)\]", re.IGNORECASE)
_FAR_BELOW_ZERO = rb"v>-(?:\d{10}|[\d.]+[eE]\+?\d\d)"
_ITS_STYLE = re.compile(
    rb"""\ss=["']\d+["'](?=[^<>]*>(?:<f[^<>]*>(?:[^<]*</f>)?)?<(?:\w+:)?%b)""" % _FAR_BELOW_ZERO
)


def is_workbook(path: Path) -> bool:
    return read_bytes(path, MOST_BYTES).startswith((_ARCHIVE, _COMPOUND))


def read_sheets(path: Path, name: str) -> list[Grid]:
    from python_calamine import CalamineError

    data = read_bytes(path, MOST_BYTES)
    damage = (CalamineError, zipfile.BadZipFile, zlib.error, ParseError, EOFError, RuntimeError)
    try:
        if not data.startswith(_ARCHIVE):
            return _sheets(data, name)
        if _check_archive(data, name):
            data = _without_durations(data)
        try:
            return _sheets(data, name)
        except OverflowError:
            return _sheets(_without_durations(data), name)
    except OverflowError:
        raise refuse(
            "a cell is formatted as a duration, and holds one of millions of years",
            "Format that cell as a number, or save the workbook as .xlsx.",
            name,
        ) from None
    except InputError:
        raise
    except (*damage, OSError, ValueError):
        raise refuse(
            "it cannot be opened as a workbook: it is damaged, locked or another kind of file",
            _SAVE_AGAIN,
            name,
        ) from None


def _sheets(data: bytes, name: str) -> list[Grid]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
        formats, is_open_document = _formats(data, book.sheet_names)
        grids = []
        for title in (s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet):
            sheet = book.get_sheet_by_name(title, load_merged_cells=not is_open_document)
            formatting = formats.get(title, Formatting())
            if not is_open_document:
                formatting.merged.extend(
                    Span(range(top + 1, bottom + 2), range(left, right + 1))
                    for (top, left), (bottom, right) in sheet.merged_cell_ranges
                )
            grids.append(_grid(sheet, name, formatting))
        return grids


def _formats(data: bytes, titles: list[str]) -> tuple[dict[str, Formatting], bool]:
    """The formatting of the sheets, and whether they are those of an .ods file."""
    if not data.startswith(_ARCHIVE):
        return {title: Formatting(is_unknown=True) for title in titles}, False
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "content.xml" not in archive.namelist():
            return excel_formatting(archive), False
        sheets = open_document_formatting(archive.read("content.xml"))
        return dict(zip(titles, sheets, strict=False)), True


def _without_durations(data: bytes) -> bytes:
    """The workbook with its durations formatted as times of day. Python cannot hold a duration of
    a billion days, while calamine gives such a time as the number that it is. Numbers below minus
    a billion lose their format, since calamine panics at such a date or time."""
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(copy, "w") as new:
        for name in dict.fromkeys(old.namelist()):
            part = old.read(name)
            if name.endswith("styles.xml"):
                part = _ELAPSED.sub(rb"\1", part).replace(b'numFmtId="46"', b'numFmtId="21"')
            new.writestr(name, _ITS_STYLE.sub(b"", part))
    return copy.getvalue()


def _grid(sheet: Any, name: str, formatting: Formatting) -> Grid:
    last_row, last_column = sheet.end or (0, 0)
    height = max([last_row + 1, *(line for line, _ in formatting.uncalculated)])
    width = max([last_column, *(at for _, at in formatting.uncalculated)]) + 1
    check_size(name, height, height * width)
    stored = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = [[_cell(value) for value in row] for row in stored]
    if formatting.uncalculated:  # With no value, they may lie beyond the last cell that has one.
        rows = [row + [""] * (width - len(row)) for row in rows + [[]] * (height - len(rows))]
        for line, at in formatting.uncalculated:
            rows[line - 1][at] = UNCALCULATED
    lines = [line for line, row in enumerate(rows, 1) if is_filled(row)]
    filled = [rows[line - 1] for line in lines]
    return Grid(name, filled, lines, sheet=sheet.name, formatting=formatting)


def _cell(value: Any) -> Cell:
    """Truth values, dates and errors become the text that a CSV would hold."""
    if type(value) in (float, int):
        return float(value)
    return str(getattr(value, "value", value)).strip()


def _check_archive(data: bytes, name: str) -> bool:
    """Refuse one that is too large, and say whether it holds a number far below zero."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if (size := sum(member.file_size for member in members)) > MOST_UNPACKED:
            raise refuse(
                f"the workbook unpacks to {size:,} bytes, and the limit is {MOST_UNPACKED:,}",
                "Save the sheet that holds the table as CSV.",
                name,
            )
        cells, is_far = 0, False
        for member in members:
            if member.filename == "xl/workbook.bin":
                raise refuse("binary workbooks (.xlsb) are not read", _SAVE_AGAIN, name)
            measure = _open_document_extents if member.filename == "content.xml" else _excel_extents
            with archive.open(member) as file:
                part = file.read(member.file_size + 1)  # An understated size fails its checksum.
            for rows, columns in measure(part):
                cells += rows * columns
                check_size(name, rows, cells)
            is_far |= bool(re.search(_FAR_BELOW_ZERO, part))
    return is_far


def _excel_extents(part: bytes) -> Iterator[tuple[int, int]]:
    """The rows and columns up to the last filled cell, in one part of an .xlsx file."""
    rows = 0
    letters = set()
    for cell in _FILLED_CELL.finditer(part):
        letters.add(cell[1])
        rows = max(rows, int(cell[2]))
    yield rows, max((column_number(word.decode()) for word in letters), default=0)


def _open_document_extents(part: bytes) -> Iterator[tuple[int, int]]:
    """The same for each sheet of an .ods file, where one tag may stand for many rows or cells."""
    row = column = rows = columns = 0
    for tag in OPEN_TAG.finditer(part):
        count = times(tag[2], b"repeated")
        if tag[1] == b"table":
            yield rows, columns
            row = rows = columns = 0
        elif tag[1] == b"table-row":
            row, column = row + count, 0
        else:
            column += count
            if b"value" in tag[2] or b"formula" in tag[2]:
                rows, columns = row, max(columns, column)
    yield rows, columns
