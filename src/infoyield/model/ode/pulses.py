"""Narrow pulses in the rates, found by interval bounds on their formulas, for any method of steps.

A pulse in time is found once for a whole course, and becomes `Stops` at which steps must end. One
that comes when a state passes some value cannot be foreseen, so each step is searched for it, but
only in equations that fail the monotonicity test.
"""

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from infoyield.arrays import Array, row_codes
from infoyield.model.expressions import Scope
from infoyield.model.expressions.intervals import Graph
from infoyield.model.expressions.monotonicity import (
    is_affine,
    is_switch,
    may_peak,
    steepness,
    suspects,
)
from infoyield.model.expressions.subdivision import curved, picked, subdivide
from infoyield.model.ode.rates import INSIDE, SLACK, Constants, Rates
from infoyield.model.ode.traced_rates import switch_times

LONGEST, LONGEST_BLIND = 1 / 40, 1 / 100
"""Of a step, as a share of the course, if the rates are curved in time; and if they call a user's
function as well, whose pulses only sampling can find."""
NARROW = LONGEST / 5
"""Such steps sample anything wider."""
NARROW_IN_STEP = 1 / 16
"""A step samples what is wider than this share of it, or reaches one of its ends."""
SLIGHT_IN_STEP, STEEP_IN_STEP = 0.3, 12.0
MOST_PIECES = 1 << 14
"""A course with more features than this would run out of steps too."""
MOST_SWITCHES = 256
SHARPEST = 1e-9
"""Of the time, the width of the narrowest pulse that can be solved."""
HELD = 0.618
"""Any value will do for the states, which only scale a pulse in time."""
LARGE = 1e30


@dataclass(frozen=True)
class Stops:
    """Cases of one of the `kinds` have the same stops. `places` are kind + 1j * time, in order.
    `is_lost` marks the cases with too many pulses to find."""

    kinds: Array
    places: Array
    is_lost: Array

    def after(self, cases: Array, times: Array) -> Array:
        """Infinite if there is none."""
        kinds = self.kinds[cases]
        following = self.places[np.searchsorted(self.places, kinds + 1j * times, side="right")]
        return np.where(following.real == kinds, following.imag, np.inf)


