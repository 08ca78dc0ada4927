"""The values that a list or a range stands for, in factors and parameters alike."""

import math
from collections.abc import Sequence

import numpy as np

from infoyield.arrays import Array
from infoyield.errors import refuse
from infoyield.spec.schema import FactorRange, Range
from infoyield.spec.wording import check_label, show

CLEAN_DIGITS = 14
"""Digits past these are the noise of binary arithmetic, as in 0.30000000000000004."""
SHORT_DIGITS = 6


def as_levels(values: Sequence[float | str]) -> Array:
    """All floats (true and false are 1 and 0), or all text."""
    texts = [value for value in values if isinstance(value, str)]
    if 0 < len(texts) < len(values):
        number = next(value for value in values if not isinstance(value, str))
        raise refuse(
            f"the text {show(texts[0])} stands beside the number {number:g}",
            "Write every value as a number without quotes, or every one as text in quotes.",
        )
    for text in texts:
        check_label(text)
    return np.array(values, dtype=str if texts else float)


def check_ends(grid: Range) -> None:
    ends = f"from = {grid.start:g}, to = {grid.to:g}"
    if not 0 < abs(grid.to - grid.start) < math.inf:
        raise refuse(
            f"{ends} is not a usable range",
            "Give two different ends of ordinary size, or list the values, as in [1, 2, 5].",
        )
    if grid.scale == "log" and min(grid.start, grid.to) <= 0:
        raise refuse(
            f"a log scale cannot run {ends}",
            "Keep both ends above 0, or list the values, as in [0, 1, 10, 100].",
        )


def spaced(grid: Range, steps: int) -> Array:
    check_ends(grid)
    if grid.scale == "log":
        values = significant(np.geomspace(grid.start, grid.to, steps), CLEAN_DIGITS)
    else:
        values = np.linspace(grid.start, grid.to, steps)
        values = significant(values, CLEAN_DIGITS, size=np.abs(values).max())
    values[[0, -1]] = grid.start, grid.to
    return values


def settable(factor: FactorRange, steps: int) -> Array:
    """A factor's levels, rounded to its `digits` and then to its `step`."""
    values = spaced(factor, steps)
    if factor.digits:
        values = significant(values, factor.digits)
    if factor.step:
        values = multiples(values, factor.step)
        if not np.isfinite(values).all() or (factor.scale == "log" and not values.all()):
            raise refuse(
                f"step = {factor.step:g} does not suit levels from {factor.start:g} "
                f"to {factor.to:g}",
                "Use a step near the smallest level, or round with digits instead.",
            )
    return values


def shortened(values: Array) -> Array:
    """Levels cut to a length that one would type, unless that would blur their spacing."""
    short = significant(values, SHORT_DIGITS)
    short[[0, -1]] = values[[0, -1]]
    is_close = np.abs(short - values)[1:] <= np.abs(np.diff(values)) / 100
    return short if is_close.all() else values


def multiples(values: Array, step: float) -> Array:
    """The nearest multiple of `step` to each value."""
    with np.errstate(over="ignore"):
        return significant(_nearest(values / step) * step, CLEAN_DIGITS)


def _nearest(values: Array) -> Array:
    """Round halves away from zero, as people do, even if arithmetic left them a little short."""
    size = np.abs(values)
    return np.copysign(np.floor(size + 0.5 + np.minimum(size * 1e-15, 1e-6)), values) + 0.0


def significant(values: Array, digits: int, size: float | None = None) -> Array:
    """Round to significant digits of `size`, which by default is each value's own."""
    with np.errstate(all="ignore"):
        decimals = digits - 1 - np.floor(np.log10(np.abs(values) if size is None else size))
        up, down = 10 ** np.maximum(decimals, 0), 10 ** np.maximum(-decimals, 0)
        rounded = _nearest(values * up / down) * down / up
    return np.where(np.isfinite(rounded), rounded, values)
