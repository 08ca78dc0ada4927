"""`Question`: what is to be learned, from which outcomes, starting from which belief."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from infoyield.arrays import Array, power_of_two
from infoyield.errors import InputError, refuse
from infoyield.inference import Belief, Stratum
from infoyield.inference.undefined import gap
from infoyield.model.model import Goal
from infoyield.model.predictive import Predictive
from infoyield.model.runs import Runs
from infoyield.randomness.streams import Key

NEGLIGIBLE = 1e-12
"""A stratum less probable than this cannot change a yield by a billionth of a bit."""


@dataclass(frozen=True, eq=False)
class Question:
    """Arrays by stratum follow `strata`. `key` picks the random numbers."""

    belief: Belief
    goal: Goal
    outcomes: tuple[str, ...]
    key: Key

    @staticmethod
    def of(belief: Belief, goal: Goal) -> "Question":
        return Question(belief, goal, tuple(belief.model.outcomes), (belief.model.seed, "yield"))

    @cached_property
    def _alive(self) -> Array:
        return np.flatnonzero(self.belief.weights > NEGLIGIBLE)

    @cached_property
    def strata(self) -> list[Stratum]:
        return [self.belief.strata[index] for index in self._alive]

    @cached_property
    def predictives(self) -> list[Predictive]:
        return [stratum.hypothesis.predictive for stratum in self.strata]

    @cached_property
    def weights(self) -> Array:
        return self.belief.weights[self._alive]

    @cached_property
    def owners(self) -> Array:
        """Each stratum's hypothesis, numbered from 0 among those still alive."""
        return np.unique(self.belief.owners[self._alive], return_inverse=True)[1]

    @cached_property
    def relevance(self) -> Array:
        return np.ones(len(self.strata))

    @property
    def between(self) -> bool:
        """Whether information about the hypothesis counts."""
        return self.goal != "parameters"

    @property
    def within(self) -> bool:
        """Whether information about the parameters, given the hypothesis, counts."""
        return self.goal in ("everything", "parameters")

    def sizes(self, total: float, least: int, most: int) -> list[int]:
        """Share out about `total` draws. Light strata get more than their weight."""
        shares = np.sqrt(self.weights) / np.sqrt(self.weights).sum()
        return [power_of_two(total * share, least, most) for share in shares]

    def undefined(self, stratum: Stratum, runs: Runs) -> InputError:
        """The error for a hypothesis that says nothing about some planned run."""
        sample = stratum.sample
        found = gap(stratum.hypothesis, sample.draws, sample.weights, runs)
        return refuse(
            f"it predicts nothing {found.case if found else f'at {runs.describe(0)}'}",
            "Correct the formula, or leave that experiment out.",
            f"hypotheses.{stratum.hypothesis.name}",
        )
