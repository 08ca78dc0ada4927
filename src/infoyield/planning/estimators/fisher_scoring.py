"""The modes of many posteriors with normal readings at once, by Fisher scoring.

    z <- z + (I + F(z))^-1 (gradient of the log likelihood - z)

This is Newton's method with the expected Hessian: F is Fisher's information, from the slopes
of the readings' means and sds. Points z are [..., coordinate], in the prior's standard
normal scores, so the prior adds the identity. Steps are capped, and there is no line search.
"""

import math
from dataclasses import dataclass

import numpy as np

from infoyield.arrays import Array
from infoyield.inference.posterior import Posterior
from infoyield.measures.differences import Stencil, Tangents
from infoyield.measures.fisher import fisher_matrix, gaussian_scores
from infoyield.model.distributions import LogNormal, Normal
from infoyield.model.priors.prior import Draws
from infoyield.model.runs import Runs

STENCIL = Stencil(1e-3, is_central=False)
"""In scores, for a model that has no derivatives."""
LONGEST_STEP = 2.0
"""In scores."""


@dataclass(frozen=True)
class Linearisation:
    """Every array has the points on its first axis. `means` and `sds` are [point, reading].

    `slopes`, [point, coordinate, column], are those of the means in sds and then, if any sd moves,
    those of sqrt(2) log(sd), so that their squares sum to Fisher's information. `covariances` are
    those of a posterior whose mode is at the point.
    """

    points: Array
    means: Array
    sds: Array
    slopes: Array
    covariances: Array

    def __getitem__(self, which: Array) -> "Linearisation":
        return Linearisation(*(values.take(which, axis=0) for values in vars(self).values()))

    def stepped(self, values: Array) -> tuple[Array, Array]:
        """Each point moved towards the mode after its own row of `values`, [point, reading]; and
        the whole step's squared length, in that posterior's sds."""
        scores = (values - self.means) / self.sds
        if self.slopes.shape[2] > scores.shape[1]:
            scores = np.concatenate([scores, (scores * scores - 1) * 0.5**0.5], axis=1)
        slope = np.einsum("ndr,nr->nd", self.slopes, scores) - self.points
        step = np.einsum("nde,ne->nd", self.covariances, slope)
        moved = self.points + step.clip(-LONGEST_STEP, LONGEST_STEP)
        return moved, np.einsum("nd,nd->n", step, slope)

    def log_posteriors(self, values: Array) -> Array:
        """After every row of `values` at every point, but for a constant: [row, point]."""
        precisions, means, values = self.sds**-2, self.means - self.means[0], values - self.means[0]
        heights = (np.log(precisions) - means * means * precisions).sum(axis=1) / 2
        heights -= np.vecdot(self.points, self.points) / 2
        return values @ (means * precisions).T - values**2 / 2 @ precisions.T + heights


