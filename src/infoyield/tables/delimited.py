"""CSV and TSV. The delimiter is the one under which a row best holds the study's names."""

import csv
import io
import re
from collections.abc import Callable
from pathlib import Path

from infoyield.errors import refuse
from infoyield.tables.grid import HEADER_ROWS, MOST_BYTES, MOST_ROWS, Grid, Row, check_size
from infoyield.tables.text import read_text

DELIMITERS = ";\t|,"
"""The comma is last, so that it stays a decimal mark in a table of one column."""

_DECLARED = re.compile(r'"?sep=(.)"?[,;\t ]*(?=[\r\n])', re.IGNORECASE)


def read_delimited(path: Path, name: str, rank: Callable[[Grid], tuple[int, ...]]) -> Grid:
    text = read_text(path, MOST_BYTES)
    check_size(name, max(text.count("\n"), text.count("\r")), 0)
    delimiters = DELIMITERS
    if declared := _DECLARED.match(text):
        text, delimiters = text[declared.end() :], declared[1].strip('"\r') or DELIMITERS
    check_size(name, 0, max(map(text.count, delimiters)))
    file = io.StringIO(text, newline="")
    delimiter = max(delimiters, key=lambda mark: rank(_split(file, name, mark, HEADER_ROWS)))
    return _split(file, name, delimiter, MOST_ROWS + 1)


def _split(file: io.StringIO, name: str, delimiter: str, most: int) -> Grid:
    file.seek(0)
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
    rows: list[Row] = []
    lines: list[int] = []
    line = 1
    try:
        for record in reader:
            cells: Row = [cell.strip() for cell in record]
            if any(cells):
                rows.append(cells)
                lines.append(line)
                if len(rows) == most:
                    break
            line = reader.line_num + 1
    except csv.Error:
        if most > HEADER_ROWS:  # A wrong delimiter may fail on trial; only the chosen one counts.
            raise refuse(
                f"a cell is longer than the limit of {csv.field_size_limit():,} characters",
                'Look for a quotation mark (") that is never closed.',
                f"{name}, line {line}",
            ) from None
    return Grid(name, rows, lines, delimiter)
