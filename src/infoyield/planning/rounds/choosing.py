"""Choose a whole round. Several guides each build one, and their true yields decide."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from infoyield.arrays import Array, row_codes
from infoyield.errors import refuse
from infoyield.measures.estimate import Estimate
from infoyield.model.factors import Design
from infoyield.model.runs import Runs
from infoyield.planning.question import Question
from infoyield.planning.ranking import control_sets
from infoyield.planning.rounds.curvature import Curvature
from infoyield.planning.rounds.exchange import SLACK, Builder, Limits
from infoyield.planning.rounds.guide import Blend, Exact, Guide
from infoyield.planning.rounds.rehearsal import Rehearsal
from infoyield.planning.search import distinct, listed
from infoyield.planning.worth import worth
from infoyield.progress import steps
from infoyield.randomness.streams import stream

MOST_RUNS = 1536
MOST_STEPS = 96
"""A larger round is built from units of several replicates."""
REHEARSED, CURVED = 48, 256
"""Candidates that each kind of guide looks at together."""
CARE = 0.25
NEARLY = 0.97
"""The share of a round's bits at which fewer runs would do."""

Maker = Callable[[Runs], Guide]


@dataclass(frozen=True)
class Chosen:
    """`positions` has a column for each run, the more valuable first."""

    positions: Array
    controls: tuple[str, ...]
    bits: Estimate
    cost: float


def choose(question: Question, design: Design, limits: Limits, seeds: Array) -> Chosen:
    """`seeds` are the positions of good single experiments."""
    model = question.belief.model
    options = control_sets(model.controls) if limits.budget < np.inf else [model.controls]
    choosers = [_Chooser(question, design, limits, seeds, controls) for controls in options]
    if not any(chooser.most_runs for chooser in choosers):
        raise refuse(
            f"a budget of {limits.budget:g} is below the cheapest run, "
            f"which costs {choosers[0].cheapest:g}",
            "Raise the budget.",
            "--budget",
        )
    best: Chosen | None = None
    for chooser in steps("Choosing a round", [c for c in choosers if c.most_runs]):
        for positions in chooser.rounds():
            found = _scored(question, design, positions, chooser.controls, CARE)
            if best is None or found.bits.value > best.bits.value + best.bits.error / 2 + 1e-9:
                best = found
    assert best
    whole = best.bits
    for control in best.controls:
        fewer = tuple(other for other in best.controls if other != control)
        without = _scored(question, design, best.positions, fewer, CARE)
        if without.bits.value >= whole.value - min(whole.error, 0.01 * whole.value) - 1e-9:
            best = without
    # The winner was partly lucky, so its figure comes from numbers that had no say.
    return _scored(question.afresh("final"), design, best.positions, best.controls, 1)


def enough(question: Question, design: Design, chosen: Chosen) -> tuple[int, float] | None:
    """Fewer of the runs that give nearly all the bits, if there are such."""
    found, count = None, chosen.positions.shape[1]
    if chosen.bits.value < max(0.01, 0.5 * (question.open_bits or 0)):
        return None
    for fewer in sorted(
        {math.ceil(count / 2 ** (k / 2)) for k in range(1, 24)} - {count}, reverse=True
    ):
        if question.open_bits is None and fewer > count / 2:
            continue
        part = _scored(
            question.afresh("final"), design, chosen.positions[:, :fewer], chosen.controls, CARE
        )
        if part.bits.value < NEARLY * chosen.bits.value:
            break
        found = fewer, min(part.bits.value, chosen.bits.value)
    return found


def _scored(
    question: Question, design: Design, positions: Array, controls: tuple[str, ...], care: float
) -> Chosen:
    plan = design.at(positions).merged()
    cost = question.belief.model.plan_cost(plan, controls)
    return Chosen(positions, controls, worth(question, plan, controls, care), cost)