class NormalReadings:
    """The readings that a plan measures, `planned` in number, and then those that the posterior
    holds already, whose values are `observed`. A lognormal one counts as its logarithm."""

    def __init__(self, posterior: Posterior, plan: Runs, outcomes: tuple[str, ...]) -> None:
        self.posterior, data = posterior, posterior.runs
        masks = {name: plan.outcomes.get(name, np.zeros(len(plan))) for name in outcomes}
        runs = Runs(plan.counts, plan.settings, masks)
        self._runs = (Runs.join([runs, data]) if len(data) else runs).one_by_one()
        values = np.hstack(list(self._runs.outcomes.values()))
        is_new = np.arange(len(values)) % len(self._runs) < plan.total
        new, old = (np.flatnonzero(own & ~np.isnan(values)) for own in (is_new, ~is_new))
        self.planned, self.observed, order = len(new), values[old], np.concatenate([new, old])
        self._measured = slice(None) if np.array_equal(order, range(len(values))) else order
        if len(old):
            origin = self._draws(np.zeros((1, posterior.dimensions)))[0]
            laws = posterior.hypothesis.predictive.distributions(origin, self._runs[:1])
            logged = np.array([isinstance(laws[name], LogNormal) for name in self._runs.outcomes])
            np.log(self.observed, out=self.observed, where=logged[old // len(self._runs)])

    def with_observed(self, planned: Array) -> Array:
        """Values of the planned readings, [data set, reading], followed by the observed ones."""
        return np.concatenate([planned, self.observed[None].repeat(len(planned), 0)], axis=1)

    def _draws(self, points: Array) -> tuple[Draws, Array]:
        scores = points.reshape(-1, points.shape[-1]).T
        return self.posterior.hypothesis.prior.draws(scores, self.posterior.positions)

    def tangents(self, points: Array) -> Tangents:
        """The values at [point, coordinate], with their slopes."""
        return self.posterior.hypothesis.prior.tangents(points.T, self.posterior.positions, STENCIL)

    def _laws(self, draws: Draws, shape: tuple[int, ...]) -> Array:
        """The means and the sds: [2, reading, *shape]."""
        laws = self.posterior.hypothesis.predictive.distributions(draws, self._runs)
        found = np.empty((2, len(self._runs.outcomes), len(self._runs), math.prod(shape)))
        for index, name in enumerate(self._runs.outcomes):
            normal = law.of_log() if isinstance(law := laws[name], LogNormal) else law
            assert isinstance(normal, Normal)
            found[0, index], found[1, index] = normal.mean, normal.sd
        return found.reshape(2, -1, *shape)[:, self._measured]

    def log_likelihoods(self, points: Array, values: Array) -> tuple[Array, Array]:
        """Of the planned and of the observed part of `values`, [data set, reading], each but for
        a constant. The second includes the prior probability of the listed parameters. `points` is
        [..., data set, coordinate]."""
        draws, log_mass = self._draws(points)
        means, sds = self._laws(draws, points.shape[:-1])
        misses = (means - np.expand_dims(values.T, tuple(range(1, points.ndim - 1)))) / sds
        planned, observed = (
            -0.5 * np.einsum("r...,r...->...", misses[own], misses[own]) - np.log(sds[own]).sum(0)
            for own in (slice(self.planned), slice(self.planned, None))
        )
        return planned, observed + log_mass.reshape(points.shape[:-1])

    def linearised(self, points: Array, draws: Tangents | None = None) -> Linearisation:
        """At [point, coordinate]. Their `tangents` may be at hand."""
        predictive = self.posterior.hypothesis.predictive
        laws = predictive.linearised(draws or self.tangents(points), self._runs)
        shape = (len(self._runs.outcomes), len(self._runs), points.shape[1], len(points))
        values, moves = np.empty((2, *shape[:2], 1, len(points))), np.empty((2, *shape))
        moving = 2 if any("1" in laws[name].arguments.slopes for name in self._runs.outcomes) else 1
        for index, name in enumerate(self._runs.outcomes):
            arguments = laws[name].arguments
            values[0, index], values[1, index] = arguments.values.values()
            for at in range(moving):
                moves[at, index] = arguments.slopes.get(str(at), 0)
        means, sds = values.reshape(2, -1, len(points))[:, self._measured]
        moved = moves[:moving].reshape(moving, -1, *shape[2:])[:, self._measured]
        slopes = gaussian_scores(moved[0].T, moved[1].T if moving == 2 else None, sds.T)
        precisions = fisher_matrix(slopes) + np.eye(points.shape[1])
        return Linearisation(points, means.T, sds.T, slopes, np.linalg.inv(precisions))

    def modes(
        self, starts: Array, values: Array, steps: int, arrived: float
    ) -> tuple[Array, Array]:
        """The mode that each start leads to after its own row of `values`, and the covariance
        there. A climb ends with a step whose squared length is under `arrived`."""
        modes, active = starts.copy(), np.arange(len(starts))
        covariances = np.empty((*starts.shape, starts.shape[1]))
        for _ in range(steps):
            at = self.linearised(modes[active])
            modes[active], length = at.stepped(values[active])
            covariances[active] = at.covariances
            if not len(active := active[length > arrived]):
                break
        return modes, covariances
