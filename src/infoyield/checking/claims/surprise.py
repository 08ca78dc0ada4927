"""The surprise of a hypothesis's parameter values: their posterior density over a reference.

Points are the prior's normal scores. A ratio of two densities is the same in any coordinates, so
it is the likelihood, times the prior over the reference in whichever coordinates are handiest.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from infoyield.arrays import Array, blocks
from infoyield.errors import refuse
from infoyield.inference.densities import PriorDensity
from infoyield.inference.posterior import Posterior
from infoyield.model.claim import Reference
from infoyield.model.fisher import STEP, fisher
from infoyield.model.formulas import Scope
from infoyield.model.prior import Draws, Prior

RESOLUTION = 1e-10
"""The least relative change in a value from which a slope is taken."""
EDGE = 6.0
"""The normal score beyond which a prior holds a billionth of its probability."""


@dataclass(frozen=True, eq=False)
class SurpriseFunction:
    """Call it with points to get their log surprise. `typical` are equally weighted draws from the
    posterior."""

    posterior: Posterior
    reference: Reference
    typical: Array

    @cached_property
    def reach(self) -> Array:
        """The least and the greatest score of each coordinate, [2, coordinate, 1], beyond which the
        prior over the reference may fall but not rise: a rise out there is a spike at an edge."""
        margin = 3 * self.typical.std(axis=1).clip(max=0.5)
        scores = np.maximum(EDGE, np.abs(self.typical).max(axis=1) + margin)[:, None]
        return np.clip(np.stack([-scores, scores]), *self._resolved)

    def moved(self, ends: Array) -> Array:
        """The posterior's centre, with each coordinate in turn at its lower end, then its upper."""
        own = np.tile(np.eye(len(self.typical), dtype=bool), 2)
        return np.where(own, ends.ravel(), self.typical.mean(axis=1, keepdims=True))

    @cached_property
    def _resolved(self) -> Array:
        """Ends, as for `reach`, beyond which rounding swamps the slopes of Fisher information."""
        size = len(self.typical)
        ends, sides = np.full(2 * size, np.inf), np.repeat([-1, 1], size)
        if self.reference == "jeffreys":
            names, usual = self.posterior.hypothesis.prior.coordinates, self.values(self.typical)
            centre = np.tile(self.typical.mean(axis=1), 2)
            for score in np.arange(8, 2, -0.25):
                here, there = (self.values(self.moved(sides * z)) for z in (score, score + STEP))
                for index, name in enumerate(names * 2):
                    change = np.abs(there[name] - here[name])[..., index].max()
                    lost = change < RESOLUTION * np.median(np.abs(usual[name]))
                    if lost and score > sides[index] * centre[index] + 1:
                        ends[index] = score
        return (sides * ends).reshape(2, size, 1)

    def values(self, points: Array) -> Draws:
        """The parameters' own values at these points."""
        return self.posterior.hypothesis.prior.draws(points, self.posterior.positions)[0]

    def __call__(self, points: Array) -> Array:
        """The log surprise at each point; -inf where the hypothesis is undefined."""
        total = np.empty(points.shape[1])
        with np.errstate(all="ignore"):
            for part in blocks(len(total), len(points)):
                own = points[:, part]
                draws, likelihood = self.posterior.evaluate(own)
                ratio = self._ratio(own, draws)
                inside = np.clip(own, *self.reach)
                if (far := (inside != own).any(axis=0)).any():
                    most = self._ratio(inside[:, far], self.values(inside[:, far]))
                    ratio[far] = np.fmin(ratio[far], most)
                total[part] = likelihood + ratio
        return np.where(total < np.inf, total, -np.inf)

    def check(self) -> None:
        """Refuse Jeffreys' reference where the runs leave it 0 everywhere."""
        if self.reference != "jeffreys":
            return
        if len(self.posterior.runs):
            with np.errstate(all="ignore"):
                information = self._information(self.typical[:, ::32])
                sizes = np.sqrt(np.einsum("dii->di", information))
                scaled = np.nan_to_num(information / sizes[:, None] / sizes[:, :, None])
            if np.median(np.linalg.eigvalsh(scaled)[:, 0]) > 1e-9:
                return
        raise refuse(
            f"the runs so far cannot tell all the parameters of {self.posterior.hypothesis.name} "
            "apart, so Jeffreys' reference does not exist",
            "Use the flat or the prior reference.",
            "reference",
        )

    def _information(self, points: Array) -> Array:
        """In units that follow the posterior's width, whose longer steps lose less to rounding."""
        predictive, runs = self.posterior.hypothesis.predictive, self.posterior.runs
        units = np.maximum(1, 30 * self.typical.std(axis=1, keepdims=True))
        return fisher(predictive, lambda at: self.values(at * units), points / units, runs)

    def _ratio(self, points: Array, draws: Draws) -> Array:
        """The log of the prior's density over the reference's."""
        if self.reference == "prior":
            return np.zeros(points.shape[1])
        if self.reference == "flat":
            return np.zeros(points.shape[1]) + _log_prior(self.posterior.hypothesis.prior, draws)
        points, identity = np.clip(points, *self._resolved), np.eye(len(points))
        information = self._information(points) * (1 + 1e-14 * identity) + 1e-20 * identity
        volume = np.linalg.slogdet(information)[1]
        return np.asarray(PriorDensity().log_density(points) - volume / 2)


def _log_prior(prior: Prior, draws: Draws) -> Array:
    """The density of the parameters as they are written; of shares, all but the last."""
    scope, total = Scope(draws, prior.lets, prior.functions), np.zeros(())
    for parameter in prior.parameters:
        law, value = parameter.law, draws[parameter.name]
        if law is None or parameter.is_fixed:
            continue
        if parameter.shares:
            counts = law.shares(scope).concentrations
            total = total + special.gammaln(sum(counts))
            for count, share in zip(counts, value, strict=True):
                total = total + special.xlogy(count - 1, share) - special.gammaln(count)
        else:
            total = total + law.distribution(scope, law.labels).log_density(value)
    return total
