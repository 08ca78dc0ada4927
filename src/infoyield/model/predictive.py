"""`Predictive`: what a hypothesis says about runs, for many parameter draws at once."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from infoyield.arrays import Array, blocks, times
from infoyield.model.distributions import Distribution
from infoyield.model.formulas import Formula, Function, Law, Scope
from infoyield.model.outcomes import Outcome
from infoyield.model.prior import Draws
from infoyield.model.runs import Runs


class Predictive(Protocol):
    """Draws lie along one axis, and results are [row, draw], or broadcast to that."""

    def distributions(self, draws: Draws, runs: Runs) -> dict[str, Distribution]:
        """The distribution of each outcome in each row."""

    def log_likelihood(self, draws: Draws, runs: Runs, size: int) -> Array:
        """Of all the rows together, for each of `size` draws; NaN where it is undefined."""


@dataclass(frozen=True, eq=False)
class FormulaPredictive:
    """A law for each outcome, in terms of factors, parameters and lets."""

    laws: Mapping[str, Law]
    lets: Mapping[str, Formula]
    functions: Mapping[str, Function]
    outcomes: Mapping[str, Outcome]

    def distributions(self, draws: Draws, runs: Runs) -> dict[str, Distribution]:
        settings = {name: column[:, None] for name, column in runs.settings.items()}
        scope = Scope({**settings, **draws}, self.lets, self.functions)
        with np.errstate(all="ignore"):
            return {
                name: self.laws[name].distribution(scope, outcome.labels)
                for name, outcome in self.outcomes.items()
            }

    def log_likelihood(self, draws: Draws, runs: Runs, size: int) -> Array:
        total = np.zeros(size)
        for rows in blocks(len(runs), size):
            part = runs[rows]
            terms = row_terms(self.distributions(draws, part), part)
            total += terms.sum(axis=0)
        return total


def row_terms(distributions: Mapping[str, Distribution], runs: Runs) -> Array:
    """The log likelihood of each row, replicates counted: [row, draw]. NaN is undefined."""
    total = np.zeros((len(runs), 1))
    with np.errstate(all="ignore"):
        for name, column in runs.outcomes.items():
            values, distribution = column.reshape(len(runs), -1), distributions[name]
            terms = distribution.log_density(values)
            if not (valid := distribution.valid()).all():
                terms = np.where(valid, terms, np.nan)
            if (missing := np.isnan(values)).any():
                terms = np.where(missing, 0, terms)
            total = total + terms
    counts = runs.counts.reshape(len(runs), -1)
    return total if (counts == 1).all() else times(counts, total)
