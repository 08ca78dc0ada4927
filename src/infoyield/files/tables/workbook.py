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

from infoyield.errors import refuse
from infoyield.files.tables.grid import MOST_BYTES, Cell, Grid, check_size, is_filled
from infoyield.files.text import read_bytes

MOST_UNPACKED = 200_000_000

_ARCHIVE = b"PK\x03\x04"
_COMPOUND = b"\xd0\xcf\x11\xe0"
_SAVE_AGAIN = "Open it in a spreadsheet and save it as .xlsx or CSV, with no password."
_FILLED_CELL = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Z]{1,7})(\d{1,10})["'][^<>]*(?<!/)>""")
_OPEN_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(?=[\s/>])([^<>]*)>")
_REPEATED = re.compile(rb"""-repeated=["'](\d{1,18})""")


def is_workbook(path: Path) -> bool:
    return read_bytes(path, MOST_BYTES).startswith((_ARCHIVE, _COMPOUND))


def read_sheets(path: Path, name: str) -> list[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    data = read_bytes(path, MOST_BYTES)
    try:
        if data.startswith(_ARCHIVE):
            _check_archive(data, name)
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            return [
                _grid(book.get_sheet_by_name(sheet.name, load_merged_cells=False), name)
                for sheet in book.sheets_metadata
                if sheet.typ == SheetTypeEnum.WorkSheet
            ]
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError):
        raise refuse(
            "it cannot be opened as a workbook: it is damaged, locked or another kind of file",
            _SAVE_AGAIN,
            name,
        ) from None


def _grid(sheet: Any, name: str) -> Grid:
    last_row, last_column = sheet.end or (0, 0)
    check_size(name, last_row + 1, (last_row + 1) * (last_column + 1))
    stored = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = [[_cell(value) for value in row] for row in stored]
    lines = [line for line, row in enumerate(rows, 1) if is_filled(row)]
    return Grid(name, [rows[line - 1] for line in lines], lines, sheet=sheet.name)


def _cell(value: Any) -> Cell:
    """Truth values, dates and errors become the text that a CSV would hold."""
    if type(value) in (float, int):
        return float(value)
    return str(getattr(value, "value", value)).strip()


def _check_archive(data: bytes, name: str) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if (size := sum(member.file_size for member in members)) > MOST_UNPACKED:
            raise refuse(
                f"the workbook unpacks to {size:,} bytes, and the limit is {MOST_UNPACKED:,}",
                "Save the sheet that holds the table as CSV.",
                name,
            )
        cells = 0
        for member in members:
            if member.filename == "xl/workbook.bin":
                raise refuse("binary workbooks (.xlsb) are not read", _SAVE_AGAIN, name)
            measure = _open_document_extents if member.filename == "content.xml" else _excel_extents
            with archive.open(member) as file:
                part = file.read(member.file_size + 1)  # An understated size fails its checksum.
            for rows, columns in measure(part):
                cells += rows * columns
                check_size(name, rows, cells)


def _excel_extents(part: bytes) -> Iterator[tuple[int, int]]:
    """The rows and columns up to the last filled cell, in one part of an .xlsx file."""
    rows, columns = 0, 0
    letters = set()
    for cell in _FILLED_CELL.finditer(part):
        letters.add(cell[1])
        rows = max(rows, int(cell[2]))
    for letter in max(letters, key=lambda word: (len(word), word), default=b""):
        columns = 26 * columns + letter - ord("A") + 1
    yield rows, columns


def _open_document_extents(part: bytes) -> Iterator[tuple[int, int]]:
    """The same for each sheet of an .ods file, where one tag may stand for many rows or cells."""
    row = column = rows = columns = 0
    for tag in _OPEN_TAG.finditer(part):
        count = int(repeated[1]) if (repeated := _REPEATED.search(tag[2])) else 1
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
