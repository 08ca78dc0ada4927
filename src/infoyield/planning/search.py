"""Find the experiments with the most bits for their cost, spending the work on the contenders."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from infoyield.arrays import Array, row_codes
from infoyield.model.factors import Design
from infoyield.model.runs import Runs
from infoyield.planning.information import is_quick
from infoyield.planning.question import Question
from infoyield.planning.utility import utility_per_row
from infoyield.streams import stream

BUDGET = 32
"""The work of one round of screening, in carefully scored candidates."""
LEAST_CARE = 1 / 64
MOST_LISTED = 200_000
"""A grid larger than this is never built, even to apply the rule."""
APART = 0.02
"""Settings of a continuous factor closer than this share of its levels count as one."""


def listed(design: Design) -> Array | None:
    """The positions of all allowed experiments, unless they can only be searched."""
    searched = design.size > MOST_LISTED or any(f.continuous for f in design.factors.values())
    return None if searched else design.listed()


def distinct(positions: Array) -> Array:
    """Without repeats, in the same order."""
    return positions[:, np.sort(row_codes(list(positions), positions.shape[1])[0])]


@dataclass(frozen=True)
class Search:
    """Among experiments that all have the same replicates and controls."""

    question: Question
    design: Design
    replicates: int
    controls: Collection[str]

    def runs(self, positions: Array) -> Runs:
        return replace(
            self.design.at(positions), counts=np.full(positions.shape[1], self.replicates)
        )

    @cached_property
    def is_quick(self) -> bool:
        asked = replace(self.question, outcomes=self.question.belief.model.measured(self.controls))
        some = self.design.spread(16, stream(*self.question.key, "probe"))
        return self.replicates == 1 and is_quick(asked, self.design.at(some))

    def _hopes(self, positions: Array, care: float, optimism: float) -> Array:
        runs = self.runs(positions)
        setup, run = self.question.belief.model.run_costs(runs, self.controls)
        found = utility_per_row(self.question, runs, self.controls, care)
        costs = setup + self.replicates * run
        return np.array([e.value + optimism * e.error for e in found]) / costs - 1e-12 * costs

    def best(self, wanted: int) -> Array:
        """The positions of so many contenders, the most promising first if they were screened."""
        quick, positions = self.is_quick, listed(self.design)
        most = 8192 if quick else min(80 * max(len(self.design.factors), 2), 320)
        if positions is None or positions.shape[1] > most:
            positions = self._apart(self._climbed(most, 1 / 8 if quick else 1 / 32), 4 * wanted)
        while (count := positions.shape[1]) > wanted:
            care = float(np.clip(BUDGET / count, LEAST_CARE, 0.25 if quick else 1 / 16))
            order = np.argsort(-self._hopes(positions, care, 1), kind="stable")
            positions = positions[:, order[: max(wanted, count // 8)]]
        return positions

    def _climbed(self, most: int, care: float) -> Array:
        """Start all over the space, then keep trying the neighbours of the best few. All are
        scored on the same random numbers. Returns every experiment tried, best first."""
        rng = stream(*self.question.key, "search")
        tried = self.design.spread(min(most // 4, 512), rng)
        near_each = max(most // 16, min(12 * len(self.design.factors), 48))
        hopes, opened = self._hopes(tried, care, 0), set[int]()
        while tried.shape[1] < 2 * most:
            leaders = [int(i) for i in np.argsort(-hopes)[:3] if i not in opened]
            if not leaders:
                break
            opened.add(leaders[0])
            near = self.design.neighbours(tried[:, leaders[0]], rng, near_each)
            known, tried = tried.shape[1], distinct(np.hstack([tried, near]))
            if tried.shape[1] > known:
                hopes = np.hstack([hopes, self._hopes(tried[:, known:], care, 0)])
        return tried[:, np.argsort(-hopes, kind="stable")]

    def _apart(self, positions: Array, wanted: int) -> Array:
        """The first so many that differ from one another by more than a hair."""
        hairs = [0, *(f.continuous * APART * len(f.levels) for f in self.design.factors.values())]
        kept = positions[:, :1]
        for position in positions.T[1:]:
            if kept.shape[1] < wanted and (np.abs(kept.T - position) > hairs).any(axis=1).all():
                kept = np.column_stack([kept, position])
        return kept
