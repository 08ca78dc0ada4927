"""What to believe now."""

import numpy as np

from infoyield.inference.summaries import parameters
from infoyield.loop.state import State
from infoyield.results import HypothesisStatus, Status


def status(state: State) -> Status:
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
    return Status(
        belief.model.title, belief.runs.total, state.pending.total, hypotheses, state.all_notes
    )
