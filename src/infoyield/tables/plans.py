"""Tables of plans: runs that someone is thinking of doing."""

import difflib
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from infoyield.arrays import label_codes, row_codes
from infoyield.errors import refuse
from infoyield.model.runs import Runs
from infoyield.tables.data import OPTIONAL, Data
from infoyield.tables.grid import show
from infoyield.tables.layout import PLAN, REPLICATES, RUN, Layout
from infoyield.tables.levels import Levels, refuse_case_clashes
from infoyield.tables.names import fold
from infoyield.tables.numbering import refuse_numbered_replicates
from infoyield.tables.settings import build_runs, experiment_codes, shared_fields, take_excluded
from infoyield.tables.shown import read_as_shown
from infoyield.tables.table import Table


def read_plans(
    source: Any, layout: Layout, data: Data | None = None
) -> tuple[dict[str, Runs], tuple[str, ...]]:
    """Each plan's runs, in the table's order, and notes of what was left unread.

    With no column `plan` there is one, named `plan`. Levels of groups are spelt as in `data`.
    """
    plan, counts = layout.extra(PLAN), layout.extra(REPLICATES)
    wanted = layout.headings([PLAN, *OPTIONAL])
    headings = {name: text for name, text in wanted.items() if name not in layout.owners}
    name = str(source) if isinstance(source, str | PathLike) else ""
    table = Table.open(source, name, headings, layout.setting_fields)
    read_as_shown(table)
    ids = np.array(table.texts(layout.extra(RUN)), dtype=object)
    kept = ~take_excluded(table, layout)
    columns = table.read(shared_fields(table, layout))
    if not table.positions and not table.mistakes:
        table.lacks([plan, counts])
    if counts not in table:
        _refuse_near_misses(table)
    names = [PLAN] * len(table)
    if plan in table:
        names = [" ".join(text.split()) for text in table.texts(plan)]
        blank = np.flatnonzero(kept & ~table.filled(plan))
        table.fault(plan, blank, "names no plan", "Write the plan's name in every row.")
        refuse_case_clashes(table, plan, names, kept)
    if counts in table:
        apart = [label_codes(table.cells(name)) for name in (plan, *layout.own_groups)]
        _, settings = row_codes([experiment_codes(table, layout, columns), *apart], len(table))
        refuse_numbered_replicates(table, columns[counts], settings)
    levels = Levels(data.runs, data.pending) if data else Levels()
    runs = replace(build_runs(table, layout, columns, kept, levels, observed=False), ids=ids)
    rows: dict[str, list[int]] = {}
    for row in np.flatnonzero(kept).tolist():
        rows.setdefault(names[row], []).extend([row] if runs.counts[row] else [])
    if not rows:
        raise refuse("the table has no runs", "Add a row for each planned run.", table.grid.name)
    for name in (name for name in rows if not rows[name]):
        table.mistakes.add(
            f"the plan {show(name)} has 0 replicates",
            "Give it some, or delete it.",
            table.grid.name,
        )
    table.mistakes.raise_any()
    table.note_unused()
    return {name: runs[own] for name, own in rows.items()}, tuple(table.notes)


def _refuse_near_misses(table: Table) -> None:
    """To ignore a misspelt `replicates` would score another plan than the one that was meant."""
    for heading in table.unused().values():
        if difflib.get_close_matches(fold(heading), [REPLICATES, "reps", "repeats"], cutoff=0.8):
            table.mistakes.add(
                f"the column {show(heading)} may be meant as {REPLICATES!r}",
                f"Call it {REPLICATES!r} if it counts the row's runs, or else something unlike it.",
                table.header_place,
            )
