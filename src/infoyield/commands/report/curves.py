"""How the recommended experiment's yield grows with replicates, with and without controls."""

from dataclasses import replace

import numpy as np

from infoyield.commands.report.axes import numbers
from infoyield.model.design_space.factors import Design
from infoyield.model.runs import Runs
from infoyield.planning.capacity import capacity
from infoyield.planning.question import Question
from infoyield.planning.utility import by_relevance, utility_per_row
from infoyield.results import Experiment
from infoyield.results.report import YieldCurve

STEPS = np.array([0.1, 0.2, 0.3, 0.5, 1])
LEAST_REACH = 10
CARE = 1 / 16


def curves(question: Question, design: Design, best: Experiment) -> tuple[YieldCurve, ...]:
    """With every control, with those that are recommended, and with none."""
    reach = max(LEAST_REACH, 2 * best.replicates)
    counts = np.union1d(np.round(STEPS * reach), [1, best.replicates]).astype(np.int64)
    columns = design.columns
    settings = {
        name: np.full(len(counts), value, dtype=None if columns[name].is_text else float)
        for name, value in best.settings.items()
    }
    groups = {name: np.full(len(counts), level) for name, level in design.levels.items()}
    runs = Runs(counts, settings, groups=groups)
    sets = dict.fromkeys([question.belief.model.controls, best.controls, ()])
    return tuple(_curve(question, runs, controls, best) for controls in sets)


def _curve(
    question: Question, runs: Runs, controls: tuple[str, ...], best: Experiment
) -> YieldCurve:
    found = utility_per_row(question, runs, controls, CARE)
    bits, errors = np.array([(estimate.value, estimate.error) for estimate in found]).T
    is_best = (runs.counts == best.replicates) & (controls == best.controls)
    bits[is_best], errors[is_best] = best.bits, best.error
    curve = YieldCurve(
        controls, tuple(runs.counts.tolist()), numbers(bits), numbers(errors), None, 0
    )
    if len(question.pending):
        return curve
    limit = by_relevance(question, runs[:1], controls, capacity)
    if limit.value == np.inf:
        return curve
    reached = float(max(limit.value, bits[-1]))  # the limit cannot be below the curve
    return replace(curve, capacity=reached, capacity_error=limit.error + reached - limit.value)
