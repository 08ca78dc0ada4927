"""Maximise a function subject to equality constraints c(theta) = 0, by a feasible-point method.

Points are projected on the surface by Gauss-Newton steps in a trust region. From the best few, the
function is climbed by BFGS in the tangent space, with each step projected back. A random search
then polishes the best, since slopes mislead at walls and creases.

Points are [parameter, point]. Steps are taken in whitened coordinates, in which the posterior has
unit spread in every direction, so that no tolerance depends on a parameter's units.
"""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

import numpy as np

from infoyield.arrays import Array
from infoyield.measures.differences import Stencil

Function = Callable[[Array], Array]

STENCIL = Stencil(1e-4)
EXACT, NEAR = 1e-10, 1e-6
"""Residuals, as shares of a constraint's spread: the one aimed for, and the one accepted."""
RANK = 1e-5
CLIMBS = 6
LENGTHS = 4.0 ** np.arange(1, -9, -1)


@runtime_checkable
class WithJacobian(Protocol):
    """Constraints that know their derivatives. Others take differences."""

    def __call__(self, points: Array) -> Array: ...

    def jacobian(self, points: Array) -> Array:
        """[constraint, parameter, point]."""


class NotSharp(ValueError):
    """The constraints hold throughout a region, which is `everywhere` or only a part."""

    def __init__(self, everywhere: bool) -> None:
        where = "for every parameter value" if everywhere else "throughout a region of values"
        super().__init__(f"the claim holds {where}, so it is not a sharp claim")
        self.everywhere = everywhere


