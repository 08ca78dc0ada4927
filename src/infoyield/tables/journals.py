"""Journals as tables. A row that lacks its closing marker was cut short, and is never read."""

import codecs
import csv
import re
from dataclasses import replace
from pathlib import Path

from infoyield.tables.grid import HEADER_ROWS, MOST_BYTES, Grid, Row, as_text, check_size
from infoyield.tables.layout import EXCLUDE, RUN, Layout
from infoyield.tables.names import fold
from infoyield.tables.text import read_bytes
from infoyield.words import first_few

LAST_HEADING = "journal_end"
MARKER = "end"

_HEADING = re.compile("journal[ _]?end", re.IGNORECASE)
_DELIMITER = re.compile(rf'([,;\t|]) *"?{_HEADING.pattern}\b', re.IGNORECASE)


def journal_headings(layout: Layout) -> dict[str, str]:
    """The heading of each of a journal's columns, by name."""
    known = layout.headings([RUN, EXCLUDE])
    names = [layout.extra(RUN), *layout.setting_fields, *layout.own_groups, *layout.optional_groups]
    headings = {name: known[name] for name in names}
    for name in layout.outcomes:
        headings[name] = known.get(name) or next(iter(layout.side_by_side[name].values()))
    headings |= {layout.extra(EXCLUDE): known[layout.extra(EXCLUDE)], LAST_HEADING: LAST_HEADING}
    return {name: " ".join(heading.splitlines()) for name, heading in headings.items()}


def read_journal(path: Path, name: str, layout: Layout) -> Grid | None:
    """A journal's cells, or None if the file is not one. Each line is read alone, so that one which
    is cut within a quotation or a character cannot spoil the next."""
    data = read_bytes(path, MOST_BYTES)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", "replace").encode()
    if not _HEADING.search(data.decode("latin-1")):
        return Grid(name, [], [], ",") if is_torn_header(data, layout) else None
    check_size(name, max(data.count(b"\n"), data.count(b"\r")), 0)
    texts = [_decoded(line) for line in data.removeprefix(codecs.BOM_UTF8).splitlines()]
    found = next(filter(None, map(_DELIMITER.search, texts[:HEADER_ROWS])), None)
    if not found:
        return None
    check_size(name, 0, data.count(found[1].encode()))
    rows = {line: _cells(text, found[1]) for line, text in enumerate(texts, 1)}
    lines = [line for line, row in rows.items() if any(row)]
    return Grid(name, [rows[line] for line in lines], lines, found[1])


def is_torn_header(data: bytes, layout: Layout) -> bool:
    """Whether a file holds nothing but the start of the header that a journal is created with."""
    header = ",".join(journal_headings(layout).values()).encode("utf-8-sig")
    header, lines = header.translate(None, b"\"'"), data.translate(None, b"\"'").splitlines()
    bare = header.removeprefix(codecs.BOM_UTF8)
    cut = bool(lines) and not data.endswith((b"\r", b"\n"))
    return cut and all(header.startswith(line) or bare.startswith(line) for line in lines)


def whole_rows(grid: Grid) -> tuple[Grid, list[str]]:
    """A journal without its markers and torn rows, and a note of those. Others are unchanged."""
    places = (
        (top, end)
        for top, row in enumerate(grid.rows[:HEADER_ROWS])
        for end, cell in enumerate(row)
        if _HEADING.fullmatch(as_text(cell))
    )
    if (place := next(places, None)) is None:
        return grid, []
    top, end = place
    rows, lines, torn = [], [], []
    for at, (row, line) in enumerate(zip(grid.rows, grid.lines, strict=True)):
        if at == top or (end < len(row) and fold(as_text(row[end])) == MARKER):
            cells = [*row[:end], "", *row[end + 1 :]]
            rows.append([c.removeprefix("'") if isinstance(c, str) else c for c in cells])
            lines.append(line)
        else:
            torn.append(line)
    note = (
        f"{grid.name}: cut short, with no '{MARKER}' under {LAST_HEADING}, and so kept but not "
        f"read: {grid.line_word} {first_few(torn)}."
    )
    return replace(grid, rows=rows, lines=lines), [note] if torn else []


def _decoded(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:  # It is torn, or a spreadsheet has saved it again.
        return line.decode("cp1252", "replace")


def _cells(text: str, delimiter: str) -> Row:
    reader = csv.reader([text[: csv.field_size_limit()]], delimiter=delimiter)
    return [cell.strip() for cell in next(reader, [])]
