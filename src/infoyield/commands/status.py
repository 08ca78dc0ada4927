"""What to believe now."""

import numpy as np

from infoyield.checking.potential import measures
from infoyield.checking.sensitivity import sensitivity
from infoyield.commands.state import State
from infoyield.inference.summaries import parameters, quantities
from infoyield.results import HypothesisStatus, Status


def status(state: State, with_sensitivity: bool = False) -> Status:
    """Each hypothesis's probability and parameters, the quantities, the fit and the measures."""
    belief = state.belief
    hypotheses = {
        hypothesis.name: HypothesisStatus(
            probability=float(belief.probabilities[index]),
            prior_probability=hypothesis.weight,
            log_evidence=float(evidence) if evidence > -np.inf else None,
            error=float(belief.errors[index]),
            reliable=bool(belief.reliable[index]),
            parameters=parameters(belief, index),
        )
        for index, (hypothesis, evidence) in enumerate(
            zip(belief.model.hypotheses, belief.log_evidences, strict=True)
        )
    }
    fit, found = state.checked
    return Status(
        title=belief.model.title,
        rows=belief.runs.total,
        pending=state.pending.total,
        quantities=quantities(belief, belief.model.goal),
        hypotheses=hypotheses,
        fit=fit,
        measures=measures(belief.model, found.runs, found.held_out) if found else (),
        notes=state.all_notes,
        sensitivity=sensitivity(belief) if with_sensitivity else None,
    )
