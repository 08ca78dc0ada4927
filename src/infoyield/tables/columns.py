"""Whole columns of cells as floats. Each distinct cell is parsed once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from infoyield.arrays import Array, label_codes
from infoyield.tables.fields import CellError, Field, ambiguous
from infoyield.tables.grid import Cell
from infoyield.tables.numbers import Habits, settle


@dataclass(frozen=True)
class Column:
    """Row `i` holds `cells[codes[i]]`. `values` is NaN where that is missing or `faulty`."""

    field: Field
    cells: Sequence[Cell]
    codes: Array
    errors: dict[int, CellError]
    values: Array
    faulty: Array
    sides: Array

    @property
    def given(self) -> Array:
        return ~np.isnan(self.values) | self.faulty


def read_columns(raw: Sequence[tuple[Field, list[Cell]]], delimiter: str) -> dict[str, Column]:
    """Read the columns together, since they settle one another's decimal mark."""
    parsed = []
    for field, cells in raw:
        distinct = list(dict.fromkeys(cells))
        numbers = [field.spelling(cell) for cell in distinct]
        parsed.append((field, distinct, label_codes(cells), numbers, Habits.of(numbers)))
    marks = frozenset(mark for *_, habits in parsed for mark in habits.decimals)
    columns = {}
    for field, cells, codes, numbers, habits in parsed:
        values, errors = [], {}
        for code, (cell, number) in enumerate(zip(cells, numbers, strict=True)):
            try:
                value = number.value if number else None
                if number and number.doubtful:
                    value = settle(number, habits, marks, delimiter, field.levels)
                    if value is None:
                        raise ambiguous(number)
                values.append(field.read(cell, value))
            except CellError as error:
                values.append(math.nan)
                errors[code] = error.with_traceback(None)
        faulty = np.isin(codes, list(errors))
        sides = np.array([field.side(cell) for cell in cells], dtype=np.int8)[codes]
        read = np.array(values)[codes]
        columns[field.name] = Column(field, cells, codes, errors, read, faulty, sides)
    return columns
