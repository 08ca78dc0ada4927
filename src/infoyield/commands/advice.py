"""Whether to go on: is the goal settled, out of reach, or still worth more runs?"""

from dataclasses import replace
from typing import Literal

import numpy as np

from infoyield.inference import Belief
from infoyield.inference.summaries import coarse_grids
from infoyield.measures.estimate import Estimate
from infoyield.model.design_space.factors import Design
from infoyield.model.expressions import Formula
from infoyield.model.model import Goal, Model, goal_text
from infoyield.planning import information
from infoyield.planning.quantities import believed, spread_of
from infoyield.planning.question import Question
from infoyield.planning.search import SuccessiveHalving
from infoyield.planning.separability import is_inseparable
from infoyield.planning.utility import utility_per_row
from infoyield.streams import stream
from infoyield.words import first_few, listed, percent_at_least

Advice = Literal["continue", "settled", "indistinguishable", "revise"]


NOTHING = 0.01
"""Bits: a capacity below this separates nothing."""
UNTRIED = 0.2
"""The share of a factor's levels that is worth a warning if it lies beyond every run."""


def advise(question: Question, design: Design, best: Estimate) -> tuple[Advice, str]:
    """The advice and its reason. `best` is the greatest yield found for any plan."""
    if reason := settled(question):
        if doubtful := _unreliable(question.belief):
            return "continue", (
                f"The goal seems to be reached, but the calculation for {listed(doubtful)} is "
                "unreliable, so it is not safe to stop. The notes say what to change."
            )
        reason += _coarse(question)
        return "settled", reason + _untried(question, design) + _other_goal(question, design)
    hopeless = question.goal == "hypotheses" and best.value - 2 * best.error < NOTHING
    if hopeless and _cannot_separate(question, design):
        belief = question.belief
        pairs = zip(belief.model.hypotheses, belief.probabilities, strict=True)
        names = [hypothesis.name for hypothesis, chance in pairs if chance > 1e-3]
        names = names if len(names) <= 8 else [*names[:7], f"{len(names) - 7:,} more"]
        return "indistinguishable", (
            f"No allowed experiment can separate {listed(names)}, however often it is run. "
            "Allow other settings, or measure something on which they differ."
        )
    if question.goal == "hypotheses":
        return (
            "continue",
            f"No hypothesis has reached {100 * question.belief.model.settled:g}% yet.",
        )
    return "continue", "There is more to learn."


def shortfalls(question: Question) -> list[tuple[Formula, float, float]]:
    """The quantities that have a target of precision, each with its sd and that target. The sd is
    NaN once the hypotheses that lack the quantity are established."""
    model = question.belief.model
    return [
        (formula, spread_of(formula, question.belief), target)
        for formula, target in model.precision
        if isinstance(question.goal, str) or formula.is_among(question.goal)
    ]


def choices(goal: Goal, model: Model) -> list[Formula]:
    """The goal's quantities that have no target of precision. Each is settled only when one of its
    values is probable enough."""
    precise = tuple(formula for formula, _ in model.precision)
    return [] if isinstance(goal, str) else [f for f in goal if not f.is_among(precise)]


def likeliest(formula: Formula, belief: Belief) -> tuple[float, float]:
    """A quantity's most probable value, and its probability."""
    values, weights = believed(formula, belief)
    distinct, which = np.unique(values, return_inverse=True)
    chances = np.bincount(which, weights)
    return float(distinct[chances.argmax()]), float(chances.max())


def settled(question: Question) -> str:
    """Why the goal counts as settled; empty if it does not."""
    belief, goal, model = question.belief, question.goal, question.belief.model
    leader = belief.leader
    established = belief.probabilities[leader] >= model.settled
    if goal == "hypotheses":
        if len(model.hypotheses) == 1:
            return "The study has one hypothesis, so there is no choice to make."
        if not established:
            return ""
        chance = percent_at_least(belief.probabilities[leader])
        return (
            f"{model.hypotheses[leader].name} has a probability of "
            f"{'over ' * (chance == '99.9%')}{chance}, and {100 * model.settled:g}% settles it."
        )
    if question.open_bits is not None and question.open_bits < 1e-6:
        return f"Nothing in the goal ({goal_text(goal)}) is uncertain any more."
    found = shortfalls(question)
    if any(sd > target for _, sd, target in found):
        return ""
    reasons = [
        f"{f.text} is known to an sd of {sd:.3g}, within {target:g}"
        if sd >= 0
        else f"the hypotheses without {f.text} have reached {100 * model.settled:g}%"
        for f, sd, target in found
    ]
    if isinstance(goal, str):
        done = found and (established or goal == "parameters")
        return f"The precision is reached: {'; '.join(reasons)}." if done else ""
    for formula in choices(goal, model):
        if likeliest(formula, belief)[1] < model.settled:
            return ""
        reasons.append(f"one value of {formula.text} has reached {100 * model.settled:g}%")
    return f"The goal is reached: {'; '.join(reasons)}."


def _unreliable(belief: Belief) -> list[str]:
    return [
        h.name for h, ok in zip(belief.model.hypotheses, belief.reliable, strict=True) if not ok
    ]


def _coarse(question: Question) -> str:
    """A sentence on grids whose spacing, and not the data, may be what settled the goal."""
    if not (names := coarse_grids(question.belief, question.belief.leader)):
        return ""
    return (
        f" That holds only if the truth lies on the grid of {listed(names)}, which is too coarse."
    )


def _untried(question: Question, design: Design) -> str:
    """A sentence on settings at which a winner has never been tested, if there are such."""
    runs, gaps = question.belief.runs, []
    if question.goal != "hypotheses" or len(question.belief.model.hypotheses) < 2 or not len(runs):
        return ""
    for name, factor in design.factors.items():
        levels, seen = factor.values, runs.settings[name]
        if factor.is_text:
            gaps += [f"{name} = {level}" for level in levels[~np.isin(levels, seen)]]
            continue
        low, high = seen.min(), seen.max()
        for side, end, beyond in (("below", low, levels < low), ("above", high, levels > high)):
            if beyond.mean() >= UNTRIED:
                gaps.append(f"{name} {side} {end:g}")
    if not gaps:
        return ""
    return (
        " It has only beaten the rivals that you wrote, and may still fail where no run has been:"
        f" {first_few(gaps)}."
    )


def _other_goal(question: Question, design: Design) -> str:
    """A sentence on what is still to learn beyond a settled goal; empty if that is nothing."""
    other = question.about("everything")
    if question.goal == "everything" or (other.open_bits is not None and other.open_bits < NOTHING):
        return ""
    search = SuccessiveHalving(other, design, 1, question.belief.model.controls)
    runs = search.runs(search.best(2))
    bits = max(found.value for found in utility_per_row(other, runs, search.controls, 0.25))
    if bits < NOTHING:
        return ""
    return f" With the goal 'everything', one more run could still give {bits:.2g} bits."


def _cannot_separate(question: Question, design: Design) -> bool:
    """Whether neither a large round nor endless ones, spread over all the allowed experiments,
    would tell the hypotheses apart."""
    plain = replace(question.without_pending(), relevance=np.ones(len(question.strata)))
    spread = design.at(design.spread(48, stream(*question.key, "all")))
    large = information.joint_eig(plain, replace(spread, counts=4 * spread.counts), 1 / 16)
    if large.value - 2 * large.error >= NOTHING:
        return False
    return is_inseparable(plain, design, NOTHING * min(2 * (plain.open_bits or 0), 1))
