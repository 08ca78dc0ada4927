"""Earlier data and further runs in one table, with the levels that link them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from infoyield.arrays import Array
from infoyield.model.nuisances.layout import KNOWN, Levels, levels_of, linked
from infoyield.model.nuisances.nuisance import Nuisance
from infoyield.model.predictive import spread
from infoyield.model.runs import Runs


@dataclass(frozen=True)
class Joined:
    """`old` marks the rows of the data. Rows of different `copies` share no level, and the copies
    are in order."""

    runs: Runs
    levels: Levels
    old: Array
    copies: Array

    @staticmethod
    def of(data: Runs, runs: Runs, shared: Sequence[Nuisance]) -> "Joined":
        levels = {nuisance: levels_of(nuisance, data, runs) for nuisance in shared}
        rows = np.arange(len(data) + len(runs))
        return Joined(_stacked(data, runs), levels, rows < len(data), np.zeros_like(rows))

    def __getitem__(self, rows: Array) -> "Joined":
        levels = {nuisance: codes[rows] for nuisance, codes in self.levels.items()}
        return Joined(self.runs[rows], levels, self.old[rows], self.copies[rows])

    @property
    def blocks(self) -> Array:
        return linked(self.levels, len(self.old))

    def knowing(self, known: Sequence[Nuisance]) -> "Joined":
        """With the values of some nuisances known at the levels of the further runs."""
        levels = dict(self.levels)
        for nuisance in known:
            codes = levels[nuisance]
            levels[nuisance] = np.where(np.isin(codes, codes[~self.old]), KNOWN, codes)
        return replace(self, levels=levels)

    def related(self) -> "Joined":
        """Without the data that has no bearing on the further runs."""
        if not self.old.any():
            return self
        blocks = self.blocks
        return self[np.flatnonzero(np.isin(blocks, blocks[~self.old]))]

    def row_by_row(self) -> "Joined":
        """A copy for each further row: the data that bears on it, and then the row."""
        old = int(self.old.sum())
        new = np.arange(old, len(self.old))
        blocks = linked({n: codes[:old] for n, codes in self.levels.items()}, old)
        wanted = np.zeros((len(new), old + 1), dtype=bool)
        wanted[:, old] = True
        for codes in self.levels.values():
            block_of = np.full(codes.max(initial=0) + 2, -1)
            block_of[codes[:old]] = blocks
            block_of[KNOWN] = -1
            wanted[:, :old] |= block_of[codes[new], None] == blocks
        copies, rows = np.nonzero(wanted)
        chosen = self[np.where(rows == old, old + copies, rows)]
        levels = {}
        for nuisance, codes in chosen.levels.items():
            apart = np.unique(codes * len(new) + copies, return_inverse=True)[1]
            levels[nuisance] = np.where(codes == KNOWN, KNOWN, apart)
        return replace(chosen, levels=levels, copies=copies)

    def earlier(self) -> "Joined":
        """The data alone, without the further axes of simulated outcomes."""
        data = self[np.flatnonzero(self.old)]

        def plain(column: Array) -> Array:
            return column.reshape(len(column), math.prod(column.shape[1:]))[:, 0]

        outcomes = {name: plain(column) for name, column in data.runs.outcomes.items()}
        sides = {name: plain(column) for name, column in data.runs.sides.items()}
        runs = Runs(plain(data.runs.counts), data.runs.settings, outcomes, sides=sides)
        return replace(data, runs=runs)


def _stacked(data: Runs, runs: Runs) -> Runs:
    """As `Runs.join`, for further runs whose counts and outcomes may have further axes."""
    if not len(data):
        return runs

    def column(old: Array, new: Array) -> Array:
        old = np.broadcast_to(spread(old, new.ndim - 1), (len(old), *new.shape[1:]))
        return np.concatenate([old, np.broadcast_to(new, (len(runs), *new.shape[1:]))])

    def table(
        old: Mapping[str, Array], new: Mapping[str, Array], absent: float
    ) -> dict[str, Array]:
        blank = np.full(len(data), absent), np.full(len(runs), absent)
        return {n: column(old.get(n, blank[0]), new.get(n, blank[1])) for n in {**old, **new}}

    return Runs(
        column(data.counts, runs.counts),
        table(data.settings, runs.settings, np.nan),
        table(data.outcomes, runs.outcomes, np.nan),
        sides=table(data.sides, runs.sides, 0),
    )
