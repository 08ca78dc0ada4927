"""`Timetable`: the moments of a schedule's doses and timed events, for many cases at once.

Each is a series: the k-th of its moments is at + k * every. An infusion has a second series, of its
ends, and flows at amount / over times the number that have begun and not ended.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from infoyield.arrays import Array
from infoyield.model.expressions import Formula, Scope
from infoyield.model.ode.schedule import SUBJECT, DoseRow, Event, RecordedDoses, Schedule, Timing

DIGITS = 12
"""Of a repeat's time, so that the fourth of doses 0.1 apart comes at 0.3 and no later."""
ROUNDING = 1e-14
"""A first time that is only this share beyond so many digits, as 0.1 + 0.2 is, is rounded too."""
BRIEFEST = 1e-9
"""The share of its own time under which an infusion is given at once."""


class Timetable:
    """Arrays are [series, case]: first the timed events, and then the doses."""

    def __init__(self, schedule: Schedule, scope: Scope, count: int) -> None:
        self._scope, self._count = scope, count
        self.start = self.value(schedule.start_time, 0)
        self.events = [event for event in schedule.events if not event.when]
        series = [self._series(event.timing, None, None) for event in self.events]
        series += [self._series(dose.timing, dose.amount, dose.over) for dose in schedule.doses]
        self._targets = [*[""] * len(self.events), *(dose.to for dose in schedule.doses)]
        if recorded := schedule.recorded:
            series += list(rows := self._recorded(recorded))
            self._targets += [recorded.to] * len(rows)
        columns = np.reshape(series, (len(series), len(DoseRow._fields), count)).swapaxes(0, 1)
        self._amount, self._over, self._at, self._every, self._times, self._is_late = columns
        self._is_infusion = self._over > BRIEFEST * self._at
        self._begun, self._ended = np.zeros((2, len(series), count))
        self._beginning = self._moments(self._begun, slice(None))
        self._ending = np.where(self._is_infusion, self._beginning + self._over, np.inf)

    def value(self, formula: Formula | None, default: Array | float) -> Array:
        """[case], of a formula that stays the same along the course."""
        found = self._scope.evaluate(formula.tree) if formula else default
        return np.broadcast_to(found, self._count).astype(float)

    def faults(self) -> Iterator[tuple[Array, str]]:
        """Which cases have each kind of impossible schedule."""
        times, is_given = self._times, self._times > 0
        yield ~(self.start >= 0), "its start_time is negative or undefined"
        for is_sound, fault in (
            ((times >= 0) & (times == np.floor(times)), "a number of times that is not a count"),
            (~is_given | (self._at >= self.start), "a time that is undefined or before the start"),
            ((times <= 1) | (self._every > 0), "repeats, but no time above 0 between them"),
            (~is_given | np.isfinite(self._amount), "an amount that is undefined"),
            (~is_given | (self._over >= 0), "a duration that is negative or undefined"),
        ):
            yield ~is_sound.all(axis=0), f"one of its doses or events has {fault}"

    @property
    def last(self) -> Array:
        """[case]: when all is over, which may be never."""
        ends = self._moments(np.maximum(self._times - 1, 0), slice(None)) + self._over
        is_given = (self._times > 0) & (self._at < np.inf)
        return np.maximum(np.where(is_given, ends, 0).max(axis=0, initial=0), self.start)

    def following(self, cases: Array) -> Array:
        """The next moment of each case, which is infinite if there is none."""
        moments = np.minimum(self._beginning[:, cases], self._ending[:, cases])
        return np.asarray(moments.min(axis=0, initial=np.inf))

    def take_due(self, cases: Array, time: Array) -> tuple[list[tuple[Event, Array]], Array]:
        """What is due by each case's time, and now counts as done: each event with its cases, and
        the amounts to add at once, as [series, case]."""
        is_due, is_ending = self._beginning[:, cases] <= time, self._ending[:, cases] <= time
        self._begun[:, cases] += is_due
        self._ended[:, cases] += is_ending
        self._beginning[:, cases] = self._moments(self._begun, cases)
        is_infusion = self._is_infusion[:, cases]
        if is_ending.any():
            ends = self._moments(self._ended, cases) + self._over[:, cases]
            self._ending[:, cases] = np.where(is_infusion, ends, np.inf)
        events = [(event, cases[due]) for event, due in zip(self.events, is_due, strict=False)]
        return events, np.where(is_due & ~is_infusion, self._amount[:, cases], 0)

    def inflows(self, cases: Array) -> Array:
        """[series, case], as they stand now."""
        running = (self._begun[:, cases] - self._ended[:, cases]) * self._is_infusion[:, cases]
        return np.where(running > 0, running * self._amount[:, cases] / self._over[:, cases], 0)

    def by_state(self, amounts: Array, states: Sequence[str]) -> Array:
        """The sums of amounts or inflows, as [state, case]."""
        sums = np.zeros((len(states), amounts.shape[1]))
        for target, amount in zip(self._targets, amounts, strict=True):
            if target:
                sums[states.index(target)] += amount
        return sums

    def _moments(self, done: Array, cases: Array | slice) -> Array:
        """The moment that follows so many in each series."""
        done, first, times = done[:, cases], self._at[:, cases], self._times[:, cases]
        exact = np.where(done > 0, first + done * self._every[:, cases], first)
        rounded = _rounded(exact)
        is_just_past = (rounded < exact) & (exact < rounded * (1 + ROUNDING))
        moments = np.where((done > 0) | is_just_past, rounded, exact)
        moments = np.where(self._is_late[:, cases], np.nextafter(moments + 1e-100, np.inf), moments)
        return np.where(done < times, moments, np.inf)

    def _series(self, timing: Timing, amount: Formula | None, over: Formula | None) -> Array:
        """As the fields of a `DoseRow`."""
        times = self.value(timing.times, np.inf if timing.every else 1)
        is_wanted = self.value(timing.only_if, 1)
        return np.array(
            [
                self.value(amount, 0),
                self.value(over, 0),
                self.value(timing.at, self.start),
                self.value(timing.every, 0),
                np.where(is_wanted == 0, 0, times + 0 * is_wanted),
                np.zeros(self._count),
            ]
        )

    def _recorded(self, recorded: RecordedDoses) -> Array:
        """[series, field, case]. As in NONMEM, a fraction shortens an infusion of a given rate."""
        subjects, own = np.unique(self._scope[SUBJECT], return_inverse=True)
        histories = [recorded.histories[subject] for subject in subjects.tolist()]
        table = np.zeros((max(map(len, histories)), len(DoseRow._fields), len(histories)))
        for position, history in enumerate(histories):
            if history:
                table[: len(history), :, position] = history
        series = table[..., np.broadcast_to(own, self._count)]
        series[:, :2] *= self.value(recorded.fraction, 1)
        series[:, 2] += self.value(recorded.lag, 0)
        return series


def _rounded(times: Array) -> Array:
    scale = 10.0 ** (DIGITS - 1 - np.floor(np.log10(times)))
    return np.where(np.isfinite(scale * times), np.round(scale * times) / scale, times)
