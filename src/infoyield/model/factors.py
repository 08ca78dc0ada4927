"""What the experimenter sets, and the experiments that may be proposed."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from infoyield.arrays import Array, grid_positions
from infoyield.errors import refuse
from infoyield.model.runs import Runs, Setting

EXPERIMENT = "experiment"
"""The column that names an experiment."""

MOST_EXPERIMENTS = 1_000_000


@dataclass(frozen=True)
class Factor:
    """A factor and the levels that may be proposed: all floats, or all text."""

    name: str
    levels: tuple[Setting, ...]

    @property
    def is_text(self) -> bool:
        return isinstance(self.levels[0], str)


@dataclass(frozen=True)
class Design:
    """The experiments that may be proposed: each named one, at every level of every factor.

    `named` has a row for each named experiment, with its name under `experiment` and its own
    columns, which formulas use as they do factors.
    """

    factors: Mapping[str, Factor]
    named: Runs | None = None

    @property
    def columns(self) -> dict[str, Factor]:
        """Every column of a run's settings, those of named experiments first."""
        own = self.named.settings if self.named else {}
        named = {n: Factor(n, tuple(dict.fromkeys(column.tolist()))) for n, column in own.items()}
        return {**named, **self.factors}

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of named experiments (1 with none), then of each factor's levels."""
        named = len(self.named) if self.named else 1
        return (named, *(len(factor.levels) for factor in self.factors.values()))

    def at(self, positions: Array) -> Runs:
        """One run of each experiment; `positions` is [axis of `shape`, experiment]."""
        settings = dict(self.named[positions[0]].settings) if self.named else {}
        for factor, position in zip(self.factors.values(), positions[1:], strict=True):
            settings[factor.name] = np.array(factor.levels)[position]
        return Runs(np.ones(positions.shape[1], dtype=np.int64), settings)

    def sample(self, count: int, rng: np.random.Generator) -> Runs:
        """Every experiment if there are at most `count`, or else `count` at random."""
        if math.prod(self.shape) <= count:
            return self.experiments()
        return self.at(np.array([rng.integers(size, size=count) for size in self.shape]))

    def experiments(self) -> Runs:
        if (size := math.prod(self.shape)) > MOST_EXPERIMENTS:
            raise refuse(
                f"the factors make {size:,} experiments, and the limit is {MOST_EXPERIMENTS:,}",
                "Give them fewer levels, or list candidates under [experiments].",
                "factors",
            )
        return self.at(grid_positions(self.shape))
