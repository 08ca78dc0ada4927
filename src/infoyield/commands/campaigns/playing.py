"""One simulated campaign: choose a run, draw its result from the truth, update, until settled.

Each run is a round of its own, with every control. The whole campaign is on one new level of each
grouping, such as one new plate.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from infoyield.arrays import Array
from infoyield.commands.advice import settled
from infoyield.commands.campaigns.truths import Truth
from infoyield.inference import Belief
from infoyield.inference.belief import THIN, updated
from infoyield.inference.importance_sampling import RELIABLE
from infoyield.model.design_space.factors import Design
from infoyield.model.model import Goal
from infoyield.model.runs import NEW_LEVEL, Runs
from infoyield.planning.question import Question
from infoyield.planning.search import SuccessiveHalving, listed
from infoyield.streams import Key, stream

STRATEGIES = ("planned", "random", "space_filling")
SHORTLIST = 4
"""The planner screens down to so many experiments, and takes the first without a closer look."""
TRIES = 64
"""Points drawn for each one wanted, where a rule may forbid most."""


@dataclass(frozen=True)
class Ending:
    """`covered` has an entry for each interval, and `blank` counts runs that lack a reading."""

    runs: int
    cost: float
    settled: bool
    wrong: bool | None
    covered: list[bool]
    blank: int


@dataclass(frozen=True, eq=False)
class Start:
    """All that campaigns have in common."""

    belief: Belief
    pending: Runs
    goal: Goal
    design: Design
    max_runs: int
    strategies: tuple[str, ...]

    @cached_property
    def levels(self) -> dict[str, str]:
        """For each grouping, the level that the design names, or a name longer than any in use."""
        used = Runs.join([self.belief.runs, self.pending]).groups
        new = {g: "+" + max(used.get(g, [""]), key=len) for g in self.belief.model.groups}
        return new | dict(self.design.levels)


def run_campaign(start: Start, campaign: int, truth: Truth) -> dict[str, Ending]:
    """Every strategy against one truth, after the same results for the pending runs."""
    belief, seed = start.belief, start.belief.model.seed
    if len(start.pending):
        runs = _placed(start.pending.one_by_one(), start.levels)
        found = truth.outcomes(belief, runs, stream(seed, "pending", campaign))
        awaited = {n: np.where(np.isnan(mask), mask, found[n]) for n, mask in runs.outcomes.items()}
        belief = updated(belief, replace(runs, outcomes=awaited))
    return {name: _run(start, belief, truth, name, campaign) for name in start.strategies}


def _run(start: Start, belief: Belief, truth: Truth, strategy: str, campaign: int) -> Ending:
    model = belief.model
    key = (model.seed, strategy, campaign)
    choose, rng = _chooser(start, strategy, key), stream(*key, "results")
    thin = RELIABLE if start.goal == "hypotheses" else THIN  # an sd needs more draws than odds do
    count, cost, blank, done = 0, 0.0, 0, False
    while not belief.is_refuted:
        question = replace(Question.of(belief, start.goal), key=key)
        if (done := bool(settled(question))) or count == start.max_runs:
            break
        run = _placed(start.design.at(choose(question, count)), start.levels)
        outcomes = truth.outcomes(belief, run, rng)
        belief = updated(belief, replace(run, outcomes=outcomes), thin)
        count, cost = count + 1, cost + model.plan_cost(run, model.controls)
        blank += bool(np.isnan(list(outcomes.values())).any())
    wrong = truth.is_missed(belief, start.goal) if done else None
    return Ending(count, cost, done, wrong, truth.covered(belief, start.goal), blank)


def _placed(runs: Runs, levels: dict[str, str]) -> Runs:
    """Runs that name no level go on the campaign's own."""
    named = {group: runs.groups.get(group, np.full(len(runs), NEW_LEVEL)) for group in levels}
    placed = {g: np.where(column == NEW_LEVEL, levels[g], column) for g, column in named.items()}
    return replace(runs, groups={**runs.groups, **placed})


def _chooser(start: Start, strategy: str, key: Key) -> Callable[[Question, int], Array]:
    """From the question and the number of runs made to the position of the next."""
    design, controls = replace(start.design, levels=start.levels), start.belief.model.controls
    if strategy == "planned":
        every = listed(design)
        few = SHORTLIST if every is None else int(np.clip(every.shape[1] - 1, 1, SHORTLIST))
        return lambda now, _: SuccessiveHalving(now, design, 1, controls).best(few)[:, :1]
    fixed = blind(design, start.max_runs, stream(*key, "design"), even=strategy == "space_filling")
    return lambda _, count: fixed[:, [count]]


def blind(design: Design, count: int, rng: np.random.Generator, *, even: bool) -> Array:
    """Allowed experiments, chosen with no regard to results: at random or, if `even`, by a
    scrambled Halton sequence over the ranks of the levels. Forbidden points are skipped. If a rule
    leaves too few, the rest are taken at random from allowed experiments."""
    from scipy.stats import qmc

    sizes, size = np.array(design.shape), count * (TRIES if design.allow else 1)
    points = rng.random((len(sizes), size))
    if even and (varied := sizes > 1).any():
        points[varied] = qmc.Halton(int(varied.sum()), rng=rng).random(size).T
    orders = [np.arange(sizes[0]), *(np.argsort(f.values) for f in design.factors.values())]
    pairs = zip(orders, points, strict=True)
    positions = np.array([order[(shares * len(order)).astype(int)] for order, shares in pairs])
    positions = positions[:, design.allowed(positions)][:, :count]
    if missing := count - positions.shape[1]:
        every = listed(design)
        pool = design.spread(count, rng) if every is None else every
        positions = np.hstack([positions, rng.choice(pool, missing, axis=1)])
    return positions
