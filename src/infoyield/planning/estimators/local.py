"""The evidence of data sets so informative that no shared draw comes near their posteriors.

For each data set, climb to the peaks of its posterior, and draw from t densities fitted there.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy import special

from infoyield.arrays import Array, blocks, log_sum, normalised
from infoyield.inference import Stratum
from infoyield.inference.densities import SPARE, PriorDensity, log_student, stretch
from infoyield.inference.posterior import ruled_out
from infoyield.model.newton import LaplaceModes, find_modes
from infoyield.model.predictive import Predictive
from infoyield.model.prior import Draws
from infoyield.model.runs import Runs
from infoyield.streams import SETS, Key, normal_scores

STEPS = 25
POINTS = 1 << 15
"""Cut into sets that the data sets take in turn, so that their errors average out."""


@dataclass(frozen=True)
class Local:
    """Importance samples, [data set, draw]; even and odd draws are independent halves.

    The mean of exp(`log_weights`) is the evidence, and `fits` is the part of them that is the data
    set's log likelihood. The last draw is not part of the sample: it is the first start, with the
    weight that it would have had. `alone` is the share of the mass in that start's peak, if no
    other climb found it.
    """

    draws: Draws
    log_weights: Array
    fits: Array
    alone: Array

    def __getitem__(self, which: Array) -> "Local":
        draws = {name: values[..., which, :] for name, values in self.draws.items()}
        return Local(draws, self.log_weights[which], self.fits[which], self.alone[which])

    @staticmethod
    def join(parts: list["Local"]) -> "Local":
        return Local(
            {n: np.concatenate([part.draws[n] for part in parts], axis=-2) for n in parts[0].draws},
            np.vstack([part.log_weights for part in parts]),
            np.vstack([part.fits for part in parts]),
            np.hstack([part.alone for part in parts]),
        )

    def given(self, predictive: Predictive, data: Runs) -> "Local":
        """The same draws, weighed for data sets that have more rows."""
        fits = ruled_out(predictive.log_likelihood(self.draws, data, self.fits.shape))
        rest = self.log_weights - np.where(self.fits > -np.inf, self.fits, 0)
        return replace(self, log_weights=rest + fits, fits=fits)

    @property
    def effective_sizes(self) -> Array:
        weights = normalised(self.log_weights[:, :-1])
        return weights.sum(axis=1) / ((weights**2).sum(axis=1) + 1e-300)


@dataclass(frozen=True)
class _Target:
    stratum: Stratum
    predictive: Predictive
    data: Runs

    def evaluate(self, points: Array, which: Array) -> tuple[Draws, Array, Array]:
        """At [coordinate, data set, draw]: the values, the log of the belief's density times the
        likelihood of the data set, and the log likelihood alone."""
        draws, known = self.stratum.posterior.evaluate(points)
        outcomes = {name: column[:, which] for name, column in self.data.outcomes.items()}
        new = self.predictive.log_likelihood(
            draws, replace(self.data, outcomes=outcomes), known.shape
        )
        prior = PriorDensity().log_density(points) - self.stratum.log_evidence
        with np.errstate(invalid="ignore"):
            return draws, ruled_out(known + new) + prior, ruled_out(new)

    def heights(self, points: Array, which: Array) -> Array:
        parts = blocks(len(which), points.shape[2], 1 << 13)
        return np.vstack([self.evaluate(points[:, part], which[part])[1] for part in parts])


def local(
    stratum: Stratum, predictive: Predictive, data: Runs, starts: Array, size: int, key: Key
) -> Local:
    """`starts` is [data set, start, coordinate]; each data set gets `size` draws."""
    count, tries, dimensions = starts.shape
    target = _Target(stratum, predictive, data)
    peaks = find_modes(
        lambda points, which: target.heights(points, which // tries),
        starts.reshape(-1, dimensions),
        STEPS,
        tolerance=0.03,
    )
    shares, offsets = _patterns(key, dimensions, size)
    found = []
    for part in blocks(count, size, 1 << 13):
        which = np.arange(part.start, part.stop)
        near = _Near(peaks, which[:, None] * tries + np.arange(tries))
        pattern = which % len(shares)
        points = near.draw(shares[pattern], offsets[:, pattern])
        points = np.concatenate([points, starts[part, :1].transpose(2, 0, 1)], axis=2)
        draws, heights, fits = target.evaluate(points, which)
        found.append(Local(draws, heights - near.log_density(points), fits, near.alone()))
    return Local.join(found)


@lru_cache(maxsize=8)
def _patterns(key: Key, dimensions: int, size: int) -> tuple[Array, Array]:
    """Shares that pick a peak, [pattern, draw], and t offsets, [coordinate, pattern, draw]."""
    scores = normal_scores(key, dimensions + SPARE, POINTS)
    scores = scores.reshape(len(scores), -1, size // 2, SETS // 2, 2).swapaxes(2, 3)
    scores = scores.reshape(len(scores), -1, size)
    return special.ndtr(scores[0]), scores[1:-1] * stretch(scores[-1])


class _Near:
    """A mixture over its own peaks for each data set. Arrays are [data set, peak, ...]."""

    def __init__(self, peaks: LaplaceModes, which: Array) -> None:
        self.tops, self.axes, self.widths = (
            peaks.tops[which],
            peaks.axes[which],
            peaks.widths[which],
        )
        self.same = self._distances(self.tops.transpose(2, 0, 1)) < 2
        masses = peaks.heights[which] + np.log(self.widths).sum(axis=2)
        self.shares = normalised(masses - np.log(self.same.sum(axis=1))) + 1e-9
        self.shares /= self.shares.sum(axis=1, keepdims=True)

    def _distances(self, points: Array) -> Array:
        offsets = points.transpose(1, 2, 0)[:, None] - self.tops[:, :, None]
        white = offsets @ (self.axes / self.widths[:, :, None])
        return np.einsum("jpnd,jpnd->jpn", white, white)

    def draw(self, shares: Array, offsets: Array) -> Array:
        chosen = (shares[..., None] > np.cumsum(self.shares, axis=1)[:, None, :-1]).sum(axis=2)
        roots = self.axes * self.widths[:, :, None]
        each = self.tops[..., None] + roots @ offsets.transpose(1, 0, 2)[:, None]
        return np.take_along_axis(each, chosen[:, None, None], axis=1)[:, 0].transpose(1, 0, 2)

    def log_density(self, points: Array) -> Array:
        heights = np.log(self.shares) - np.log(self.widths).sum(axis=2)
        return log_sum(heights[..., None] + log_student(self._distances(points), len(points)), 1)

    def alone(self) -> Array:
        found = (self.same[:, 0, 1:] | self.same[:, 1:, 0]).any(axis=1)
        return np.where(found, 0, self.shares[:, 0])
