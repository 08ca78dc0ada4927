"""How one experiment's yield grows with its replicates."""

from dataclasses import replace

import numpy as np

from infoyield.commands.state import State
from infoyield.errors import refuse
from infoyield.model.model import Goal, goal_text
from infoyield.model.runs import Runs
from infoyield.planning.capacity import capacity
from infoyield.planning.question import Question
from infoyield.planning.utility import by_relevance, utility_per_row
from infoyield.results import Curve, Growth

MOST_REPLICATES = 200


def curve(state: State, goal: Goal, run: Runs, replicates: int) -> Curve:
    """The yield of 1 to `replicates` of the run, with and without the study's controls."""
    if not 1 <= replicates <= MOST_REPLICATES:
        raise refuse(
            f"a curve cannot have {replicates:,} replicates",
            f"Ask for 1 to {MOST_REPLICATES}; `score` takes a plan with more.",
            "--replicates",
        )
    model, question = state.belief.model, state.question(goal).without_pending()
    notes = state.notes_on(run)
    if len(state.pending):
        notes += ("The curve starts from the results so far, as if no runs were pending.",)
    return Curve(
        **vars(_growth(question, run, replicates, model.controls)),
        title=model.title,
        goal=goal_text(goal),
        settings=run.setting(0),
        controls=model.controls,
        without_controls=_growth(question, run, replicates, ()) if model.controls else None,
        notes=notes,
    )


def _growth(question: Question, run: Runs, replicates: int, controls: tuple[str, ...]) -> Growth:
    run = replace(run, counts=np.ones(1, dtype=np.int64))
    runs = replace(run[[0] * replicates], counts=np.arange(1, replicates + 1))
    found = utility_per_row(question, runs, controls)
    setup, each = question.belief.model.run_costs(runs, controls)
    limit = by_relevance(question, run, controls, capacity)
    shortfall = max(found[-1].value - limit.value, 0.0)  # the limit cannot be below the curve
    return Growth(
        bits=tuple(estimate.value for estimate in found),
        errors=tuple(estimate.error for estimate in found),
        costs=tuple((setup + runs.counts * each).tolist()),
        rate=found[0].value,
        capacity=limit.value + shortfall if limit.value < np.inf else None,
        capacity_error=limit.error + shortfall if limit.value < np.inf else 0.0,
    )
