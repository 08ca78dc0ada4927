"""The modes of many log densities at once by Newton's method, with Laplace's approximation.

    step = |H|⁻¹ g, and log ∫ p ≈ log p(mode) + ½ log det(2π |H|⁻¹)

|H| is the Hessian with its eigenvalues made positive, so a step also rises from a saddle. Points
are standard normal scores of a prior, so no mode is much wider than 1. Derivatives are finite
differences along the current curvature's own axes, which suits modes of any width.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from infoyield.arrays import Array

Heights = Callable[[Array, Array], Array]
"""Takes points [coordinate, climb, trial] and the climbs' indices; gives [climb, trial]."""

PROBE = 0.03
"""The step of the finite differences, in widths of the peak."""
STRIDES = np.array([2.5, 1.0, 0.4, 0.08, 0.008])
LONGEST_STEP = 1.5
WIDEST = 1.5
FIRST_WIDTH = 0.03


@dataclass(frozen=True)
class LaplaceModes:
    """`axes` is [climb, coordinate, axis], orthonormal; `widths` are the sds along them."""

    means: Array
    heights: Array
    axes: Array
    widths: Array

    def __len__(self) -> int:
        return len(self.heights)

    def __getitem__(self, which: slice | Array) -> "LaplaceModes":
        return LaplaceModes(
            self.means[which], self.heights[which], self.axes[which], self.widths[which]
        )

    @staticmethod
    def join(parts: Sequence["LaplaceModes"]) -> "LaplaceModes":
        columns = zip(*((p.means, p.heights, p.axes, p.widths) for p in parts), strict=True)
        return LaplaceModes(*(np.concatenate(column) for column in columns))

    @property
    def roots(self) -> Array:
        """Matrices that turn standard normal points into offsets from the means."""
        return self.axes * self.widths[:, None, :]

    @property
    def log_masses(self) -> Array:
        """Laplace's approximation of the integral under each peak."""
        return self.heights + np.log(self.widths * np.sqrt(2 * np.pi)).sum(axis=1)


def find_modes(
    heights: Heights,
    starts: Array,
    steps: int,
    tolerance: float = 0.01,
    widths: Array | float = FIRST_WIDTH,
) -> LaplaceModes:
    """Climb from `starts`, [climb, coordinate], until a step promises under `tolerance`. The
    first differences suit peaks of about these `widths`, or wider."""
    count, dimensions = starts.shape
    axes = np.tile(np.eye(dimensions), (count, 1, 1))
    peaks = LaplaceModes(starts.copy(), np.zeros(count), axes, np.full(starts.shape, widths))
    active = np.arange(count)
    with np.errstate(all="ignore"):
        for remaining in range(steps, -1, -1):
            step, promise = _survey(heights, peaks, active)
            step, active = step[promise > tolerance], active[promise > tolerance]
            if not remaining or not len(active := _advance(heights, peaks, active, step)):
                break
    return peaks


def usual_evaluations(dimensions: int) -> float:
    """Of one climb: a dozen steps, each with a Hessian by differences and a line search."""
    return 12.0 * (1 + dimensions * (dimensions + 3) / 2 + len(STRIDES))


@cache
def _stencil(dimensions: int) -> Array:
    """The centre, a step each way along each axis, and one along each pair of axes."""
    unit, (first, second) = np.eye(dimensions), np.triu_indices(dimensions, 1)
    return PROBE * np.vstack([0 * unit[:1], unit, -unit, unit[first] + unit[second]]).T


def _survey(heights: Heights, peaks: LaplaceModes, active: Array) -> tuple[Array, Array]:
    """Update heights and curvatures in place; return Newton's steps and the rise they promise."""
    size = peaks.means.shape[1]
    axes, widths = peaks.axes[active], peaks.widths[active]
    points = peaks.means[active, :, None] + (axes * widths[:, None]) @ _stencil(size)
    values = heights(points.transpose(1, 0, 2), active)
    peaks.heights[active] = values[:, 0]
    rises = values[:, 1:] - values[:, :1]
    smooth = (np.abs(rises) < 1e100).all(axis=1)
    up, down, across = np.split(np.where(smooth[:, None], rises, 0), [size, 2 * size], axis=1)
    first, second = np.triu_indices(size, 1)
    bend = np.zeros((len(active), size, size))
    bend[:, first, second] = bend[:, second, first] = up[:, first] + up[:, second] - across
    bend[:, range(size), range(size)] = -(up + down)
    back = axes / (PROBE * widths[:, None])
    slope = back @ ((up - down) / 2)[..., None]
    curvature, axes = np.linalg.eigh(back @ bend @ back.transpose(0, 2, 1))
    widths = np.clip(np.abs(curvature) ** -0.5, 1e-11, WIDEST)
    peaks.axes[active[smooth]], peaks.widths[active[smooth]] = axes[smooth], widths[smooth]
    along = (axes.transpose(0, 2, 1) @ slope)[..., 0] * widths
    step = np.clip(along * widths, -LONGEST_STEP, LONGEST_STEP)
    return (axes @ step[..., None])[..., 0], (along**2).sum(axis=1) / 2


def _advance(heights: Heights, peaks: LaplaceModes, active: Array, step: Array) -> Array:
    """Move to the best of several strides; return the climbs that rose."""
    if not len(active):
        return active
    points = peaks.means[active, :, None] + step[..., None] * STRIDES
    values = heights(points.transpose(1, 0, 2), active)
    best = np.where(np.isnan(values), -np.inf, values).argmax(axis=1)
    rose = np.flatnonzero(values[np.arange(len(active)), best] > peaks.heights[active])
    peaks.means[active[rose]] = points[rose, :, best[rose]]
    return active[rose]
