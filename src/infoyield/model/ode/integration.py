"""MERGED

`Courses`: the solutions of many cases, which can be read at any time, and their `Log`.

Solve many cases side by side, each with steps of its own.

A case's steps depend on nothing but its own values. So its error is its own, a failure spoils no
other case, and nearby values give nearby steps, which keeps finite differences smooth.

Linear equations leap from switch to switch. Other cases take the cheap explicit method, and now and
then try the implicit one. They keep to that for as long as it takes steps which the explicit one
could not.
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


@dataclass(frozen=True)
class Knots:
    """Where steps began. `places` are case + 1j * time, `states` and `peaks` are [state, knot],
    and `methods` are positions in METHODS."""

    places: Array
    states: Array
    peaks: Array
    methods: Array

    @property
    def columns(self) -> tuple[Array, ...]:
        return self.places, self.states, self.peaks, self.methods

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(column.nbytes for column in self.columns)

    def only(self, positions: Array) -> "Knots":
        return Knots(*(column.take(positions, axis=-1) for column in self.columns))


class StepLog:
    """The steps taken so far. Long courses would fill the memory, so they keep only the steps that
    hold a reading: one of these `cases` at its own of the `times`."""

    def __init__(self, states: int, cases: Array, times: Array) -> None:
        none = np.zeros((states, 0))
        self._parts = [(Knots(np.zeros(0, complex), none, none, np.zeros(0, "i1")), np.zeros(0))]
        self._cases, self._times, self._size = cases, times, 0
        self.readings: Array | None = None
        """As places, in order, once other steps are no longer kept."""

    def add(self, knots: Knots, until: Array) -> None:
        self._size += knots.size
        if self.readings is None and self._size > MOST_LOGGED:
            self.readings = np.sort(self._cases + 1j * np.nan_to_num(self._times))
            self._parts = [self._needed(*part) for part in self._parts]
        if len((part := self._needed(knots, until))[1]):
            self._parts.append(part)

    def in_order(self) -> Knots:
        columns = zip(*(knots.columns for knots, _ in self._parts), strict=True)
        knots = Knots(*(np.concatenate(column, axis=-1) for column in columns))
        return knots.only(np.argsort(knots.places.real, kind="stable"))

    def _needed(self, knots: Knots, until: Array) -> tuple[Knots, Array]:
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
    knots: Knots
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
        for index, method in enumerate(STEPPERS):
            chosen = self.knots.methods[before] == index
            readings, origins = solved[chosen], before[chosen]
            for part in blocks(len(readings), len(found), BLOCK // 4):
                knots = self.knots.only(origins[part])
                found[:, readings[part]] = self._read(method, knots, times[readings[part]])
        return _at_most_full(start, found)

    def _read(self, method: Stepper, knots: Knots, times: Array) -> Array:
        cases, begun = knots.places.real.astype(int), knots.places.imag
        constants = {name: values[cases] for name, values in self.constants.items()}
        step = TrialStep(self.rates, constants, begun, times - begun, knots.states, knots.peaks)
        return _above_nothing(step, method(step)[0])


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


@dataclass
class _Front:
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

    def only(self, kept: Array) -> "_Front":
        return _Front(*(getattr(self, f.name).compress(kept, axis=-1) for f in fields(self)))

    @staticmethod
    def join(parts: list["_Front"]) -> "_Front":
        columns = ([getattr(part, field.name) for part in parts] for field in fields(_Front))
        return _Front(*(np.concatenate(column, axis=-1) for column in columns))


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
    march = _March(rates, constants, pulses, end, horizon, log, np.zeros(count), is_spent)
    stop = march.next_stop(cases, time, constants)
    front = _Front(cases, time, stop, pace, pace / 4, start, np.abs(start), tries)
    front = front.only(np.isfinite(start + slopes).all(axis=0) & ~is_spent)
    if rates.is_linear:
        front = march.spell(front, matrix_exponential, FIRST_TRIES + FURTHER_TRIES)
    while len(front.cases):
        for method, most in SPELLS:
            front = march.spell(front, method, most)
    ends = march.reached, march.is_spent
    return Trajectories(rates, constants, start, log.in_order(), horizon, log.readings, *ends)


@dataclass(frozen=True)
class _March:
    rates: Rates
    constants: Constants
    pulses: Pulses
    end: float
    horizon: float
    log: StepLog
    reached: Array
    is_spent: Array

    def spell(self, front: _Front, method: Stepper, most: int) -> _Front:
        """Step for a while by one method. Returns the cases that have neither ended nor failed."""
        waiting = []
        for _ in range(most):
            if not len(front.cases):
                break
            wants_other = (
                self._leap(front) if method is matrix_exponential else self._try(front, method)
            )
            is_spent = front.tries >= FIRST_TRIES + FURTHER_TRIES / self.end * front.time
            is_stuck = ~(front.length > 1e-15 * front.time + 1e-60 * front.pace)
            is_over = is_spent | is_stuck | (front.time >= self.horizon)
            if (is_over | wants_other).any():
                self.reached[front.cases], self.is_spent[front.cases] = front.time, is_spent
                waiting.append(front.only(wants_other & ~is_over))
                front = front.only(~(is_over | wants_other))
        return _Front.join([*waiting, front])

    def next_stop(self, cases: Array, time: Array, constants: Constants) -> Array:
        switch = self.rates.next_switch(time, self.end, constants)
        return np.asarray(np.minimum(switch, self.pulses.stops.after(cases, time)))

    def _leap(self, front: _Front) -> Array:
        """Take each case to its next switch. Returns which cases need another method."""
        step = self._step(front, front.stop)
        after, errors = matrix_exponential(step)
        kept = np.isfinite(after + errors).all(axis=0)
        self._advance(front, step, matrix_exponential, kept, front.stop, after)
        return np.asarray(~kept)

    def _try(self, front: _Front, method: Stepper) -> Array:
        """Try one step for each case, keep it if it is precise enough, and choose the next.
        Returns which cases would do better by the other method."""
        longest = self.pulses.longest_step
        wanted = np.minimum(front.length, longest)
        arrives = front.time + 1.01 * wanted >= front.stop
        until = np.where(arrives, front.stop, front.time + wanted)
        step = self._step(front, until)
        after, excess = _judged(step, method, front.shortest)
        kept, growth = excess <= 1, np.clip(0.8 * excess ** (-1 / 8), 0.1, 6)
        if self.rates.switches.thresholds:
            crosses, most = _crossings(step, after, front.shortest)
            kept, growth = kept & (most >= 1), np.minimum(growth, most)
            front.tries = front.tries + CROSSING * (kept & crosses)
        if self.pulses.may_follow_states:
            most = self._clear_of_pulses(front, step, after, kept)
            kept, growth = kept & (most >= 1), np.minimum(growth, most)
        self._advance(front, step, method, kept, until, after)
        front.length = np.maximum(growth * step.length, np.where(kept & arrives, wanted, 0))
        if method is dormand_prince:
            return np.asarray((excess > 1) & (front.length <= front.shortest))
        return np.asarray(kept & ~_is_stiff(step, np.minimum(front.length, longest)))

    def _clear_of_pulses(self, front: _Front, step: TrialStep, after: Array, kept: Array) -> Array:
        """The share of each step that would end it on the first pulse it passed; or infinite."""
        asked, shares = (
            np.flatnonzero(kept & (step.length > front.shortest)),
            np.full(len(kept), np.inf),
        )
        times, states = _ends(step, after)
        shares[asked] = self.pulses.first_passed(
            front.cases[asked], times[:, asked], states[..., asked]
        )
        return np.where(shares < 1, shares.clip(front.shortest / 2 / step.length, 0.9), np.inf)

    def _step(self, front: _Front, until: Array) -> TrialStep:
        constants = {name: values[front.cases] for name, values in self.constants.items()}
        length, marks = until - front.time, self.pulses.marks[:, front.cases]
        return TrialStep(
            self.rates, constants, front.time, length, front.states, front.peaks, *marks
        )

    def _advance(
        self,
        front: _Front,
        step: TrialStep,
        method: Stepper,
        kept: Array,
        until: Array,
        after: Array,
    ) -> None:
        """Count the try, and move on the cases whose step is `kept`."""
        methods, moved = np.full(len(kept), STEPPERS.index(method), "i1"), np.flatnonzero(kept)
        begun = Knots(front.cases + 1j * front.time, front.states, front.peaks, methods)
        self.log.add(begun.only(moved), until[moved])
        front.time = np.where(kept, until, front.time)
        front.states = np.where(kept, after, front.states)
        front.peaks = np.maximum(front.peaks, np.abs(front.states))
        front.tries = front.tries + 1
        if (arrived := (front.time >= front.stop) & (front.time < self.end)).any():
            following = self.next_stop(front.cases, front.time, step.constants)
            front.stop = np.where(arrived, following, front.stop)
            if np.any(arrived & step.has_pulse):
                is_lost = self.pulses.is_too_sharp(front.time, front.states, step.constants)
                front.tries[arrived & step.has_pulse & is_lost] = FIRST_TRIES + FURTHER_TRIES


def _is_stiff(step: TrialStep, length: Array) -> Array:
    """Whether so long a step would be unstable by the explicit method, or lost in its rounding."""
    is_fast = np.abs(step.jacobian.diagonal().T) * length > STIFF
    is_noisy = 1e-15 * step.terms * length > TOLERANCE * np.abs(step.states)
    return np.asarray((is_fast | is_noisy & (step.states != 0)).any(axis=0))


def _judged(step: TrialStep, method: Stepper, shortest: Array) -> tuple[Array, Array]:
    """The states after a step, and for each case its worst error over what is allowed."""
    after, errors = method(step)
    negligible = TOLERANCE * step.rates.depths * step.peaks + SMALLEST
    if method is extrapolated_euler and (is_shortest := step.length <= shortest).any():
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
