"""MERGED

Straight-line models of a plan's normal readings, at many points of a prior at once.

Points are [..., coordinate], in the prior's standard normal scores.

Normal readings whose posteriors are nearly normal: a fast path beside `nested`.

Each simulated data set is fitted by Fisher scoring, and its evidence is an importance sample from
a normal density at the fit. Normality is not assumed. The fit never sees the truth behind its data
set, so the figures with and without that truth among the draws bound the yield from both sides.
Where a posterior is curved or has several peaks they part, and the caller turns to `nested`.

Few data sets are needed. Each truth gives two, with opposite noise, and what a straight-line
model would make of that noise is known on average, and taken out. So is what follows the
truth's own scores, whose moments are known. That is safe only before there are any data: a
posterior may have a far, light peak that so few truths would miss.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from infoyield.arrays import Array, log_sum, power_of_two
from infoyield.inference import Stratum
from infoyield.inference.posterior import ruled_out
from infoyield.measures.estimate import Estimate
from infoyield.measures.fisher import fisher_matrix, gaussian_scores
from infoyield.model.distributions import LogNormal, Normal
from infoyield.model.priors.prior import Draws
from infoyield.model.runs import Runs
from infoyield.planning.accuracy import Accuracy
from infoyield.planning.estimators.base import SIMULATION, Problem
from infoyield.planning.estimators.simulation import RIDGE, MonteCarloEstimate
from infoyield.planning.question import Question
from infoyield.streams import SETS, Key, stream

PROBE = 1e-3
"""The step of the finite differences, in scores."""


def drawn_at(stratum: Stratum, points: Array) -> tuple[Draws, Array]:
    """The parameters' values, in one flat row, and the prior's log density, shaped like the points.
    That is measured from the top of a standard normal's, and is NaN where it is undefined."""
    scores = points.reshape(-1, points.shape[-1])
    draws, defined = stratum.posterior.evaluate(scores.T)
    heights = defined - stratum.log_evidence - 0.5 * np.einsum("nd,nd->n", scores, scores)
    return draws, heights.reshape(points.shape[:-1])


def drawn_around(stratum: Stratum, points: Array) -> Draws:
    """The values at the points, and then at a small step from them along each coordinate."""
    size = points.shape[1]
    return drawn_at(stratum, points + PROBE * np.eye(size + 1, size, -1)[:, None])[0]


@dataclass(frozen=True)
class Linearisation:
    """Every array has the points on its first axis. `means` and `sds` are [point, reading].

    `slopes`, [point, coordinate, 2 x reading], are those of the means in sds and then those of
    sqrt(2) log(sd), so that their squares sum to Fisher's information. `covariances` are those of
    a posterior that peaks at the point.
    """

    points: Array
    means: Array
    sds: Array
    slopes: Array
    covariances: Array

    def __getitem__(self, which: Array) -> "Linearisation":
        return Linearisation(*(values.take(which, axis=0) for values in vars(self).values()))

    def step(self, values: Array) -> tuple[Array, Array]:
        """From each point towards the peak of the posterior after its own row of `values`; and
        the step's squared length, in that posterior's sds."""
        misses = (values - self.means) / self.sds
        scores = np.concatenate([misses, (misses * misses - 1) * 0.5**0.5], axis=1)
        slope = np.einsum("ndr,nr->nd", self.slopes, scores) - self.points
        step = np.einsum("nde,ne->nd", self.covariances, slope)
        return step, np.einsum("nd,nd->n", step, slope)

    def log_likelihoods(self, values: Array) -> Array:
        """Of every row of `values` at every point, but for a constant: [row, point]."""
        precisions, means, values = self.sds**-2, self.means - self.means[0], values - self.means[0]
        heights = (np.log(precisions) - means * means * precisions).sum(axis=1) / 2
        return values @ (means * precisions).T - values**2 / 2 @ precisions.T + heights

    def luck(self, noise: Array) -> Array:
        """How much more than on average a fit gains over each point in log likelihood, when the
        readings carry this standard normal noise. Its mean is 0 whatever the model."""
        along = self.slopes[..., : noise.shape[1]]
        spread = self.covariances @ along
        gains = np.einsum("ndr,nr->nd", along, noise) * np.einsum("ndr,nr->nd", spread, noise)
        return (gains.sum(axis=1) - np.einsum("ndr,ndr->n", spread, along)) / 2