@dataclass(frozen=True)
class Pulses:
    """Those of `count` cases, in a course that runs to `end`."""

    rates: Rates
    constants: Constants
    count: int
    end: float

    @cached_property
    def stops(self) -> Stops:
        graph, last = _in_time(self.rates), np.array([np.inf + 0j])
        if not graph.operations:
            return Stops(np.zeros(self.count), last, np.zeros(self.count, dtype=bool))
        constants = self._evaluated(graph)
        first, kinds = row_codes([a for a in constants.values() if a.ndim], self.count)
        found = subdivide(
            graph,
            curved(graph),
            picked(constants, first),
            lambda _, times: {self.rates.along: times},
            self._between_switches(first),
            MOST_PIECES,
        ).narrower(NARROW * self.end)
        places = found.cases + 1j * found.places
        return Stops(kinds, np.r_[np.sort(places), last], found.is_lost[kinds])

    @cached_property
    def longest_step(self) -> float:
        if not self.rates.switches.is_curved:
            return self.end
        return self.end * (LONGEST_BLIND if hidden_functions(self.rates) else LONGEST)

    def _between_switches(self, cases: Array) -> Array:
        """[end, piece, case]. Halving would find the switches too, but slowly."""
        edges = [np.zeros(len(cases))]
        given = {**picked(self.constants, cases), "#end": np.full(len(cases), self.end)}
        while len(edges) < MOST_SWITCHES and (edges[-1] < self.end).any():
            edges += switch_times(self.rates)({**given, "#time": edges[-1]})
        lows, highs = np.array(edges), np.array([*edges[1:], np.full(len(cases), self.end)])
        return np.array([np.minimum(lows * (1 + INSIDE), highs), highs * (1 - INSIDE)])

    def is_too_sharp(self, time: Array, states: Array, constants: Constants) -> Array:
        """Whether a rate stands on a spike too narrow for the digits of the time."""
        times = time * (1 + SHARPEST * np.array([[0], [-1], [1]]))
        thrice, held = np.stack([states] * 3, axis=1), self.rates.held(time, states, constants)
        here, *beside = np.abs(self.rates.at(times, thrice, held)).swapaxes(0, 1)
        matters = here * time * SHARPEST > SLACK * np.abs(states)
        return np.asarray(((here > 100 * np.maximum(*beside)) & matters).any(axis=0))

    def first_passed(self, cases: Array, times: Array, states: Array) -> Array:
        """At what share of the way a step passed over a pulse; infinite if it did not. `times` are
        [end, case], and `states` [state, end, case] are taken to move straight between them."""
        shares, suspect = np.full(len(cases), np.inf), self._may_peak_above_zero[:, cases]
        if (is_signed := (states < 0).any(axis=(0, 1))).any():
            suspect = np.where(is_signed, self._may_peak_anywhere[:, cases], suspect)
        graph, ends = _whole(self.rates), np.concatenate([times[None], states])
        has_tip, has_fronts = suspect
        if has_fronts.any():
            moving = dict(zip(graph.moving, ends, strict=True))
            has_fronts &= steepness(graph, {**picked(self._fixed, cases), **moving}) > STEEP_IN_STEP
        if not len(chosen := np.flatnonzero(has_tip | has_fronts)):
            return shares
        ends = ends[..., chosen]

        def path(own: Array, at: Array) -> Mapping[str, Array]:
            values = ends[:, :1, own] * (1 - at) + ends[:, 1:, own] * at
            return dict(zip(graph.moving, values, strict=True))

        watched = [name for name in curved(graph) if graph.sources[name] != {self.rates.along}]
        constants, whole = picked(self._fixed, cases[chosen]), np.tile([[[0]], [[1]]], len(chosen))
        found = subdivide(graph, watched, constants, path, whole, 256, SLIGHT_IN_STEP)
        inside = np.minimum(found.places, 1 - found.places)
        passed = found.widths < np.minimum(NARROW_IN_STEP, 1.5 * inside)
        shares[chosen[found.is_lost]] = NARROW_IN_STEP
        np.minimum.at(shares, chosen[found.cases[passed]], found.places[passed])
        return shares

    @property
    def suspicions(self) -> dict[str, Array]:
        """Which cases may have a tip, or fronts that face each other: while no state is below 0,
        and anywhere."""
        kinds = ("#tip", "#fronts", "#tip anywhere", "#fronts anywhere")
        marks = np.vstack([self._may_peak_above_zero, self._may_peak_anywhere])
        return dict(zip(kinds, 1.0 * marks, strict=True))

    @cached_property
    def may_follow_states(self) -> bool:
        return bool(_suspects(self.rates).operations and self._may_peak_anywhere.any())

    @cached_property
    def _may_peak_above_zero(self) -> Array:
        return self._may_peak(0)

    @cached_property
    def _may_peak_anywhere(self) -> Array:
        return self._may_peak(-LARGE)

    def _may_peak(self, least: float) -> Array:
        graph, along = _suspects(self.rates), self.rates.along
        ranges = dict.fromkeys(self.rates.states, np.array([[least], [LARGE]]))
        given = {**self._fixed, **ranges, along: np.array([[0], [self.end]])}
        return np.broadcast_to(may_peak(graph, given, foreseen=along), (2, self.count))

    @cached_property
    def _fixed(self) -> Constants:
        return self._evaluated(_whole(self.rates))

    def _evaluated(self, graph: Graph) -> Constants:
        held = dict.fromkeys(self.rates.states, np.asarray(HELD))
        scope = Scope({**self.constants, **held}, self.rates.lets, self.rates.functions)
        return graph.evaluate_constants(scope)


def hidden_functions(rates: Rates) -> list[str]:
    """The user's functions that take the time or a state."""
    return _whole(rates).hidden_functions


@lru_cache(maxsize=256)
def _in_time(rates: Rates) -> Graph:
    """The parts of the rates that are curved in time. Plain switches are foreseen exactly."""
    graph = Graph(rates.trees, rates.lets, rates.functions, [rates.along])
    watched, smooth = curved(graph) if rates.switches.is_curved else [], set[str]()
    for name, node in graph.operations.items():
        is_own = (name in watched or isinstance(node, ast.Call)) and not is_switch(node)
        if is_own or not smooth.isdisjoint(graph.operands[name]):
            smooth.add(name)
    return graph.only([] if _only_decays(graph, watched) else smooth.intersection(watched))


@lru_cache(maxsize=256)
def _whole(rates: Rates) -> Graph:
    return Graph(rates.trees, rates.lets, rates.functions, [rates.along, *rates.states])


@lru_cache(maxsize=256)
def _suspects(rates: Rates) -> Graph:
    """Nothing, where the rates only add, multiply and saturate."""
    return _whole(rates).only(suspects(_whole(rates), rates.along))


def _only_decays(graph: Graph, watched: list[str]) -> bool:
    """Whether each rate's one curve, if it has any, is the exponential of a straight line. It can
    only be narrow at an end of the course, and the first step is made short enough for it."""
    curves: dict[str, set[str]] = {name: set() for name in graph.moving}
    for name, node in graph.operations.items():
        curves[name] = set().union(*(curves.get(own, ()) for own in graph.operands[name]))
        if name in watched and isinstance(node, ast.Call) and ast.unparse(node.func) == "exp":
            curves[name].add(name)
        elif not is_affine(graph, name):
            return False
    return all(len(own) <= 1 for own in curves.values())
