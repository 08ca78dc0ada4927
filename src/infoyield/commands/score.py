"""What the scientist's own plans are worth."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from infoyield.commands.state import State
from infoyield.measures.estimate import Estimate
from infoyield.model.model import Goal, goal_text
from infoyield.model.runs import Runs
from infoyield.planning.question import Question
from infoyield.planning.search import ties
from infoyield.planning.utility import utility, utility_per_row
from infoyield.progress import steps
from infoyield.results import PlanScore, Scores


def score(state: State, goal: Goal, plans: Mapping[str, Runs]) -> Scores:
    """The yield and cost of each plan. A pending run that is itself among the plans is not counted
    twice."""
    ids = {run for plan in plans.values() for run in plan.ids.tolist() if run}
    if ids and len(state.pending):
        others = np.array([run not in ids for run in state.pending.ids.tolist()])
        state = replace(state, pending=state.pending[others])
    model, question = state.belief.model, state.question(goal)
    merged = [plan.merged() for plan in plans.values()]
    found = _each(question, merged, model.controls)
    without = {
        control: _each(question, merged, set(model.controls) - {control})
        for control in model.controls
    }
    rivals = (
        _each(question.about("hypotheses"), merged, model.controls) if _splits(question) else None
    )
    costs = model.plan_costs(merged, model.controls)
    tied = ties(np.array([e.value for e in found]), np.array([e.error for e in found]), costs)
    scores = tuple(
        PlanScore(
            plan=name,
            runs=merged[i].total,
            bits=found[i].value,
            error=found[i].error,
            cost=float(costs[i]),
            bits_per_cost=found[i].value / float(costs[i]),
            control_bits={
                c: max(found[i].value - rest[i].value, 0.0) for c, rest in without.items()
            },
            hypothesis_bits=min(rivals[i].value, found[i].value) if rivals else None,
            tied=bool(tied[i]),
            method=found[i].method,
        )
        for i, name in enumerate(plans)
    )
    notes = state.notes_on(Runs.join(merged).merged())
    return Scores(model.title, goal_text(goal), state.pending.total, scores, notes)


def _each(question: Question, plans: list[Runs], controls: Collection[str]) -> list[Estimate]:
    """Plans of one row are scored together, which is faster."""
    found: dict[int, Estimate] = {}
    if single := [index for index, plan in enumerate(plans) if len(plan) == 1]:
        rows = Runs.join([plans[index] for index in single])
        found = dict(zip(single, utility_per_row(question, rows, controls), strict=True))
    for index in steps("Scoring plans", [i for i in range(len(plans)) if i not in found]):
        found[index] = utility(question, plans[index], controls)
    return [found[index] for index in range(len(plans))]


def _splits(question: Question) -> bool:
    """Whether a yield has a part about the hypotheses, and another about their parameters."""
    return question.goal == "everything" and question.has_rivals


def hypothesis_bits(
    question: Question, plan: Runs, controls: Collection[str], whole: float
) -> float | None:
    """The part of the `whole` yield that is about the hypothesis, where there is another part."""
    if not _splits(question):
        return None
    return min(utility(question.about("hypotheses"), plan, controls).value, whole)
