"""What a study answers: frozen objects whose fields are those of the commands' JSON.

Information is in bits. Each `error` is the numerical uncertainty of the figure beside it, as one
standard error with any known bias added. `notes` are diagnostics in plain words.

`Report` is imported from `results.report`, so that the other commands need not wait for it.
"""

from infoyield.results.base import Result
from infoyield.results.beliefs import (
    HypothesisStatus,
    LabelQuantity,
    Prediction,
    Predictions,
    Quantities,
    Quantity,
    Shares,
    Status,
    Summary,
)
from infoyield.results.campaigns import Simulation, Strategy
from infoyield.results.checks import (
    ClaimTest,
    Figure,
    Finding,
    Fit,
    Measures,
    OtherPrior,
    Proposal,
    Proposals,
    Sensitivity,
    Surprise,
    Verdict,
)
from infoyield.results.plans import (
    Advice,
    Curve,
    Experiment,
    Forecast,
    Growth,
    Plan,
    PlannedRun,
    PlanScore,
    Round,
    Scores,
)

__all__ = [
    "Advice",
    "ClaimTest",
    "Curve",
    "Experiment",
    "Figure",
    "Finding",
    "Fit",
    "Forecast",
    "Growth",
    "HypothesisStatus",
    "LabelQuantity",
    "Measures",
    "OtherPrior",
    "Plan",
    "PlanScore",
    "PlannedRun",
    "Prediction",
    "Predictions",
    "Proposal",
    "Proposals",
    "Quantities",
    "Quantity",
    "Result",
    "Round",
    "Scores",
    "Sensitivity",
    "Shares",
    "Simulation",
    "Status",
    "Strategy",
    "Summary",
    "Surprise",
    "Verdict",
]
