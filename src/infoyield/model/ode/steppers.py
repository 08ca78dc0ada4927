"""Three ways to take one step of y' = f(t, y), for many cases that each have their own step length.

- `dormand_prince`: the explicit Runge-Kutta pair DOP853, with a floor under its error estimate.
  Hairer, Norsett and Wanner (1993), Solving Ordinary Differential Equations I.
- `extrapolated_euler`: the linearly implicit Euler method, (I - h J) dy = h f, with 1 to 8 substeps
  extrapolated to h = 0, as in SEULEX but at a fixed order. J is by forward differences.
  Hairer and Wanner (1996), Solving Ordinary Differential Equations II, section IV.9.
- `matrix_exponential`: exp(A h) y for linear equations, by a Taylor series with scaling and
  squaring. Moler and Van Loan (2003), SIAM Review 45.

Each is a `Stepper`, which is all that `integration` knows of it. SciPy's solvers would give all the
cases one step length, so that each paid for the sharp turns of all the others.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from infoyield.arrays import Array
from infoyield.model.ode.rates import INSIDE, SLACK, SMALLEST, Constants, Rates

SUBSTEPS = np.arange(1, 9)
"""The numbers of implicit steps whose results are extrapolated to infinitely many."""
CAUTION = 5e-5
"""The explicit method's own estimate of its error can vanish by chance, and among thousands of
cases it does. So the error counts as at least this share of that of a method of order 3."""
PULSE_CAUTION = 1e-3
"""The same where a step may hold the whole flank of a pulse."""
NUDGE = 1e-8
"""The relative change in a state that gives the slopes of the rates."""
ROUNDING = 1e-12
"""About what rounding leaves of the terms of a rate that cancel, once it is extrapolated."""
MOST_NOISE = 1e-13
"""The share of a state's peak that may be put down to rounding."""


MOST_LIFETIMES = 1e8
"""Of the fastest change, in the whole course. Rounding grows in step with them."""
SHORT, TERMS = 0.25, 8
"""The series is summed over so many lifetimes, to so many more terms than there are states."""
HUGE = 2.0**200
"""A state so large that the terms of a rate which lack it vanish in rounding."""


@dataclass(frozen=True)
class TrialStep:
    """`states` and `peaks`, the greatest sizes so far, are [state, case]. Two masks mark the cases
    whose rates have a narrow pulse in time, and those that may have any."""

    rates: Rates
    constants: Constants
    time: Array
    length: Array
    states: Array
    peaks: Array
    has_pulse: Array | bool = False
    may_pulse: Array | bool = False

    def moment(self, share: Array | float) -> Array:
        """The time at a share of the way."""
        return self._inside[0] + share * self._inside[1]

    def slopes(self, share: Array | float, states: Array) -> Array:
        """The rates at a share of the way. A root of a state that has overshot 0 by a negligible
        amount is taken at 0."""
        time = self.moment(share)
        found = self.rates.at(time, states, self.held)
        if np.isnan(found).any():
            least = -10 * SLACK * (self.peaks if states.ndim == 2 else self.peaks[:, None])
            mended = np.where((states < 0) & (states >= least), 0, states)
            found = np.where(np.isnan(found), self.rates.at(time, mended, self.held), found)
        return found

    @cached_property
    def held(self) -> Constants:
        return self.rates.held(self.time, self.states, self.constants)

    @cached_property
    def first_slopes(self) -> Array:
        return self.slopes(0.0, self.states)

    @cached_property
    def jacobian(self) -> Array:
        """[rate, state, case]."""
        here = self.first_slopes
        nudges = NUDGE * np.where(self.states == 0, self.length * here, self.states) + SMALLEST
        moved = self.states[:, None] + np.eye(len(here))[:, :, None] * nudges
        slopes = (self.slopes(0.0, moved) - here[:, None]) / nudges
        return np.where(np.isfinite(slopes), slopes, 0)

    @cached_property
    def terms(self) -> Array:
        """About the size of the terms of each rate, which may be far above their sum."""
        return np.asarray(np.einsum("ijc,jc->ic", np.abs(self.jacobian), np.abs(self.states)))

    @cached_property
    def _inside(self) -> tuple[Array, Array]:
        margin = np.minimum(INSIDE * (self.time + self.length), self.length / 2)
        return self.time + margin, self.length - 2 * margin


Stepper = Callable[[TrialStep], tuple[Array, Array]]
"""Gives the states after a step, and the size of their errors: each broadcasts to [state, case]."""


def dormand_prince(step: TrialStep) -> tuple[Array, Array]:
    """Dormand and Prince's method of order 8, with SciPy's coefficients."""
    from scipy.integrate import DOP853

    shape, count = step.states.shape, DOP853.n_stages
    stages = np.empty((count, step.states.size))
    for index, (weights, share) in enumerate(zip(DOP853.A, DOP853.C, strict=True)):
        states = step.states + (weights[:index] @ stages[:index]).reshape(shape)
        np.multiply(step.slopes(share, states), step.length, out=stages[index].reshape(shape))
    sums = np.stack([DOP853.B, DOP853.E5[:count], DOP853.E3[:count]]) @ stages
    change, fifth, third = sums.reshape(3, *shape)
    error = np.abs(fifth) / np.sqrt(1 + 0.01 * np.square(third / (np.abs(fifth) + 1e-305)))
    caution = np.where(step.has_pulse, PULSE_CAUTION, CAUTION)
    return step.states + change, np.maximum(error, caution * np.abs(third))


