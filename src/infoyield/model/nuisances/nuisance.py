"""Something that affects outcomes and is of no interest in itself."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from infoyield.arrays import Array
from infoyield.model.distributions import Categorical, Chance, Distribution
from infoyield.model.formulas import Scope
from infoyield.model.prior import Parameter

RUN = "run"
NODES = 8
"""The evaluations that an integral takes when its integrand is normal."""


@dataclass(frozen=True, eq=False)
class Nuisance:
    """It takes a fresh value from its prior for each level of `per`: RUN, EXPERIMENT or a column.

    The prior may use parameters and lets of them; per run or per experiment, factors too.
    """

    prior: Parameter
    per: str

    @property
    def name(self) -> str:
        return self.prior.name

    @property
    def is_listed(self) -> bool:
        return self.prior.levels is not None

    @property
    def nodes(self) -> int:
        """How many times over it makes each row be worked out, at the least."""
        return NODES if self.prior.levels is None else len(self.prior.levels)

    def quantile(self, scope: Scope, scores: Array) -> Array:
        """Its values at normal scores. Numbers are NaN where the prior is undefined."""
        law, levels = self.prior.law, self.prior.levels
        if law is None:
            assert levels is not None
            positions = (special.ndtr(scores) * len(levels)).astype(int)
            return levels[np.minimum(positions, len(levels) - 1)]
        distribution = law.distribution(scope, law.labels)
        values = distribution.quantile(scores)
        if law.labels:
            return np.array(law.labels)[np.nan_to_num(values).astype(int)]
        return values if (valid := distribution.valid()).all() else np.where(valid, values, np.nan)

    def log_masses(self, scope: Scope, positions: Array) -> Array:
        """The log prior probability of listed values; NaN where the prior is undefined."""
        if (law := self.prior.law) is None:
            return np.full(positions.shape, -math.log(self.nodes))
        distribution = law.distribution(scope, law.labels)
        assert self.prior.levels is not None
        values = positions * 1.0 if law.labels else self.prior.levels[positions]
        return np.where(distribution.valid(), distribution.log_density(values), np.nan)

    def law(self, scope: Scope) -> Distribution:
        """The prior, over `positions`."""
        if (law := self.prior.law) is None:
            return Categorical((Chance.of(np.asarray(1 / self.nodes)),) * self.nodes)
        with np.errstate(all="ignore"):
            return law.distribution(scope, law.labels)

    def positions(self, values: Array) -> Array:
        """Listed values as their places in the list; others as they are."""
        if (levels := self.prior.levels) is None:
            return values
        order = np.argsort(levels)
        return order[np.searchsorted(levels[order], values)]
