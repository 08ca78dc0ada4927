"""Tables of plans: runs that someone is thinking of doing."""

import difflib
from os import PathLike
from typing import Any

import numpy as np

from infoyield.errors import refuse
from infoyield.files.tables.grid import as_text, show
from infoyield.files.tables.layout import EXCLUDE, PLAN, REPLICATES, Layout
from infoyield.files.tables.names import fold
from infoyield.files.tables.settings import build_runs, refuse_excluded, shared_fields
from infoyield.files.tables.table import Table
from infoyield.model.runs import Runs


def read_plans(source: Any, layout: Layout) -> dict[str, Runs]:
    """Each plan's runs, in the table's order. With no column `plan` there is one, named `plan`."""
    fields = layout.setting_fields
    headings = layout.headings(fields, [PLAN, REPLICATES, EXCLUDE])
    name = str(source) if isinstance(source, str | PathLike) else ""
    table = Table(source, name, headings, fields)
    columns = table.read(shared_fields(table, layout))
    if not table.positions and not table.mistakes:
        table.lacks([PLAN, REPLICATES])
    _refuse_near_misses(table)
    refuse_excluded(table, layout)
    names = [PLAN] * len(table)
    if PLAN in table and not layout.uses(PLAN):
        names = [" ".join(as_text(cell).split()) for cell in table.cells(PLAN)]
        blank = np.flatnonzero(~table.filled(PLAN))
        table.fault(PLAN, blank, "names no plan", "Write the plan's name in every row.")
    runs = build_runs(table, layout, columns, np.ones(len(table), dtype=bool))
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(names):
        rows.setdefault(name, []).extend([row] if runs.counts[row] else [])
    if not rows:
        raise refuse("the table has no runs", "Add a row for each planned run.", table.grid.name)
    for name in (name for name in rows if not rows[name]):
        table.mistakes.add(
            f"the plan {show(name)} has 0 replicates",
            "Give it some, or delete it.",
            table.grid.name,
        )
    table.mistakes.raise_any()
    return {name: runs[own] for name, own in rows.items()}


def _refuse_near_misses(table: Table) -> None:
    """To ignore a misspelt `replicates` would score another plan than the one that was meant."""
    if REPLICATES in table:
        return
    for heading in table.unused().values():
        if difflib.get_close_matches(fold(heading), [REPLICATES, "reps", "repeats"], cutoff=0.8):
            table.mistakes.add(
                f"the column {show(heading)} may be meant as {REPLICATES!r}",
                f"Call it {REPLICATES!r} if it counts the row's runs, or else something unlike it.",
                table.header_place,
            )