class Surface:
    """`constraints` gives [constraint, point]. `typical` are equally weighted posterior draws."""

    def __init__(self, constraints: Function, typical: Array) -> None:
        self.constraints = constraints
        self.centre = typical.mean(axis=1, keepdims=True)
        spread = typical.std(axis=1, keepdims=True)
        scaled = (typical - self.centre) / np.where(spread > 0, spread, 1)
        axes, widths, _ = np.linalg.svd(scaled / np.sqrt(typical.shape[1]), full_matrices=False)
        if len(widths) < len(typical) or widths[-1] < 1e-10:
            raise ValueError(
                "the draws do not vary in every direction. Give the free parameters only: "
                "of shares that sum to 1, leave out the last"
            )
        self.root = spread * axes * widths
        self.scales = np.array([_scale(row[np.isfinite(row)]) for row in constraints(typical)])
        if len(self.scales) and not self.scales.any():
            raise NotSharp(everywhere=True)

    def nearest(self, points: Array) -> Array:
        """A point of the surface near each of these; NaN where none was reached."""
        return self._plain(self._project(self._white(points)))

    def highest(self, function: Function, starts: Array) -> tuple[Array, float] | None:
        """The best of several climbs, and its height. None if no start leads to the surface."""

        def height(white: Array) -> Array:
            heights, reached = np.full(white.shape[1], -np.inf), np.isfinite(white).all(axis=0)
            if reached.any():
                heights[reached] = function(self._plain(white[:, reached]))
            return np.where(np.isnan(heights), -np.inf, heights)

        white = self._project(self._white(starts))
        white = white[:, np.isfinite(white).all(axis=0)]
        if not white.size:
            return None
        heights, chosen = height(white), list[int]()
        for index in np.argsort(-heights):
            apart = ((white[:, chosen] - white[:, [index]]) ** 2).sum(axis=0) > len(white)
            if len(chosen) < CLIMBS and apart.all():
                chosen.append(index)
        tops = [self._climb(height, white[:, index], heights[index]) for index in chosen]
        top, best = self._polish(height, *max(tops, key=lambda found: found[1]))
        return self._plain(top[:, None])[:, 0], float(best)

    def rank(self, point: Array) -> int:
        """How many dimensions the constraints remove there: a repeated one counts once."""
        white = self._white(point[:, None])
        rows = self._jacobians(white)[0]
        # At the very edge of a range a constraint is level. Its direction shows further in.
        for inward in (0.5 * white, 0.1 * white + 0.1):
            level = ~rows.any(axis=1, keepdims=True)
            rows = np.where(level, self._jacobians(inward)[0], rows)
        return max(1, int(np.linalg.matrix_rank(_unit(rows)[0], tol=RANK)))

    def _white(self, points: Array) -> Array:
        """Points in whitened coordinates."""
        return np.linalg.solve(self.root, points - self.centre)

    def _plain(self, white: Array) -> Array:
        """Whitened points as parameter values again."""
        return np.asarray(self.centre + self.root @ white)

    def _residuals(self, white: Array) -> Array:
        binding = self.scales > 0
        return np.asarray(
            self.constraints(self._plain(white))[binding] / self.scales[binding, None]
        )

    def _jacobians(self, white: Array) -> Array:
        """Of the residuals: [point, constraint, coordinate]."""
        if not isinstance(self.constraints, WithJacobian):
            return _slopes(self._residuals, white)
        binding = self.scales > 0
        rows = self.constraints.jacobian(self._plain(white))[binding].transpose(2, 0, 1)
        return np.asarray(rows @ self.root / self.scales[binding, None])

    def _project(self, white: Array) -> Array:
        """Gauss-Newton steps, each within a radius that grows while they succeed."""
        white, residuals = white.copy(), self._residuals(white)
        misses = np.linalg.norm(residuals, axis=0)
        radii = 1 + np.arange(len(misses)) * 0.618 % 1
        for _ in range(120):
            if not len(active := np.flatnonzero((misses > EXACT) & (radii > 1e-9))):
                break
            rows, sizes = _unit(self._jacobians(white[:, active]))
            wanted = np.nan_to_num(residuals[:, active].T[..., None] / sizes)
            steps = (np.linalg.pinv(rows, RANK) @ wanted)[..., 0].T
            lengths = np.linalg.norm(steps, axis=0)
            taken = np.fmin(lengths, radii[active])
            tried = white[:, active] - np.nan_to_num(steps * taken / lengths)
            left = self._residuals(tried)
            better = np.linalg.norm(left, axis=0) < misses[active]
            white[:, active[better]], residuals[:, active[better]] = (
                tried[:, better],
                left[:, better],
            )
            misses = np.linalg.norm(residuals, axis=0)
            radii[active] = np.where(better, 2 * taken, taken / 8)
        return np.where(misses <= NEAR, white, np.nan)

    def _along(self, white: Array) -> Array:
        """The matrix that keeps only the part of a step that lies along the surface."""
        rows = _unit(self._jacobians(white[:, None])[0])[0]
        return np.asarray(np.eye(len(white)) - np.linalg.pinv(rows, RANK) @ rows)

    def _climb(self, height: Function, white: Array, best: float) -> tuple[Array, float]:
        """BFGS along the surface. Every length of step is tried at once, and brought back to it."""
        identity = np.eye(len(white))
        inverse, moved, before = identity, np.zeros(len(white)), np.zeros(len(white))
        for _ in range(60 + 4 * len(white) if np.isfinite(best) else 0):
            along = self._along(white)
            slope = along @ _slopes(lambda at: height(at)[None], white[:, None])[0, 0]
            if (bend := moved @ (before - slope)) > 1e-14:
                turn = identity - np.outer(moved, before - slope) / bend
                inverse = turn @ inverse @ turn.T + np.outer(moved, moved) / bend
            step = along @ inverse @ slope
            step /= max(1, np.linalg.norm(step) / (1 + np.linalg.norm(white)))
            tried = self._project(white[:, None] + step[:, None] * LENGTHS)
            heights = height(tried)
            index = heights.argmax()
            if not heights[index] > best + 1e-9:
                break
            moved, before = tried[:, index] - white, slope
            white, best = tried[:, index], heights[index]
        return white, best

    def _polish(self, height: Function, white: Array, best: float) -> tuple[Array, float]:
        """Random steps, which slide along the walls and creases at which slopes mislead."""
        rng, radius = np.random.default_rng(0), 0.3
        for _ in range(200 if np.isfinite(best) else 0):
            steps = self._along(white) @ rng.standard_normal((len(white), 32))
            tried = self._project(white[:, None] + radius * steps)
            heights = height(tried)
            if heights.max() > best + 1e-7:
                white, best, radius = tried[:, heights.argmax()], heights.max(), 1.5 * radius
            elif (radius := radius / 3) < 1e-5:
                break
        return white, best


def _scale(values: Array) -> float:
    """A constraint's spread over the draws; 0 if it is an identity, met but for rounding."""
    if not len(values):
        return 1.0
    if (values == 0).mean() > 0.02:
        if np.abs(values).max() > 1e-9:
            raise NotSharp(everywhere=False)
        return 0.0
    deviations = np.abs(values - np.median(values))
    return float(np.median(deviations) or deviations.max() or abs(values[0]))


def _slopes(function: Function, white: Array) -> Array:
    """[point, row, coordinate], by differences."""
    points = STENCIL.around(white)
    values = function(points.reshape(len(white), -1))
    return STENCIL.slopes(values.reshape(len(values), *points.shape[1:]), 1).transpose(2, 0, 1)


def _unit(rows: Array) -> tuple[Array, Array]:
    """Rows of length 1, and what each was divided by."""
    sizes = np.linalg.norm(rows, axis=-1, keepdims=True)
    sizes = np.where(sizes > 0, sizes, np.inf)
    return rows / sizes, sizes
