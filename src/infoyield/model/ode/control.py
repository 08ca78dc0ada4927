"""Adaptive step-size control, as loops that a tape can run: the start, the steps and a reading.

A step is kept if its error e, as a share of the tolerance, is at most 1, and the next is about
0.85 e^(-1/5) times as long. A case's steps depend on nothing but its own values. So its error is
its own, a failure spoils no other case, and nearby values give nearby steps, which keeps finite
differences smooth. There is no interpolant: a reading is one further step from the start of the
step that holds it.

Hairer and Wanner (1996), Solving Ordinary Differential Equations II, section IV.7.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from infoyield.model.expressions.graph import Node, maximum, minimum, where
from infoyield.model.ode.pulses import STEEP_IN_STEP
from infoyield.model.ode.rates import INSIDE, SLACK, SMALLEST, Rates
from infoyield.model.ode.rosenbrock import RosenbrockStep, rodas
from infoyield.model.ode.tape import Loop
from infoyield.model.ode.traced_rates import Point, TracedRates

SHORTEST = 1e-10
"""A share of the time. Only so short a step may cross a threshold. It is held only to the peaks of
the states, since no step is precise relative to a state that a jump takes away from 0."""
SINGULAR = 1e-25
"""A share of the course. A first step is shorter only if the rates begin all but infinite."""
CROSSING = 100
"""The tries that crossing a threshold counts for, so that endless switching ends soon."""
CAUTION = 0.01
"""An estimate of the error can vanish by chance, and among thousands of cases it does. So the error
counts as at least this share of that of the result of order 3."""
EARLY = 1e-5
"""Before this share of its shortest time scale, a course is held less tightly. A state that starts
at 0 grows as a power of the time, and so outgrows its early errors."""
FALLEN, LENIENCE = 0.01, 15
"""A state that has fallen may err as if it stood at this share of its peak, but by at most so many
times the tolerance. Most steps go on decays, whose errors are far below their estimates."""
FAINT = 3
"""An error is of no account under this power of the depth, times the largest state's peak. A long
chain would otherwise follow each state that starts empty up from the smallest of numbers."""
MANY, TIGHTEST = 300, 20
"""Errors add up, so after many steps the tolerance shrinks in step, by at most this factor."""
REMNANT = 1e-60
"""The share of its peak down to which a state that may grow back keeps its relative precision."""
OVERSHOT = 100
"""The error that a step counts as having, if it takes a state below a 0 that it cannot pass."""
VERY_STIFF = 1e3
"""It does not shrink for a step of so many lifetimes, whose rounding might never meet it."""
ROUNDING = 1e-14
"""About what rounding leaves of the terms of a rate that cancel, after all the stages."""
MOST_NOISE = 1e-13
"""The share of a state's peak that may be put down to rounding."""


@dataclass(frozen=True)
class Loops:
    """`start` and `steps` carry the same columns, and a `reading` the first of them: the time, the
    states and their peaks, which make a knot. See `_Stepping` for the others."""

    start: Loop
    steps: Loop
    reading: Loop


@lru_cache(maxsize=256)
def loops(rates: Rates, is_searched: bool) -> Loops:
    """If steps are searched for pulses, they pause for it wherever one could lie."""
    stepping = _Stepping(TracedRates(rates), is_searched)
    knot = [stepping.time, *stepping.states, *stepping.peaks]
    start, steps = stepping.start(), stepping.step()
    columns = list(dict.fromkeys([*knot, *steps, *start]))
    once = stepping.graph.constant(1)
    return Loops(
        Loop(columns, start, once),
        Loop(columns, steps, stepping.pauses),
        Loop([*knot, stepping["until"], stepping["spare"]], stepping.reading(), once),
    )


