"""`Subjects`: a table's ids, strata and covariates, each checked cell by cell."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from infoyield.arrays import Array
from infoyield.errors import refuse
from infoyield.tables.fields import MISSING, Field
from infoyield.tables.grid import show
from infoyield.tables.names import fold
from infoyield.tables.numbers import parse_number
from infoyield.tables.subjects.opening import ID_HEADING, open_table
from infoyield.tables.subjects.shown import keep_as_shown
from infoyield.tables.table import Table
from infoyield.words import first_few

ARM, ORDER, RULE = "arm", "allocation_order", "allocation_rule"
"""The columns that an allocation adds."""


@dataclass(frozen=True)
class Subjects:
    """Columns by their headings, in the order of allocation. A covariate is numbers or labels."""

    table: Table
    strata: Mapping[str, Array]
    covariates: Mapping[str, Array]


def read_subjects(
    path: Path, id_column: str | None, strata: Sequence[str], balance: Sequence[str]
) -> Subjects:
    """The subjects that are to be allocated."""
    table = open_table(path, [*([id_column] if id_column else []), *strata, *balance])
    for heading in table.headings:
        if fold(heading) in map(fold, (ARM, ORDER, RULE)):
            table.mistakes.add(
                f"there is already a column {show(heading)}, so these subjects may have arms",
                "To test their outcomes use --test COLUMN. To allocate them anew, rename or "
                "remove that column.",
                table.header_place,
            )
    keep_as_shown(table, balance)
    _check_ids(table, id_column or _choose_id(table))
    return describe(table, strata, balance, np.arange(len(table)))


def describe(table: Table, strata: Sequence[str], balance: Sequence[str], order: Array) -> Subjects:
    """Read the named columns, taking the rows in `order`."""
    for name in dict.fromkeys((*strata, *balance)):
        missing = [fold(text) in MISSING - {"failed"} for text in table.texts(name)]
        table.fault(
            name,
            np.flatnonzero(missing),
            f"gives no value for the {'stratum' if name in strata else 'covariate'} {show(name)}",
            "Fill it in for every subject. A label such as 'unknown' will do among labels.",
        )
    table.mistakes.raise_any()
    numbers = table.read(Field(name) for name in balance if _holds_numbers(table, name))
    table.check(numbers.values(), np.ones(len(table), dtype=bool))
    table.mistakes.raise_any()

    def heading(name: str) -> str:
        return table.headings[table.positions[name]]

    def covariate(name: str) -> Array:
        return numbers[name].values if name in numbers else _labels(table, name)

    return Subjects(
        table,
        {heading(name): _labels(table, name)[order] for name in strata},
        {heading(name): covariate(name)[order] for name in balance},
    )


def _choose_id(table: Table) -> str:
    at = next((at for at, text in enumerate(table.headings) if ID_HEADING.fullmatch(text)), 0)
    name = table.headings[at]
    table.positions[name] = at
    shapes = {re.sub(r"\d+", "0", text) for text in table.texts(name)}
    if re.search(r"\d", name) and re.sub(r"\d+", "0", name) in shapes:
        raise refuse(
            f"{show(name)} looks like a subject, not a heading",
            "Add a row of headings above it. If it is a heading, name it with --id.",
            table.header_place,
        )
    if not ID_HEADING.fullmatch(name):
        table.note(f"took the first column, headed {show(name)}, as the ids; --id names another")
    return name


def _check_ids(table: Table, name: str) -> None:
    rows = defaultdict(list)
    for row, text in enumerate(table.texts(name)):
        rows[text].append(row)
    remedy = "Give each subject one row and its own id, or name the column of ids with --id."
    table.fault(name, np.array(rows.pop("", [])), "is no subject id", remedy)
    for shared in [shared for shared in rows.values() if len(shared) > 1][:10]:
        table.fault(name, np.array(shared), "is a duplicate subject id", remedy)


def _holds_numbers(table: Table, name: str) -> bool:
    """Slips among numbers, or measurements with units, are errors: they must not become labels."""
    texts = table.texts(name)
    plain = sum(parse_number(text) is not None for text in texts)
    measurements = {text for text in texts if re.match(r"[-+$€£]?\d", text)}
    return 2 * max(plain, len(measurements)) > len(texts)


def _labels(table: Table, name: str) -> Array:
    texts = table.texts(name)
    spellings = defaultdict(list)
    for label in dict.fromkeys(texts):
        spellings[fold(label)].append(show(label))
    if alike := [" and ".join(labels) for labels in spellings.values() if len(labels) > 1]:
        table.note(f"in {show(name)}, {first_few(alike)} count as different labels")
    return np.array(texts, dtype=object)