class _NormalReadings:
    """The readings that some single runs measure. A lognormal one counts as its logarithm."""

    def __init__(self, question: Question, runs: Runs) -> None:
        self.predictive, self.outcomes, self.runs = question.predictives[0], question.outcomes, runs
        masks = [runs.outcomes.get(name, np.zeros(len(runs))) for name in self.outcomes]
        missing = np.isnan(np.concatenate(masks))
        self.measured = np.flatnonzero(~missing) if missing.any() else slice(None)

    def _laws(self, draws: Draws, shape: tuple[int, ...]) -> Array:
        """The means and the sds: [2, reading, *shape]."""
        laws = self.predictive.distributions(draws, self.runs)
        found = np.empty((2, len(self.outcomes), len(self.runs), math.prod(shape)))
        for index, name in enumerate(self.outcomes):
            normal = law.of_log() if isinstance(law := laws[name], LogNormal) else law
            assert isinstance(normal, Normal)
            found[0, index], found[1, index] = normal.mean, normal.sd
        return found.reshape(2, -1, *shape)[:, self.measured]

    def log_likelihood(self, draws: Draws, shape: tuple[int, ...], values: Array) -> Array:
        """Of `values`, [data set, reading], but for a constant. The shape ends in data sets."""
        means, sds = self._laws(draws, shape)
        misses = (means - np.expand_dims(values.T, tuple(range(1, len(shape))))) / sds
        return -0.5 * np.einsum("r...,r...->...", misses, misses) - np.log(sds).sum(axis=0)

    def tangent(self, points: Array, draws: Draws) -> Linearisation:
        """`draws` come from `drawn_around`."""
        laws = self._laws(draws, (points.shape[1] + 1, len(points)))
        means, sds = laws[:, :, 0]
        mean_slopes, sd_slopes = ((law[:, 1:] - law[:, :1]).T / PROBE for law in laws)
        slopes = gaussian_scores(mean_slopes, sd_slopes, sds.T)
        precisions = fisher_matrix(slopes) + np.eye(points.shape[1])
        return Linearisation(points, means.T, sds.T, slopes, np.linalg.inv(precisions))


MOST_ROWS = 256
MOST_TRUTHS = 1024
MOST_DIMENSIONS = 8
MOST_STEPS = 8
LONGEST_STEP = 2.0
"""In scores."""
ARRIVED = 9.0
"""A step shorter than this, in squared sds of the posterior, lands close enough to the peak."""
ROUNDING = 1e-9
"""In nats: the error that is left where the model is a straight line and nothing scatters."""


class LaplaceImportanceSampling:
    """All the few parameters of one hypothesis with normal readings."""

    def suits(self, problem: Problem) -> bool:
        question = problem.question
        posterior, predictive = question.strata[0].posterior, question.predictives[0]
        return (
            len(question.strata) == 1
            and question.within
            and predictive.is_plain
            and predictive.is_normal
            and 0 < posterior.dimensions <= MOST_DIMENSIONS
            and not len(posterior.runs)
            and not problem.known
            and problem.size <= MOST_ROWS
        )

    def cost(self, problem: Problem, accuracy: Accuracy) -> float:
        return SIMULATION + 48 * self._truths(accuracy) * problem.size

    def estimate(self, problem: Problem, accuracy: Accuracy) -> list[Estimate | None]:
        return [self._refined(plan, accuracy) for plan in problem.one_by_one()]

    def _truths(self, accuracy: Accuracy) -> int:
        return power_of_two(128 / accuracy.looseness, 64, MOST_TRUTHS)

    def _refined(self, plan: Problem, accuracy: Accuracy) -> Estimate | None:
        """None unless it reaches the accuracy, at a small cost: a miss shows that the posteriors
        are far from normal, and then its error is in doubt too."""
        if plan.to_beat[0] < np.inf:
            return None
        truths, pairs = self._truths(accuracy), 3
        while (found := by_laplace(plan.question, plan.runs, truths, pairs)) and found.bias < RIDGE:
            if found.error <= (aim := float(accuracy.tolerance(found.bits))):
                return found.estimate()
            if found.bias > aim / 2:
                pairs *= 4
            needed = truths * (found.noise / aim) ** 2
            if pairs > 48 or max(needed, 2 * truths) > MOST_TRUTHS:
                break
            truths = power_of_two(2 * needed, 2 * truths, MOST_TRUTHS)
        return None


def by_laplace(question: Question, plan: Runs, count: int, pairs: int) -> MonteCarloEstimate | None:
    """From `count` truths, and `pairs` of draws for each data set. None if a fit breaks down."""
    with np.errstate(all="ignore"):
        try:
            truths = _Truths.of(question, count)
            nats = _nats(truths, _NormalReadings(question, plan.one_by_one()), pairs)
        except np.linalg.LinAlgError:
            return None
    share = float(question.relevance[0]) / math.log(2)
    found = MonteCarloEstimate(*(share * max(float(figure), 0) for figure in (*nats, 0)))
    return found if math.isfinite(sum(nats)) else None


