"""Adaptive step-size control with switching for stiffness, for many cases side by side.

A step is kept if its error e, as a share of the tolerance, is at most 1, and the next is
0.8 e^(-1/8) times as long. A case's steps depend on nothing but its own values. So its error is its
own, a failure spoils no other case, and nearby values give nearby steps, which keeps finite
differences smooth.

Linear equations leap from switch to switch. Other cases take the explicit method, and now and then
try the implicit one, to which they keep while the Jacobian's diagonal shows them to be stiff. There
is no interpolant: a reading is one further step from the start of the step that holds it.
"""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from infoyield.arrays import BLOCK, Array, blocks
from infoyield.model.ode.pulses import Pulses
from infoyield.model.ode.rates import SLACK, SMALLEST, Constants, Rates
from infoyield.model.ode.steppers import (
    Stepper,
    TrialStep,
    dormand_prince,
    extrapolated_euler,
    matrix_exponential,
)

STEPPERS = (dormand_prince, extrapolated_euler, matrix_exponential)
OVERSHOOT = 1e-6
"""A state that rises to 1 may be a probability, so the solver's error must not take it further."""
MOST_LOGGED = 1 << 25
"""Bytes of steps, beyond which only those that hold a reading are kept."""


TOLERANCE = 1e-7
"""Of one step, relative to the size of each state."""
SPELLS = ((dormand_prince, 24), (extrapolated_euler, 72))
"""Each method in turn, with the most tries that it gets."""
STIFF = 2.5
"""A step that is longer than so many lifetimes of some state needs the implicit method."""
FIRST_TRIES, FURTHER_TRIES = 4000, 30_000
"""A case has the first from the start, and earns the others along the course. So a long course may
take many steps, and yet one that would never end is given up early."""
CROSSING = 20
"""The tries that crossing a threshold counts for, so that endless switching ends soon."""
SHORTEST = 1e-10
"""A share of the time. Only so short a step may cross a threshold. It is held only to the peaks of
the states, since no step is precise relative to a state that a jump takes away from 0."""


@dataclass(frozen=True)
class _Knots:
    """Where steps began. `places` are case + 1j * time, `states` and `peaks` are [state, knot],
    and `steppers` are positions in STEPPERS."""

    places: Array
    states: Array
    peaks: Array
    steppers: Array

    @property
    def columns(self) -> tuple[Array, ...]:
        return self.places, self.states, self.peaks, self.steppers

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(column.nbytes for column in self.columns)

    def only(self, positions: Array) -> "_Knots":
        return _Knots(*(column.take(positions, axis=-1) for column in self.columns))


class StepLog:
    """The steps taken so far. Long courses would fill the memory, so they keep only the steps that
    hold a reading: one of these `cases` at its own of the `times`."""

    def __init__(self, states: int, cases: Array, times: Array) -> None:
        none = np.zeros((states, 0))
        self._parts = [(_Knots(np.zeros(0, complex), none, none, np.zeros(0, "i1")), np.zeros(0))]
        self._cases, self._times, self._size = cases, times, 0
        self.readings: Array | None = None
        """As places, in order, once other steps are no longer kept."""

    def add(self, knots: _Knots, until: Array) -> None:
        self._size += knots.size
        if self.readings is None and self._size > MOST_LOGGED:
            self.readings = np.sort(self._cases + 1j * np.nan_to_num(self._times))
            self._parts = [self._needed(*part) for part in self._parts]
        if len((part := self._needed(knots, until))[1]):
            self._parts.append(part)

    def in_order(self) -> _Knots:
        columns = zip(*(knots.columns for knots, _ in self._parts), strict=True)
        knots = _Knots(*(np.concatenate(column, axis=-1) for column in columns))
        return knots.only(np.argsort(knots.places.real, kind="stable"))

    def _needed(self, knots: _Knots, until: Array) -> tuple[_Knots, Array]:
        if self.readings is None:
            return knots, until
        first, last = self.readings.searchsorted(
            [knots.places, knots.places.real + 1j * until], side="right"
        )
        needed = np.flatnonzero(last > first)
        return knots.only(needed), until[needed]


