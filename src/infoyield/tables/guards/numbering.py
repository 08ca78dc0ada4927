"""A column `replicates` that numbers the rows, 1, 2, 3, where it should count their runs."""

from collections.abc import Sequence

import numpy as np

from infoyield.arrays import Array, row_codes
from infoyield.tables.cells.fields import Column
from infoyield.tables.cells.names import words_of
from infoyield.tables.table import Table

_MAY_NUMBER = {"rep", "reps", "replicate", "replicates", "repeat", "repeats"}


def refuse_numbered_replicates(
    table: Table, counts: Column, settings: Array, readings: Sequence[Column] = ()
) -> None:
    """`settings` numbers each row's experiment. A heading of the user's own, such as `Number of
    plants`, is taken at its word."""
    name, given = counts.field.name, ~np.isnan(counts.values)
    if not _may_number(table, name):
        return
    numbers, settings = counts.values[given], settings[given]
    if len(numbers) < 2 or numbers.max() <= 1:
        return
    if readings and not any(column.field.limits for column in readings):
        # A tally of yes and no, or of labels, has each result once in each experiment.
        results = [settings, *(column.values[given] for column in readings)]
        if len(row_codes(results, len(numbers))[0]) == len(numbers):
            return
    is_serial = bool(readings) and len(numbers) > 3 and _is_numbering(numbers.tolist())
    several = _by_experiment(numbers, settings)
    if len(readings) == 1 and readings[0].field.kind == "count":
        tallied = _by_experiment(readings[0].values[given], settings)
        if _is_tally(several, tallied):
            return
    rows = np.flatnonzero(counts.values > 1)[:1]
    if readings and _is_own_size(several, any(c.field.kind == "real" for c in readings)):
        _refuse(table, name, rows, "say how many rows have these settings")
    elif is_serial or _numbers_each_experiment(several) or (readings and _go_on(several)):
        _refuse(table, name, rows)


def refuse_numbered_tables(tables: Sequence[tuple[Table, Array]], name: str, fewest: int) -> None:
    """At least `fewest` tables, as of one day each, whose rows all have the table's own number.
    Each comes with its column `name`, as it was read."""
    numbered = [
        (int(counts[0]), table)
        for table, counts in tables
        if name in table and len(counts) > 1 and not np.ptp(counts) and _may_number(table, name)
    ]
    numbers = [float(number) for number, _ in numbered]
    if len(set(numbers)) >= fewest and (_is_numbering(numbers) or _go_on([numbers])):
        _, table = max(numbered, key=lambda pair: pair[0])
        _refuse(table, name, np.flatnonzero(table.filled(name))[:1])


def _may_number(table: Table, name: str) -> bool:
    return not _MAY_NUMBER.isdisjoint(words_of(table.headings[table.positions[name]]))


def _refuse(table: Table, name: str, rows: Array, seems: str = "number the replicates") -> None:
    table.fault(
        name,
        rows,
        f"seems to {seems}, but this column says how many identical runs a row stands for",
        "If each row is one run, call the column 'repeat'. If it does count runs, call it "
        f"'count', and write {name} = \"count\" under [columns] in the study.",
    )


def _by_experiment(values: Array, settings: Array) -> list[list[float]]:
    """The values of each experiment that has several rows."""
    groups: dict[int, list[float]] = {}
    for setting, value in zip(settings.tolist(), values.tolist(), strict=True):
        groups.setdefault(setting, []).append(value)
    return [own for own in groups.values() if len(own) > 1]


def _is_tally(several: list[list[float]], results: list[list[float]]) -> bool:
    """A tally of counts lists neighbouring results in order, and its numbers come in none."""
    gaps = np.concatenate([[], *map(np.diff, results)])
    is_listed = len(gaps) and (gaps > 0).all() and np.median(gaps) <= 1
    return bool(is_listed and any(own != sorted(own) for own in several))


def _is_own_size(several: list[list[float]], is_real: bool) -> bool:
    """As a 3 in each of three rows, or merged over them. A tally may have a few such by chance."""
    is_enough = sum(map(len, several)) >= (3 if is_real else 6)
    return is_enough and all(set(own) == {len(own)} for own in several)


def _go_on(several: list[list[float]]) -> bool:
    """Whether each counts on from an earlier table: 4, 5, 6."""
    return sum(map(len, several)) > 2 and all((np.diff(sorted(own)) == 1).all() for own in several)


def _numbers_each_experiment(several: list[list[float]]) -> bool:
    """Whether half of the experiments with several rows are numbered, or all are but for gaps."""
    if len(several) < 2:
        return (
            bool(several)
            and several[0][:3] == [1, 2, 3][: len(several[0])]
            and _is_numbering(several[0])
        )
    has_gaps = max(map(max, several)) <= max(map(len, several)) + 1
    are_distinct = all(len(set(own)) == len(own) for own in several)
    return 2 * sum(map(_is_numbering, several)) >= len(several) or (has_gaps and are_distinct)


def _is_numbering(numbers: list[float]) -> bool:
    """Whether they run from 0 or 1 up, in any order, each about as often as the others."""
    levels, times = np.unique(numbers, return_counts=True)
    is_unbroken = levels[0] <= 1 and len(levels) == levels[-1] - levels[0] + 1
    return bool(len(levels) > 1 and is_unbroken and times.max() <= 1.5 * times.min())
