"""Normal readings whose posteriors are nearly normal: a fast path beside `nested`.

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
from functools import lru_cache

import numpy as np
from scipy import special

from infoyield.arrays import Array, log_sum
from infoyield.inference.posterior import ruled_out
from infoyield.model.runs import Runs
from infoyield.planning.estimators.nested import Nested
from infoyield.planning.estimators.tangents import Readings, Tangent, drawn_around, drawn_at
from infoyield.planning.question import Question
from infoyield.streams import SETS, Key, stream

MOST_ROWS = 256
MOST_DIMENSIONS = 8
MOST_STEPS = 8
LONGEST_STEP = 2.0
"""In scores."""
ARRIVED = 9.0
"""A step shorter than this, in squared sds of the posterior, lands close enough to the peak."""
ROUNDING = 1e-9
"""In nats: the error that is left where the model is a straight line and nothing scatters."""


def suits(question: Question, plan: Runs) -> bool:
    """Whether the goal is all the few parameters of one hypothesis with normal readings,
    and no results are in yet."""
    posterior, predictive = question.strata[0].posterior, question.predictives[0]
    return (
        len(question.strata) == 1
        and question.within
        and predictive.is_plain
        and predictive.is_normal
        and 0 < posterior.dimensions <= MOST_DIMENSIONS
        and not len(posterior.runs)
        and plan.total <= MOST_ROWS
    )


def by_laplace(question: Question, plan: Runs, count: int, pairs: int) -> Nested | None:
    """From `count` truths, and `pairs` of draws for each data set. None if a fit breaks down."""
    with np.errstate(all="ignore"):
        try:
            truths = _Truths.of(question, count)
            nats = _nats(truths, Readings(question, plan.one_by_one()), pairs)
        except np.linalg.LinAlgError:
            return None
    share = float(question.relevance[0]) / math.log(2)
    found = Nested(*(share * max(float(figure), 0) for figure in (*nats, 0)))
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


def _nats(truths: _Truths, readings: Readings, pairs: int) -> tuple[float, float, float]:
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
    truths: _Truths, readings: Readings, known: Tangent, values: Array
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


def _mean(truths: _Truths, known: Tangent, terms: Array) -> tuple[float, float]:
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