class _Stepping:
    """Beside its knot, a case carries:

    - `length`, that of the next step, and the `tries` so far;
    - `pace`, the time in which a state or an exponential would change wholly, at its first rate;
    - `switch` and `pulse`, the next of each, at which a step must end. It pauses at a pulse;
    - `is_over`, and why: `is_spent`, or a trigger has `fired`, having been `armed`;
    - a step that waits to be searched: `is_asking`, with its `until` and its states `after`. It is
      taken again, and kept, once it `is_clear`.
    """

    def __init__(self, rates: TracedRates, is_searched: bool) -> None:
        self.rates, self.graph, self.is_searched = rates, rates.graph, is_searched
        self.time, self.states, self.peaks = self["time"], *map(rates.inputs, ("state", "peak"))
        self.here = rates.held(self.time, self.states)
        self.shortest = SHORTEST * maximum(self.time, self["pace"])
        self.pauses = self.graph.constant(0)

    def __getitem__(self, name: str) -> Node:
        return self.graph.input(f"#{name}")

    def start(self) -> dict[Node, Node]:
        rates, peaks = self.rates, [abs(state) for state in self.states]
        point = Point(self.time + 1e-30 * rates.end, self.states, self.here.held)
        pairs = list(zip(self.states, rates.slopes(point, peaks), strict=True))
        speeds = [where(state.equals(0), 0, abs(slope / state)) for state, slope in pairs]
        for at, (row, (_, slope)) in enumerate(zip(rates.jacobian(point), pairs, strict=True)):
            speeds += [abs(row[at])] if at in row else []
            speeds += [-row[len(pairs)] / slope] if len(pairs) in row else []  # as 1/sqrt(t) falls
        speeds.append(rates.steepness(point, Point(rates.end, self.states, point.held)) / rates.end)
        pace = 1 / maximum(1 / rates.end, *(where(a.is_finite(), a, 0) for a in speeds))
        pace = maximum(pace, 1e-60 * rates.end)
        is_defined = minimum(*((state + slope).is_finite() for state, slope in pairs))
        triggers = rates.triggers(self.time, self.states)
        return {
            **dict(zip(self.peaks, peaks, strict=True)),
            **{self[f"armed {at}"]: ~trigger for at, trigger in enumerate(triggers)},
            self["pace"]: pace,
            self["length"]: 0.05 * pace,
            self["switch"]: rates.next_switch(self.time),
            self["pulse"]: self["pulse"],
            self["is_over"]: ~is_defined | (self.time >= self["horizon"]),
        }

    def step(self) -> dict[Node, Node]:
        """Try one step, keep it if it is precise enough, and choose the next."""
        stop = minimum(self["switch"], self["pulse"], self.rates.end)
        wanted = minimum(self["length"], self["longest"])
        arrives = self.time + 1.01 * wanted >= stop
        until = where(arrives, stop, self.time + wanted)
        length, tries = until - self.time, self["tries"] + 1
        step = self._rodas(length)
        after, excess = self._judged(step, length)
        kept, growth, last = (
            excess <= 1,
            _growth(excess),
            Point(step.last.time, after, self.here.held),
        )
        if self.rates.rates.switches.thresholds:
            share = self.rates.first_crossing(step.first, last)
            near = maximum(where(share > 0.9, 0.5, 0.99 * share), self.shortest / 2 / length)
            is_too_long = (share <= 1) & (length > self.shortest)
            kept, growth = kept & ~is_too_long, where(is_too_long, minimum(growth, near), growth)
            is_near = self.rates.may_recross(step.first, last, self.peaks) & ~(share <= 1)
            is_near &= length > self.shortest
            kept, growth = kept & ~is_near, where(is_near, minimum(growth, 0.5), growth)
            tries += CROSSING * (kept & (share <= 1))
        following = maximum(growth * length, where(kept & arrives, wanted, 0))
        new: dict[Node, Node] = {}
        if self.is_searched:
            asks = kept & (length > self.shortest) & ~self["is_clear"] & self._may_peak(step)
            kept, self.pauses = kept & ~asks, asks
            following, tries = (
                where(asks, self["length"], following),
                where(asks, self["tries"], tries),
            )
            new = dict(zip(self.rates.inputs("after"), after, strict=True))
            new |= {self["is_asking"]: asks, self["until"]: until, self["is_clear"]: 0 * asks}
        states = [where(kept, *pair) for pair in zip(after, self.states, strict=True)]
        return new | self._advanced(where(kept, until, self.time), states, following, tries)

    def reading(self) -> dict[Node, Node]:
        """A state that has decayed to nothing stays above 0, and so has a logarithm."""
        step, found = self._rodas(self["until"] - self.time), {}
        for before, after, peak in zip(self.states, step.last.states, self.peaks, strict=True):
            is_gone = (
                ((before >= 0) | after.equals(before)) & (after <= 0) & (after > -SLACK * peak)
            )
            found[before] = where(is_gone, SMALLEST, after)
        return found

    def _rodas(self, length: Node) -> RosenbrockStep:
        """A step that is among the shortest keeps well clear of its ends, since a rate may be
        infinite at one, and its slope there would swamp the step."""
        is_shortest = (length <= SHORTEST * self.time) | self.time.equals(0) & (
            length <= SINGULAR * self.rates.end
        )
        margin = minimum(INSIDE * (self.time + length), 0.5 * length)
        margin = where(is_shortest, maximum(margin, 0.2 * length), margin)
        return rodas(self.rates, self.here, length, margin, self.peaks)

    def _advanced(
        self, time: Node, states: Sequence[Node], length: Node, tries: Node
    ) -> dict[Node, Node]:
        new = {self.time: time, self["length"]: length, self["tries"]: tries}
        for old, peak, state in zip(self.states, self.peaks, states, strict=True):
            new |= {old: state, peak: maximum(peak, abs(state))}
        if self.rates.rates.switches.turns:
            switch = self["switch"]
            new[switch] = where(time >= switch, self.rates.next_switch(time), switch)
            if self.rates.rates.switches.is_curved:
                # A rate may begin infinite here. Its Jacobian would hide a long step's error.
                cautious = minimum(length, 10 * SHORTEST * time)
                new[self["length"]] = where(time >= switch, cautious, length)
        is_over = time >= self["horizon"]
        for at, trigger in enumerate(self.rates.triggers(time, states)):
            fired = trigger & self[f"armed {at}"]
            new |= {self[f"armed {at}"]: ~trigger, self[f"fired {at}"]: fired}
            is_over |= fired
        is_spent = tries >= self["first tries"] + self["further tries"] * time
        is_over |= is_spent | ~(length > 1e-15 * time + 1e-60 * self["pace"])
        self.pauses |= is_over | (time >= self["pulse"])
        return new | {self["is_spent"]: is_spent, self["is_over"]: is_over}

    def _judged(self, step: RosenbrockStep, length: Node) -> tuple[list[Node], Node]:
        """The states after a step, and its worst error over what is allowed."""
        speed = maximum(1 / self["pace"], *map(abs, step.diagonal))
        earliness = EARLY / (speed * (self.time + length))
        tolerance = self["tolerance"] * maximum(earliness * earliness, 1)
        tightness = minimum(maximum(self["tries"] * (1 / MANY), 1), TIGHTEST)
        tolerance /= where(speed * length < VERY_STIFF, tightness, 1)
        faint = float(self.rates.rates.depths.min()) ** FAINT * maximum(*self.peaks)
        is_shortest, states, excesses = length <= self.shortest, [], []
        for at, (before, after) in enumerate(zip(self.states, step.last.states, strict=True)):
            peak, depth = self.peaks[at], float(self.rates.rates.depths[at, 0])
            may_regrow = self.rates.may_regrow(at)
            depth = min(depth, REMNANT) if may_regrow else depth
            negligible = self["tolerance"] * depth * peak + SMALLEST
            noise = minimum(ROUNDING * abs(step.leverage[at]), MOST_NOISE * peak)
            noise += SLACK * is_shortest * peak
            size = maximum(abs(before), abs(after))
            size = maximum(size, minimum(LENIENCE * size, FALLEN * peak))
            allowed = tolerance * size + negligible + noise + (0 if may_regrow else faint)
            error = maximum(abs(step.errors[at]), CAUTION * abs(step.coarse_errors[at]))
            error = where(is_shortest & peak.equals(0), 0, error)
            excesses.append(error / allowed + (after - after))  # undefined if the state is infinite
            is_gone = (before >= 0) & (after < SMALLEST) & (after + negligible > 0)
            states.append(where(is_gone, 0, after))
        at_first, at_last = map(self.rates.cannot_run_out, (step.first, step.last))
        for at in at_first:
            overshoots = at_first[at] & at_last[at] & (self.states[at] > 0) & (states[at] < 0)
            excesses.append(where(overshoots & ~is_shortest, OVERSHOT, 0))
            states[at] = where(overshoots, 0, states[at])
        worst = maximum(*excesses)
        return states, where(worst.equals(worst), worst, np.inf)

    def _may_peak(self, step: RosenbrockStep) -> Node:
        """By what `Pulses.suspicions` says of states above 0, or else of any."""
        is_signed = minimum(*self.states, *step.last.states) < 0
        has_tip, has_fronts = (
            where(is_signed, self[f"{kind} anywhere"], self[kind]) for kind in ("tip", "fronts")
        )
        return has_tip | has_fronts & ~(
            self.rates.steepness(step.first, step.last) <= STEEP_IN_STEP
        )


def _growth(excess: Node) -> Node:
    """With a power of 3/16 for 1/5, since square roots are many times quicker."""
    root = excess
    for _ in range(3):
        root = root.graph.apply("sqrt", root)
    return minimum(maximum(0.85 / (root * root.graph.apply("sqrt", root)), 0.1), 6)
