"""Tables from Python: data frames of any library, mappings of columns, and lists of rows."""

import math
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

from infoyield.errors import refuse
from infoyield.tables.grid import Cell, Grid, Row, check_size, is_filled, show
from infoyield.words import first_few

NAME = "data frame"


def read_frame(source: Any) -> Grid:
    """The headings are row 0, so that the rows count from 1."""
    columns = _columns(source)
    lengths = {len(values) for _, values in columns}
    if len(lengths) > 1:
        sizes = [f"{show(str(heading))} has {len(values):,}" for heading, values in columns]
        raise refuse(
            f"the columns differ in length: {first_few(sizes)}",
            "Give each column one value for each row, with None where it is missing.",
            NAME,
        )
    length = max(lengths, default=0)
    check_size(NAME, length, length * len(columns))
    cells = [[str(heading).strip(), *map(_cell, values)] for heading, values in columns]
    rows: list[Row] = [list(row) for row in zip(*cells, strict=True)]
    lines = [line for line, row in enumerate(rows) if is_filled(row)]
    return Grid(NAME, [rows[line] for line in lines], lines, is_frame=True)


def _columns(source: Any) -> list[tuple[Any, Sequence[Any]]]:
    if hasattr(source, "reset_index") and any(source.index.names):  # A factor may be the index.
        source = source.reset_index(allow_duplicates=True)
    if hasattr(source, "items"):
        return [(heading, _values(column)) for heading, column in source.items()]
    for attribute in ("column_names", "columns"):
        if hasattr(source, attribute):
            return [(heading, _values(source[heading])) for heading in getattr(source, attribute)]
    if isinstance(source, Sequence) and all(isinstance(row, Mapping) for row in source):
        headings = dict.fromkeys(heading for row in source for heading in row)
        return [(heading, [row.get(heading) for row in source]) for heading in headings]
    raise refuse(
        f"this {type(source).__name__} is not a table",
        "Give a path, a data frame, a dict of columns or a list with a dict for each row.",
    )


def _values(column: Any) -> Sequence[Any]:
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(column, method):
            column = getattr(column, method)()
            break
    if isinstance(column, Mapping):
        return list(column.values())
    return list(column) if isinstance(column, Iterable) and type(column) is not str else [column]


def _cell(value: Any) -> Cell:
    if isinstance(value, float | Decimal):
        return "" if math.isnan(value) else float(value)
    if isinstance(value, Real) and not isinstance(value, int):
        return _cell(float(value))
    if type(value) is int and abs(value) <= 2**53:
        return float(value)
    text = str(value).strip()
    return "" if value is None or text in ("<NA>", "NaT") else text
