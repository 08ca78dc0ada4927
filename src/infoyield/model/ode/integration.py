"""Many cases from their starts to their readings, each by steps of its own.

The loops of `control` take the steps. Here they are set going, and given what only interval
analysis can tell when they pause for it: where the next pulse in time lies, and whether a step
passed over a pulse in a state.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from infoyield.arrays import BLOCK, Array, blocks
from infoyield.model.expressions.subdivision import picked
from infoyield.model.ode.control import SHORTEST, loops
from infoyield.model.ode.pulses import Pulses
from infoyield.model.ode.rates import Constants, Rates, at_most_full
from infoyield.model.ode.tape import KnotLog, Loop, places

TOLERANCE = 4e-8
"""Of one step, relative to the size of each state."""
FIRST_TRIES, FURTHER_TRIES = 20_000, 150_000
"""A case has the first from the start, and earns the others along the course. So a long course may
take many steps, and yet one that would never end is given up early."""
MOST_LOGGED = 1 << 26
"""Bytes of steps, beyond which only those that hold a reading are kept. Cases that are solved for
the first time get a small share of it, since most are never asked about again."""


@dataclass(frozen=True)
class Knots:
    """Where steps began. `places` are case + 1j * time, in order. The `columns`, [knot, column],
    are the time, the states, their peaks so far, and two to spare."""

    places: Array
    columns: Array


@dataclass(frozen=True)
class Trajectories:
    """They hold every time up to the `horizon`, or else only the `readings`, as places.

    Each case is solved as far as it `reached`, where its states are `final`. There
    it `is_spent` if it ran out of steps, or some triggers `fired`, [trigger, case].
    """

    reading: Loop
    given: Constants
    start: Array
    knots: Knots
    horizon: float
    readings: Array | None
    reached: Array
    final: Array
    is_spent: Array
    fired: Array

    @cached_property
    def size(self) -> int:
        """In bytes."""
        kept = self.knots.places, self.knots.columns, self.readings, *self.given.values()
        return sum(array.nbytes for array in kept if array is not None)

    def holds(self, cases: Array, times: Array) -> bool:
        if self.readings is None:
            return not (times > self.horizon).any()
        asked = places(cases, np.fmax(times, 0))
        return bool((self.readings[self.readings.searchsorted(asked)] == asked).all())

    def at(self, cases: Array, times: Array) -> Array:
        """[state, reading], each by one step from the knot before it. NaN beyond a failure."""
        start, count = self.start.take(cases, 1), len(self.start)
        found = np.where(times == 0, start, np.nan)
        solved = np.flatnonzero((times > 0) & (times <= self.reached[cases]))
        for part in blocks(len(solved), count, 8 * BLOCK):
            own, until = cases[solved[part]], times[solved[part]]
            table = self.knots.columns.take(
                self.knots.places.searchsorted(places(own, until)) - 1, 0
            )
            table[:, -2] = until
            self.reading.run(table, np.arange(len(table)), self.given, own)
            found[:, solved[part]] = table[:, 1 : 1 + count].T
        return at_most_full(start, found)


def solve(
    rates: Rates,
    start: Array,
    constants: Constants,
    end: float,
    cases: Array,
    times: Array,
    again: bool = False,
) -> Trajectories:
    """From `start`, [state, case], at time 0, so that these `cases` can be read, each at
    its own of the `times`.

    The steps are those of a course that runs to `end`, but none is taken beyond the latest reading,
    or once a trigger has fired. Cases that are solved `again` are made ready for any reading.
    """
    count, width = start.shape[1], 1 + 2 * len(start)
    pulses = Pulses(rates, constants, count, end)
    horizon = end if again else float(np.fmax.reduce(times, initial=0.0))
    settings = {
        "#end": end,
        "#horizon": horizon,
        "#longest": pulses.longest_step,
        "#tolerance": TOLERANCE,
        "#first tries": FIRST_TRIES,
        "#further tries": FURTHER_TRIES / end,
    }
    given = {**constants, **{name: np.full(count, a, float) for name, a in settings.items()}}
    given |= pulses.suspicions if pulses.may_follow_states else {}
    course = _Progress(pulses, start, given)
    marks = np.append(np.sort(places(cases, np.fmax(times, 0)), kind="stable"), np.inf)
    log = KnotLog(width, marks, (MOST_LOGGED if again else MOST_LOGGED // 256) // (8 * width + 16))
    course.run(log)
    fired = [course[f"fired {at}"] > 0 for at in range(len(rates.triggers))]
    return Trajectories(
        course.loops.reading,
        given,
        start,
        _in_order(log),
        horizon,
        None if log.room >= 0 else marks,
        course["time"].copy(),
        course.table[:, course.states].T.copy(),
        course["is_spent"] > 0,
        np.array(fired, dtype=bool).reshape(-1, count),
    )


def _in_order(log: KnotLog) -> Knots:
    knots = np.concatenate([np.empty((0, log.width + 2)), *log.parts])
    kept = np.flatnonzero(knots[:, -1] > 0) if log.room < 0 else np.arange(len(knots))
    columns = knots.take(kept[in_order_of(knots[kept, -2])], 0)
    return Knots(places(columns[:, -2], columns[:, 0]), columns)


def in_order_of(cases: Array) -> Array:
    """Positions, by a stable sort. NumPy sorts short integers in linear time."""
    return np.argsort(cases.astype(np.min_scalar_type(int(cases.max(initial=0)))), kind="stable")


class _Progress:
    """The `table`, [case, column], of what each case carries from step to step."""

    def __init__(self, pulses: Pulses, start: Array, given: Constants) -> None:
        self.pulses, self.given, self.states = pulses, given, slice(1, 1 + len(start))
        self.loops = loops(pulses.rates, pulses.may_follow_states)
        self.table = np.zeros((pulses.count, len(self.loops.steps.columns)))
        self.table[:, self.states] = start.T

    def __getitem__(self, name: str) -> Array:
        return self.table[:, self.loops.steps.columns[f"#{name}"]]

    def run(self, log: KnotLog) -> None:
        cases, stops = np.arange(self.pulses.count), self.pulses.stops
        self.loops.start.run(self.table, cases, self.given)
        self["pulse"][:] = stops.after(cases, self["time"])
        self._give_up(cases[stops.is_lost])
        while len(cases := cases[self["is_over"][cases] == 0]):
            self.loops.steps.run(self.table, cases, self.given, log=log)
            if len(arrived := cases[self["time"][cases] >= self["pulse"][cases]]):
                self._pass_pulse(arrived)
            if self.pulses.may_follow_states and len(asking := cases[self["is_asking"][cases] > 0]):
                self._search(asking)

    def _give_up(self, cases: Array) -> None:
        self["is_over"][cases] = self["is_spent"][cases] = 1

    def _pass_pulse(self, cases: Array) -> None:
        time, states = self["time"][cases], self.table[cases, self.states].T
        self["pulse"][cases] = self.pulses.stops.after(cases, time)
        constants = picked(self.pulses.constants, cases)
        self._give_up(cases[self.pulses.is_too_sharp(time, states, constants)])

    def _search(self, cases: Array) -> None:
        """A step that passed over a pulse is tried again, so as to end on it."""
        first = self.loops.steps.columns["#after 0"]
        before = self.table[cases, self.states].T
        after = self.table[cases, first : first + len(before)].T
        times = np.array([self["time"][cases], self["until"][cases]])
        shares = self.pulses.first_passed(cases, times, np.stack([before, after], axis=1))
        shortest, length = SHORTEST * np.maximum(times[0], self["pace"][cases]), times[1] - times[0]
        shorter = np.clip(shares * length, shortest / 2, 0.9 * length)
        self["is_clear"][cases] = is_clear = ~(shares < 1)
        self["length"][cases] = np.where(is_clear, self["length"][cases], shorter)
        self["tries"][cases] += ~is_clear
