"""One normal reading whose noise is the same for every draw: a fast path beside `reading`.

The reading's density is then that of the draws' means, blurred by the noise. So the means are
shared between the points of a fine grid, and one matrix product blurs them all.
"""

import numpy as np

from infoyield.arrays import Array, blocks
from infoyield.model.distributions import LogNormal, Normal
from infoyield.model.runs import Runs
from infoyield.planning.cloud import Cloud, Yields
from infoyield.randomness.streams import SETS

STEP = 0.7
"""Between points of the grid, in sds of the noise."""
MARGIN = 7
MOST_POINTS = 512
ERROR = 0.002
"""Of sharing a mean between two points, as a share of a yield under 1 bit."""


def by_convolution(cloud: Cloud, runs: Runs) -> Yields | None:
    """None unless every stratum is sampled, and the means lie close beside the noise."""
    question = cloud.question
    if question.quantities or not all(stratum.proposal for stratum in question.strata):
        return None
    found = []
    for rows in blocks(len(runs), sum(map(len, cloud.parts))):
        if (places := _places(cloud, runs[rows])) is None:
            return None
        found.append(_yields(cloud, places))
    bits = np.hstack([own.bits for own in found])
    errors = np.hstack([own.errors for own in found])
    return Yields(bits, np.hypot(errors, ERROR * np.minimum(bits, 1)))


def _places(cloud: Cloud, runs: Runs) -> list[Array] | None:
    """For each part, where its draws' means lie on the grid: [row, draw]."""
    (name,), means, sds, kinds = cloud.question.outcomes, [], [], set()
    for part in cloud.parts:
        law = part.predictive.distributions(part.draws, runs)[name]
        kinds.add(type(law))
        if not isinstance(normal := law.of_log() if isinstance(law, LogNormal) else law, Normal):
            return None
        sd = np.atleast_2d(normal.sd)
        if not (sd == sd[:, :1]).all():
            return None
        means.append(np.broadcast_to(normal.mean, (len(runs), len(part))))
        sds.append(np.broadcast_to(sd[:, 0], len(runs)) / np.sqrt(runs.counts))
    low = np.min([own.min(axis=1) for own in means], axis=0)
    high = np.max([own.max(axis=1) for own in means], axis=0)
    most = min(MOST_POINTS, sum(map(len, cloud.parts)))
    with np.errstate(invalid="ignore"):
        fits = (
            (sds[0] == sds).all()
            and (sds[0] > 0).all()
            and (high - low < most * STEP * sds[0]).all()
        )
    if len(kinds) > 1 or not fits:
        return None
    return [(own - low[:, None]) * (1 / (STEP * sds[0]))[:, None] for own in means]


def _yields(cloud: Cloud, places: list[Array]) -> Yields:
    count, points = len(places[0]), int(max(own.max() for own in places)) + 3
    gaps = np.arange(-MARGIN - 1, points + MARGIN)[:, None] - np.arange(-1, points)
    # Sharing among three points keeps each mean, and adds a variance of 1/4 that the blur spares.
    blur = np.exp(-0.5 * np.minimum(gaps**2 / (STEP**-2 - 0.25), 100))
    blur /= blur.sum(axis=0)
    versions = np.hstack([np.ones((SETS, 1)), (1 - np.eye(SETS)) * SETS / (SETS - 1)])
    masses = []
    for part, own in zip(cloud.parts, places, strict=True):
        nearest = (own + 0.5).astype(np.intp)
        offsets, weights = own - nearest, part.weights[:, 0]
        nearest *= count * SETS
        nearest += np.arange(count)[:, None] * SETS + np.arange(len(part)) % SETS
        moments = np.broadcast_to(weights, own.shape), (tilt := weights * offsets), tilt * offsets
        whole, first, second = (
            np.bincount(nearest.ravel(), values.ravel(), (points + 1) * count * SETS).reshape(
                points + 1, -1
            )
            for values in moments
        )
        side = (second + whole / 4) / 2
        shared = side - first / 2
        shared[1:] += (whole - 2 * side)[:-1]
        shared[2:] += (side + first / 2)[:-2]
        blurred = (blur @ shared).reshape(-1, SETS) @ versions
        masses.append(blurred.reshape(len(blur), count, -1).swapaxes(0, 1))
    table = np.stack(masses)
    totals = np.stack([part.weights.sum(axis=0) for part in cloud.parts])[:, None].repeat(count, 1)
    terms = cloud.terms(table, totals, np.log(STEP)).sum(axis=1)
    return cloud.yields(terms, totals * 0.5 * (np.log(2 * np.pi) + 1), totals)
