"""Rank single experiments, each with the replicates and controls that suit it best."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from infoyield.arrays import Array
from infoyield.measures.estimate import Estimate
from infoyield.model.factors import Design
from infoyield.model.runs import Runs
from infoyield.planning.question import Question
from infoyield.planning.search import Search, distinct
from infoyield.planning.utility import utility_per_row

LADDER = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384)
CARE = 1 / 32
LEADERS = 3
"""Where scores are simulated, only so many experiments try all the replicates and controls."""


@dataclass(frozen=True)
class Choice:
    position: Array
    replicates: int
    controls: tuple[str, ...]
    bits: Estimate
    cost: float

    @property
    def rate(self) -> float:
        return self.bits.value / self.cost

    def beats(self, other: "Choice", errors: float = 1) -> bool:
        """By more than so many numerical errors."""
        slack = np.hypot(self.bits.error / self.cost, other.bits.error / other.cost)
        return bool(self.rate - other.rate > errors * slack + 1e-9 * self.rate + 1e-15)


def control_sets(controls: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Every subset; or of many controls, none, each, all but each, and all."""
    sizes = sorted({0, 1, len(controls) - 1, len(controls)} - {-1})
    return [chosen for size in sizes for chosen in combinations(controls, size)]


def ties(bits: Array, errors: Array, costs: Array) -> Array:
    """Which are within numerical error of the best in bits per cost."""
    rates, slack = bits / costs, errors / costs
    best = rates.argmax()
    return rates[best] - rates <= np.hypot(slack, slack[best]) + 1e-9 * rates[best] + 1e-15


def ranked(question: Question, design: Design, top: int) -> list[tuple[Choice, bool]]:
    """At least the `top` best, and whether each ties with the best. The cheapest tie leads."""
    choices = _contenders(question, design, top + 6)
    bits, errors, costs = np.array([(c.bits.value, c.bits.error, c.cost) for c in choices]).T
    tied = ties(bits, errors, costs)
    order = np.lexsort((-np.round(bits / costs, 12), np.where(tied, costs, 0), ~tied))
    return [(choices[index], bool(tied[index])) for index in order]


def _contenders(question: Question, design: Design, wanted: int) -> list[Choice]:
    model = question.belief.model
    search = Search(question, design, 1, model.controls)
    ranker = _Ranker(question, design, 1 if search.is_quick else 0.25)
    positions = search.best(wanted)
    singles = ranker.scored(positions, 1, model.controls)
    singles.sort(key=lambda choice: -choice.rate)
    leaders = [ranker.improved(single) for single in singles[:LEADERS]]
    setups = model.cost.at(design.at(positions))[0]
    if not (setups.any() or model.controls or any(own.replicates > 1 for own in leaders)):
        return singles
    # The best for one run need not be the best for many, or without the controls.
    usual = max(leaders, key=lambda choice: choice.rate)
    if (usual.replicates, usual.controls) != (1, model.controls):
        more = Search(question, design, usual.replicates, usual.controls).best(wanted)
        more = distinct(np.hstack([positions, more]))[:, positions.shape[1] :]
        singles += ranker.scored(more, 1, model.controls)
    pair = ranker.scored(usual.position[:, None], 2, model.controls, rough=True)[0]
    if pair.bits.method == "simulated":
        return leaders + [ranker.following(single, usual) for single in singles[LEADERS:]]
    return leaders + [ranker.improved(single) for single in singles[LEADERS:]]


@dataclass(frozen=True)
class _Ranker:
    """`care` is for the figures that are shown."""

    question: Question
    design: Design
    care: float

    def scored(
        self, positions: Array, replicates: int, controls: tuple[str, ...], rough: bool = False
    ) -> list[Choice]:
        if not positions.shape[1]:
            return []
        runs = replace(self.design.at(positions), counts=np.full(positions.shape[1], replicates))
        setup, run = self.question.belief.model.run_costs(runs, controls)
        found = utility_per_row(self.question, runs, controls, CARE if rough else self.care)
        triples = zip(positions.T, found, setup + replicates * run, strict=True)
        return [Choice(at, replicates, controls, bits, float(cost)) for at, bits, cost in triples]

    def improved(self, single: Choice) -> Choice:
        """The best use of an experiment, given its one run with every control."""
        options = [self._replicated(single, own) for own in control_sets(single.controls)]
        best = max(options, key=lambda option: option.rate)
        tied = [option for option in options if not best.beats(option)]
        return self._used_like(single, min(tied, key=lambda own: (own.cost, len(own.controls))))

    def following(self, single: Choice, leader: Choice) -> Choice:
        """Quicker: only the leader's use is tried, unless that takes the lead."""
        found = self._used_like(single, leader)
        if single.beats(found):
            return single
        return self.improved(single) if found.beats(leader) else found

    def _used_like(self, single: Choice, other: Choice) -> Choice:
        if (other.replicates, other.controls) == (1, single.controls):
            return single
        found = self.scored(single.position[:, None], other.replicates, other.controls)[0]
        return single if single.beats(found, 0) and single.cost <= found.cost else found

    def _replicated(self, single: Choice, controls: tuple[str, ...]) -> Choice:
        def at(replicates: int) -> Choice:
            return self.scored(single.position[:, None], replicates, controls, rough=True)[0]

        best = single if controls == single.controls else at(1)
        if not self._may_gain(self.design.at(single.position[:, None])):
            return best
        tried = [best]
        for replicates in LADDER[1:]:
            tried.append(at(replicates))
            best = max(tried, key=lambda choice: choice.rate)
            silent = replicates < 4 and tried[-1].bits.value <= tried[-1].bits.error + 1e-12
            if not silent and (best.beats(tried[-1]) or replicates >= 2 * best.replicates):
                break
        for step in (-1, 1):
            while best.bits.error < 1e-3 and best.replicates > 3 and best.replicates < LADDER[-1]:
                if not (nearby := at(best.replicates + step)).beats(best):
                    break
                best = nearby
        # A rough figure may be lucky, so more replicates must be clearly better than one.
        return best if best.beats(tried[0], 2) else tried[0]

    def _may_gain(self, run: Runs) -> bool:
        """Runs that are independent given the goal have falling returns: only a setup cost
        could make replicates pay."""
        question = self.question
        hidden = not question.within and any(len(s.sample) > 1 for s in question.strata)
        hidden |= bool(question.quantities) or any(p.shares_nuisances for p in question.predictives)
        return hidden or bool(question.belief.model.cost.at(run)[0][0] > 0)