@dataclass(frozen=True)
class Trajectories:
    """They hold every time up to the `horizon`, or else only the `readings`, as places. Each case
    is solved as far as it `reached`, and `is_spent` if it ran out of steps there."""

    rates: Rates
    constants: Constants
    start: Array
    knots: _Knots
    horizon: float
    readings: Array | None
    reached: Array
    is_spent: Array

    @cached_property
    def size(self) -> int:
        """In bytes."""
        return self.knots.size + (0 if self.readings is None else self.readings.nbytes)

    def holds(self, cases: Array, times: Array) -> bool:
        if self.readings is None:
            return not (times > self.horizon).any()
        return bool(np.isin(cases + 1j * np.nan_to_num(times), self.readings).all())

    def at(self, cases: Array, times: Array) -> Array:
        """[state, reading], each by one step from the knot before it. NaN beyond a failure."""
        start = self.start.take(cases, 1)
        found = np.where(times == 0, start, np.nan)
        solved = np.flatnonzero((times > 0) & (times <= self.reached[cases]))
        before = np.searchsorted(self.knots.places, cases[solved] + 1j * times[solved]) - 1
        for index, stepper in enumerate(STEPPERS):
            chosen = self.knots.steppers[before] == index
            readings, origins = solved[chosen], before[chosen]
            for part in blocks(len(readings), len(found), BLOCK // 4):
                knots = self.knots.only(origins[part])
                found[:, readings[part]] = self._read(stepper, knots, times[readings[part]])
        return _at_most_full(start, found)

    def _read(self, stepper: Stepper, knots: _Knots, times: Array) -> Array:
        cases, begun = knots.places.real.astype(int), knots.places.imag
        constants = {name: values[cases] for name, values in self.constants.items()}
        step = TrialStep(self.rates, constants, begun, times - begun, knots.states, knots.peaks)
        return _above_nothing(step, stepper(step)[0])


def solve(
    rates: Rates, start: Array, constants: Constants, end: float, horizon: float, log: StepLog
) -> Trajectories:
    """From `start`, [state, case], at time 0. The steps are those of a course that runs to `end`,
    but none is taken beyond the `horizon`."""
    count = start.shape[1]
    time, tries = np.zeros(count), np.zeros(count, dtype=int)
    slopes = rates.at(np.full(count, 1e-30 * end), start, constants)
    pace = np.fmin.reduce(np.where(start == 0, end, np.abs(start / slopes)), initial=end)
    cases, pulses = np.arange(count), Pulses(rates, constants, count, end)
    is_spent = pulses.stops.is_lost.copy()
    controller = _Controller(rates, constants, pulses, end, horizon, log, np.zeros(count), is_spent)
    stop = controller.next_stop(cases, time, constants)
    active = _Active(cases, time, stop, pace, pace / 4, start, np.abs(start), tries)
    active = active.only(np.isfinite(start + slopes).all(axis=0) & ~is_spent)
    if rates.is_linear:
        active = controller.spell(active, matrix_exponential, FIRST_TRIES + FURTHER_TRIES)
    while len(active.cases):
        for stepper, most in SPELLS:
            active = controller.spell(active, stepper, most)
    ends = controller.reached, controller.is_spent
    return Trajectories(rates, constants, start, log.in_order(), horizon, log.readings, *ends)


def in_one_leap(rates: Rates, start: Array, constants: Constants, times: Array) -> Array:
    """[state, reading], for linear equations with no switch. NaN where that is not precise."""
    step = TrialStep(rates, constants, np.zeros(len(times)), times, start, np.abs(start))
    after, errors = matrix_exponential(step)
    found = _at_most_full(start, _above_nothing(step, after))
    return np.where(times == 0, start, np.where(np.isfinite(found + errors), found, np.nan))


def _above_nothing(step: TrialStep, after: Array) -> Array:
    """A state that has decayed to nothing stays above 0, and so has a logarithm."""
    before = step.states
    is_gone = ((before >= 0) | (after == before)) & (after <= 0) & (after > -SLACK * step.peaks)
    return np.where(is_gone, SMALLEST, after)


def _at_most_full(start: Array, found: Array) -> Array:
    return np.where((start < 1) & (found > 1) & (found < 1 + OVERSHOOT), 1.0, found)


@dataclass
class _Active:
    """The cases still on their way. `stop` is the next switch or pulse, and `pace` the time that
    the states would take to change wholly at their first rates."""

    cases: Array
    time: Array
    stop: Array
    pace: Array
    length: Array
    states: Array
    peaks: Array
    tries: Array

    @property
    def shortest(self) -> Array:
        return SHORTEST * np.maximum(self.time, self.pace)

    def only(self, kept: Array) -> "_Active":
        return _Active(*(getattr(self, f.name).compress(kept, axis=-1) for f in fields(self)))

    @staticmethod
    def join(parts: list["_Active"]) -> "_Active":
        columns = ([getattr(part, field.name) for part in parts] for field in fields(_Active))
        return _Active(*(np.concatenate(column, axis=-1) for column in columns))


@dataclass(frozen=True)
class _Controller:
    rates: Rates
    constants: Constants
    pulses: Pulses
    end: float
    horizon: float
    log: StepLog
    reached: Array
    is_spent: Array

    def spell(self, active: _Active, stepper: Stepper, most: int) -> _Active:
        """Step for a while by one method. Returns the cases that have neither ended nor failed."""
        waiting = []
        for _ in range(most):
            if not len(active.cases):
                break
            wants_other = (
                self._leap(active) if stepper is matrix_exponential else self._try(active, stepper)
            )
            is_spent = active.tries >= FIRST_TRIES + FURTHER_TRIES / self.end * active.time
            is_stuck = ~(active.length > 1e-15 * active.time + 1e-60 * active.pace)
            is_over = is_spent | is_stuck | (active.time >= self.horizon)
            if (is_over | wants_other).any():
                self.reached[active.cases], self.is_spent[active.cases] = active.time, is_spent
                waiting.append(active.only(wants_other & ~is_over))
                active = active.only(~(is_over | wants_other))
        return _Active.join([*waiting, active])

    def next_stop(self, cases: Array, time: Array, constants: Constants) -> Array:
        switch = self.rates.next_switch(time, self.end, constants)
        return np.asarray(np.minimum(switch, self.pulses.stops.after(cases, time)))

    def _leap(self, active: _Active) -> Array:
        """Take each case to its next switch. Returns which cases need another method."""
        step = self._step(active, active.stop)
        after, errors = matrix_exponential(step)
        kept = np.isfinite(after + errors).all(axis=0)
        self._advance(active, step, matrix_exponential, kept, active.stop, after)
        return np.asarray(~kept)

    def _try(self, active: _Active, stepper: Stepper) -> Array:
        """Try one step for each case, keep it if it is precise enough, and choose the next.
        Returns which cases would do better by the other method."""
        longest = self.pulses.longest_step
        wanted = np.minimum(active.length, longest)
        arrives = active.time + 1.01 * wanted >= active.stop
        until = np.where(arrives, active.stop, active.time + wanted)
        step = self._step(active, until)
        after, excess = _judged(step, stepper, active.shortest)
        kept, growth = excess <= 1, np.clip(0.8 * excess ** (-1 / 8), 0.1, 6)
        if self.rates.switches.thresholds:
            crosses, most = _crossings(step, after, active.shortest)
            kept, growth = kept & (most >= 1), np.minimum(growth, most)
            active.tries = active.tries + CROSSING * (kept & crosses)
        if self.pulses.may_follow_states:
            most = self._clear_of_pulses(active, step, after, kept)
            kept, growth = kept & (most >= 1), np.minimum(growth, most)
        self._advance(active, step, stepper, kept, until, after)
        active.length = np.maximum(growth * step.length, np.where(kept & arrives, wanted, 0))
        if stepper is dormand_prince:
            return np.asarray((excess > 1) & (active.length <= active.shortest))
        return np.asarray(kept & ~_is_stiff(step, np.minimum(active.length, longest)))

    def _clear_of_pulses(
        self, active: _Active, step: TrialStep, after: Array, kept: Array
    ) -> Array:
        """The share of each step that would end it on the first pulse it passed; or infinite."""
        asked, shares = (
            np.flatnonzero(kept & (step.length > active.shortest)),
            np.full(len(kept), np.inf),
        )
        times, states = _ends(step, after)
        shares[asked] = self.pulses.first_passed(
            active.cases[asked], times[:, asked], states[..., asked]
        )
        return np.where(shares < 1, shares.clip(active.shortest / 2 / step.length, 0.9), np.inf)

    def _step(self, active: _Active, until: Array) -> TrialStep:
        constants = {name: values[active.cases] for name, values in self.constants.items()}
        length, marks = until - active.time, self.pulses.marks[:, active.cases]
        return TrialStep(
            self.rates, constants, active.time, length, active.states, active.peaks, *marks
        )

    def _advance(
        self,
        active: _Active,
        step: TrialStep,
        stepper: Stepper,
        kept: Array,
        until: Array,
        after: Array,
    ) -> None:
        """Count the try, and move on the cases whose step is `kept`."""
        steppers, moved = np.full(len(kept), STEPPERS.index(stepper), "i1"), np.flatnonzero(kept)
        begun = _Knots(active.cases + 1j * active.time, active.states, active.peaks, steppers)
        self.log.add(begun.only(moved), until[moved])
        active.time = np.where(kept, until, active.time)
        active.states = np.where(kept, after, active.states)
        active.peaks = np.maximum(active.peaks, np.abs(active.states))
        active.tries = active.tries + 1
        if (arrived := (active.time >= active.stop) & (active.time < self.end)).any():
            following = self.next_stop(active.cases, active.time, step.constants)
            active.stop = np.where(arrived, following, active.stop)
            if np.any(arrived & step.has_pulse):
                is_lost = self.pulses.is_too_sharp(active.time, active.states, step.constants)
                active.tries[arrived & step.has_pulse & is_lost] = FIRST_TRIES + FURTHER_TRIES


def _is_stiff(step: TrialStep, length: Array) -> Array:
    """Whether so long a step would be unstable by the explicit method, or lost in its rounding."""
    is_fast = np.abs(step.jacobian.diagonal().T) * length > STIFF
    is_noisy = 1e-15 * step.terms * length > TOLERANCE * np.abs(step.states)
    return np.asarray((is_fast | is_noisy & (step.states != 0)).any(axis=0))


def _judged(step: TrialStep, stepper: Stepper, shortest: Array) -> tuple[Array, Array]:
    """The states after a step, and for each case its worst error over what is allowed."""
    after, errors = stepper(step)
    negligible = TOLERANCE * step.rates.depths * step.peaks + SMALLEST
    if stepper is extrapolated_euler and (is_shortest := step.length <= shortest).any():
        negligible = np.where(is_shortest, SLACK * step.peaks + SMALLEST, negligible)
        errors = np.where(is_shortest & (step.peaks == 0), 0, errors)
    allowed = TOLERANCE * np.maximum(np.abs(step.states), np.abs(after)) + negligible
    excess = np.where(np.isfinite(after + errors), errors / allowed, np.inf).max(axis=0)
    is_gone = (step.states >= 0) & (after < SMALLEST) & (after > -negligible)
    return np.where(is_gone, 0, after), excess


def _ends(step: TrialStep, after: Array) -> tuple[Array, Array]:
    """The times, [end, case], and the states, [state, end, case]."""
    return step.moment(np.array([[0], [1]])), np.stack([step.states, after], axis=1)


def _crossings(step: TrialStep, after: Array, shortest: Array) -> tuple[Array, Array]:
    """Which steps cross a threshold, and the share of its length that would bring each that is too
    long close to it. The share is infinite for the others."""
    share = step.rates.first_crossing(*_ends(step, after), step.held)
    near = np.maximum(np.where(share > 0.9, 0.5, 0.99 * share), shortest / 2 / step.length)
    return share <= 1, np.where((share <= 1) & (step.length > shortest), near, np.inf)
