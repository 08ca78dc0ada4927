"""What a study answers: frozen objects whose fields are those of the commands' JSON.

Information is in bits. Each `error` is the numerical uncertainty of the figure beside it, as one
standard error with any known bias added. `notes` are diagnostics in plain words.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from infoyield.model.runs import Setting


class Result:
    """A whole answer. `print` and a notebook show it as the command does; `repr` gives its fields.

    Display is the one import that points up the layers. It happens only when a result is shown.
    """

    title: str
    notes: tuple[str, ...]

    def __str__(self) -> str:
        from infoyield.report.render import to_text

        return to_text(self)

    def _repr_html_(self) -> str:
        from infoyield.report.render import to_html

        return to_html(self)

    def to_json(self) -> str:
        """The text that the command prints with `--json`."""
        from infoyield.report.render import to_json

        return to_json(self)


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
class Status(Result):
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
class Plan(Result):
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
class Scores(Result):
    """Plans in the order of their table."""

    title: str
    goal: str
    plans: tuple[PlanScore, ...]
    notes: tuple[str, ...]