def extrapolated_euler(step: TrialStep) -> tuple[Array, Array]:
    """Linearly implicit Euler steps, extrapolated. However stiff the rates, it is stable."""
    states, jacobian = step.states[:, None], step.jacobian
    unit = np.eye(len(states))[:, :, None, None]
    inverses = _inverted(unit * (SUBSTEPS[:, None] / step.length) - jacobian[:, :, None])
    changes = np.zeros((len(states), len(SUBSTEPS), len(step.time)))
    for taken in range(SUBSTEPS[-1]):
        going = slice(int(np.searchsorted(SUBSTEPS, taken, side="right")), None)
        slopes = step.slopes((taken + 1) / SUBSTEPS[going, None], states + changes[:, going])
        if not taken:  # a jump early in the step shows nowhere else
            missed = _extrapolation()[0] @ (slopes - step.first_slopes[:, None])
        changes[:, going] += np.einsum("ijkc,jkc->ikc", inverses[:, :, going], slopes)
    change, error = (_extrapolation() @ changes).swapaxes(0, 1)
    error = np.abs(error) + np.abs(np.einsum("ijc,jc->ic", inverses[:, :, -1], missed))
    if np.any(step.may_pulse):
        late = np.einsum("ijc,jc->ic", inverses[:, :, -1], _late_rise(step, change))
        error = np.where(step.may_pulse, error + np.abs(late), error)
    noise = ROUNDING * np.einsum("ijc,jc->ic", np.abs(inverses[:, :, 0]), step.terms)
    return step.states + change, np.maximum(error - np.fmin(noise, MOST_NOISE * step.peaks), 0)


def _late_rise(step: TrialStep, change: Array) -> Array:
    """How far the rates at the end are from where they were heading. Extrapolation would take a
    rise within the last substep for that substep's error, and remove it."""
    shares = np.r_[1, 1 - 1 / SUBSTEPS[1:]][:, None]
    slopes = step.slopes(shares, step.states[:, None] + shares * change[:, None])
    return np.asarray((_extrapolation()[0] - _extrapolation()[1]) @ (slopes - slopes[:, :1]))


def _inverted(matrices: Array) -> Array:
    """Gauss-Jordan elimination, in place, on the first two axes. For many small matrices it is
    far quicker than LAPACK. A poor pivot only spoils a step, which is then taken shorter."""
    for index in range(len(matrices)):
        column = matrices[:, index].copy()
        matrices[:, index], matrices[index, index] = 0, 1
        row = matrices[index] / column[index]
        matrices -= column[:, None] * row
        matrices[index] = row
    return matrices


@cache
def _extrapolation() -> Array:
    """The weights of the results of all the SUBSTEPS, and how they change without the first."""

    def weights(counts: Array) -> Array:
        return np.array([np.prod(n / (n - counts[counts != n])) for n in counts])

    return np.array([weights(SUBSTEPS), weights(SUBSTEPS) - np.r_[0, weights(SUBSTEPS[1:])]])


def matrix_exponential(step: TrialStep) -> tuple[Array, Array]:
    """A `Stepper` with no error but rounding, or an infinite one where that would be too much.

    It sums the series over a short span, and squares the result. Where states only feed one
    another, no terms cancel, so even a state that has all but vanished keeps its precision.
    """
    count = len(step.states)
    matrix, states = _coefficients(step), step.states
    if len(matrix) > count:
        states = np.vstack([states, np.ones(len(step.time))])
    speed = _speed(matrix[:count, :count])
    is_precise = speed * step.rates.end < MOST_LIFETIMES
    halvings = np.maximum(np.frexp(np.where(is_precise, speed * step.length / SHORT, 0))[1], 0)
    matrix *= np.ldexp(step.length, -halvings)
    flow = _series(matrix)
    is_present = np.einsum("ijc,jc->ic", flow[:count], states) > 0
    fewest = halvings.min()
    for done in range(halvings.max()):
        squared = _product(flow, flow)
        flow = squared if done < fewest else np.where(done < halvings, squared, flow)
    after = np.einsum("ijc,jc->ic", flow[:count], states)
    is_gone = is_present & (after >= 0) & (after < SMALLEST)
    return np.where(is_gone, SMALLEST, after), np.where(is_precise, 0, np.inf)[None]


def _coefficients(step: TrialStep) -> Array:
    """[rate, state, case]. Inflows, if there are any, come from a further state that stays at 1."""
    count, cases = step.states.shape
    probes = np.broadcast_to(HUGE * np.eye(count, count + 1)[:, :, None], (count, count + 1, cases))
    found = step.rates.at(step.time, probes, step.held)
    matrix, inflows = (found[:, :-1] - found[:, -1:]) / HUGE, found[:, -1:]
    if not inflows.any():
        return matrix
    return np.concatenate([np.hstack([matrix, inflows]), np.zeros((1, count + 1, cases))])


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
