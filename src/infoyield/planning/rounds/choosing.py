"""Choose a whole round. Several guides each build one, and their true yields decide.

Space-filling and random rounds compete too. If one comes near the best draft, the guides have seen
little, and the search goes on by stochastic hill climbing on the true yield.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from infoyield.arrays import Array
from infoyield.errors import refuse
from infoyield.measures.estimate import Estimate
from infoyield.model.factors import Design
from infoyield.planning.question import Question
from infoyield.planning.ranking import control_sets
from infoyield.planning.rounds.drafting import Drafter
from infoyield.planning.rounds.exchange import Limits
from infoyield.planning.utility import utility
from infoyield.progress import steps
from infoyield.streams import stream

CARE = 0.25
SCREENING = 1 / 64
MOVES = 48
"""Tried in hill climbing. Past 12 runs there are fewer, as each costs more and changes less."""
SLIGHT = 0.005
"""A share of the bits that is not worth a search."""
BLIND = 4
"""With an error so many times any yield, scores cannot choose, and even spacing is safest."""
NEARLY = 0.97
"""The share of a round's bits at which fewer runs would do."""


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
    drafters = [Drafter(question, design, limits, seeds, controls) for controls in options]
    if not any(drafter.most_runs for drafter in drafters):
        raise refuse(
            f"a budget of {limits.budget:g} is below the cheapest run, "
            f"which costs {drafters[0].cheapest:g}",
            "Raise the budget.",
            "--budget",
        )
    found = [_best_round(d) for d in steps("Choosing a round", drafters) if d.most_runs]
    best = max(found, key=lambda chosen: chosen.bits.value)
    whole = best.bits
    for control in best.controls:
        fewer = tuple(other for other in best.controls if other != control)
        without = _scored(question, design, best.positions, fewer, CARE)
        if without.bits.value >= whole.value - min(whole.error, 0.01 * whole.value) - 1e-9:
            best = without
    # The winner was partly lucky, so its figure comes from numbers that had no say.
    return _scored(question.afresh("final"), design, best.positions, best.controls, 1)


def _best_round(drafter: Drafter) -> Chosen:
    """A later draft must be clearly better. Drafting ends when a guide's promise is kept, and no
    round without a guide comes near."""
    best: Chosen | None = None
    judge = _Judge(drafter)
    for positions, promised in drafter.drafts():
        found = judge.scored(positions, CARE)
        best = _better(best, found, best.bits.error) if best else found
        kept = abs(found.bits.value - promised) <= 2 * found.bits.error + 0.02 * found.bits.value
        if kept and not judge.challengers(best):
            break
    assert best
    if not (challengers := judge.challengers(best)):
        return best
    even = judge.scored(judge.evenly_spaced, SCREENING).bits
    if even.error > BLIND * max(even.value, best.bits.value - best.bits.error, 0.1):
        return judge.scored(judge.evenly_spaced, CARE)
    rival = max((judge.scored(own, CARE) for own in challengers), key=lambda own: own.bits.value)
    if best.bits.value > 1.05 * rival.bits.value + rival.bits.error:
        return best
    best = _better(best, rival, _trifle(best))
    return _better(best, judge.scored(judge.climbed(best.positions), CARE), best.bits.error)


class _Judge:
    """Scores rounds by their true yield, each once and all on the same random numbers."""

    def __init__(self, drafter: Drafter) -> None:
        self._drafter, self._rng = drafter, stream(*drafter.question.key, "challengers")
        self._unguided = list(drafter.space_filling.rounds(self._rng))
        self.evenly_spaced = self._unguided[0]
        self._known: dict[tuple[bytes, float], Chosen] = {}

    def scored(self, positions: Array, care: float) -> Chosen:
        own, key = self._drafter, (positions[:, np.lexsort(positions)].tobytes(), care)
        if key not in self._known:
            self._known[key] = _scored(own.question, own.design, positions, own.controls, care)
        return replace(self._known[key], positions=positions)

    def challengers(self, leader: Chosen) -> list[Array]:
        """The best two of the rounds without a guide, if one of them might beat the leader."""
        most = self._drafter.question.open_bits
        if most is not None and leader.bits.value >= (1 - SLIGHT) * most - 1e-4:
            return []
        found = [self.scored(positions, SCREENING) for positions in self._unguided]
        if max(own.bits.value + own.bits.error for own in found) < leader.bits.value:
            return []
        return [own.positions for own in sorted(found, key=lambda own: -own.bits.value)[:2]]

    def climbed(self, positions: Array) -> Array:
        best = self.scored(positions, SCREENING)
        for _ in range(min(MOVES, 12 * MOVES // positions.shape[1])):
            moved = self._drafter.moved(best.positions, self._rng)
            best = _better(best, self.scored(moved, SCREENING), _trifle(best))
        return best.positions


def _better(first: Chosen, second: Chosen, margin: float) -> Chosen:
    """The first, unless the second is ahead by more than so many bits."""
    return second if second.bits.value > first.bits.value + margin + 1e-9 else first


def _trifle(chosen: Chosen) -> float:
    return min(chosen.bits.error / 2, SLIGHT * chosen.bits.value)


def enough(question: Question, design: Design, chosen: Chosen) -> tuple[int, float] | None:
    """Fewer of the runs that give nearly all the bits, if there are such."""
    found, count = None, chosen.positions.shape[1]
    if chosen.bits.value < max(0.01, 0.5 * (question.open_bits or 0)):
        return None
    sizes = {math.ceil(count / 2 ** (halves / 2)) for halves in range(1, 24)} - {count}
    for fewer in sorted(sizes, reverse=True):
        if question.open_bits is None and fewer > count / 2:
            continue
        first = chosen.positions[:, :fewer]
        part = _scored(question.afresh("final"), design, first, chosen.controls, CARE)
        if part.bits.value < NEARLY * chosen.bits.value:
            break
        found = fewer, min(part.bits.value, chosen.bits.value)
    return found


def _scored(
    question: Question, design: Design, positions: Array, controls: tuple[str, ...], care: float
) -> Chosen:
    plan = design.at(positions).merged()
    cost = question.belief.model.plan_cost(plan, controls)
    return Chosen(positions, controls, utility(question, plan, controls, care), cost)
