"""Expected information gain of one normal reading, by a binned kernel density estimate.

    I(goal; y) = H(y) - H(y | goal),   p(y) = sum_i w_i Normal(y; mean_i, sd)

Where the noise is the same for every draw, the reading's density is that of the draws' means,
convolved with the noise. So the means are shared between the points of a grid (Silverman 1982,
but among three points, with the weights of a quadratic B-spline), and one matrix product
convolves them all.
"""

from functools import lru_cache

import numpy as np

from infoyield.arrays import BLOCK, Array, blocks
from infoyield.measures.estimate import Estimate
from infoyield.model.distributions import LogNormal, Normal
from infoyield.model.runs import Runs
from infoyield.planning.accuracy import Accuracy
from infoyield.planning.estimators.base import Problem
from infoyield.planning.estimators.binning import first_draws, over_draws, single_readings
from infoyield.planning.estimators.particles import ParticleSet, Yields
from infoyield.streams import SETS, VERSIONS

FINE, COARSE = 0.7, 1.1
"""Steps between points of the grid, in sds of the noise."""
SMOOTH = 1.0
"""The coarse step suits only means whose quartiles lie further apart than this, in those sds."""
MARGIN = 5.0
"""How far the grid reaches beyond the means, in sds."""
WIDEST = 360
"""How far apart the means may lie, in sds."""
ERRORS = {FINE: 0.002, COARSE: 0.005}
"""Of sharing a mean among points of the grid, as a share of a yield under 1 bit."""


class Convolution:
    """A fast path beside `Binning`, where every stratum is sampled."""

    def suits(self, problem: Problem) -> bool:
        question = problem.question
        return (
            not question.quantities
            and all(stratum.is_sampled for stratum in question.strata)
            and len(single_readings(problem)) > 0
        )

    def cost(self, problem: Problem, accuracy: Accuracy) -> float:
        return 4 * max(first_draws(problem.question, accuracy), 128)

    def estimate(self, problem: Problem, accuracy: Accuracy) -> list[Estimate | None]:
        coarse = ERRORS[COARSE] < accuracy.relative / 5
        return over_draws(problem, accuracy, lambda own, runs: by_convolution(own, runs, coarse))


def by_convolution(particles: ParticleSet, runs: Runs, rough: bool = False) -> Yields | None:
    """Each row alone, on the coarse grid if `rough` allows. None unless the readings are normal
    with one sd, and the means lie close beside it."""
    bits, errors = np.empty((2, len(runs)))
    for rows in blocks(len(runs), sum(map(len, particles.groups)), 2 * BLOCK):
        if (places := _places(particles, runs[rows])) is None:
            return None
        coarse = rough & np.all([_are_spread(own) for own in places], axis=0)
        for step, which in ((COARSE, coarse), (FINE, ~coarse)):
            if which.any():
                some = places if which.all() else [own[which] for own in places]
                found = _yields(particles, some, step)
                bits[rows][which], errors[rows][which] = found.bits, found.errors
    return Yields(bits, errors)


def _are_spread(places: Array) -> Array:
    """In each row, going by the middle half of a few draws, which stray ones cannot widen."""
    low, high = np.sort(places[:, :32], axis=1)[:, [8, 23]].T
    return high - low > SMOOTH


def _places(particles: ParticleSet, runs: Runs) -> list[Array] | None:
    """For each group, its draws' means, in sds above the lowest of all: [row, draw]."""
    (name,), means, sds, kinds = particles.question.outcomes, [], [], set()
    for group in particles.groups:
        law = group.predictive.distributions(group.draws, runs)[name]
        kinds.add(type(law))
        if not isinstance(normal := law.of_log() if isinstance(law, LogNormal) else law, Normal):
            return None
        sd = np.atleast_2d(normal.sd)
        if not (sd == sd[:, :1]).all():
            return None
        means.append(np.broadcast_to(normal.mean, (len(runs), len(group))))
        sds.append(np.broadcast_to(sd[:, 0], len(runs)) / np.sqrt(runs.counts))
    low = np.min([own.min(axis=1) for own in means], axis=0)
    high = np.max([own.max(axis=1) for own in means], axis=0)
    most = min(WIDEST, FINE * sum(map(len, particles.groups)))
    with np.errstate(invalid="ignore"):
        fits = (sds[0] == sds).all() and (sds[0] > 0).all() and (high - low < most * sds[0]).all()
    if len(kinds) > 1 or not fits:
        return None
    scales = 1 / sds[0][:, None]
    return [(own - low[:, None]) * scales for own in means]


def _yields(particles: ParticleSet, places: list[Array], step: float) -> Yields:
    count, points = len(places[0]), int(max(own.max() for own in places) / step + 0.5) + 3
    masses = []
    for group, own in zip(particles.groups, places, strict=True):
        blurred = _blur(points, step) @ _shared(own * (1 / step), group.weights[:, 0], points)
        masses.append((VERSIONS @ blurred.reshape(-1, SETS, count)).transpose(2, 0, 1))
    totals = np.stack([group.weights.sum(axis=0) for group in particles.groups])[:, None].repeat(
        count, 1
    )
    table = masses[0][None] if len(masses) == 1 else np.stack(masses)
    terms = particles.terms(table, totals[:, :1], np.log(step)).sum(axis=1)
    found = particles.yields(terms, totals * 0.5 * (np.log(2 * np.pi) + 1), totals)
    return Yields(found.bits, np.hypot(found.errors, ERRORS[step] * np.minimum(found.bits, 1)))


def _shared(places: Array, weights: Array, points: int) -> Array:
    """Each draw's weight, shared among the three points around it: [point, set x row].

    That keeps its mean, and adds a variance of a quarter of a squared step.
    """
    count, size = places.shape
    nearest = np.rint(places)
    offsets, width = places - nearest, SETS * count
    cells = nearest.astype(np.intp)
    cells *= width
    cells += np.arange(count)[:, None] + np.arange(size) % SETS * count
    below = np.square(offsets - 0.5) * (weights / 2)
    above = below + offsets * weights
    shared = np.zeros(points * width)
    for start, shares in enumerate((below, weights - below - above, above)):
        np.add.at(shared[start * width :], cells.ravel(), shares.ravel())
    return shared.reshape(points, width)


@lru_cache(maxsize=64)
def _blur(points: int, step: float) -> Array:
    """[wider point, point]: the noise, less the variance that sharing adds."""
    margin = round(MARGIN / step)
    gaps = np.arange(-margin, points + margin)[:, None] - np.arange(points)
    blur = np.exp(-0.5 * np.minimum(gaps**2 / (step**-2 - 0.25), 100))
    return blur / blur.sum(axis=0)
