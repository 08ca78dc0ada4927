"""Joining a plate reader's grids to their run sheets, well by well."""

from collections.abc import Sequence

from infoyield.errors import Mistakes, refuse
from infoyield.tables.columns import read_columns
from infoyield.tables.grid import Cell, show
from infoyield.tables.layout import Layout
from infoyield.tables.pairing import blank_outcomes, label_of, sheets_of
from infoyield.tables.plates import Plate, well_name, well_names
from infoyield.tables.records import Readings, Record
from infoyield.tables.shown import scale_percents
from infoyield.words import count, first_few

Wells = dict[str, tuple[Record, int]]
"""The table and row of the run in each well."""


def join_plates(plates: Sequence[Plate], records: Sequence[Record], layout: Layout) -> list[str]:
    """Fill the records' blank cells from the grids, and give notes of what was done.

    Every grid is paired before any is joined, so that their order does not matter.
    """
    mistakes, notes = Mistakes(), []
    pairs = []
    for plate in plates:
        with mistakes.at():
            label = label_of(plate, layout)
            sheets = [] if label is None else sheets_of(plate, records)
            if label is None:
                notes.append(f"{plate.place}: ignored a grid that is titled as a map of the plate.")
            elif not sheets[0].has_wells:
                notes.append(f"{plate.place}: ignored a grid, as the table has no column 'well'.")
            else:
                _check_whole(plate)
                wells = _wells(plate, sheets, records)
                outcome = label or _only_outcome(plate, wells, layout)
                pairs.append((plate, outcome, wells, sheets[0].table.grid.file))
    mistakes.raise_any()
    joined: dict[tuple[str, Record], Plate] = {}
    for plate, outcome, wells, sheet in pairs:
        others = [joined.setdefault((outcome, record), plate) for record, _ in wells.values()]
        if other := next((other for other in others if other is not plate), None):
            mistakes.add(
                f"this grid and that in {other.place} could both be {outcome} for {show(sheet)}",
                "Write each grid's outcome in the line above it, start each file's name with its "
                "run sheet's, and move other grids out of the data.",
                plate.place,
            )
        else:
            done = _join(plate, outcome, wells, sheet, layout, mistakes)
            notes += [f"{plate.place}: {note}." for note in done]
            notes += plate.grid.hidden_notes(line for _, line in plate.wells.values())
    mistakes.raise_any()
    return notes


def _check_whole(plate: Plate) -> None:
    if plate.lacking:
        rows, columns = plate.shape
        raise refuse(
            f"this grid of {columns} columns lacks its row {plate.lacking}",
            f"Give it {rows} rows, lettered from A, with nothing between them. Wells may be blank.",
            plate.place,
        )


def _wells(plate: Plate, sheets: Sequence[Record], records: Sequence[Record]) -> Wells:
    """The sheets' runs by well, each in whichever copy counts."""
    ids = {run for sheet in sheets for run in sheet.runs.ids.tolist()} - {""}
    names, mistakes = set(well_names(plate.shape)), Mistakes()
    wells: Wells = {}
    spent: Wells = {}
    first = {
        run: well for s in sheets for run, well in zip(s.runs.ids.tolist(), s.wells, strict=True)
    }
    for record in records:
        for row, run in enumerate(record.runs.ids.tolist()):
            if record.superseded[row] or not (run in ids or record in sheets):
                continue
            text = record.wells[row] if record.has_wells else first[run]
            well, place = well_name(text), record.table.grid.place(record.table.lines[row])
            if not record.needed[row]:
                if run or record.excluded[row] or record.started[row]:
                    spent[well] = record, row
            elif well not in names:
                mistakes.add(
                    f"{show(text)} is not a well of the {len(names)}-well grid in {plate.place}",
                    "Give every run a well on that plate, such as B7.",
                    place,
                )
            elif well in wells or record.runs.counts[row] > 1:
                mistakes.add(
                    f"the well {well} holds more than one run, for the grid in {plate.place}",
                    "Give each run a row and a well of its own, and each plate its own run sheet.",
                    place,
                )
            else:
                wells[well] = record, row
    mistakes.raise_any()
    return spent | wells


def _only_outcome(plate: Plate, wells: Wells, layout: Layout) -> str:
    records = dict.fromkeys(record for record, _ in wells.values())
    blank = dict.fromkeys(name for record in records for name in blank_outcomes(record, layout))
    if len(names := list(blank or layout.outcomes)) > 1:
        raise refuse(
            f"this grid does not say whether it holds {' or '.join(names)}",
            "Write the outcome's name in the line above it.",
            plate.place,
        )
    return names[0]


def _join(
    plate: Plate, outcome: str, wells: Wells, sheet: str, layout: Layout, mistakes: Mistakes
) -> list[str]:
    """Copy one grid's readings into the blank cells of its runs, and give notes."""
    field = layout.outcome_fields[outcome]
    cells, percent_note = _as_shown(plate, outcome, wells)
    column = read_columns([(field, cells)], plate.grid.delimiter)[outcome]
    joined, spare, typed = 0, [], []
    for at, (well, (cell, line)) in enumerate(plate.wells.items()):
        if well not in wells:
            spare += [well] if column.given[at] else []
            continue
        record, row = wells[well]
        if not record.needed[row]:
            continue
        name = next(iter(record.columns_of(outcome)), outcome)
        readings = record.readings.setdefault(name, Readings.blank(len(record.table)))
        if readings.written[row]:
            typed += [well] if readings.values[row] != column.values[at] else []
        elif column.faulty[at]:
            place = f"{plate.grid.place(line)}, well {well}"
            mistake = field.mistake(cell, column.errors[column.codes[at]], place)
            mistakes.add(mistake.problem, mistake.remedy, place)
        else:
            if not record.measured[row]:
                record.runs.files[row], record.runs.lines[row] = plate.grid.file, line
            readings.values[row], readings.sides[row] = column.values[at], column.sides[at]
            readings.written[row] = True
            joined += 1
    blank = [w for w, (record, row) in wells.items() if record.needed[row] and w not in plate.wells]
    lists = {
        "ignored readings in wells with no run": spare,
        "the run sheet has other results, which count instead, for": typed,
        "no reading for the runs in": blank,
    }
    return [
        f"joined {count(joined, 'reading')} of {outcome} to {sheet} by well",
        *(f"{text}: {first_few(own)}" for text, own in lists.items() if own),
        *filter(None, [percent_note]),
    ]


def _as_shown(plate: Plate, outcome: str, wells: Wells) -> tuple[list[Cell], str]:
    """The grid's heading is its nearest title, or that of its outcome in the run sheet."""
    percents = plate.grid.formatting.percents
    are_shown = [
        line in percents.get(plate.start + int(well[1:]) - 1, ())
        for well, (_, line) in plate.wells.items()
    ]
    tables = dict.fromkeys(record.table for record, _ in wells.values())
    own = [table.headings[table.positions[outcome]] for table in tables if outcome in table]
    cells = [cell for cell, _ in plate.wells.values()]
    return scale_percents(plate.grid, cells, are_shown, [outcome, *plate.titles[:1], *own])
