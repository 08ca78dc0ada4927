"""What the scientist's own plans are worth."""

from collections.abc import Mapping

import numpy as np

from infoyield.errors import refuse
from infoyield.inference import Belief
from infoyield.inference.diagnostics import diagnose
from infoyield.loop.plan import undefined_notes
from infoyield.model.model import Goal
from infoyield.model.runs import Runs
from infoyield.planning.information import each, jointly
from infoyield.planning.question import Question
from infoyield.progress import steps
from infoyield.results import PlanScore, Scores


def score(belief: Belief, goal: Goal, plans: Mapping[str, Runs], notes: tuple[str, ...]) -> Scores:
    if belief.is_refuted:
        raise refuse("every hypothesis is refuted, so no plan has a score", "See the status.")
    question = Question.of(belief, goal)
    merged = {name: plan.merged() for name, plan in plans.items()}
    single = [name for name, plan in merged.items() if len(plan) == 1]
    found = dict(zip(single, each(question, Runs.join([merged[n] for n in single])), strict=True))
    for name in steps("Scoring plans", [name for name in merged if name not in found]):
        found[name] = jointly(question, merged[name])
    scores = []
    for name, plan in merged.items():
        setup, run = belief.model.run_costs(plan)
        cost, bits = float(np.sum(setup + plan.counts * run)), found[name]
        scores.append(
            PlanScore(
                name, plan.total, bits.value, bits.error, cost, bits.value / cost, bits.method
            )
        )
    everything = Runs.join(list(merged.values())).merged()
    notes += diagnose(belief) + undefined_notes(belief, everything)
    return Scores(belief.model.title, goal, tuple(scores), notes)
