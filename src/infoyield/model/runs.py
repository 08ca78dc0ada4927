"""`Runs`: the one columnar table that holds data, plans and candidate experiments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from infoyield.arrays import Array, row_codes

Setting = float | str


@dataclass(frozen=True)
class Runs:
    """Rows of runs. Every array has one entry for each row on its first axis.

    A row stands for `counts` identical runs. `settings` holds a float or text column for each
    factor; a study with named experiments has the text column `experiment` too. `outcomes` holds
    floats: NaN is missing, and a label is its position in `Outcome.labels`. Plans and candidates
    have no outcomes. Simulated outcomes have further axes, with one data set for each entry.
    `files` and `lines` say where a row was read, and are empty for rows made by the planner.
    """

    counts: Array
    settings: Mapping[str, Array] = field(default_factory=dict)
    outcomes: Mapping[str, Array] = field(default_factory=dict)
    files: Array = field(default_factory=lambda: np.empty(0, dtype=object))
    lines: Array = field(default_factory=lambda: np.empty(0, dtype=int))

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, rows: slice | Array | list[int]) -> "Runs":
        return Runs(
            counts=self.counts[rows],
            settings={name: column[rows] for name, column in self.settings.items()},
            outcomes={name: column[rows] for name, column in self.outcomes.items()},
            files=self.files[rows] if len(self.files) else self.files,
            lines=self.lines[rows] if len(self.lines) else self.lines,
        )

    @property
    def total(self) -> int:
        """The number of runs, replicates counted."""
        return int(self.counts.sum())

    def setting(self, row: int) -> dict[str, Setting]:
        """One row's settings as Python values; whole numbers are ints."""
        values = {name: column[row].item() for name, column in self.settings.items()}
        return {
            name: int(v) if isinstance(v, float) and v.is_integer() and abs(v) < 1e15 else v
            for name, v in values.items()
        }

    def describe(self, row: int) -> str:
        """One row's settings, for a message."""
        return describe(self.setting(row)) or "the study's one experiment"

    def source(self, row: int) -> str:
        return f"{self.files[row]}, line {self.lines[row]}"

    def merged(self) -> "Runs":
        """Identical rows made one, in an order that does not depend on the order here."""
        columns = [*self.settings.values(), *self.outcomes.values()]
        first, codes = row_codes(columns, len(self))
        kept = self[first]
        counts = np.bincount(codes, self.counts, minlength=len(first)).astype(np.int64)
        return Runs(counts, kept.settings, kept.outcomes, kept.files, kept.lines)

    def one_by_one(self) -> "Runs":
        """A row for each run."""
        rows = np.repeat(np.arange(len(self)), self.counts)
        return replace(self[rows], counts=np.ones(len(rows), dtype=np.int64))

    @staticmethod
    def join(parts: Sequence["Runs"]) -> "Runs":
        """The rows of several tables that have the same columns."""
        parts = [part for part in parts if len(part)]
        if not parts:
            return Runs(np.zeros(0, dtype=np.int64))
        return Runs(
            counts=np.concatenate([part.counts for part in parts]),
            settings=_joined([part.settings for part in parts]),
            outcomes=_joined([part.outcomes for part in parts]),
            files=np.concatenate([part.files for part in parts]),
            lines=np.concatenate([part.lines for part in parts]),
        )


def _joined(tables: Sequence[Mapping[str, Array]]) -> dict[str, Array]:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def describe(values: Mapping[str, Setting]) -> str:
    """Named values as `S = 2, strain = wild`."""
    return ", ".join(
        f"{name} = {value if isinstance(value, str) else format(value, '.6g')}"
        for name, value in values.items()
    )
