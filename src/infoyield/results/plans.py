"""Answers about what to run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from infoyield.model.runs import Setting
from infoyield.results.base import Result
from infoyield.results.beliefs import (
    Prediction,
    Quantities,
)
from infoyield.results.checks import (
    Fit,
    Sensitivity,
)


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
    is false, even this many runs are expected to fall short. `chance`, if asked for, is the share
    of simulated campaigns that the planner settled within `chance_runs`.
    """

    aim: Literal["settle", "precision", "halve"]
    bits: float
    runs: int
    cost: float
    reached: bool
    chance: float | None = None
    chance_error: float | None = None
    chance_runs: int | None = None


Advice = Literal["continue", "settled", "indistinguishable", "revise"]


@dataclass(frozen=True)
class Plan(Result):
    """The best experiments first; none if every hypothesis is refuted.

    `reason` says in a sentence or two why the advice is what it is. Bits are those added to the
    `pending` runs. `candidates` counts the allowed experiments, and is None if they were searched.
    `open_bits` is all that is left to learn about the goal, and None where that has no limit.
    At the first experiment, `predictions` is by hypothesis, then outcome, and `hypothesis_bits`
    is the part of its bits that is about the hypothesis, if the goal is "everything" with rivals.
    `quantities` are as in `Status`, with those of this goal.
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
    quantities: Quantities = field(default_factory=dict)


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
