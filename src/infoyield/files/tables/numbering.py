"""A column `replicates` that numbers the rows, 1, 2, 3, where it should count their runs."""

from collections.abc import Sequence

import numpy as np

from infoyield.arrays import Array, row_codes
from infoyield.files.tables.columns import Column
from infoyield.files.tables.names import words_of
from infoyield.files.tables.table import Table

_MAY_NUMBER = {"rep", "reps", "replicate", "replicates", "repeat", "repeats"}


def refuse_numbered_replicates(
    table: Table, counts: Column, settings: Array, readings: Sequence[Column] = ()
) -> None:
    """`settings` numbers each row's experiment. A heading of the user's own, such as `Number of
    plants`, is taken at its word."""
    name, given = counts.field.name, ~np.isnan(counts.values)
    if _MAY_NUMBER.isdisjoint(words_of(table.headings[table.positions[name]])):
        return
    numbers, settings = counts.values[given], settings[given]
    if len(numbers) < 2 or not 1 < numbers.max() <= len(table) + 1:
        return
    if readings and not any(column.field.limits for column in readings):
        # A tally of yes and no, or of labels, has each result once in each experiment.
        results = [settings, *(column.values[given] for column in readings)]
        if len(row_codes(results, len(numbers))[0]) == len(numbers):
            return
    is_serial = bool(readings) and len(numbers) > 3 and _is_numbering(numbers.tolist())
    if is_serial or _numbers_each_experiment(numbers, settings):
        table.fault(
            name,
            np.flatnonzero(counts.values > 1)[:1],
            "seems to number the replicates, but this column says how many identical runs a row "
            "stands for",
            "If each row is one run, call the column 'repeat'. If it does count runs, call it "
            f"'count', and write {name} = \"count\" under [columns] in the study.",
        )


def _numbers_each_experiment(numbers: Array, settings: Array) -> bool:
    """Whether half of the experiments with several rows are numbered, or all are but for gaps."""
    groups: dict[int, list[float]] = {}
    for setting, number in zip(settings.tolist(), numbers.tolist(), strict=True):
        groups.setdefault(setting, []).append(number)
    several = [own for own in groups.values() if len(own) > 1]
    if len(several) < 2:
        return (
            bool(several)
            and several[0][:3] == [1, 2, 3][: len(several[0])]
            and _is_numbering(several[0])
        )
    has_gaps = numbers.max() <= max(map(len, several)) + 1
    are_distinct = all(len(set(own)) == len(own) for own in several)
    return 2 * sum(map(_is_numbering, several)) >= len(several) or (has_gaps and are_distinct)


def _is_numbering(numbers: list[float]) -> bool:
    """Whether they run from 0 or 1 up, in any order, each about as often as the others."""
    levels, times = np.unique(numbers, return_counts=True)
    is_unbroken = levels[0] <= 1 and len(levels) == levels[-1] - levels[0] + 1
    return bool(len(levels) > 1 and is_unbroken and times.max() <= 1.5 * times.min())
