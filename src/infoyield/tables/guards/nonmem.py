"""Rows of NONMEM's tables that are not readings, though their DV holds a number.

The data items are those of the NONMEM Users Guide, Part V, chapter 6.
"""

from collections.abc import Mapping

import numpy as np

from infoyield.arrays import Array
from infoyield.tables.cells.fields import MISSING, Column
from infoyield.tables.cells.grid import as_text, show
from infoyield.tables.cells.names import fold, split_unit, words_of
from infoyield.tables.cells.numbers import parse_number
from infoyield.tables.table import Table

_OF_DOSES = {"amt", "amount", "dose", "dosis", "dosing", "bolus", "infusion"}
LEAVE_OUT = "Delete such rows, or give a reason in a column 'exclude'."
COMMENTED = "comments the row out for NONMEM"


def data_items(table: Table) -> dict[str, int]:
    """The position of each heading, in lower case."""
    return {fold(split_unit(text)[0]).lstrip("#@"): at for at, text in enumerate(table.headings)}


def is_commented(table: Table, items: Mapping[str, int]) -> Array:
    if items.get("c") != 0 or 0 not in table.unused():
        return np.zeros(len(table), dtype=bool)
    return np.array([as_text(cell).upper() in ("C", "#") for cell in table.written(0)], dtype=bool)


def refuse_event_rows(table: Table, columns: Mapping[str, Column], readings: list[Column]) -> None:
    """`columns` are all that were read as values, and `readings` those of them with outcomes."""
    items = data_items(table)
    if not readings:
        return
    measured = np.any([column.given for column in readings], axis=0)
    for item in ("mdv", "evid"):
        if item in items and (rows := measured & is_set(table, items[item])).any():
            heading = table.headings[items[item]]
            table.fault_at(
                items[item],
                np.flatnonzero(rows),
                f"marks a dose or another row with no reading ({item.upper()} is not 0), whose "
                "outcome only holds a place",
                f"Leave such rows out with exclude = {show(heading)} under [columns] in the study, "
                'or delete them. To use the doses, write doses = { to = "..." } under [ode].',
            )
            return
    if any(column.field.limits and (column.values == 0).any() for column in readings):
        for at, heading in table.unused().items():
            if at != items.get("amt"):
                _refuse_doses(table, at, _dosed(table, at, heading), readings, measured)
    if "amt" in items:
        _refuse_doses(table, items["amt"], is_set(table, items["amt"]), readings, measured)
    if not items.keys().isdisjoint(["evid", "mdv", "dv"]):
        _refuse_settings_of_doses(table, columns, items, measured)
        _refuse_other_rows(table, items, measured)


def _dosed(table: Table, at: int, heading: str) -> Array:
    """The rows with an amount under a heading such as `amt_mg`, or with a word such as `dose`."""
    if not _OF_DOSES.isdisjoint(words_of(heading)[:1]):
        return is_set(table, at)
    cells = table.written(at)
    words = {cell for cell in set(cells) if isinstance(cell, str) and cell.lower() in _OF_DOSES}
    return np.array([cell in words for cell in cells]) if words else np.zeros(len(cells), bool)


def _refuse_doses(
    table: Table, at: int, dosed: Array, readings: list[Column], measured: Array
) -> None:
    """With neither EVID nor MDV, a row with an amount is a dose."""
    has_value = np.any([np.nan_to_num(column.values) != 0 for column in readings], axis=0)
    if not (dosed & has_value).any() and has_value.sum() > (dosed & measured).sum():
        problem = "marks a dose, whose outcome only holds a place"
        table.fault_at(at, np.flatnonzero(dosed & measured), problem, LEAVE_OUT)


def _refuse_settings_of_doses(
    table: Table, columns: Mapping[str, Column], items: Mapping[str, int], measured: Array
) -> None:
    """An amount or rate stands in the dose's row alone, and the samples' rows have 0."""
    for column in (column for column in columns.values() if column.field.is_factor):
        at = table.positions[column.field.name]
        is_of_dose = at in map(items.get, ("amt", "dose", "rate", "dur", "ii", "addl", "ss"))
        given = is_set(table, at)
        if is_of_dose and measured.any() and given.any() and not (given & measured).any():
            table.fault_at(
                at,
                np.flatnonzero(measured),
                f"would be this reading's {column.field.name}, since {show(table.headings[at])} "
                "is written in the doses' rows alone",
                "Write each subject's dose in the row of every reading.",
            )


def _refuse_other_rows(table: Table, items: Mapping[str, int], measured: Array) -> None:
    """Rows that are commented out, and readings of several things under the one heading."""
    unused = table.unused()
    table.fault_at(0, np.flatnonzero(measured & is_commented(table, items)), COMMENTED, LEAVE_OUT)
    for at in (items[item] for item in ("dvid", "ytype", "cmt") if items.get(item) in unused):
        kinds = np.array([*map(as_text, table.written(at))])[measured]
        table.fault_at(
            at,
            np.flatnonzero(measured)[kinds != kinds[:1]],
            "says that this is a reading of something else than the first row's",
            "Give each thing that was measured its own column, or make this column a factor.",
        )


def is_set(table: Table, at: int) -> Array:
    """Which rows have something other than 0 at this position, excluded ones too."""
    texts = [as_text(cell) for cell in table.written(at)]
    unset = {*MISSING, ".", "-", "no", "false"}
    meanings = {
        text: number.value != 0 if (number := parse_number(text)) else fold(text) not in unset
        for text in set(texts)
    }
    return np.array([meanings[text] for text in texts], dtype=bool)
