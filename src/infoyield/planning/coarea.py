"""The density of a smooth function f of random unknowns, by the co-area formula.

    p(f = y) = integral over the level set {x : f(x) = y} of p(x) / |J(x)|,

where |J| is the product of the nonzero singular values of f's Jacobian (Federer 1959; Diaconis,
Holmes and Shahshahani 2013). Draws of x are moved onto the level set by Levenberg-Marquardt steps,
damped by the residual (Yamashita and Fukushima 2001). Isolated solutions are summed. Otherwise each
draw counts by a normal kernel of the distance that it moved, with the shrinkage of Liu and West
(2001), so that every bandwidth is exact for a linear f of normal unknowns.

Smoothing is over x and never over y, so a detail of f is seen however small it is beside f's range.
Each dimension of f's image multiplies the density by a tiny number. So where images of different
dimensions meet, the lowest takes all the probability, as it does in the limit of exact readings.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from infoyield.arrays import Array, blocks, log

Map = Callable[[Array, Array], Array]
"""Takes points [point, coordinate], and for each the draw that it started from; gives
[point, value]. Coordinates are uncorrelated, with mean 0 and sd 1."""

BANDWIDTHS = np.array([1, 0.7, 0.5, 0.35, 0.22, 0.12, 0.05])
DEFENSIVE = 0.02
"""The share of the widest kernel in every other, for targets that no start is near."""
IDENTICAL = 1e-11
"""Draws do not come this close to a target by chance."""
MOST_STEPS = 40
FLAT = 100
"""A slope below so many times the resolution counts as 0."""


@dataclass(frozen=True)
class Targets:
    """Values of f and the `units` in which to compare them, both [target, value]. Differences
    below `resolution`, in those units, are rounding."""

    values: Array
    units: Array
    resolution: float

    def __getitem__(self, which: Array | slice) -> "Targets":
        return Targets(self.values[which], self.units[which], self.resolution)

    def misses(self, values: Array) -> Array:
        return (values - self.values) / self.units


@dataclass(frozen=True)
class LevelSets:
    """`points`, [target, start, coordinate], came from the draws `origins`, [target, start].

    `log_terms`, [bandwidth, target, start], is -inf where the level set was not reached. A mean
    of its exponentials, weighted by `shares`, is the density.
    """

    points: Array
    origins: Array
    shares: Array
    log_terms: Array

    def log_weights(self, starts: slice) -> Array:
        """From some of the starts alone. Their exponentials sum to the density."""
        shares = self.shares[:, starts]
        scale = self.shares.sum(axis=1) / np.maximum(shares.sum(axis=1), 1e-300)
        return self.log_terms[..., starts] + log(shares * scale[:, None])


def choose_starts(
    values: Array, weights: Array, targets: Targets, barred: Array, offsets: Array
) -> tuple[Array, Array]:
    """Some of the draws for each target, and the probability that each stands for.

    Draws with `values` nearer the target are likelier to be taken; if some are on it, only those
    are. One draw is `barred` for each target, or -1. `offsets`, [target, start], rise from 0 to 1.
    """
    origins, shares = np.empty(offsets.shape, dtype=int), np.empty(offsets.shape)
    favour = 1 / (np.arange(len(values)) + len(values) / 64)
    for part in blocks(len(offsets), values.size, 1 << 18):
        misses = targets[part].misses(values[:, None])
        distances = np.nan_to_num(np.einsum("dtv,dtv->td", misses, misses), nan=np.inf)
        distances[np.arange(len(values)) == barred[part, None]] = np.inf
        order = np.argsort(distances, axis=1)
        distances = np.take_along_axis(distances, order, axis=1)
        on, masses = distances < IDENTICAL**2, weights[order] * (distances < np.inf)
        masses = np.where(on[:, :1], masses * on, masses)
        liking = np.where(on[:, :1], 1.0, favour)
        ends = np.cumsum(masses * liking, axis=1)
        pairs = zip(ends, offsets[part], strict=True)
        ranks = np.array([np.searchsorted(own, at * own[-1]) for own, at in pairs])
        origins[part] = np.take_along_axis(order, ranks, axis=1)
        own = 1 / np.take_along_axis(liking, ranks, axis=1)
        shares[part] = own * (masses.sum(axis=1) / own.sum(axis=1))[:, None]
    return origins, shares


def level_sets(
    f: Map,
    starts: Array,
    origins: Array,
    shares: Array,
    targets: Targets,
    log_density: Callable[[Array], Array] | None = None,
) -> LevelSets:
    """From `starts`, [target, start, coordinate]. With the unknowns' own `log_density`, at
    [point, coordinate], isolated solutions need no kernel."""
    count, tries, size = starts.shape
    begun, drawn = starts.reshape(count * tries, size), origins.ravel()
    wanted = targets[np.repeat(np.arange(count), tries)]
    points: Array = begun.copy()
    terms: Array = np.full((len(BANDWIDTHS), len(begun)), -np.inf)
    volumes = np.full(len(begun), np.nan)
    for part in blocks(len(begun), (2 * size + 1) * (size + targets.values.shape[1]), 1 << 20):
        points[part], reached = _solve(f, begun[part], drawn[part], wanted[part])
        if len(on := part.start + np.flatnonzero(reached)):
            slopes = jacobians(f, points[on], drawn[on], wanted[on])
            _, widths, axes = np.linalg.svd(slopes, full_matrices=False)
            steep = _is_steep(widths, FLAT * targets.resolution)
            volume = np.log(np.where(steep, widths / targets.resolution, 1)).sum(axis=1)
            before, after = (np.einsum("nad,nd->na", axes, own[on]) for own in (begun, points))
            terms[:, on] = _log_kernels(before, after, steep) - volume
            volumes[on] = np.where(steep.sum(axis=1) == size, volume, np.nan)
    points, terms = points.reshape(starts.shape), terms.reshape(-1, count, tries)
    if log_density and (isolated := ~np.isnan(volumes).reshape(count, tries)).any():
        exact = _log_isolated(points, isolated, shares, log_density) - volumes.reshape(shares.shape)
        terms = np.where(isolated, exact, terms)
    return LevelSets(points, origins, shares, terms)


def jacobians(f: Map, points: Array, origins: Array, targets: Targets) -> Array:
    """By central differences, in the targets' units: [point, value, coordinate]."""
    count, size = points.shape
    if not size:
        return np.zeros((*targets.values.shape, 0))
    step = targets.resolution**0.5
    moved = points + step * np.vstack([np.eye(size), -np.eye(size)])[:, None]
    values = f(moved.reshape(-1, size), np.tile(origins, 2 * size)).reshape(2, size, count, -1)
    rises = (values[0] - values[1]) / targets.units
    # A jump within the step is no slope.
    return np.where(np.abs(rises) < 1e3 * step, rises / (2 * step), 0).transpose(1, 2, 0)


