"""What data and plans share: the settings of each row, and the number of runs it stands for."""

from collections.abc import Mapping

import numpy as np

from infoyield.arrays import Array, row_codes
from infoyield.errors import refuse, suggest
from infoyield.files.tables.columns import Column
from infoyield.files.tables.fields import Field
from infoyield.files.tables.grid import brief, show
from infoyield.files.tables.layout import EXCLUDE, REPLICATES, Layout, setting_field
from infoyield.files.tables.names import Names
from infoyield.files.tables.table import Table
from infoyield.model.factors import EXPERIMENT, Design
from infoyield.model.runs import Runs, Setting


def read_setting(name: str, text: str, design: Design) -> tuple[str, Setting]:
    """One NAME=VALUE, read as a heading and a cell are: the study's name, and the value."""
    factors = design.columns
    found = Names(factors).matches(name.strip())
    if len(found) != 1:
        raise refuse(f"{show(name)} does not name a factor", suggest(name, factors))
    field = setting_field(factors[found[0]])
    value = field.read_alone(text.strip())
    return field.name, field.labels[int(value)] if field.labels else value


def shared_fields(table: Table, layout: Layout) -> list[Field]:
    """The fields of settings and replicates that the table has. Reports those it must have."""
    for name in layout.design.factors:
        if name not in table:
            table.lacks([name])
    if (named := layout.design.named) and len(named) > 1 and EXPERIMENT not in table:
        own = [name for name in named.settings if name != EXPERIMENT]
        if not own or not all(name in table for name in own):
            table.lacks([EXPERIMENT])
    fields = [field for name, field in layout.setting_fields.items() if name in table]
    if REPLICATES in table and not layout.uses(REPLICATES):
        fields.append(Field(REPLICATES, "count"))
    return fields


def refuse_excluded(table: Table, layout: Layout) -> None:
    if EXCLUDE in table and not layout.uses(EXCLUDE):
        table.fault(
            EXCLUDE,
            np.flatnonzero(table.filled(EXCLUDE)),
            "asks to exclude its row, and the column 'exclude' is not built yet",
            "Move the row to a file that the study does not read, or clear the cell.",
        )


def build_runs(table: Table, layout: Layout, columns: Mapping[str, Column], kept: Array) -> Runs:
    """Every row's settings and count. Raises the table's mistakes, checking the `kept` rows."""
    table.check(columns.values(), kept)
    table.mistakes.raise_any()
    values = {
        name: columns[name].values if name in columns else np.full(len(table), np.nan)
        for name in layout.setting_fields
    }
    if layout.design.named:
        values |= _named(table, layout, layout.design.named, values, kept)
        table.mistakes.raise_any()
    has_counts = REPLICATES in columns and not layout.uses(REPLICATES)
    counts = np.nan_to_num(columns[REPLICATES].values) if has_counts else np.ones(len(table))
    return Runs(
        counts=counts.astype(np.int64),
        settings={n: as_setting(field, values[n]) for n, field in layout.setting_fields.items()},
        files=np.full(len(table), table.grid.file, dtype=object),
        lines=table.lines,
    )


def as_setting(field: Field, values: Array) -> Array:
    """Positions of labels as the labels themselves, and NaN as empty text."""
    if not field.labels:
        return values
    return np.array([*field.labels, ""])[np.nan_to_num(values, nan=-1).astype(np.int64)]


def _named(
    table: Table, layout: Layout, named: Runs, values: Mapping[str, Array], kept: Array
) -> dict[str, Array]:
    """Fill an experiment's own columns from its name, or its name from its own columns.

    Own columns that are those of no named experiment are used as written, under an empty name.
    """
    own = {
        name: _as_values(layout.setting_fields[name], column)
        for name, column in named.settings.items()
        if name != EXPERIMENT
    }
    which = np.nan_to_num(values[EXPERIMENT], nan=0 if len(named) == 1 else -1).astype(np.int64)
    both = [np.concatenate([column, values[name]]) for name, column in own.items()]
    _, codes = row_codes(both, len(named) + len(table))
    listed, written = codes[: len(named)], codes[len(named) :]
    owners = np.full(len(codes), -1)
    owners[listed] = np.arange(len(named))
    unclear = np.bincount(listed, minlength=len(codes))[written] > 1
    for name in own:
        unclear |= np.isnan(values[name])
    table.fault(
        EXPERIMENT,
        np.flatnonzero(kept & unclear & (which < 0)),
        "does not say which experiment this is",
        f"Name it in a column '{EXPERIMENT}'.",
    )
    which = np.where(which < 0, owners[written], which)
    result = {EXPERIMENT: np.where(which < 0, np.nan, which)}
    for name, column in own.items():
        result[name] = np.where(np.isnan(values[name]), column[which], values[name])
        if lines := table.lines[kept & (which >= 0) & (result[name] != column[which])].tolist():
            table.note(
                f"{name} differs from the named experiment's, and is used as written: "
                f"{table.grid.line_word} {brief(lines)}"
            )
    return result


def _as_values(field: Field, column: Array) -> Array:
    positions = {label: float(position) for position, label in enumerate(field.labels)}
    return np.array([positions[label] for label in column.tolist()]) if positions else column
