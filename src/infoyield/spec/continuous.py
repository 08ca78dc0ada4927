"""The levels of a continuous factor: neat numbers, so close together that none is missed."""

import math

import numpy as np

from infoyield.arrays import Array
from infoyield.errors import refuse
from infoyield.spec.levels import CLEAN_DIGITS, check_ends, multiples, significant
from infoyield.spec.schema import MOST_LEVELS, FactorRange

ACROSS = 2000
CLOSING = 240
"""Points that close in on the low end of a linear scale; about 200 are distinct once neat."""
CLOSEST = 1e-6
"""Their least distance from that end, as a share of the range."""


def fine_levels(factor: FactorRange) -> Array:
    """In rising order. With `digits` or `step`, the values in the range that can be set."""
    check_ends(factor)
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