def rank(slopes: Array, flat: float) -> Array:
    """Of each of some Jacobians."""
    return _is_steep(np.linalg.svd(slopes, compute_uv=False), flat).sum(axis=1)


def _is_steep(widths: Array, flat: float) -> Array:
    return widths > flat * np.maximum(widths[:, :1], 1)


def _solve(f: Map, starts: Array, origins: Array, targets: Targets) -> tuple[Array, Array]:
    """Where each start ends, and whether f has its target there."""
    points, active, size = starts.copy(), np.arange(len(starts)), starts.shape[1]
    distances, stalls = np.full(len(starts), np.inf), np.zeros(len(starts), dtype=int)
    for remaining in range(MOST_STEPS, -1, -1):
        misses = targets[active].misses(f(points[active], origins[active]))
        now = np.linalg.norm(misses, axis=1)
        stalls[active] += now > 0.95 * distances[active]
        distances[active] = now
        going = (now > targets.resolution / 10) & (now < 1e100) & (stalls[active] < 3)
        if not (remaining and size and len(active := active[going])):
            break
        slopes = jacobians(f, points[active], origins[active], targets[active])
        squares = slopes.swapaxes(1, 2) @ slopes
        damping = (now[going] / 2) ** 2 + 1e-15 * np.einsum("ndd->n", squares)
        pull = slopes.swapaxes(1, 2) @ misses[going, :, None]
        damped = squares + damping[:, None, None] * np.eye(size)
        points[active] -= np.linalg.solve(damped, pull)[..., 0]
    return points, distances < targets.resolution


def _log_kernels(starts: Array, ends: Array, steep: Array) -> Array:
    """[bandwidth, point], from coordinates [point, axis] of which the `steep` cross the set."""
    widths = BANDWIDTHS[:, None, None]
    gaps = (ends - np.sqrt(1 - widths**2) * starts) / widths
    logs = -((gaps**2 / 2 + np.log(widths * np.sqrt(2 * np.pi))) * steep).sum(axis=2)
    return np.logaddexp(logs + np.log1p(-DEFENSIVE), logs[0] + np.log(DEFENSIVE))


def _log_isolated(
    points: Array, isolated: Array, shares: Array, log_density: Callable[[Array], Array]
) -> Array:
    """The density at each solution, divided among the starts that reached it: [target, start]."""
    gaps = np.zeros((*shares.shape, shares.shape[1]))
    for own in points.transpose(2, 0, 1):
        gaps += (own[:, :, None] - own[:, None]) ** 2
    same = (gaps < 1e-4) & isolated[:, None]
    first = same.argmax(axis=2)
    heights = np.full(shares.shape, -np.inf)
    leading = isolated & (first == np.arange(shares.shape[1]))
    heights[leading] = log_density(points[leading])
    reaching = np.einsum("tab,tb->ta", same, shares)
    return np.take_along_axis(heights, first, axis=1) - np.log(np.maximum(reaching, 1e-300))
