"""`Model`: a whole study, validated and frozen. Nothing below the study file sees raw input."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from infoyield.arrays import Array
from infoyield.errors import refuse
from infoyield.model.factors import Design
from infoyield.model.formulas import Formula, Function, Scope
from infoyield.model.outcomes import Outcome
from infoyield.model.predictive import Predictive
from infoyield.model.prior import Prior
from infoyield.model.runs import Runs

Goal = Literal["everything", "hypotheses", "parameters"]


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """`weight` is its prior probability."""

    name: str
    weight: float
    prior: Prior
    predictive: Predictive


@dataclass(frozen=True, eq=False)
class Cost:
    """`setup` is paid once for each distinct experiment, and `run` for each replicate."""

    setup: Formula
    run: Formula
    lets: Mapping[str, Formula]
    functions: Mapping[str, Function]

    def at(self, runs: Runs) -> tuple[Array, Array]:
        """The setup cost and the cost of one run, in each row."""
        scope = Scope(runs.settings, self.lets, self.functions)
        costs = []
        for key, formula in (("setup", self.setup), ("run", self.run)):
            with np.errstate(all="ignore"):
                cost = np.broadcast_to(scope.evaluate(formula.tree), len(runs))
            if len(wrong := np.flatnonzero(~((cost >= 0) & np.isfinite(cost)))):
                raise refuse(
                    f"{formula.text!r} is {cost[wrong[0]]:g} at {runs.describe(wrong[0])}",
                    "A cost must be a finite number, and not negative.",
                    f"cost.{key}",
                )
            costs.append(cost)
        return costs[0], costs[1]


@dataclass(frozen=True, eq=False)
class Model:
    title: str
    design: Design
    outcomes: Mapping[str, Outcome]
    hypotheses: tuple[Hypothesis, ...]
    cost: Cost
    goal: Goal
    seed: int

    def run_costs(self, runs: Runs) -> tuple[Array, Array]:
        """In each row: the setup cost, and the cost of one run with its outcomes."""
        setup, run = self.cost.at(runs)
        run = run + sum(outcome.cost for outcome in self.outcomes.values())
        if len(free := np.flatnonzero(setup + run == 0)):
            raise refuse(
                f"a run at {runs.describe(free[0])} costs nothing, so it has no bits per cost",
                "Give every run a cost above 0, if only for your time.",
                "cost.run",
            )
        return setup, run
