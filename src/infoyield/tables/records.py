"""`Record`: one table of observations, which copies and plate readers may still add to."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from infoyield.arrays import Array
from infoyield.model.runs import Runs
from infoyield.tables.grid import as_text
from infoyield.tables.layout import RUN, WELL, Layout
from infoyield.tables.levels import Levels
from infoyield.tables.lookalikes import refuse_lookalikes
from infoyield.tables.names import fold
from infoyield.tables.settings import build_runs, shared_fields, take_excluded
from infoyield.tables.shown import read_as_shown
from infoyield.tables.table import Table
from infoyield.words import count, first_few

_OF_IDS = re.compile(r"run[.-]?(?:id|no\.?|nr\.?|number|#|order)")


@dataclass
class Readings:
    """One column of results. A cell that says NA is `written`, though its value is NaN."""

    values: Array
    sides: Array
    written: Array

    @staticmethod
    def blank(length: int) -> "Readings":
        return Readings(
            np.full(length, np.nan), np.zeros(length, np.int8), np.zeros(length, dtype=bool)
        )


class Record:
    """Every array has an entry for each row of `table`. `runs` has all but the outcomes.

    A row is `superseded` if it is blank and another row with its id counts instead.
    """

    def __init__(self, table: Table, layout: Layout, levels: Levels) -> None:
        self.table, self._layout = table, layout
        read_as_shown(table, layout.owners)
        ids = np.array(table.texts(layout.extra(RUN)), dtype=object)
        self.has_wells = layout.extra(WELL) in table
        self.wells = table.texts(layout.extra(WELL))
        self.excluded = take_excluded(table, layout)
        self.superseded = np.zeros(len(table), dtype=bool)
        self._has_id = ids != ""

        measured = [field for name, field in layout.outcome_fields.items() if name in table]
        fields = shared_fields(table, layout)
        for name in layout.own_groups:
            if name not in table:
                table.lacks([name])
        if not measured:
            table.lacks([name for name in layout.owners if name in table.wanted])
        columns = table.read([*fields, *measured])
        self.readings: dict[str, Readings] = {}
        given = np.zeros(len(table), dtype=bool)
        for column in (columns[field.name] for field in measured):
            name = column.field.name
            self.readings[name] = Readings(column.values, column.sides, table.filled(name))
            given |= column.given
        self.needed = given | self.pending
        refuse_lookalikes(table, layout, columns, ~self.excluded)
        runs = build_runs(table, layout, columns, self.needed, levels, observed=True)
        self.runs = replace(runs, ids=ids, lines=runs.lines.copy())

    @property
    def plan(self) -> Runs:
        """The rows without the groups that only the fit check examines."""
        return replace(self.runs, groups={n: self.runs.groups[n] for n in self._layout.groups})

    @property
    def started(self) -> Array:
        return self._any([readings.written for readings in self.readings.values()])

    @property
    def measured(self) -> Array:
        return self._any([~np.isnan(readings.values) for readings in self.readings.values()])

    @property
    def pending(self) -> Array:
        return self._has_id & ~(self.started | self.excluded | self.superseded)

    def columns_of(self, outcome: str) -> list[str]:
        return [name for name in self.readings if self._layout.owners[name] == outcome]

    def finish(self) -> tuple[list[Runs], list[Runs]]:
        """The runs with results and the pending ones, with a note of all else in the table."""
        self._censor()
        self._note_unread()
        done, pending = [], []
        live = self.runs.counts > 0
        waiting = self.pending & live
        for columns in self._replicates():
            values = {name: np.full(len(live), np.nan) for name in self._layout.outcomes}
            planned = values | {name: np.zeros(len(live)) for name in columns}
            values |= {name: readings.values for name, readings in columns.items()}
            sides = {name: own.sides for name, own in columns.items() if own.sides.any()}
            measured = self._any([~np.isnan(readings.values) for readings in columns.values()])
            done.append(replace(self.runs, outcomes=values, sides=sides)[measured & live])
            pending.append(replace(self.plan, outcomes=planned)[waiting])
        return done, pending

    def named(self, runs: Runs) -> Runs:
        """Some of the table's runs, with the ids of a column such as `Run ID`. These only put the
        runs in order: they may come again in another table, and make no blank row pending."""
        if self._other_ids is None:
            return runs
        ids = np.array([*map(as_text, self.table.written(self._other_ids))], dtype=object)
        return replace(runs, ids=ids[np.searchsorted(self.table.lines, runs.lines)])

    @cached_property
    def _other_ids(self) -> int | None:
        unused = {} if self._layout.extra(RUN) in self.table else self.table.unused()
        for at in (at for at, text in unused.items() if _OF_IDS.fullmatch(fold(text))):
            ids = [cell for cell in self.table.written(at) if cell != ""]
            if len(set(ids)) == len(ids):
                return at
        return None

    def _any(self, masks: list[Array]) -> Array:
        return np.any([np.zeros(len(self.table), dtype=bool), *masks], axis=0)

    def _replicates(self) -> list[dict[str, Readings]]:
        """The columns of each run in a row. An outcome with a single column is in the first."""
        runs: dict[int, dict[str, Readings]] = {}
        for column, readings in self.readings.items():
            name = self._layout.owners[column]
            position = 0 if column == name else list(self._layout.side_by_side[name]).index(column)
            runs.setdefault(position, {})[name] = readings
        return [runs[position] for position in sorted(runs)]

    def _censor(self) -> None:
        for name, readings in self.readings.items():
            if limits := self._layout.outcome_fields[name].limits:
                for side, word, limit in ((-1, "lower", limits.low), (1, "upper", limits.high)):
                    moved = limits.censor(readings.values, readings.sides, side)
                    if amount := int(moved.sum()):
                        self.table.note(
                            f"censored {count(amount, 'reading')} of {name} at its "
                            f"{word} limit, {limit:g}: {self.table.list_lines(moved)}"
                        )

    def _note_unread(self) -> None:
        table, layout = self.table, self._layout
        if not len(table):
            table.note("no rows under the headings")
        table.note_unused(but=self._other_ids)
        absent = [name for name in layout.outcomes if not self.columns_of(name)]
        for columns in layout.side_by_side.values():
            if any(name in table for name in columns):
                absent += [name for name in columns if name not in table]
        if absent:
            table.note(f"no column for {first_few(absent)}, which counts as not measured")
        over = ~(self.pending | self.excluded | self.superseded)
        for name, readings in self.readings.items():
            missing = over & np.isnan(readings.values)
            if name in table and (lines := table.lines[missing].tolist()):
                cells = [table.grid.address(line, table.positions[name]) for line in lines]
                table.note(f"{name} is missing in {first_few(cells)}")
        if (empty := over & ~self.measured).any():
            table.note(f"left out for having no outcome: {table.list_lines(empty)}")
