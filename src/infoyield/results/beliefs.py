"""Answers about what to believe and to expect."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from infoyield.model.runs import Setting
from infoyield.results.base import Result
from infoyield.results.checks import (
    Fit,
    Measures,
    Sensitivity,
)


@dataclass(frozen=True)
class Summary:
    """A number's posterior; `low` to `high` holds the central 95%. The errors are numerical.
    Where a grid is too coarse, the sd and the range reflect only its spacing."""

    mean: float
    sd: float
    median: float
    low: float
    high: float
    median_error: float = field(default=0.0, kw_only=True)
    low_error: float = field(default=0.0, kw_only=True)
    high_error: float = field(default=0.0, kw_only=True)
    grid_too_coarse: bool = field(default=False, kw_only=True)


@dataclass(frozen=True)
class Shares:
    """A label's posterior."""

    probabilities: Mapping[str, float]


@dataclass(frozen=True)
class Quantity(Summary):
    """A named number, averaged over the hypotheses that have it. `probability` is their share of
    the belief, less any in which it is undefined. If that is 0, the figures are NaN."""

    probability: float


@dataclass(frozen=True)
class LabelQuantity(Shares):
    """The same for a named label."""

    probability: float


Quantities = Mapping[str, Quantity | LabelQuantity]
"""By the formula as written; at one label of a factor, as in EC50[aspirin]."""


@dataclass(frozen=True)
class HypothesisStatus:
    """`log_evidence` is a natural logarithm, and None once the hypothesis is refuted."""

    probability: float
    prior_probability: float
    log_evidence: float | None
    error: float
    reliable: bool
    parameters: Mapping[str, Summary | Shares]


@dataclass(frozen=True)
class Status(Result):
    """`rows` counts the runs that have a result, and `pending` those that await one."""

    title: str
    rows: int
    pending: int
    hypotheses: Mapping[str, HypothesisStatus]
    fit: Fit
    measures: tuple[Measures, ...]
    notes: tuple[str, ...]
    sensitivity: Sensitivity | None = None
    quantities: Quantities = field(default_factory=dict)


@dataclass(frozen=True)
class Prediction:
    """What one hypothesis expects a run to show of one outcome.

    `low` to `high` holds the central 95% of a number. An outcome of labels, or of yes and no,
    has `probabilities` instead. The errors are numerical.
    """

    median: float | None = None
    low: float | None = None
    high: float | None = None
    median_error: float | None = field(default=None, kw_only=True)
    low_error: float | None = field(default=None, kw_only=True)
    high_error: float | None = field(default=None, kw_only=True)
    probabilities: Mapping[str, float] | None = None


@dataclass(frozen=True)
class Predictions(Result):
    """`hypotheses` is by hypothesis, then outcome; `mixture` weighs them by their probabilities."""

    title: str
    settings: Mapping[str, Setting]
    probabilities: Mapping[str, float]
    hypotheses: Mapping[str, Mapping[str, Prediction]]
    mixture: Mapping[str, Prediction]
    notes: tuple[str, ...]
