"""`Predictive`: what a hypothesis says about runs, for many parameter draws at once."""

from typing import Protocol

import numpy as np

from infoyield.arrays import Array
from infoyield.model.distributions import Distribution
from infoyield.model.outcomes import DrawnEffect, Shape
from infoyield.model.pairwise_likelihood import PairwiseLikelihood
from infoyield.model.priors.prior import Draws, Parameter
from infoyield.model.runs import Runs


class Predictive(Protocol):
    """Draws, and the further axes of simulated outcomes, broadcast to one `shape`."""

    def distributions(self, draws: Draws, runs: Runs, axes: int = 1) -> dict[str, Distribution]:
        """The distribution of each outcome: [row, *shape], for a shape of so many `axes`."""

    def in_hindsight(
        self, draws: Draws, runs: Runs, size: int, rng: np.random.Generator
    ) -> tuple[dict[str, Distribution], list[DrawnEffect]]:
        """The distributions of single runs that were seen, given `size` draws and, for each, the
        nuisances drawn in the light of those runs; and those nuisances."""

    def row_terms(self, draws: Draws, runs: Runs, shape: Shape) -> Array:
        """The log likelihood of each row alone, replicates counted; NaN where it is undefined."""

    def log_likelihood(self, draws: Draws, runs: Runs, shape: Shape) -> Array:
        """Of all the rows together; NaN where it is undefined."""

    def quadrature_error(self, draws: Draws, weights: Array, runs: Runs) -> float:
        """About how far integrals over nuisances put the log likelihood out, at typical draws."""

    def against(self, draws: Draws, log_weights: Array, simulated: Runs) -> PairwiseLikelihood:
        """The weighted log likelihood of each simulated data set under each draw."""

    def noise(self, runs: Runs) -> int:
        """The normal scores that `simulate` needs for one data set: those of the nuisances, and
        then one for each outcome in each row, as [outcome, row]."""

    def simulate(self, draws: Draws, runs: Runs, scores: Array) -> dict[str, Array]:
        """One run of each row for each draw: [row, draw]. NaN where a draw is undefined."""

    @property
    def is_plain(self) -> bool:
        """Whether `distributions` tells all: there is no nuisance and no limit of detection."""

    @property
    def shares_nuisances(self) -> bool:
        """Whether some nuisance is common to several runs."""

    @property
    def is_normal(self) -> bool:
        """Whether, given the shared nuisances, every outcome is normal or lognormal. Replicates
        then matter only through the mean and the spread of their scores."""

    @property
    def is_slow(self) -> bool:
        """Whether each draw needs differential equations solved, however few the rows."""

    def given(self, data: Runs) -> "Predictive":
        """For further runs: the nuisances of levels that `data` has seen keep their posterior."""

    def shared(self, experiment: bool) -> tuple[Parameter, ...]:
        """The nuisances that vary by a column and, with `experiment`, by experiment."""

    def pinned(self, experiment: bool) -> "Predictive":
        """The same, taking the values of the `shared` nuisances from the draws."""

    def pin(self, draws: Draws, run: Runs, scores: Array, experiment: bool) -> Draws:
        """Values of the `shared` nuisances at the levels of one run, from a score for each."""

    def states(self, draws: Draws, run: Runs) -> list[tuple[Draws, Array]] | None:
        """Every combination of values of all the shared nuisances at one run, each with its log
        probability for each draw. None unless they are all listed."""

    def work(self, runs: Runs) -> int:
        """The cost of `log_likelihood` for one draw, in rows."""

    def shuffled(self, runs: Runs, rng: np.random.Generator) -> tuple[Runs, Array]:
        """The rows with their independent blocks in random order, and where each block ends."""
