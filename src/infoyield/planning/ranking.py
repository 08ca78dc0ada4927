"""Rank single experiments, each with the replicates and controls that suit it best."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from infoyield.arrays import Array
from infoyield.measures.estimate import Estimate
from infoyield.model.factors import Design
from infoyield.model.runs import Runs
from infoyield.planning.information import is_quick
from infoyield.planning.question import Question
from infoyield.planning.search import Search, distinct
from infoyield.planning.worth import worth_of_each

LADDER = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384)
CARE = 1 / 32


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
    controls, wanted = question.belief.model.controls, top + 6
    ranker = _Ranker(question, design)
    positions = Search(question, design, 1, controls).best(wanted)
    choices = ranker.scored(positions, 1, controls, ranker.care)
    leaders = sorted(choices, key=lambda choice: -choice.rate)[:3]
    setups = question.belief.model.cost.at(design.at(positions))[0]
    improved = [ranker.improved(choice) for choice in leaders]
    usual = max(improved, key=lambda choice: choice.rate)
    if setups.any() or controls or any(choice.replicates > 1 for choice in improved):
        # The best for one run need not be the best for many, or without the controls.
        more = Search(question, design, usual.replicates, usual.controls).best(wanted)
        more = distinct(np.hstack([positions, more]))[:, positions.shape[1] :]
        choices += ranker.scored(more, 1, controls, ranker.care)
        choices = [ranker.improved(choice) for choice in choices]
    bits, errors, costs = np.array([(c.bits.value, c.bits.error, c.cost) for c in choices]).T
    tied = ties(bits, errors, costs)
    order = np.lexsort((-np.round(bits / costs, 12), np.where(tied, costs, 0), ~tied))
    return [(choices[index], bool(tied[index])) for index in order]


class _Ranker:
    def __init__(self, question: Question, design: Design) -> None:
        self.question, self.design = question, design
        self.care = 1 if is_quick(question) and not len(question.pending) else 0.25
        self._improved: dict[tuple[int, ...], Choice] = {}

    def scored(
        self, positions: Array, replicates: int, controls: tuple[str, ...], care: float
    ) -> list[Choice]:
        if not positions.shape[1]:
            return []
        runs = replace(self.design.at(positions), counts=np.full(positions.shape[1], replicates))
        setup, run = self.question.belief.model.run_costs(runs, controls)
        found = worth_of_each(self.question, runs, controls, care)
        triples = zip(positions.T, found, setup + replicates * run, strict=True)
        return [Choice(at, replicates, controls, bits, float(cost)) for at, bits, cost in triples]

    def improved(self, single: Choice) -> Choice:
        """The best use of an experiment, given its one run with every control."""
        key = tuple(single.position.tolist())
        if key not in self._improved:
            options = [self._replicated(single, own) for own in control_sets(single.controls)]
            best = max(options, key=lambda option: option.rate)
            best = min(
                (o for o in options if not best.beats(o)), key=lambda o: (o.cost, len(o.controls))
            )
            if (best.replicates, best.controls) != (1, single.controls):
                at = single.position[:, None]
                careful = self.scored(at, best.replicates, best.controls, self.care)[0]
                best = (
                    single if single.beats(careful, 0) and single.cost <= careful.cost else careful
                )
            self._improved[key] = best
        return self._improved[key]

    def _replicated(self, single: Choice, controls: tuple[str, ...]) -> Choice:
        def at(replicates: int) -> Choice:
            return self.scored(single.position[:, None], replicates, controls, CARE)[0]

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
