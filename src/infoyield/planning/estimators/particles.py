"""Weighted draws from a whole belief, and the mutual information of a table over them.

Errors and biases come from the delete-a-group jackknife (Quenouille 1956; Tukey 1958). Every sum
over the draws is taken in several replicates at once: with all the draws, and without each of
their independent sets in turn.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from infoyield.arrays import Array, blocks
from infoyield.measures.discrete_information import information_in_bits, information_terms
from infoyield.measures.estimate import Estimate
from infoyield.model.predictive import Predictive
from infoyield.model.priors.prior import Draws, pick
from infoyield.model.runs import Runs
from infoyield.planning.question import Question
from infoyield.streams import SETS

LEAST_DRAWS, MOST_DRAWS = 64, 1 << 16
MOST_CELLS = 512
FAR = 5.5
"""Outcomes are followed out to this normal score."""


@dataclass(frozen=True)
class ParticleGroup:
    """Draws of one stratum that the goal does not tell apart; `weights` is [draw, replicate]."""

    stratum: int
    cell: int
    predictive: Predictive
    draws: Draws
    weights: Array

    def __len__(self) -> int:
        return len(self.weights)


@dataclass(frozen=True)
class Yields:
    """In bits, for several plans."""

    bits: Array
    errors: Array

    def estimates(self, rows: Array, good: Array, method: str) -> dict[int, Estimate]:
        """By the numbers in `rows`, for the plans that the mask `good` picks."""
        columns = (values[good].tolist() for values in (rows, self.bits, self.errors))
        return {
            row: Estimate(bits, error, method) for row, bits, error in zip(*columns, strict=True)
        }


@dataclass(frozen=True, eq=False)
class ParticleSet:
    question: Question
    groups: list[ParticleGroup]

    @staticmethod
    def suits(question: Question) -> bool:
        """Whether the goal can be told from particles: it has no continuous named quantity."""
        return not question.quantities or 0 < question.quantities.cells <= MOST_CELLS

    @staticmethod
    def of(question: Question, size: float, whole: float) -> "ParticleSet":
        """About `size` draws. Grids are taken whole if they have at most `whole` points."""
        grids = {i: s.sample.likely() for i, s in enumerate(question.strata) if not s.is_sampled}
        fit = sum(map(len, grids.values())) <= whole
        samples = [
            grids[index]
            if index in grids and (fit or len(grids[index]) <= count)
            else question.strata[index].reaching.draw(count, question.key)
            for index, count in enumerate(question.sizes(size, LEAST_DRAWS, MOST_DRAWS))
        ]
        sampled, groups = any(sample.key for sample in samples), []
        for index, sample in enumerate(samples):
            jackknife = sample.versions() if sampled else sample.weights[:, None]
            weights = question.weights[index] * jackknife
            predictive, hypothesis = question.predictives[index], question.strata[index].hypothesis
            if question.quantities:
                cells = question.quantities.cell(hypothesis, sample.draws, (len(sample),))
                for cell in np.unique(cells):
                    own = np.flatnonzero(cells == cell)
                    groups.append(
                        ParticleGroup(
                            index, cell, predictive, pick(sample.draws, own), weights[own]
                        )
                    )
            else:
                groups.append(
                    ParticleGroup(index, question.owners[index], predictive, sample.draws, weights)
                )
        return ParticleSet(question, groups)

    def __len__(self) -> int:
        return sum(map(len, self.groups))

    @property
    def is_exact(self) -> bool:
        """Whether the draws are every possible value."""
        return self.jackknife_replicates == 1

    @property
    def jackknife_replicates(self) -> int:
        return self.groups[0].weights.shape[1]

    @cached_property
    def _cells(self) -> Array:
        return np.unique([group.cell for group in self.groups], return_inverse=True)[1]

    def _by_cell(self, values: Array) -> Array:
        """The sums over the groups of each cell, in any order."""
        if self._cells.max() + 1 == len(self.groups):
            return values
        totals = np.zeros((self._cells.max() + 1, *values.shape[1:]))
        np.add.at(totals, self._cells, values)
        return totals

    def terms(self, masses: Array, totals: Array, log_widths: Array | float = 0.0) -> Array:
        """What each value of the outcome adds to the yield: [plan, value, replicate], in nats.

        `masses` is the weighted probability of the value, [group, plan, value, replicate], and
        `totals` its sum over all values. A value may be a bin of some width.
        """
        some = (self._relevance < 1).any()
        return information_terms(
            self._by_cell(masses),
            self._by_cell(totals)[:, :, None],
            self._by_cell((masses.T * self._relevance).T) if some else None,
            log_widths,
            self.question.between,
            self.question.within,
        )

    @cached_property
    def _relevance(self) -> Array:
        return self.question.relevance[[group.stratum for group in self.groups]]

    def yields(self, terms: Array, entropies: Array, totals: Array) -> Yields:
        """From `terms`, summed over values, and the weighted entropies of single draws."""
        own = np.einsum("p,pev->ev", self._relevance, entropies) if self.question.within else 0
        bits = information_in_bits(terms, own, totals.sum(axis=0))
        if self.is_exact:
            return Yields(np.maximum(bits[:, 0], 0), np.zeros(len(bits)))
        bias = (SETS - 1) * (bits[:, 1:].mean(axis=1) - bits[:, 0])
        spread = np.sqrt((SETS - 1) * bits[:, 1:].var(axis=1))
        return Yields(np.maximum(bits[:, 0] - bias, 0), np.hypot(spread, bias / 2))

    def refuse_if_undefined(self, totals: Array, runs: Runs, is_one_plan: bool = False) -> None:
        """`totals` is the weight of the draws that are defined: [group, plan, replicate]."""
        owners = self.question.owners[[group.stratum for group in self.groups]]
        defined = np.zeros((owners.max() + 1, totals.shape[1]))
        np.add.at(defined, owners, totals[..., 0])
        for owner, row in np.argwhere(defined == 0)[:1]:
            stratum = self.question.strata[int(np.argmax(self.question.owners == owner))]
            raise self.question.undefined(stratum, runs if is_one_plan else runs[[row]])


def value_ranges(question: Question, runs: Runs) -> tuple[Array, Array]:
    """The least value of each outcome worth listing, and how many are: [outcome, row]."""
    outcomes = [question.belief.model.outcomes[name] for name in question.outcomes]
    lows = np.zeros((len(outcomes), len(runs)))
    spans = lows + [[len(outcome.labels) or 2] for outcome in outcomes]
    if counts := [index for index, outcome in enumerate(outcomes) if outcome.kind == "count"]:
        lows[counts], highs = np.inf, np.zeros_like(lows)
        for stratum, predictive in zip(question.strata, question.predictives, strict=True):
            grid = stratum.sample
            sample = grid if len(grid) <= 32 else stratum.draw(32, question.key)
            for rows in blocks(len(runs), len(sample)):
                for score in (-FAR, FAR):
                    scores = np.full((predictive.noise(runs[rows]), len(sample)), score)
                    simulated = predictive.simulate(sample.draws, runs[rows], scores)
                    for index in counts:
                        values = simulated[outcomes[index].name]
                        lows[index, rows] = np.fmin(lows[index, rows], np.fmin.reduce(values, 1))
                        highs[index, rows] = np.fmax(highs[index, rows], np.fmax.reduce(values, 1))
        lows = np.minimum(lows, highs)
        spans[counts] = (highs - lows + 1)[counts]
    for index, name in enumerate(question.outcomes):
        if name in runs.outcomes:
            unmeasured = np.isnan(runs.outcomes[name])
            lows[index, unmeasured], spans[index, unmeasured] = np.nan, 1
    return lows, spans
