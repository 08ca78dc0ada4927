"""Rows that share a run id, as those of a blank sheet and its filled copy do."""

from collections.abc import Collection, Sequence

import numpy as np

from infoyield.errors import Mistakes
from infoyield.tables.records import Record

_RENAME = "give different runs different ids. If this column does not hold ids, rename it."


def settle_copies(records: Sequence[Record], column: str, with_plates: Collection[str]) -> None:
    """Leave one row for each run, by marking blank copies as superseded.

    `column` holds the ids. `with_plates` are the files that hold a plate reader's grid too.
    """
    _refuse_second_results(records, column)
    if any(record.pending.any() for record in records):
        _supersede(records, column, with_plates)
    mistakes = Mistakes()
    for record in records:
        with mistakes.at():
            record.table.mistakes.raise_any()
    mistakes.raise_any()


def _refuse_second_results(records: Sequence[Record], column: str) -> None:
    excluded = {run for record in records for run in record.runs.ids[record.excluded]} - {""}
    first: dict[str, Record] = {}
    for record in records:
        ids, repeats = record.runs.ids, []
        rows = np.flatnonzero(record.measured & (ids != ""))
        for row, run in zip(rows.tolist(), ids[rows].tolist(), strict=True):
            if run in first:
                repeats.append(row)
            else:
                first[run] = record
        if repeats:
            other = first[ids[repeats[0]]]
            line = other.table.lines[other.measured & (other.runs.ids == ids[repeats[0]])][0]
            record.table.fault(
                column,
                np.array(repeats),
                f"is a run that already has results, in {other.table.grid.place(line)}",
                f"Keep one copy of each run, and {_RENAME}",
            )
        if excluded and (again := [row for row in rows.tolist() if ids[row] in excluded]):
            record.table.note(
                "kept, though another row with the same id is excluded: "
                + record.table.list_lines(np.array(again))
            )


def _supersede(records: Sequence[Record], column: str, with_plates: Collection[str]) -> None:
    """Mark each blank row whose run has a result, or a better blank copy, elsewhere. Of two blank
    copies, the one in a table that someone has worked on counts."""
    over = {record: record.started | record.excluded for record in records}
    closed = {run for record in records for run in record.runs.ids[over[record]].tolist()}
    worked = {r: bool(over[r].any()) or r.table.grid.file in with_plates for r in records}
    first: dict[str, tuple[Record, int]] = {}
    for record in sorted(records, key=lambda record: not worked[record]):
        clashes, rows = [], np.flatnonzero(record.pending)
        for row, run in zip(rows.tolist(), record.runs.ids[rows].tolist(), strict=True):
            if run in closed:
                record.superseded[row] = True
            elif run not in first:
                first[run] = record, row
            else:
                other, at = first[run]
                record.superseded[row] = True
                tied = worked[other] == worked[record]
                if other is record or (tied and not _alike(record, row, other, at)):
                    clashes.append((row, other.table.grid.place(other.table.lines[at])))
        if clashes:
            record.table.fault(
                column,
                np.array([row for row, _ in clashes]),
                f"is also the id of a different pending run, in {clashes[0][1]}",
                f"Remove the copy that is out of date, or {_RENAME}",
            )
        if record.superseded.any():
            lines = record.table.list_lines(record.superseded)
            record.table.note(f"blank, and superseded by rows with the same run ids: {lines}")


def _alike(one: Record, row: int, other: Record, at: int) -> bool:
    """Whether two rows plan the same run, but for digits that a spreadsheet drops in saving."""
    ours, theirs = ([*r.runs.settings.values(), *r.plan.groups.values()] for r in (one, other))
    return one.wells[row] == other.wells[at] and all(
        a[row] == b[at] or (a.dtype.kind == "f" and abs(a[row] - b[at]) <= 1e-5 * abs(b[at]))
        for a, b in zip(ours, theirs, strict=True)
    )