class _Truths:
    """Draws from the prior. Data sets i and i + count come from truth i."""

    def __init__(self, question: Question, count: int) -> None:
        self.stratum, self.key = question.strata[0], (*question.key, "truth")
        self.sample = self.stratum.reaching.draw(count, self.key)
        self.points = self.sample.points.T
        self.draws = drawn_around(self.stratum, self.points)
        self.owners = np.tile(np.arange(count), 2)
        # [data set, truth]: a fit may start only from a truth that is independent of its own.
        alike = self.owners[:, None] % SETS == np.arange(count) % SETS
        self.starts = np.where(alike, -np.inf, drawn_at(self.stratum, self.points)[1]).astype("f4")

    @staticmethod
    def of(question: Question, count: int) -> "_Truths":
        """All the plans of a question share them."""
        if (key := ("truths", question.key, count)) not in question.memory:
            question.memory[key] = _Truths(question, count)
        return question.memory[key]


def _nats(truths: _Truths, readings: _NormalReadings, pairs: int) -> tuple[float, float, float]:
    """The yield, its noise, and half the gap between its bounds."""
    known = readings.tangent(truths.points, truths.draws)
    (count, size), width = truths.points.shape, known.means.shape[1]
    scores = _stratified(truths.key, 2 * pairs * size + width, count)
    noise = scores[2 * pairs * size :].T
    values = np.vstack([known.means + known.sds * noise, known.means - known.sds * noise])
    peaks, covariances = _fitted(truths, readings, known, values)

    # The last pair is the truth and its mirror image in the peak.
    roots = np.linalg.cholesky(covariances)
    fresh = scores[: 2 * pairs * size].reshape(2, pairs, size, count).transpose(0, 3, 2, 1)
    own = np.linalg.solve(roots, (truths.points[truths.owners] - peaks)[..., None])
    whites = np.concatenate([fresh.reshape(-1, size, pairs), own], axis=2)
    offsets = (roots @ whites).transpose(2, 0, 1)
    draws, heights = drawn_at(truths.stratum, np.array([peaks + offsets, peaks - offsets]))
    fits = readings.log_likelihood(draws, heights.shape, values)
    log_weights = ruled_out(fits + heights) + 0.5 * np.einsum("ndp,ndp->pn", whites, whites)
    log_weights += np.log(np.einsum("ndd->nd", roots)).sum(axis=1)
    without = log_sum(log_weights[:, :-1].reshape(2 * pairs, -1), axis=0)
    among = np.logaddexp(without, np.logaddexp(*log_weights[:, -1]))
    upper = fits[0, -1] - without + math.log(2 * pairs)
    lower = fits[0, -1] - among + math.log(2 * pairs + 2)

    middles, gaps = np.array([upper + lower, upper - lower]).reshape(2, 2, count).sum(axis=1) / 4
    value, error = _mean(truths, known, middles + known.luck(noise))
    return value, error, abs(gaps @ truths.sample.weights)


@lru_cache(maxsize=16)
def _stratified(key: Key, dimensions: int, count: int) -> Array:
    """Normal scores in a Latin hypercube. So few Sobol points would tie dimensions together."""
    shares = stream(*key, "noise").random((dimensions, 2, count))
    return special.ndtri((shares[:, 0].argsort(axis=1) + shares[:, 1].clip(1e-9)) / count)


def _fitted(
    truths: _Truths, readings: _NormalReadings, known: Linearisation, values: Array
) -> tuple[Array, Array]:
    """The peak of each data set's posterior, and its covariance, from the best allowed start."""
    at = known[(known.log_likelihoods(values) + truths.starts).argmax(axis=1)]
    peaks = at.points + at.step(values)[0].clip(-LONGEST_STEP, LONGEST_STEP)
    covariances, active = at.covariances, np.arange(len(values))
    for _ in range(MOST_STEPS):
        points = peaks[active]
        at = readings.tangent(points, drawn_around(truths.stratum, points))
        step, length = at.step(values[active])
        peaks[active] = points + step.clip(-LONGEST_STEP, LONGEST_STEP)
        covariances[active] = at.covariances
        if not len(active := active[length > ARRIVED]):
            break
    return peaks, covariances


def _mean(truths: _Truths, known: Linearisation, terms: Array) -> tuple[float, float]:
    """The expectation of a term of each truth, and its error, by regression on functions of the
    truth whose means are 0. The error comes from leaving out each truth in turn."""
    points, weights = truths.points, truths.sample.weights
    learned = np.eye(points.shape[1]) - known.covariances.T @ weights
    columns = [
        np.ones(len(terms)),
        *points.T,
        np.vecdot(points @ learned, points) - learned.trace(),
    ]
    weighted = (basis := np.array(columns)) * weights
    shares = np.linalg.inv(weighted @ basis.T + 1e-12 * np.eye(len(basis))) @ weighted
    misses = shares[0] * (terms - shares @ terms @ basis) / (1 - np.vecdot(shares.T, basis.T))
    return shares[0] @ terms, math.sqrt(misses @ misses) + ROUNDING
