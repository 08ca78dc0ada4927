"""Tables of observations."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from infoyield.arrays import Array
from infoyield.errors import Mistakes
from infoyield.files.tables.columns import Column
from infoyield.files.tables.grid import as_text, brief, column_letters, show
from infoyield.files.tables.layout import EXCLUDE, REPLICATES, RUN, Layout
from infoyield.files.tables.names import split_unit
from infoyield.files.tables.settings import as_setting, build_runs, refuse_excluded, shared_fields
from infoyield.files.tables.table import Table
from infoyield.model.runs import Runs


@dataclass(frozen=True)
class Data:
    """The runs that have an outcome, and a sentence for each thing that was left unread."""

    runs: Runs
    notes: tuple[str, ...] = ()


def read_data(sources: Sequence[Any], layout: Layout, *, folder: Path) -> Data:
    """Read paths, data frames, mappings of columns and lists of rows, in order, as one table."""
    fields = layout.setting_fields | layout.outcome_fields
    headings = layout.headings(fields, [REPLICATES, RUN, EXCLUDE])
    mistakes, earlier = Mistakes(), _Earlier()
    parts, notes = [], []
    for source in sources:
        if isinstance(source, Sequence) and not source:
            continue
        with mistakes.at():
            table = Table(source, _name(source, folder), headings, fields)
            parts.append(_read_runs(table, layout, earlier))
            notes += table.notes
    mistakes.raise_any()
    return Data(Runs.join(parts) if any(parts) else _no_runs(layout), tuple(notes))


class _Earlier:
    """What the tables so far have said, which a later one must not contradict."""

    def __init__(self) -> None:
        self._runs: dict[str, str] = {}
        self._units: dict[str, tuple[str, str]] = {}

    def check_runs(self, table: Table, kept: Array) -> None:
        repeats = []
        cells = table.cells(RUN)
        for row in np.flatnonzero(kept & table.filled(RUN)).tolist():
            if (run := as_text(cells[row])) in self._runs:
                repeats.append(row)
            else:
                self._runs[run] = table.grid.place(table.lines[row])
        if repeats:
            table.fault(
                RUN,
                np.array(repeats),
                f"is a run that already has results, in {self._runs[as_text(cells[repeats[0]])]}",
                "Keep one copy of each run, and give different runs different ids. "
                "If this column does not hold ids, rename it.",
            )

    def check_units(self, table: Table) -> None:
        for name, at in table.positions.items():
            if unit := split_unit(table.headings[at])[1]:
                first, place = self._units.setdefault(name, (unit, table.grid.name))
                if unit != first:
                    table.mistakes.add(
                        f"{name} is in {show(unit)} here, but in {show(first)} in {place}",
                        "Units are never converted: use one unit, spelt alike, in all tables.",
                        table.header_place,
                    )


def _read_runs(table: Table, layout: Layout, earlier: _Earlier) -> Runs:
    measured = [field for name, field in layout.outcome_fields.items() if name in table]
    fields = shared_fields(table, layout)
    if not measured:
        table.lacks(list(layout.outcomes))
    columns = table.read([*fields, *measured])
    outcomes = [columns[field.name] for field in measured]
    kept = np.zeros(len(table), dtype=bool)
    for column in outcomes:
        kept |= column.given
    refuse_excluded(table, layout)
    earlier.check_units(table)
    if measured and RUN in table and not layout.uses(RUN):
        earlier.check_runs(table, kept)
        _refuse_pending(table, outcomes)
    runs = build_runs(table, layout, columns, kept)
    _note_unread(table, layout, outcomes, kept)
    values = {name: np.full(len(table), np.nan) for name in layout.outcomes}
    values |= {column.field.name: column.values for column in outcomes}
    return replace(runs, outcomes=values)[kept & (runs.counts > 0)]


def _refuse_pending(table: Table, outcomes: Sequence[Column]) -> None:
    started = np.any([table.filled(column.field.name) for column in outcomes], axis=0)
    table.fault(
        RUN,
        np.flatnonzero(table.filled(RUN) & ~started),
        "is a pending run, with an id and no result, and those are not built yet",
        "Fill in its result, write NA if it failed, or move the row until it has one.",
    )


def _note_unread(table: Table, layout: Layout, outcomes: Sequence[Column], kept: Array) -> None:
    if not len(table):
        table.note("no rows under the headings")
    unused = table.unused()
    if names := [show(text) if text else column_letters(at) for at, text in unused.items()]:
        table.note(f"ignored the column{'s' * (len(names) > 1)} {brief(names, 20)}")
    if absent := [name for name in layout.outcomes if name not in table]:
        table.note(f"no column for {brief(absent)}, which counts as not measured")
    for column in outcomes:
        name = column.field.name
        if lines := table.lines[~column.given].tolist():
            cells = [table.grid.address(line, table.positions[name]) for line in lines]
            table.note(f"{name} is missing in {brief(cells)}")
    if lines := table.lines[~kept].tolist():
        table.note(f"left out for having no outcome: {table.grid.line_word} {brief(lines)}")


def _name(source: Any, folder: Path) -> str:
    if not isinstance(source, str | os.PathLike):
        return ""
    path, base = Path(source).absolute(), folder.absolute()
    return (path.relative_to(base) if path.is_relative_to(base) else Path(source)).as_posix()


def _no_runs(layout: Layout) -> Runs:
    return Runs(
        counts=np.zeros(0, dtype=np.int64),
        settings={n: as_setting(field, np.zeros(0)) for n, field in layout.setting_fields.items()},
        outcomes={name: np.zeros(0) for name in layout.outcomes},
    )
