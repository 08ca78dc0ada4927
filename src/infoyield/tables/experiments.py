"""Tables of candidate experiments, whose columns act as factors."""

from collections import Counter
from pathlib import Path

import numpy as np

from infoyield.errors import refuse
from infoyield.model.design_space.factors import EXPERIMENT
from infoyield.model.runs import Runs
from infoyield.tables.fields import Field
from infoyield.tables.grid import Cell, as_text, show
from infoyield.tables.names import split_unit
from infoyield.tables.shown import read_as_shown
from infoyield.tables.table import Table

LONGEST_TEXT = 200


def read_experiments(path: Path) -> Runs:
    """One row for each candidate. A column is numeric if most of its cells are numbers."""
    table = Table.open(path, str(path), {EXPERIMENT: EXPERIMENT}, {})
    if EXPERIMENT not in table or not len(table):
        raise refuse(
            f"there is no column {EXPERIMENT!r} with names under it",
            "Add one, with a different name for each candidate.",
            table.header_place,
        )
    _name_other_columns(table)
    table.refuse_uncalculated()
    read_as_shown(table)
    numeric = [n for n in table.positions if n != EXPERIMENT and _is_numeric(table.cells(n))]
    columns = table.read(Field(name) for name in numeric)
    table.check(columns.values(), np.ones(len(table), dtype=bool))
    texts = {name: _texts(table, name) for name in table.positions if name not in columns}
    counts = Counter(texts[EXPERIMENT])
    repeats = np.flatnonzero([bool(name) and counts[name] > 1 for name in texts[EXPERIMENT]])
    table.fault(EXPERIMENT, repeats, "names several experiments", "Give each its own name.")
    table.mistakes.raise_any()
    settings = {
        name: columns[name].values if name in columns else np.array(texts[name])
        for name in table.positions
    }
    return Runs(np.ones(len(table), dtype=np.int64), settings)


def _name_other_columns(table: Table) -> None:
    """A column with no heading, such as a data frame's saved index, cannot be used in a formula."""
    for at, heading in table.unused().items():
        name = split_unit(heading)[0]
        if name and table.positions.setdefault(name, at) != at:
            table.mistakes.add(
                f"two columns are called {show(name)}", "Rename one.", table.header_place
            )


def _is_numeric(cells: list[Cell]) -> bool:
    distinct = set(cells) - {""}
    return 2 * sum(map(Field("").accepts, distinct)) >= max(len(distinct), 1)


def _texts(table: Table, name: str) -> list[str]:
    texts = [as_text(cell) for cell in table.cells(name)]
    table.fault(
        name,
        np.flatnonzero([not text for text in texts]),
        f"gives no value for {show(name)}",
        "Fill it in, or delete the column if no formula uses it.",
    )
    table.fault(
        name,
        np.flatnonzero([len(text) > LONGEST_TEXT or "\n" in text for text in texts]),
        f"is longer than one line of {LONGEST_TEXT} characters",
        "Shorten it, or close its quotation mark.",
    )
    return texts
