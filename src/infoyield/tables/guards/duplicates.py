"""One table saved twice, told from an honest repeat by the chance of so close a match.

At one setting, let a table have N readings, of which value j makes up the share q_j. The chance
that k readings of another table are found among them, m_j with value j, is at most about

    N! / (N - k)! * prod(q_j^m_j / m_j!),

which for k = N is the multinomial probability at its maximum. A value that is written finely is
less likely still to come again. The settings multiply, with the ways to choose the rows that match.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from infoyield.arrays import Array, row_codes
from infoyield.errors import Mistakes
from infoyield.model.outcomes import Outcome
from infoyield.model.runs import Runs
from infoyield.tables.cells.numbers import Digits
from infoyield.tables.table import Table
from infoyield.words import count

IMPLAUSIBLE = 1e-4
"""A match with less chance than this is a copy. With many pairs of tables, it is lowered."""
IMPLAUSIBLE_ORDER = 1e-6
"""The same for results that also come in the same order: that of 20 tosses of a coin."""
LEAST_REPEAT = 0.02
"""The chance that is allowed any reading to come again. Many digits may hide a small count."""

SHORTEST_BLOCK = 4
"""The fewest rows that are tried as having been pasted twice in one table."""

Key = tuple[Any, ...]


def refuse_duplicates(
    tables: Sequence[tuple[Table, Sequence[Runs]]], outcomes: Sequence[Outcome]
) -> list[str]:
    """Refuse tables that repeat another, and give a note of those that may match by chance.

    Rows with run ids are never copies of one another, since equal ids were refused before.
    """
    breaks = {
        table: table.repeated_headers or _repeated_block(table, done, outcomes)
        for table, done in tables
    }
    is_alone = len(tables) == 1 and not any(breaks.values())
    if is_alone or all((runs.ids != "").all() for _, done in tables for runs in done):
        return []
    parts = [
        (table, part)
        for table, done in tables
        for part in _parts_of(table, done, outcomes, breaks[table])
    ]
    pairs = [
        (one, other)
        for (ours, one), (theirs, other) in combinations(parts, 2)
        if one.outcome is other.outcome
        and not (one.has_ids and other.has_ids)
        and (ours is not theirs or one.place != other.place)
    ]
    mistakes, copies, twins = Mistakes(), set(), dict[str, _TablePart]()
    caution = math.log(max(1, len(pairs) / 10))
    for one, other in pairs:
        if other.place in copies:
            continue
        ours, theirs = one.like(other), other.like(one)
        shared = {
            row: min(ours.counts[row], theirs.counts[row])
            for row in ours.counts.keys() & theirs.counts.keys()
        }
        if len(shared) < 2:
            continue
        in_any_order = _log_chance(ours, theirs, shared) - math.log(IMPLAUSIBLE)
        in_order = min(_log_chance_of_order(ours, theirs), _log_chance_of_order(theirs, ours))
        if min(in_any_order, in_order - math.log(IMPLAUSIBLE_ORDER)) + caution < 0:
            copies.add(other.place)
            mistakes.add(
                f"this seems to be a copy of {one.place}, whole or in part: "
                f"{sum(shared.values()):,} of its {count(other.runs.total, 'result')} of "
                f"{one.outcome.name} are there too, with the same settings, and would count twice",
                "Keep each run in one table, and move older copies out of the data. If these are "
                "different runs, give them different ids in a column 'run' in both.",
                other.place,
            )
        elif ours.rows == theirs.rows and len(ours.rows) > 3:
            twins.setdefault(other.place, one)
    mistakes.raise_any()
    return [
        f"{place}: has the same results of {one.outcome.name} as {one.place}. That could be "
        "chance, so both count."
        for place, one in twins.items()
    ]


@dataclass(eq=False)
class _TablePart:
    """The readings of one outcome in one table, from the rows with run ids or those without."""

    place: str
    outcome: Outcome
    runs: Runs
    has_ids: bool
    _rounded: dict[Key, "_Tally"] = field(default_factory=dict)

    @cached_property
    def digits(self) -> dict[str, Digits]:
        columns = {**self.runs.settings, "": self.runs.outcomes[self.outcome.name]}
        return {name: Digits.of(own) for name, own in columns.items() if own.dtype.kind == "f"}

    @cached_property
    def groups(self) -> set[str]:
        return {name for name, levels in self.runs.groups.items() if (levels != "").all()}

    def like(self, other: "_TablePart") -> "_Tally":
        """The readings with no more digits or groupings than both have."""
        digits = {name: own.coarser(other.digits[name]) for name, own in self.digits.items()}
        groups = sorted(self.groups & other.groups)
        if (key := (*digits.values(), *groups)) not in self._rounded:
            self._rounded[key] = _Tally(self, digits, groups)
        return self._rounded[key]


class _Tally:
    """`rows` has each row's setting and reading, in order, and `counts` the runs with each."""

    def __init__(self, part: _TablePart, digits: dict[str, Digits], groups: list[str]) -> None:
        runs, name = part.runs, part.outcome.name
        columns = [digits[n].round(own) if n in digits else own for n, own in runs.settings.items()]
        columns += [runs.groups[group] for group in groups]
        settings = list(zip(*(own.tolist() for own in columns), strict=True)) or [()] * len(runs)
        self._values = digits[""].round(runs.outcomes[name])
        self._codes = row_codes(columns, len(runs))[1]
        self._kind, self._steps = part.outcome.kind, digits[""].steps(self._values)
        self.rows = list(zip(settings, self._values.tolist(), strict=True))
        self.counts: Counter[Key] = Counter()
        self.sizes: Counter[Key] = Counter()
        for row, amount in zip(self.rows, runs.counts.tolist(), strict=True):
            self.counts[row] += amount
            self.sizes[row[0]] += amount

    @cached_property
    def repeats(self) -> dict[Key, float]:
        """The most chance that an honest run gives each reading again, going by its digits."""
        values = self._values
        if self._kind not in ("real", "count"):
            return dict.fromkeys(self.rows, 1.0)
        distinct, kinds, times = np.unique(values, return_inverse=True, return_counts=True)
        with np.errstate(all="ignore"):
            step = np.maximum(self._steps, _spacing(distinct, self._steps.max()))
            chances = np.fmin(step / (2 * np.sqrt(np.pi) * self._least_scatter()), 1)
        chances = np.maximum(chances, LEAST_REPEAT)
        # A value that recurs may be a floor, a ceiling, or one of few that the method can give.
        is_end = (values == values.min()) | (values == values.max())
        chances = np.where(times[kinds] > 1, np.maximum(chances, np.where(is_end, 1, 0.3)), chances)
        return dict(zip(self.rows, chances.tolist(), strict=True))

    def _least_scatter(self) -> Array:
        """A count's is binomial. An amount's is a twentieth of the range, or a tenth of itself if
        that is less. Replicates may show that either is less still."""
        values, codes = self._values, self._codes
        scatter = np.minimum(np.ptp(values) / 20, np.abs(values) / 10)
        if self._kind == "count":
            scatter = np.sqrt(values * (1 - values / values.max()))
        sizes = np.bincount(codes)
        squares = np.bincount(codes, (values - (np.bincount(codes, values) / sizes)[codes]) ** 2)
        seen = np.sqrt(squares / (sizes - 1))[sizes > 1]
        return np.minimum(scatter, seen.mean()) if len(seen) else scatter