class _Chooser:
    """Builds rounds that measure the same controls."""

    def __init__(
        self,
        question: Question,
        design: Design,
        limits: Limits,
        seeds: Array,
        controls: tuple[str, ...],
    ) -> None:
        self.question, self.design, self.limits, self.controls = question, design, limits, controls
        self._rng, self._listed, self._seeds = stream(*question.key, "round"), listed(design), seeds
        known = design.spread(1024, self._rng) if self._listed is None else self._listed
        known = np.hstack([seeds, known])
        setups, prices = self._costs(known)
        self.cheapest = float((setups + prices).min())
        self._seeds = np.column_stack([known[:, (setups + prices).argmin()], seeds])
        with np.errstate(divide="ignore", invalid="ignore"):
            most = np.where(
                setups + prices <= limits.budget * SLACK,
                (limits.budget * SLACK - setups) / prices,
                0,
            )
        self.most_runs = int(min(limits.runs, most.max(), MOST_RUNS + 1))
        if self.most_runs > MOST_RUNS:
            raise refuse(
                f"the round could have more than the limit of {MOST_RUNS:,} runs",
                f"Ask for --runs {MOST_RUNS} or fewer, and plan again with their results.",
                "--runs" if limits.runs < np.inf else "--budget",
            )
        self._typical = max(1, int(min(self.most_runs, most[: seeds.shape[1]].max() or 1)))
        self._unit = math.ceil(self._typical / MOST_STEPS)
        self._sharers = (1.0, 6.0) if setups.any() and limits.budget < np.inf else (1.0,)

    def _costs(self, positions: Array) -> tuple[Array, Array]:
        return self.question.belief.model.run_costs(self.design.at(positions), self.controls)

    def rounds(self) -> Iterator[Array]:
        """The likelier winners first."""
        seeds = self._seeds
        for maker, width, passes in self._guides():
            for sharers in self._sharers:
                positions = self._built(maker, seeds, width, passes, sharers)
                seeds = distinct(np.hstack([positions, seeds]))
                yield self._topped_up(np.repeat(positions[None], self._unit, axis=0), positions)

    def _guides(self) -> list[tuple[Maker, int, int]]:
        """Each with the candidates that it can look at, and the times that they are renewed."""
        question, controls, unit = self.question, self.controls, self._unit

        def rehearsal(asked: Question) -> Maker:
            return lambda runs: Rehearsal(asked, runs, controls, self._typical // unit, unit)

        def curvature(runs: Runs) -> Guide:
            return Curvature(question, runs, controls, unit)

        def blend(share: float) -> Maker:
            rivals = rehearsal(question.about("hypotheses").afresh("blend"))
            return lambda runs: Blend([(1, rivals(runs)), (share, curvature(runs))])

        guides = [(rehearsal(question), REHEARSED, 2)]
        if self._is_small():
            return [(lambda runs: Exact(question, runs, controls), CURVED, 1)]
        if any(
            s.proposal
            for s, w in zip(question.strata, question.weights, strict=True)
            if w > 0.01 * question.weights.max()
        ):
            if question.goal == "hypotheses":
                return [*guides, (blend(0.03), REHEARSED, 2)]
            if question.goal == "everything" and question.has_rivals:
                guides.insert(0, (blend(1), REHEARSED, 1))
            if not (question.quantities and question.quantities.cells):
                guides.insert(0, (curvature, CURVED, 10))
        return guides

    def _is_small(self) -> bool:
        if self._listed is None or self._unit > 1 or self._listed.shape[1] * self.most_runs > 400:
            return False
        spread = np.resize(np.arange(self._listed.shape[1]), self.most_runs)
        if sum(np.inf if s.proposal else len(s.sample) for s in self.question.strata) > 64:
            return False
        return (
            _scored(
                self.question, self.design, self._listed[:, spread], self.controls, 1 / 16
            ).bits.method
            == "exact"
        )

    def _built(self, maker: Maker, seeds: Array, width: int, passes: int, sharers: float) -> Array:
        """Among few candidates in one pass. Among many, each pass keeps the round so far, and
        looks at the neighbours of its experiments."""
        complete = self._listed is not None and self._listed.shape[1] <= width
        chosen, value = seeds[:, :0], -np.inf
        limits = Limits(
            min(self.limits.runs, self.most_runs) // self._unit
            if self.limits.runs < np.inf
            else np.inf,
            self.limits.budget,
        )
        for index in range(1 if complete else passes):
            if complete:
                assert self._listed is not None
                candidates = self._listed
            else:
                candidates = self._candidates(distinct(chosen), seeds, width)
            setups, prices = self._costs(candidates)
            guide = maker(self.design.at(candidates))
            builder = Builder(guide, setups, self._unit * prices, limits, sharers)
            codes = row_codes(
                list(np.hstack([candidates, chosen])), candidates.shape[1] + chosen.shape[1]
            )[1]
            for candidate in np.argsort(codes[: candidates.shape[1]])[codes[candidates.shape[1] :]]:
                builder.add(int(candidate))
            builder.fill()
            builder.exchange()
            last = complete or index == passes - 1 or (passes > 2 and guide.value() < value + 1e-4)
            if last or passes > 2:
                builder.tidy(1e-3 * min(1, abs(guide.value())) * (not isinstance(guide, Exact)))
                builder.exchange() if complete else None
            chosen, value = candidates[:, builder.chosen], guide.value()
            if last:
                break
        return chosen

    def _candidates(self, kept: Array, seeds: Array, width: int) -> Array:
        if not kept.shape[1]:
            parts = [seeds[:, : width // 2], self.design.spread(width, self._rng)]
            return distinct(np.hstack([self._seeds[:, :1], *parts]))[:, :width]
        each = max(2, width // kept.shape[1])
        near = [self.design.neighbours(position, self._rng, each) for position in kept.T]
        return distinct(np.hstack([kept, *near]))

    def _topped_up(self, copies: Array, pattern: Array) -> Array:
        """Units spelt out, and what they leave of the limits spent on the same experiments."""
        positions = np.hstack(list(copies))
        if self._unit == 1:
            return positions
        left = self.limits.budget * SLACK - self.question.belief.model.plan_cost(
            self.design.at(positions), self.controls
        )
        prices = np.resize(self._costs(pattern)[1], self._unit)
        count = int(min((np.cumsum(prices) <= left).sum(), self.limits.runs - positions.shape[1]))
        return np.hstack([positions, pattern[:, np.arange(count) % pattern.shape[1]]])
