"""Finite differences, and values that carry their directional derivatives (dual numbers).

    central:  f'(x) = (f(x + h) - f(x - h)) / 2h        forward:  f'(x) = (f(x + h) - f(x)) / h

They are the default for any function whose derivatives are not known. All the points go to the
function in one call. Beside a wall, where one side is undefined, the other side is used, and with
no such side the slope is 0.

Nocedal and Wright (2006), Numerical Optimization, chapter 8.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from infoyield.arrays import Array


@dataclass(frozen=True)
class Stencil:
    """Its points are the centre, a step along each direction and, if central, a step back."""

    step: float
    is_central: bool = True

    def points(self, centre: Array, directions: Array, axis: int) -> Array:
        """`directions` lie along the `axis`, on which `centre` has a length of 1."""
        steps = self.step * directions
        shape = list(np.broadcast_shapes(centre.shape, steps.shape))
        shape[axis] = 1
        back = [centre - steps] if self.is_central else []
        return np.concatenate([np.broadcast_to(centre, shape), centre + steps, *back], axis)

    def around(self, points: Array, directions: Array | None = None) -> Array:
        """From [coordinate, ...] to [coordinate, point of the stencil, ...]. `directions` are
        [coordinate, direction], and by default the coordinates' own."""
        directions = np.eye(len(points)) if directions is None else directions
        spread = np.expand_dims(directions, tuple(range(2, points.ndim + 1)))
        return self.points(points[:, None], spread, 1)

    def slopes(self, values: Array, axis: int) -> Array:
        """From the values at its points, along the `axis`, to the slope in each direction."""
        count = (values.shape[axis] - 1) // (1 + self.is_central)
        here, ahead, behind = np.split(values, [1, 1 + count], axis)
        with np.errstate(all="ignore"):
            slopes = ahead - (behind if self.is_central else here)
            slopes /= self.step * (1 + self.is_central)
            if not (known := np.isfinite(slopes)).all():
                for rise in (ahead - here, here - behind) if self.is_central else ():
                    slopes = np.where(known, slopes, rise / self.step)
                    known = np.isfinite(slopes)
                slopes[~known] = 0
        return np.asarray(slopes)


@dataclass(frozen=True, eq=False)
class Tangents:
    """Named `values`, [..., 1, *shape], and their `slopes` in so many `directions`,
    [..., direction, *shape], for a shape of so many `axes`. A name with no slopes stays as it is.
    The `stencil` serves for functions of the values that have no derivatives of their own."""

    values: Mapping[str, Array]
    slopes: Mapping[str, Array]
    directions: int
    axes: int
    stencil: Stencil
    spans: Mapping[str, slice] = field(default_factory=dict)
    """For a name that is known to move in only some of the directions."""

    @staticmethod
    def of(
        function: Callable[[Array], Mapping[str, Array]],
        points: Array,
        stencil: Stencil,
        directions: Array | None = None,
    ) -> "Tangents":
        """By differences of a function of points, [coordinate, ..., *shape]."""
        count = len(points) if directions is None else directions.shape[1]
        found = function(stencil.around(points, directions))
        return Tangents({}, {}, count, points.ndim - 1, stencil).differenced(found)

    @property
    def axis(self) -> int:
        """That of the directions."""
        return -1 - self.axes

    @cached_property
    def nearby(self) -> dict[str, Array]:
        """The values at the stencil's points."""
        return {
            name: self.stencil.points(value, self.slopes[name], self.axis)
            if name in self.slopes
            else value
            for name, value in self.values.items()
        }

    def differenced(self, found: Mapping[str, Array]) -> "Tangents":
        """Of functions that were evaluated at the `nearby` values."""
        values, slopes = dict(found), {}
        for name, own in found.items():
            if np.ndim(own) > self.axes and own.shape[self.axis] > 1:
                values[name] = own.take([0], self.axis)
                if own.dtype.kind == "f" and (slope := self.stencil.slopes(own, self.axis)).any():
                    slopes[name] = slope
        return self.holding(values, slopes)

    def holding(self, values: Mapping[str, Array], slopes: Mapping[str, Array]) -> "Tangents":
        """Other values, which move in the same directions."""
        return Tangents(values, slopes, self.directions, self.axes, self.stencil)

    def chained(self, partials: Mapping[str, Array]) -> Array:
        """The slopes of a function, from its partial derivatives by some of the names."""
        shapes = {own.shape for name in partials for own in (partials[name], self.slopes[name])}
        total = np.zeros(np.broadcast_shapes(*shapes))
        for name, partial in partials.items():
            part: Any = (..., self.spans.get(name, slice(None)), *[slice(None)] * self.axes)
            total[part] += partial * self.slopes[name][part]
        return total

    def full_slopes(self, name: str, shape: tuple[int, ...]) -> Array:
        """Broadcast to a `shape` that lacks only the axis of the directions."""
        split = len(shape) - self.axes
        whole = (*shape[:split], self.directions, *shape[split:])
        return np.broadcast_to(self.slopes.get(name, np.zeros(())), whole)

    def map(self, change: Callable[[Array], Array], axes: int) -> "Tangents":
        """With the shape picked from or reshaped, to one of so many `axes`."""
        values, slopes = (
            {name: change(own) if np.ndim(own) else own for name, own in table.items()}
            for table in (self.values, self.slopes)
        )
        return replace(self, values=values, slopes=slopes, axes=axes)