def _spacing(distinct: Array, rounding: float) -> float:
    """The gap between the values that a method can give, if these show one: 5 for readings that end
    in 0 or 5, and 8.33 for percentages of twelve. For a series of dilutions it is infinite."""
    if len(distinct) < 3:
        return 0.0
    doublings = np.log2(distinct / distinct[0])
    if (np.abs(doublings - doublings.round()) < 0.07).all():
        return math.inf
    for parts in range(len(distinct) - 1, 101):
        gap = np.ptp(distinct) / parts
        places = (distinct - distinct[0]) / gap
        off = np.abs(places - places.round()).max()
        is_no_accident = parts * (2 * off) ** (len(distinct) - 2) < 0.002
        if off * gap <= rounding and is_no_accident:
            return float(gap)
    return 0.0


def _repeated_block(table: Table, done: Sequence[Runs], outcomes: Sequence[Outcome]) -> list[int]:
    """The line at which a block of varied readings comes again in order, and the one after it."""
    names = [outcome.name for outcome in outcomes if outcome.kind in ("real", "count")]
    if not names or not done or len(runs := done[0]) < 2 * SHORTEST_BLOCK or all(runs.ids != ""):
        return []
    readings = [np.nan_to_num(runs.outcomes[name]) for name in names]
    codes = row_codes([*runs.settings.values(), *runs.groups.values(), *readings], len(runs))[1]
    _, first, kinds = np.unique(codes, return_index=True, return_inverse=True)
    lags = np.bincount(np.arange(len(runs)) - first[kinds])[SHORTEST_BLOCK:]
    if not lags.any():
        return []
    lag = SHORTEST_BLOCK + int(lags.argmax())
    edges = np.flatnonzero(np.diff(codes[lag:] == codes[:-lag], prepend=False, append=False))
    start, stop = max(edges.reshape(-1, 2).tolist(), key=lambda pair: pair[1] - pair[0])
    stop = min(stop, start + lag)
    varied = max(len(np.unique(own[start:stop])) for own in readings)
    is_whole = stop - start == lag or (lag + stop == len(runs) and 4 * (stop - start) >= lag)
    if varied < max(SHORTEST_BLOCK, min((stop - start) / 2, 20)) or not (is_whole or varied > 11):
        return []
    one, other = np.searchsorted(table.lines, runs.lines[[start, start + lag]])
    for cells in map(table.written, table.unused()):
        if cells[one] != cells[other] and 2 * len(set(cells)) <= len(cells):
            return []  # A label sets them apart, which pasting would have copied too.
    return [int(runs.lines[lag + start]), int(runs.lines[lag + stop - 1]) + 1]


