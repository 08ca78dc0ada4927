"""What a study answers: frozen objects whose fields are those of the commands' JSON.

Information is in bits. Each `error` is the numerical uncertainty of the figure beside it, as one
standard error with any known bias added. `notes` are diagnostics in plain words.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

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
class Surprise:
    """One reading, and the `bits` by which it is more surprising, given the other runs, than is
    typical there. They are None if every hypothesis forbids it."""

    file: str
    line: int
    outcome: str
    settings: Mapping[str, Setting]
    bits: float | None


@dataclass(frozen=True)
class Finding:
    """One way in which the results depart from the predictions, and its own evidence in bits.

    `column` is the grouping or the factor along which they do, if any. `text` is a sentence.
    """

    outcome: str
    kind: Literal["shift", "spread", "shape", "outliers", "group", "curve", "drift", "prior"]
    column: str | None
    bits: float
    text: str


Verdict = Literal["ok", "misfit", "no_data"]


@dataclass(frozen=True)
class Fit:
    """Does any hypothesis fit? `evidence_bits` is log2 of the betting evidence against them all,
    from so many `runs`; from log2(20) on the verdict is a misfit. It is None with no data, and if
    every hypothesis is refuted.

    `reason` is the verdict in a sentence or two. With a misfit, `findings` say where it is, the
    strongest first, and `blame` what is at fault. `repeat` is an experiment to run again, because
    one reading there is a lone outlier. `surprises` has the most surprising readings first.
    """

    verdict: Verdict
    reason: str
    runs: int = 0
    evidence_bits: float | None = None
    blame: Literal["formula", "prior", "outlier"] | None = None
    findings: tuple[Finding, ...] = ()
    surprises: tuple[Surprise, ...] = ()
    repeat: Mapping[str, Setting] | None = None


@dataclass(frozen=True)
class Figure:
    """In bits for each run. Here `error` is the standard error from the limited number of runs."""

    value: float
    error: float


@dataclass(frozen=True)
class Measures:
    """Harper and Lee's measures for one outcome: over all runs, or those at one `level` of a
    `group`. `potential_low` and `potential_high` are one-sided 95% bounds.

    Where the data allow no estimate a figure is None, and `why` says what is lacking.
    """

    outcome: str
    group: str | None
    level: str | None
    runs: int
    log_likelihood: Figure | None
    entropy: Figure | None
    potential: Figure | None
    potential_low: float | None
    potential_high: float | None
    why: str | None


@dataclass(frozen=True)
class OtherPrior:
    """The belief with one `parameter`'s prior changed, or all of them if it is None.

    `probability` is then that of the hypothesis which leads under the study's own priors. Of its
    parameters, the estimate of `moved` shifts most: by `shift` posterior sds.
    """

    parameter: str | None
    change: str
    leader: str
    probability: float
    moved: str | None
    shift: float


@dataclass(frozen=True)
class Sensitivity:
    """Whether, under all the priors `tried`, the same hypothesis leads and stays settled if it
    was (`survives`), and its estimates move by under half an sd (`steady`). Both are None with no
    conclusion to test. The changes that matter most come first."""

    survives: bool | None
    steady: bool | None
    matters_most: str | None
    reason: str
    tried: tuple[OtherPrior, ...]
    not_varied: tuple[str, ...]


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


@dataclass(frozen=True)
class Proposal:
    """An edit of the hypothesis `based_on`, as a `sentence` and as text to append to the study.

    `gain_bits` is what it gains in each held-out run, less its share of the bits that name it.
    """

    name: str
    based_on: str
    edit: str
    sentence: str
    toml: str
    gain_bits: float
    error: float


@dataclass(frozen=True)
class Proposals(Result):
    """The best first, of so many edits `tried`. `reason` says why there are none, if so."""

    title: str
    verdict: Verdict
    reason: str
    tried: int
    proposals: tuple[Proposal, ...]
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
class Predictions(Result):
    """`hypotheses` is by hypothesis, then outcome; `mixture` weighs them by their probabilities."""

    title: str
    settings: Mapping[str, Setting]
    probabilities: Mapping[str, float]
    hypotheses: Mapping[str, Mapping[str, Prediction]]
    mixture: Mapping[str, Prediction]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Experiment:
    """One candidate, with the replicates and controls that give it the most bits for its cost.

    `tied` says that it is within numerical error of the first.
    """

    settings: Mapping[str, Setting]
    replicates: int
    controls: tuple[str, ...]
    bits: float
    error: float
    cost: float
    bits_per_cost: float
    tied: bool
    method: str


@dataclass(frozen=True)
class PlannedRun:
    settings: Mapping[str, Setting]


@dataclass(frozen=True)
class Round:
    """Runs chosen together, with replicates next to each other. Every run measures `controls`.

    If fewer runs would give nearly the same, `enough` is their number and `enough_bits` their
    yield. `sheet` is the run sheet that was written, if any.
    """

    runs: tuple[PlannedRun, ...]
    controls: tuple[str, ...]
    bits: float
    error: float
    cost: float
    method: str
    enough: int | None = None
    enough_bits: float | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Forecast:
    """The runs and cost after which `bits` more are expected, which is what `aim` takes.

    The aim is to "settle" a hypothesis or a choice among listed values, to reach the study's
    "precision", or, where there is no end to learning, to "halve" the uncertainty. If `reached`
    is false, even this many runs are expected to fall short.
    """

    aim: Literal["settle", "precision", "halve"]
    bits: float
    runs: int
    cost: float
    reached: bool


Advice = Literal["continue", "settled", "indistinguishable", "revise"]


@dataclass(frozen=True)
class Plan(Result):
    """The best experiments first; none if every hypothesis is refuted.

    `reason` says in a sentence or two why the advice is what it is. Bits are those added to the
    `pending` runs. `candidates` counts the allowed experiments, and is None if they were searched.
    `open_bits` is all that is left to learn about the goal, and None where that has no limit.
    At the first experiment, `predictions` is by hypothesis, then outcome, and `hypothesis_bits`
    is the part of its bits that is about the hypothesis, if the goal is "everything" with rivals.
    """

    title: str
    goal: str
    advice: Advice
    reason: str
    fit: Fit
    forecast: Forecast | None
    experiments: tuple[Experiment, ...]
    round: Round | None
    candidates: int | None
    pending: int
    open_bits: float | None
    hypothesis_bits: float | None
    probabilities: Mapping[str, float]
    predictions: Mapping[str, Mapping[str, Prediction]]
    notes: tuple[str, ...]
    sensitivity: Sensitivity | None = None


@dataclass(frozen=True)
class PlanScore:
    """`bits` is with every control measured, and `control_bits` what each adds to all the rest.

    `tied` says that its bits per cost are within numerical error of the best plan's.
    `hypothesis_bits` is the part about the hypothesis, if the goal is "everything" with rivals.
    """

    plan: str
    runs: int
    bits: float
    error: float
    cost: float
    bits_per_cost: float
    control_bits: Mapping[str, float]
    hypothesis_bits: float | None
    tied: bool
    method: str


@dataclass(frozen=True)
class Scores(Result):
    """Plans in the order of their table. Their bits are those added to the `pending` runs."""

    title: str
    goal: str
    pending: int
    plans: tuple[PlanScore, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Growth:
    """The yield of 1, 2, ... replicates. `rate` is the slope at the start, in bits a replicate,
    and `capacity` the limit: None where there is none."""

    bits: tuple[float, ...]
    errors: tuple[float, ...]
    costs: tuple[float, ...]
    rate: float
    capacity: float | None
    capacity_error: float


@dataclass(frozen=True)
class Curve(Growth, Result):
    """One experiment's growth with all its `controls`, and without them if it has any."""

    title: str
    goal: str
    settings: Mapping[str, Setting]
    controls: tuple[str, ...]
    without_controls: Growth | None
    notes: tuple[str, ...]


@dataclass(frozen=True)
class ClaimTest(Result):
    """The Full Bayesian Significance Test of a `claim` within a `hypothesis`, from `rows` runs.

    `closest` has the best supported values that satisfy it. Of the `t` free parameters it leaves
    `h`. `unbounded` says that the e-value is 1 because the surprise on the claim has no limit.
    """

    title: str
    claim: str
    hypothesis: str
    e_value: float
    standardised: float
    error: float
    standardised_error: float
    reference: str
    t: int
    h: int
    closest: Mapping[str, float]
    unbounded: bool
    rows: int
    notes: tuple[str, ...]
