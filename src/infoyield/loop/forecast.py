"""How many more runs the goal will take: where the yield curve of a pattern of runs meets it."""

from dataclasses import replace
from typing import Literal

import numpy as np

from infoyield.arrays import Array
from infoyield.loop.advice import shortfalls
from infoyield.model.factors import Design
from infoyield.model.runs import Runs
from infoyield.planning import information
from infoyield.planning.question import Question
from infoyield.results import Forecast

CARE = 1 / 64


def _aim(question: Question) -> tuple[Question, Literal["settle", "precision", "halve"], float]:
    """The question that decides, and the bits that it needs."""
    model = question.belief.model
    short = [(np.log2(sd / target), f) for f, sd, target in shortfalls(question) if sd > target]
    if short and question.goal != "hypotheses":
        bits, formula = max(short, key=lambda pair: pair[0])
        return question.about((formula,)), "precision", float(bits)
    if (open_bits := question.open_bits) is None:
        return question, "halve", 1.0
    # A belief that is just settled still has the entropy of a coin that biased.
    left = -sum(chance * np.log2(chance) for chance in (model.settled, 1 - model.settled))
    return question, "settle", float(max(open_bits - left, open_bits / 10))


def forecast(
    question: Question, design: Design, pattern: Array, controls: tuple[str, ...], start: int
) -> Forecast:
    """For runs that go through the positions of `pattern` again and again. The search for their
    number begins at `start`."""
    asked, aim, wanted = _aim(question)
    model = question.belief.model
    asked = replace(asked, relevance=np.ones(len(asked.strata)))
    most = 1024 if all(p.is_normal and p.is_plain for p in asked.predictives) else 256

    def plan(count: int) -> Runs:
        return design.at(pattern[:, np.arange(count) % pattern.shape[1]]).merged()

    def bits(count: int) -> float:
        masks = dict.fromkeys(model.measured(controls), np.zeros(len(plan(count))))
        runs = Runs.join([question.pending, replace(plan(count), outcomes=masks)])
        runs = runs if count else question.pending
        return information.jointly(replace(asked, outcomes=tuple(runs.outcomes)), runs, CARE).value

    low = (0, bits(0) if len(question.pending) else 0.0)
    if low[1] >= wanted:
        return Forecast(aim, wanted, 0, 0.0, True)
    high = (count := min(max(start, 1), most), bits(count))
    while high[1] < wanted and high[0] < most:
        low, high = high, (count := 4 * high[0] if 8 * high[0] < most else most, bits(count))
    if high[1] < wanted:
        return Forecast(aim, wanted, most, model.plan_cost(plan(most), controls), False)
    # Between two points, a yield is close to a straight line in the logarithm of the runs.
    for last in (False, False, True):
        share = (wanted - low[1]) / (high[1] - low[1])
        count = int(np.ceil((low[0] + 1) * ((high[0] + 1) / (low[0] + 1)) ** share - 1 - 1e-9))
        if last or count >= high[0] or low[0] > 8:
            break
        found = (count, bits(count))
        low, high = (low, found) if found[1] >= wanted else (found, high)
    return Forecast(aim, wanted, count, model.plan_cost(plan(count), controls), True)
