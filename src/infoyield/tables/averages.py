"""Rows that the numbers alone show to be means, whatever their label.

The last row of a setting may equal the mean of those above it by accident, with a chance of about
the rounding over their range. Rows are means only if all such accidents together are implausible.
"""

import math
from collections.abc import Sequence

import numpy as np

from infoyield.arrays import Array
from infoyield.tables.numbers import Digits

IMPLAUSIBLE = 1e-5
PROVES_NOTHING = 0.1
"""A match with more chance than this is no evidence: coarse readings are often evenly spaced."""
MOST_ROWS = 1_000
"""So many rows at the top are tried."""
_PLACES = (-1, -2, -3, 0)
"""Where a mean stands among its readings: last, above an SD and n, or first."""


def rows_of_means(values: Array, settings: Array) -> Array:
    """`settings` numbers each row's experiment. Its rows may stand together in several places."""
    rows = np.flatnonzero(np.isfinite(values))[:MOST_ROWS]
    ordered = rows[np.argsort(settings[rows], kind="stable")]
    for order in (rows, ordered):
        groups = np.split(order, np.flatnonzero(np.diff(settings[order])) + 1)
        for place in _PLACES:
            tried = [(g[place], g[:place] if place else g[1:]) for g in groups if len(g) > 2]
            if found := _matches(values, [pair for pair in tried if len(pair[1]) > 1]):
                return np.sort(found)
    return rows[:0]


def _matches(values: Array, tried: Sequence[tuple[int, Array]]) -> list[int]:
    """Of these rows, each with its readings, those that hold their mean, if that is no accident."""
    near = [
        (row, off, width)
        for row, others in tried
        if (off := abs(values[others].mean() - values[row]))
        < PROVES_NOTHING * (width := np.ptp(values[others]))
    ]
    if not near:
        return []
    readings = values[np.concatenate([others for _, others in tried])]
    digits = Digits.of(readings)
    ties = 1 - len(np.unique(readings)) / len(readings)  # Many digits may hide a small count.
    found, log_chance = [], 0.0
    for row, off, width in near:
        step = digits.steps(values[[row]])[0]
        chance = max(2 * step / width, ties, 0.002)
        if off < 1e-9 * width and Digits.of(values[[row]]).decimals > digits.decimals + 3:
            chance = IMPLAUSIBLE / 100  # No reading is written so finely.
        if off <= 0.7 * step and chance < PROVES_NOTHING:
            found.append(row)
            log_chance += math.log(chance)
    log_chance += math.log(math.comb(len(tried), len(found)))
    return found if 2 * len(found) >= len(tried) and log_chance < math.log(IMPLAUSIBLE) else []