def _parts_of(
    table: Table, done: Sequence[Runs], outcomes: Sequence[Outcome], breaks: Sequence[int]
) -> Iterator[_TablePart]:
    """`done` are the table's runs with results. Another table starts at each line in `breaks`."""
    runs = Runs.join(done)
    if not len(runs):
        return
    runs = runs[np.argsort(runs.lines, kind="stable")]
    starts = [table.grid.lines[table.top], *breaks]
    blocks = np.searchsorted(starts[1:], runs.lines, side="right")
    for block, start in enumerate(starts):
        place = table.grid.place(start) if len(starts) > 1 else table.grid.name
        for outcome in outcomes:
            for has_ids in (True, False):
                rows = (blocks == block) & ((runs.ids != "") == has_ids)
                if (rows := rows & ~np.isnan(runs.outcomes[outcome.name])).sum() > 1:
                    yield _TablePart(place, outcome, runs[rows], has_ids)


def _log_chance(ours: _Tally, theirs: _Tally, shared: dict[Key, int]) -> float:
    """Of finding the `shared` readings in both, in any order."""
    larger = max(ours, theirs, key=lambda tally: tally.sizes.total())
    matched, possible = sum(shared.values()), (ours.sizes & theirs.sizes).total()
    if matched < 0.75 * possible:  # The rest may agree because the method is very precise.
        return 0.0
    logs: dict[Key, float] = {}
    found: Counter[Key] = Counter()
    for row, amount in shared.items():
        setting = row[0]
        fuller = max(ours, theirs, key=lambda tally: tally.sizes[setting])
        share = fuller.counts[row] / fuller.sizes[setting]
        chance = min(share, larger.repeats[row])
        logs[setting] = logs.get(setting, 0) + amount * math.log(chance) - math.lgamma(amount + 1)
        found[setting] += amount
    total = _log_arrangements(possible, matched) - math.lgamma(matched + 1)
    for setting, log in logs.items():
        size = max(ours.sizes[setting], theirs.sizes[setting])
        total += min(log + _log_arrangements(size, found[setting]), 0)
    return total


def _log_arrangements(size: int, taken: int) -> float:
    return math.lgamma(size + 1) - math.lgamma(size - taken + 1)


def _log_chance_of_order(ours: _Tally, theirs: _Tally) -> float:
    """Of the rows that follow alike in both, from where our first row stands in theirs. Each result
    may depend on the last at its setting, so that rows sorted by their results prove little."""
    if ours.rows[0] not in theirs.counts:
        return 0.0
    last: dict[Key, float] = {}
    steps: Counter[Key] = Counter()
    states: Counter[Key] = Counter()
    by_digits = 0.0
    for row, other in zip(ours.rows, theirs.rows[theirs.rows.index(ours.rows[0]) :], strict=False):
        if row != other:
            by_digits = 0.0  # Only a stretch that ends with a table is an overlap of the two.
            break
        setting, value = row
        state = setting, last.get(setting)
        steps[state, value] += 1
        states[state] += 1
        last[setting] = value
        by_digits += math.log(theirs.repeats[row])
    by_turns = sum(times * math.log(times / states[state]) for (state, _), times in steps.items())
    return min(by_turns, by_digits)
