"""`System`: from arguments of any shapes to the states, solving once for each distinct case."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from infoyield.arrays import BLOCK, Array, blocks, row_codes
from infoyield.errors import refuse
from infoyield.model.ode.courses import Courses, Log, in_one_leap
from infoyield.model.ode.rates import Constants, Rates
from infoyield.model.ode.solving import solve

MOST_KEPT = 1 << 27
"""Bytes of recent courses that are kept, since the same draws are asked about at many times."""

_recent: dict[tuple["System", float, bytes], Courses] = {}


@dataclass(frozen=True, eq=False)
class System:
    """Its arguments are the time, the start of each state, and a value for each of `constants`.

    Every course is stepped as if it ran to the rates' `end`, or to some doubling of it, so that a
    state's value at one time does not depend on which other times within it are asked about.
    """

    rates: Rates
    constants: tuple[str, ...]

    def __call__(self, arguments: Sequence[Array]) -> Array:
        """[state, *shape], for the shape that the arguments broadcast to."""
        shape = np.broadcast_shapes(*(argument.shape for argument in arguments))
        if self.rates.is_one_leap:
            states = self._leapt([np.broadcast_to(a, shape).ravel() for a in arguments])
        else:
            states = self._read(arguments, math.prod(shape))
        return states.reshape(len(states), *shape)

    def given_up(self, arguments: Sequence[Array]) -> Array:
        """For each reading, the time before it at which the solver ran out of steps; or NaN."""
        shape = np.broadcast_shapes(*(argument.shape for argument in arguments))
        found = np.empty(math.prod(shape))
        for courses, readings, cases, times in self._solved(arguments):
            reached = courses.reached[cases]
            found[readings] = np.where(courses.is_spent[cases] & (times > reached), reached, np.nan)
        return found.reshape(shape)

    def failure(self, arguments: Sequence[Array]) -> str:
        """In words, why the first of these readings has no value; or "" if it has one."""
        courses, _, (case, *_), (time, *_) = next(self._solved(arguments))
        if not np.isfinite(courses.start[:, case]).all():
            return "the start of its differential equations is undefined"
        if time <= (reached := courses.reached[case]):
            return ""
        cause = (
            "they need too many steps, as if a rate kept switching or had too narrow a pulse"
            if courses.is_spent[case]
            else "a state or a rate becomes infinite or undefined there"
        )
        moment = f"{self.rates.along} = {reached:.4g}"
        return f"its differential equations cannot be solved past {moment}: {cause}"

    def _leapt(self, columns: list[Array]) -> Array:
        """Each reading takes a single step from the start, so no course is worth keeping."""
        times, count = columns[0], len(self.rates.states)
        self._end(times)
        states = np.empty((count, len(times)))
        for part in blocks(len(times), count, BLOCK // 4):
            start, constants = self._cases([column[part] for column in columns[1:]])
            states[:, part] = in_one_leap(self.rates, start, constants, times[part])
        if len(left := np.flatnonzero(np.isnan(states).any(axis=0))):
            states[:, left] = self._read([column[left] for column in columns], len(left))
        return states

    def _read(self, arguments: Sequence[Array], size: int) -> Array:
        states = np.empty((len(self.rates.states), size))
        for courses, readings, cases, times in self._solved(arguments):
            states[:, readings] = courses.at(cases, times)
        return states

    def _cases(self, columns: list[Array]) -> tuple[Array, Constants]:
        count = len(self.rates.states)
        constants = dict(zip(self.constants, columns[count:], strict=True))
        return np.array(columns[:count], dtype=float), constants

    def _solved(self, arguments: Sequence[Array]) -> Iterator[tuple[Courses, Array, Array, Array]]:
        """Blocks of cases, each with its readings: their flat positions, cases and times."""
        time, end = arguments[0], self._end(arguments[0])
        spread = np.broadcast_arrays(*arguments[1:])
        columns = [column.ravel() for column in spread]
        first, codes = row_codes(columns, len(columns[0]))
        times, cases = map(np.ravel, np.broadcast_arrays(time, codes.reshape(spread[0].shape)))
        order = np.argsort(cases, kind="stable")
        ordered = cases[order]
        for part in blocks(len(first), len(self.rates.states), BLOCK // 4):
            readings = order[slice(*np.searchsorted(ordered, [part.start, part.stop]))]
            asked = cases[readings] - part.start, times[readings]
            courses = self._courses([column[first[part]] for column in columns], end, *asked)
            yield courses, readings, *asked

    def _end(self, time: Array) -> float:
        if (time < 0).any():
            raise refuse(
                f"{self.rates.along} is {time[time < 0].min():g} in a run, before the "
                "differential equations start at 0",
                "Count from the start of the course, or leave that run out.",
            )
        latest = float(np.fmax.reduce(time, axis=None, initial=self.rates.end))
        return float(self.rates.end * 2.0 ** math.ceil(math.log2(latest / self.rates.end)))

    def _courses(self, columns: list[Array], end: float, cases: Array, times: Array) -> Courses:
        """At first only as far as they are read. If that proves too short, then to the end."""
        digest = hashlib.sha256(b"".join(column.tobytes() for column in columns)).digest()
        courses = _recent.pop((self, end, digest), None)
        if courses is None or not courses.holds(cases, times):
            is_short = courses is not None and courses.readings is None
            horizon = end if is_short else float(np.fmax.reduce(times, initial=0.0))
            log = Log(len(self.rates.states), cases, times)
            courses = solve(self.rates, *self._cases(columns), end, horizon, log)
        _recent[self, end, digest] = courses
        size = 0
        for key, kept in reversed(_recent.copy().items()):
            if (size := size + max(kept.size, MOST_KEPT // 256)) > MOST_KEPT:
                _recent.pop(key, None)
        return courses
