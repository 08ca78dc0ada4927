"""The closed form of linear equations: y(t) = exp(A t) y(0), by scaling and squaring.

A Taylor series is summed over a short span, and the result squared. Where states only feed one
another, no terms cancel, so even a state that has all but vanished keeps its precision.

Moler and Van Loan (2003), SIAM Review 45.
"""

import math
from functools import lru_cache

import numpy as np

from infoyield.arrays import Array
from infoyield.model.expressions.graph import Evaluator
from infoyield.model.expressions.subdivision import picked
from infoyield.model.ode.rates import SLACK, SMALLEST, Constants, Rates, at_most_full
from infoyield.model.ode.traced_rates import TracedRates, switch_times

MOST_LIFETIMES = 1e8
"""Of the fastest change, in the whole course. Rounding grows in step with them."""
MOST_LEAPS = 4000
SHORT, TERMS = 0.25, 8
"""The series is summed over so many lifetimes, to so many more terms than there are states."""


def by_leaps(
    rates: Rates, start: Array, constants: Constants, end: float, cases: Array, times: Array
) -> Array:
    """[state, reading], from switch to switch. NaN where that is not precise, or too long a way."""
    found = np.full((len(start), len(times)), np.nan)
    waiting, now, states = np.flatnonzero(times >= 0), np.zeros(start.shape[1]), start
    given = {**constants, "#end": np.full(len(now), end)}
    for _ in range(MOST_LEAPS):
        (stop,) = switch_times(rates)({**given, "#time": now})
        is_due = times[waiting] <= stop[cases[waiting]]
        if len(due := waiting[is_due]):
            own = cases[due]
            spans = times[due] - now[own]
            found[:, due] = in_one_leap(rates, states[:, own], picked(given, own), spans, now[own])
        if not len(waiting := waiting[~is_due]):
            break
        states, now = in_one_leap(rates, states, given, stop - now, now), stop
    return found


def in_one_leap(
    rates: Rates, start: Array, constants: Constants, times: Array, since: Array | float = 0.0
) -> Array:
    """[state, reading], so many `times` after some moment, with no switch on the way. NaN where
    that is not precise.

    A state that has decayed to nothing stays above 0, and so has a logarithm.
    """
    given = {"#end": np.asarray(rates.end), **constants, "#time": np.asarray(since)}
    count, matrix, states = len(start), _coefficients(rates, given, len(times)), start
    if len(matrix) > count:
        states = np.vstack([states, np.ones(len(times))])
    speed = _speed(matrix[:count, :count])
    is_precise = speed * rates.end < MOST_LIFETIMES
    halvings = np.maximum(np.frexp(np.where(is_precise, speed * times / SHORT, 0))[1], 0)
    matrix *= np.ldexp(times, -halvings)
    flow = _series(matrix)
    is_present = np.einsum("ijc,jc->ic", flow[:count], states) > 0
    fewest = halvings.min()
    for done in range(halvings.max()):
        squared = _product(flow, flow)
        flow = squared if done < fewest else np.where(done < halvings, squared, flow)
    after = np.einsum("ijc,jc->ic", flow[:count], states)
    is_gone = is_present & (after >= 0) | (start > 0) & (after > -SLACK * start)
    found = at_most_full(start, np.where(is_gone & (after < SMALLEST), SMALLEST, after))
    return np.where(times == 0, start, np.where(np.isfinite(found) & is_precise, found, np.nan))


def _coefficients(rates: Rates, given: Constants, cases: int) -> Array:
    """[rate, state, case]. Inflows, if there are any, come from a further state that stays at 1."""
    count = len(rates.states)
    matrix = np.zeros((count + 1, count + 1, cases))
    for at, entry in enumerate(_entries(rates)(given)):
        matrix[divmod(at, count + 1)] = entry
    return matrix if matrix[:, -1].any() else matrix[:-1, :-1].copy()


@lru_cache(maxsize=256)
def _entries(rates: Rates) -> Evaluator:
    """Row by row: the Jacobian, and then the rate where all the states are 0."""
    traced = TracedRates(rates)
    zeros = [zero := traced.graph.constant(0)] * len(rates.states)
    origin, entries = traced.held(traced.graph.input("#time"), zeros), []
    for row, inflow in zip(traced.jacobian(origin), traced.slopes(origin, zeros), strict=True):
        entries += [*(row.get(at, zero) for at in range(len(zeros))), inflow]
    return Evaluator(entries)


def _series(matrix: Array) -> Array:
    """The exponential of a small matrix, by Horner's rule."""
    terms = len(matrix) + TERMS
    total = matrix / math.factorial(terms)
    for term in range(terms - 1, -1, -1):
        for index in range(len(matrix)):
            total[index, index] += 1 / math.factorial(term)
        total = _product(matrix, total) if term else total
    return total


def _speed(matrix: Array) -> Array:
    """About the fastest rate of change. Unlike a norm, it does not depend on the states' units."""
    power = sizes = np.abs(matrix)
    speed = power.trace()
    for order in range(2, len(matrix) + 1):
        power = _product(power, sizes)
        speed = np.maximum(speed, power.trace() ** (1 / order))
    return np.asarray(speed)


def _product(left: Array, right: Array) -> Array:
    return np.asarray(np.einsum("ijc,jkc->ikc", left, right))
