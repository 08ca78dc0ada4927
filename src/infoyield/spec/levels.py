"""The values that a list or a range stands for, in factors and parameters alike.

A continuous factor has levels too: neat numbers, so close together that none is missed.
"""

import math
from collections.abc import Sequence

import numpy as np

from infoyield.arrays import Array
from infoyield.errors import refuse
from infoyield.spec.schema import MOST_LEVELS, FactorRange, Range
from infoyield.spec.wording import check_label, show

CLEAN_DIGITS = 14
"""Digits past these are the noise of binary arithmetic, as in 0.30000000000000004."""
SHORT_DIGITS = 6

ACROSS = 2000
CLOSING = 240
"""Points that close in on the low end of a linear scale; about 200 are distinct once neat."""
CLOSEST = 1e-6
"""Their least distance from that end, as a share of the range."""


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


def spaced(grid: Range, steps: int) -> Array:
    _check_ends(grid)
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


def fine_levels(factor: FactorRange) -> Array:
    """In rising order. With `digits` or `step`, the values in the range that can be set."""
    _check_ends(factor)
    low, high = sorted((factor.start, factor.to))
    if not 1e-100 < high - low < 1e100 or 0 < abs(low) < 1e-100:
        raise refuse(
            f"from = {factor.start:g}, to = {factor.to:g} is too extreme a range to search",
            "Use another unit, or list the values.",
        )
    if factor.digits:
        values = _with_digits(low, high, factor.digits, factor.scale == "log")
        values = multiples(values, factor.step) if factor.step else values
    elif factor.step:
        values = _with_step(low, high, factor.step, factor.scale == "log")
    else:
        inner = _logarithmic(low, high) if factor.scale == "log" else _linear(low, high)
        values = np.concatenate([[low, high], inner])
    values = np.unique(values[(low <= values) & (values <= high)])
    if not len(values):
        raise refuse(
            f"no value from {low:g} to {high:g} can be set with this rounding",
            "Use a smaller step or more digits, or widen the range.",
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


def significant(values: Array, digits: int, size: float | None = None) -> Array:
    """Round to significant digits of `size`, which by default is each value's own."""
    with np.errstate(all="ignore"):
        decimals = digits - 1 - np.floor(np.log10(np.abs(values) if size is None else size))
        up, down = 10 ** np.maximum(decimals, 0), 10 ** np.maximum(-decimals, 0)
        rounded = _nearest(values * up / down) * down / up
    return np.where(np.isfinite(rounded), rounded, values)


def _check_ends(grid: Range) -> None:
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


def _nearest(values: Array) -> Array:
    """Round halves away from zero, as people do, even if arithmetic left them a little short."""
    size = np.abs(values)
    return np.copysign(np.floor(size + 0.5 + np.minimum(size * 1e-15, 1e-6)), values) + 0.0


def _linear(low: float, high: float) -> Array:
    """Multiples of 1, 2 or 5 times a power of ten, so that sums of levels come out round."""
    wanted = (high - low) / ACROSS
    steps = np.array([1, 2, 5, 10]) * 10.0 ** math.floor(math.log10(wanted))
    step = float(steps[np.abs(np.log(steps / wanted)).argmin()])
    closing = significant((high - low) * np.geomspace(CLOSEST, 0.02, CLOSING), 2)
    closing = significant(low + closing, CLEAN_DIGITS, size=max(abs(low), abs(high)))
    return np.concatenate([_with_step(low, high, step, is_log=False), closing])


def _logarithmic(low: float, high: float) -> Array:
    """With the fewest digits that keep most of the levels apart."""
    exact = np.geomspace(low, high, ACROSS + 1)
    for digits in range(2, CLEAN_DIGITS):
        if len(np.unique(values := significant(exact, digits))) > 0.75 * ACROSS:
            break
    return values


def _with_step(low: float, high: float, step: float, is_log: bool) -> Array:
    if (high - low) / step < MOST_LEVELS - 1:
        values = step * (np.floor(low / step) + np.arange((high - low) / step + 2))
    else:
        values = _thinned(low, high, is_log, step)
    return multiples(values, step)


def _with_digits(low: float, high: float, digits: int, is_log: bool) -> Array:
    """Towards 0 there is no end to such values, so they stop at CLOSEST of the range."""
    least = min(abs(low), abs(high)) if low * high > 0 else CLOSEST * (high - low)
    parts, count = [np.zeros(1)], 1
    for sign, most in ((1, high), (-1, -low)):
        if most < least:
            continue
        for power in range(math.floor(math.log10(least)), math.floor(math.log10(most)) + 1):
            unit = 10.0 ** (power + 1 - digits)
            first = max(10 ** (digits - 1), math.floor(least / unit))
            last = min(10**digits, math.ceil(most / unit) + 1)
            if (count := count + last - first) > MOST_LEVELS:
                thinned = _thinned(low, high, is_log, max(abs(low), abs(high)) / 10 ** (digits - 1))
                return significant(thinned, digits)
            parts.append(sign * unit * np.arange(first, last))
    return significant(np.concatenate(parts), digits)


def _thinned(low: float, high: float, is_log: bool, step: float) -> Array:
    """Within the limit of levels. Where an end would round outwards, a step inside stands in."""
    even = (np.geomspace if is_log else np.linspace)(low, high, MOST_LEVELS - 2)
    return np.concatenate([even, [low + step / 2, high - step / 2]])
