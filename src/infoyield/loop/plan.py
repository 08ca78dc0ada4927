"""Which experiment to run next."""

import numpy as np

from infoyield.arrays import log_floor
from infoyield.inference import Belief
from infoyield.inference.diagnostics import diagnose
from infoyield.inference.undefined import gap, percent
from infoyield.model.model import Goal
from infoyield.model.runs import Runs
from infoyield.planning.predictions import predictions
from infoyield.planning.question import Question
from infoyield.planning.ranking import contenders, ranked
from infoyield.results import Experiment, Plan


def plan(belief: Belief, goal: Goal, top: int, notes: tuple[str, ...]) -> Plan:
    model, notes = belief.model, notes + diagnose(belief)
    candidates = model.design.experiments()
    names = [hypothesis.name for hypothesis in model.hypotheses]
    probabilities = dict(zip(names, belief.probabilities.tolist(), strict=True))
    if belief.is_refuted:
        return Plan(model.title, goal, (), len(candidates), 0.0, probabilities, {}, notes)
    costs = np.add(*model.run_costs(candidates))
    rows, found = contenders(Question.of(belief, goal), candidates, costs, top)
    bits, errors = np.array([(estimate.value, estimate.error) for estimate in found]).T
    order, tied = ranked(bits, errors, costs[rows])
    experiments = tuple(
        Experiment(
            candidates.setting(rows[i]),
            found[i].value,
            found[i].error,
            float(costs[rows[i]]),
            float(bits[i] / costs[rows[i]]),
            bool(tie),
            found[i].method,
        )
        for i, tie in zip(order[:top], tied, strict=False)
    )
    best = candidates[[rows[order[0]]]]
    expected = {
        name: predictions(belief, members, belief.shares[members], best)
        for name, members in zip(names, belief.members, strict=True)
        if probabilities[name] > 1e-12
    }
    notes += undefined_notes(belief, candidates[rows[order[:top]]])
    return Plan(
        model.title,
        goal,
        experiments,
        len(candidates),
        open_bits(belief, goal),
        probabilities,
        expected,
        notes,
    )


def open_bits(belief: Belief, goal: Goal) -> float | None:
    weights = [belief.probabilities]
    if goal != "hypotheses":
        alive = [(w, s) for w, s in zip(belief.weights, belief.strata, strict=True) if w > 0]
        if any(stratum.proposal for _, stratum in alive):
            return None
        weights.insert(0, np.hstack([w * stratum.sample.weights for w, stratum in alive]))
    entropies = [float(-w @ log_floor(w) / np.log(2)) for w in weights]
    return max(entropies[0] - (entropies[1] if goal == "parameters" else 0), 0.0)


def undefined_notes(belief: Belief, runs: Runs) -> tuple[str, ...]:
    notes = []
    for members in belief.members:
        stratum = belief.strata[members[belief.shares[members].argmax()]]
        sample = stratum.sample[:2048] if stratum.proposal else stratum.sample
        if found := gap(stratum.hypothesis, sample.draws, sample.weights, runs):
            notes.append(
                f"{stratum.hypothesis.name} is undefined for {percent(found.share)} of the values "
                f"still believed, such as {found.case}. The scores there leave those values out."
            )
    return tuple(notes)
