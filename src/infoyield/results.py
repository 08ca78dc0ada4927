"""What a study answers: frozen objects whose fields are those of the commands' JSON.

Information is in bits. Each `error` is the numerical uncertainty of the figure beside it, as one
standard error with any known bias added. `notes` are diagnostics in plain words.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from infoyield.model.runs import Setting


@dataclass(frozen=True)
class Summary:
    """A number's posterior; `low` to `high` holds the central 95%."""

    mean: float
    sd: float
    median: float
    low: float
    high: float


@dataclass(frozen=True)
class Shares:
    """A label's posterior."""

    probabilities: Mapping[str, float]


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
class Status:
    title: str
    rows: int
    hypotheses: Mapping[str, HypothesisStatus]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Prediction:
    """What one hypothesis expects a run to show of one outcome.

    `low` to `high` holds the central 95% of a number. An outcome of labels, or of yes and no,
    has `probabilities` instead.
    """

    median: float | None = None
    low: float | None = None
    high: float | None = None
    probabilities: Mapping[str, float] | None = None


@dataclass(frozen=True)
class Experiment:
    """One candidate. `tied` says that it is within numerical error of the first."""

    settings: Mapping[str, Setting]
    bits: float
    error: float
    cost: float
    bits_per_cost: float
    tied: bool
    method: str


@dataclass(frozen=True)
class Plan:
    """The best experiments first, out of `candidates`; none if every hypothesis is refuted.

    `predictions` is by hypothesis, then outcome, at the first experiment. `open_bits` is all that
    is left to learn about the goal, and None where that has no limit.
    """

    title: str
    goal: str
    experiments: tuple[Experiment, ...]
    candidates: int
    open_bits: float | None
    probabilities: Mapping[str, float]
    predictions: Mapping[str, Mapping[str, Prediction]]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class PlanScore:
    plan: str
    runs: int
    bits: float
    error: float
    cost: float
    bits_per_cost: float
    method: str


@dataclass(frozen=True)
class Scores:
    """Plans in the order of their table."""

    title: str
    goal: str
    plans: tuple[PlanScore, ...]
    notes: tuple[str, ...]
