"""Undo rounding, so that distances between tied readings mean something."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from infoyield.arrays import Array

WINDOW = 8
"""A value's step is the least gap among so many distinct values on either side of it."""


def steps(column: Array) -> Array:
    """The step to which each value seems to be rounded; 0 if nothing is tied, or everything is.

    It is judged locally, since rounding to significant digits has steps of many sizes. Values
    that differ only by the error of arithmetic, as after subtracting a blank, are tied.
    """
    order = np.argsort(column)
    ordered = column[order]
    gaps, sizes = np.diff(ordered), np.abs(ordered[1:])
    apart = gaps > np.maximum(4 * np.spacing(sizes), 1e-9 * np.minimum(sizes, np.ptp(column)))
    found = np.zeros(len(column))
    if apart.any() and not apart.all():
        padded = np.pad(gaps[apart], WINDOW, constant_values=np.inf)
        least = sliding_window_view(padded, 2 * WINDOW).min(axis=1)
        found[order] = least[np.concatenate([[0], np.cumsum(apart)])]
    return found


def spread(points: Array, widths: Array, cells: Array) -> Array:
    """Each of [point, variable] moved at random within its step. The moves are the same on every
    call, and do not depend on the order of the rows."""
    if not widths.any():
        return points
    shifts = np.empty(points.shape)
    shifts[np.lexsort([*points.T, cells])] = np.random.default_rng(0).random(points.shape) - 0.5
    return np.asarray(points + shifts * widths)
