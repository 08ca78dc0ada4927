"""New tables, in which text stays text, and pages. No file of a user's is ever overwritten."""

import csv
import hashlib
import io
import os
import re
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from infoyield.boundary import check_stays_inside
from infoyield.errors import InputError, Mistakes, refuse
from infoyield.tables.grid import Cell, Row, as_text, column_letters, show
from infoyield.tables.numbers import parse_number

DELIMITERS = {".csv": ",", ".tsv": "\t"}
WORKBOOK = ".xlsx"
PAGES = (".html", ".htm")
MOST_PAGE_BYTES = 1 << 26

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠].+", re.DOTALL)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_CONVERTED = re.compile(
    rf"\s*[=+\-@'＝＋－＠].*|(?!e)(?=.*\d)(?:[\d\s.,:/%$€£()+e-]|[ap]m\b|{_MONTH})++",
    re.IGNORECASE | re.DOTALL,
)
"""Text that a spreadsheet would take for a formula, a number or a date."""

_INTEGER = re.compile(r"0|[1-9]\d{0,9}")


def is_converted(text: str) -> bool:
    """Whether a spreadsheet would change this text as it opens a CSV file."""
    return bool(_CONVERTED.fullmatch(text)) and not _INTEGER.fullmatch(text)


def is_formula(text: str) -> bool:
    """Whether a spreadsheet would run this text as it opens a CSV file."""
    return bool(_FORMULA.fullmatch(text)) and ("=" in text or not parse_number(text))


def check_new(path: Path, what: str, mistakes: Mistakes) -> None:
    """Find why `what` could not be written at `path`, without creating anything."""
    place = str(path)
    if path.suffix.lower() not in (WORKBOOK, *DELIMITERS):
        mistakes.add(
            f"{what} is a .xlsx, .csv or .tsv file", "End its name with one of these.", place
        )
    check_free(path, mistakes)


def check_free(path: Path, mistakes: Mistakes) -> None:
    """Find why no new file of any kind could be written at `path`."""
    place = str(path)
    try:
        if path.is_symlink() or path.exists():
            raise _exists(path)
        check_stays_inside(path)
        parent = next(folder for folder in path.absolute().parents if folder.exists())
        if not parent.is_dir():
            mistakes.add(f"{str(parent)!r} is not a folder", "Choose another path.", place)
        elif not os.access(parent, os.W_OK | os.X_OK):
            mistakes.add(f"you may not write in {str(parent)!r}", "Choose another folder.", place)
    except OSError as error:
        raise _unwritable(path, error) from None


def write_table(
    path: Path,
    rows: Sequence[Row],
    sheet: str,
    *,
    comma: str = ",",
    guard: Callable[[str], bool] = is_converted,
) -> None:
    """Create the kind of file that `path` names. `comma` separates the cells of a .csv file.

    Outside a workbook, the text that `guard` picks is kept as text by a leading apostrophe.
    """
    delimiter = (DELIMITERS | {".csv": comma}).get(path.suffix.lower())
    contents = _delimited(rows, delimiter, guard) if delimiter else _workbook(path, rows, sheet)
    create_file(path, contents)


def _delimited(rows: Sequence[Row], delimiter: str, guard: Callable[[str], bool]) -> bytes:
    """The byte order mark is what tells Excel that the file is UTF-8."""
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(
        [spelt(cell, guard) for cell in row] for row in rows
    )
    return text.getvalue().encode("utf-8-sig")


def spelt(cell: Cell, guard: Callable[[str], bool]) -> str:
    if isinstance(cell, str):
        return f"'{cell}" if guard(cell) else cell
    number = parse_number(text := as_text(cell))
    return f"{text}0" if number and number.doubtful else text


def _workbook(path: Path, rows: Sequence[Row], name: str) -> bytes:
    import xlsxwriter

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet(name)
        bold = book.add_format({"bold": True, "bottom": 1, "num_format": "@"})
        text = book.add_format({"num_format": "@"})
        for line, row in enumerate(rows):
            for at, cell in enumerate(row):
                if cell != "" and _write_cell(sheet, line, at, cell, text if line else bold):
                    raise refuse(
                        f"{show(cell)} does not fit in a workbook, which takes 32,767 characters "
                        "in a cell, 16,384 columns and 1,048,576 rows",
                        "Shorten it, or write a .csv file.",
                        f"{path}, cell {column_letters(at)}{line + 1}",
                    )
        for at, column in enumerate(zip(*rows, strict=True)):
            longest = max(len(as_text(cell)) for cell in column)
            sheet.set_column(at, at, min(max(longest + 3, 12), 50))
        sheet.freeze_panes(1, 1)
        sheet.repeat_rows(0)
    return file.getvalue()


def _write_cell(sheet: Any, line: int, at: int, cell: Cell, style: Any) -> int:
    """XlsxWriter's code, which is 0 unless it left the cell out or cut it short."""
    # It keeps 16 digits, so a number that needs 17 is exact only as text.
    if not isinstance(cell, str) and float(f"{cell:.16G}") == cell:
        return sheet.write_number(line, at, cell)
    text = as_text(cell)
    if text.startswith("<r>"):  # It would take this for its own markup, but not in pieces.
        return sheet.write_rich_string(line, at, text[0], text[1], text[2:], style)
    return sheet.write_string(line, at, text, style)


def check_page(path: Path) -> None:
    """Refuse a path where a report could not be written, without creating anything."""
    check_stays_inside(path)
    mistakes = Mistakes()
    if path.suffix.lower() not in PAGES:
        mistakes.add("a report is a web page", "End its name with .html.", str(path))
    elif not os.path.lexists(path):
        check_free(path, mistakes)
    elif not _is_sealed(path):
        mistakes.add(
            "this is not a report as infoyield wrote it, so it is never overwritten",
            "Move it away, or give the report another name with --out.",
            str(path),
        )
    mistakes.raise_any()


def write_page(path: Path, text: str) -> None:
    """Create a page, or replace at a stroke one that was written here and not edited since."""
    check_page(path)
    contents = text.encode() + _seal(text.encode())
    if not os.path.lexists(path):
        create_file(path, contents)
        return
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(contents)
        draft.replace(path)
    except OSError as error:
        raise _unwritable(path, error) from None
    finally:
        draft.unlink(missing_ok=True)


def _seal(contents: bytes) -> bytes:
    """A page's last line, by which it is known again."""
    return f"<!-- written by infoyield: {hashlib.sha256(contents).hexdigest()} -->\n".encode()


def _is_sealed(path: Path) -> bool:
    try:
        if path.is_symlink() or not path.is_file() or path.stat().st_size > MOST_PAGE_BYTES:
            return False
        contents = path.read_bytes().replace(b"\r\n", b"\n")  # git may change line endings
    except OSError as error:
        raise _unwritable(path, error) from None
    return contents.endswith(_seal(contents[: -len(_seal(b""))]))


def create_file(path: Path, contents: bytes) -> None:
    check_stays_inside(path)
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
        "Give the new file another name.",
        str(path),
    )


def _unwritable(path: Path, error: OSError) -> InputError:
    return refuse(f"it cannot be written ({error.strerror})", "Choose another path.", str(path))
