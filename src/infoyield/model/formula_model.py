"""MERGED"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from infoyield.arrays import BLOCK, Array, blocks, times
from infoyield.model.distributions import Distribution
from infoyield.model.distributions.base import Censored, log_reading
from infoyield.model.expressions import Formula, Function, Law, Scope
from infoyield.model.expressions.evaluation import OdeState
from infoyield.model.ode import failure
from infoyield.model.outcomes import DrawnEffect, Outcome, Shape
from infoyield.model.pairwise_likelihood import PairwiseLikelihood, by_product, by_terms
from infoyield.model.predictive import Predictive
from infoyield.model.priors.prior import Draws, Parameter
from infoyield.model.runs import Runs, with_axes


@dataclass(frozen=True, eq=False)
class FormulaModel:
    """A law for each outcome, in terms of factors, parameters and lets."""

    laws: Mapping[str, Law]
    lets: Mapping[str, Formula]
    functions: Mapping[str, Function]
    outcomes: Mapping[str, Outcome]

    def distributions(self, draws: Draws, runs: Runs, axes: int = 1) -> dict[str, Distribution]:
        return self.laws_at(self.scope(draws, runs, axes).values)

    def scope(self, draws: Draws, runs: Runs, axes: int) -> Scope:
        settings = {name: with_axes(column, axes) for name, column in runs.settings.items()}
        return Scope({**settings, **draws}, self.lets, self.functions)

    def failure(self, draw: Draws, run: Runs) -> str:
        """In words, why differential equations have no solution at one draw and run; or ""."""
        return failure(self.scope(draw, run, 1))

    def in_hindsight(
        self, draws: Draws, runs: Runs, size: int, rng: np.random.Generator
    ) -> tuple[dict[str, Distribution], list[DrawnEffect]]:
        return self.distributions(draws, runs), []

    def laws_at(self, values: Mapping[str, Array]) -> dict[str, Distribution]:
        """The distribution of each outcome as it is read, for values of all the names."""
        scope, found = Scope(values, self.lets, self.functions), {}
        with np.errstate(all="ignore"):
            for name, outcome in self.outcomes.items():
                law = self.laws[name].distribution(scope, outcome.labels)
                found[name] = (
                    Censored.of(law, outcome.low, outcome.high) if outcome.is_limited else law
                )
        return found

    def _once_for_repeats(self, draws: Draws, runs: Runs, axes: int) -> dict[str, Distribution]:
        """The same, worked out once for each stretch of rows that have the same settings."""
        fresh = np.arange(len(runs)) == 0
        for column in runs.settings.values():
            fresh[1:] |= column[1:] != column[:-1]
        if 2 * fresh.sum() > len(runs):
            return self.distributions(draws, runs, axes)
        stretch = np.cumsum(fresh) - 1
        return {
            name: law.map(lambda a: a[stretch] if a.ndim > axes and len(a) > 1 else a)
            for name, law in self.distributions(draws, runs[fresh], axes).items()
        }

    def row_terms(self, draws: Draws, runs: Runs, shape: Shape) -> Array:
        axes = len(shape)
        outcomes, sides = (
            {name: with_axes(column, axes) for name, column in table.items()}
            for table in (runs.outcomes, runs.sides)
        )
        total = log_terms(self._once_for_repeats(draws, runs, axes), outcomes, sides)
        if (runs.counts != 1).any():
            total = times(with_axes(runs.counts, len(shape)), total)
        return np.broadcast_to(total, (len(runs), *shape))

    def log_likelihood(self, draws: Draws, runs: Runs, shape: Shape) -> Array:
        total = np.zeros(shape)
        with np.errstate(all="ignore"):
            for rows in blocks(len(runs), total.size, 2 * BLOCK):
                total += self.row_terms(draws, runs[rows], shape).sum(axis=0)
        return total

    def quadrature_error(self, draws: Draws, weights: Array, runs: Runs) -> float:
        return 0.0

    def against(self, draws: Draws, log_weights: Array, simulated: Runs) -> PairwiseLikelihood:
        distributions = self.distributions(draws, simulated)
        return by_product(distributions, log_weights, simulated) or by_terms(
            self.log_likelihood, draws, log_weights, simulated
        )

    def noise(self, runs: Runs) -> int:
        return len(runs) * len(self.outcomes)

    def simulate(self, draws: Draws, runs: Runs, scores: Array) -> dict[str, Array]:
        return inverse_transform(self.distributions(draws, runs), len(runs), scores)

    @property
    def is_plain(self) -> bool:
        return not any(outcome.is_limited for outcome in self.outcomes.values())

    @property
    def shares_nuisances(self) -> bool:
        return False

    @property
    def is_normal(self) -> bool:
        return self.is_plain and all(
            law.family in ("normal", "lognormal") for law in self.laws.values()
        )

    @property
    def is_slow(self) -> bool:
        return any(isinstance(let.tree, OdeState) for let in self.lets.values())

    def given(self, data: Runs) -> Predictive:
        return self

    def shared(self, experiment: bool) -> tuple[Parameter, ...]:
        return ()

    def pinned(self, experiment: bool) -> Predictive:
        return self

    def pin(self, draws: Draws, run: Runs, scores: Array, experiment: bool) -> Draws:
        return {}

    def states(self, draws: Draws, run: Runs) -> list[tuple[Draws, Array]] | None:
        return [({}, np.zeros(()))]

    def work(self, runs: Runs) -> int:
        return len(runs)

    def shuffled(self, runs: Runs, rng: np.random.Generator) -> tuple[Runs, Array]:
        return runs[rng.permutation(len(runs))], np.arange(len(runs)) + 1


def log_terms(
    distributions: Mapping[str, Distribution],
    outcomes: Mapping[str, Array],
    sides: Mapping[str, Array],
) -> Array:
    """The log likelihood of single runs, whose outcomes broadcast against the distributions."""
    total: Array | None = None
    with np.errstate(all="ignore"):
        for name, values in outcomes.items():
            terms = log_reading(distributions[name], values, sides.get(name))
            if not (valid := distributions[name].valid()).all():
                terms = np.where(valid, terms, np.nan)
            if (missing := np.isnan(values)).any():
                terms = np.where(missing, 0, terms)
            total = terms if total is None else total + terms
    return np.zeros(()) if total is None else total


def inverse_transform(
    distributions: Mapping[str, Distribution], rows: int, scores: Array
) -> dict[str, Array]:
    """A value of each outcome, [row, draw], from `scores`, [outcome and row, draw]."""
    noises = scores.reshape(len(distributions), rows, -1)
    with np.errstate(all="ignore"):
        return {
            name: np.where(distribution.valid(), distribution.quantile(noise), np.nan)
            for (name, distribution), noise in zip(distributions.items(), noises, strict=True)
        }
