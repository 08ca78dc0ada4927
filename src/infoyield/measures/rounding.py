"""Undo rounding, so that distances between tied readings mean something."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from infoyield.arrays import Array

WINDOW = 8
CROWDED = 3


def intervals(points: Array) -> tuple[Array, Array]:
    """For each of [point, variable], the centre and width of the range that was rounded to it.
    The width is 0 in a column where nothing is tied, or everything is."""
    below, above = np.stack([_steps(column) for column in points.T], axis=-1)
    return points + (above - below) / 4, (below + above) / 2


def _steps(column: Array) -> Array:
    """The step of the rounding below and above each value.

    It is judged locally, since rounding to significant digits has steps of many sizes. A gap is a
    step if it matches the next and lies between CROWDED values; elsewhere the least gap in a
    WINDOW on either side is. Values that differ only by the error of arithmetic, as after
    subtracting a blank, are tied.
    """
    order = np.argsort(column)
    ordered = column[order]
    gaps, sizes = np.diff(ordered), np.abs(ordered[1:])
    apart = gaps > np.maximum(4 * np.spacing(sizes), 1e-9 * np.minimum(sizes, np.ptp(column)))
    found = np.zeros((2, len(column)))
    if apart.all() or not apart.any():
        return found
    gaps, distinct = gaps[apart], np.concatenate([[0], np.cumsum(apart)])
    padded = np.pad(gaps, WINDOW, constant_values=np.inf)
    least = sliding_window_view(padded, 2 * WINDOW + 1).min(axis=1)
    crowded = np.bincount(distinct) >= CROWDED
    matched = np.pad(np.isclose(gaps[1:], gaps[:-1], rtol=1e-3, atol=0), 1)
    regular = (matched[1:] | matched[:-1]) & crowded[1:] & crowded[:-1]
    steps = np.pad(np.where(regular, gaps, least), 1, mode="edge")
    found[:, order] = steps[distinct], steps[distinct + 1]
    return found


def spread(centres: Array, widths: Array, cells: Array) -> Array:
    """Each of [point, variable] moved at random within its interval. The moves are the same on
    every call, and do not depend on the order of the rows."""
    if not widths.any():
        return centres
    shifts = np.empty(centres.shape)
    shifts[np.lexsort([*centres.T, cells])] = np.random.default_rng(0).random(centres.shape) - 0.5
    return np.asarray(centres + shifts * widths)
