"""`Belief`: a probability for each hypothesis, and weighted parameter draws within it."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import special

from infoyield.arrays import Array, invert, log, log_sum, normalised
from infoyield.inference.fitting import RELIABLE, affordable
from infoyield.inference.posterior import Posterior, Sample
from infoyield.inference.proposal import SPARE, Proposal
from infoyield.model.model import Hypothesis, Model
from infoyield.model.runs import Runs
from infoyield.randomness.streams import SETS, Key, normal_scores

LEAST_ERROR = 0.01
"""A sampled evidence is now and then further off than the spread of its sets suggests."""


@dataclass(frozen=True, eq=False)
class Stratum:
    """A hypothesis, at one combination of its listed parameters.

    If all its parameters are listed it is one stratum, with no proposal and an exact sample.
    """

    posterior: Posterior
    proposal: Proposal | None
    sample: Sample
    _drawn: dict[tuple[int, Key], Sample] = field(default_factory=dict, repr=False)

    @property
    def hypothesis(self) -> Hypothesis:
        return self.posterior.hypothesis

    @cached_property
    def log_evidence(self) -> float:
        return self.sample.log_evidence

    def draw(self, size: int, key: Key) -> Sample:
        """A fresh sample in independent sets. On long tables it may be smaller than `size`."""
        if (size, key) not in self._drawn:
            if len(self._drawn) > 8:
                del self._drawn[next(iter(self._drawn))]
            self._drawn[size, key] = self._draw(size, key)
        return self._drawn[size, key]

    def _draw(self, size: int, key: Key) -> Sample:
        if self.proposal is None:
            shares = special.ndtr(normal_scores(key, SPARE, size)[0])
            chosen = self.sample[invert(self.sample.weights, shares)]
            return Sample(chosen.points, chosen.draws, np.zeros(size), key)
        if (most := affordable(self.posterior, size, SETS)) <= len(self.sample) and most < size:
            return self.sample[:size]  # fresh draws would cost another pass over every row
        return self.posterior.sample(self.proposal, most, key)


@dataclass(frozen=True, eq=False)
class Belief:
    """Arrays by hypothesis follow `model.hypotheses`. If all are refuted, all weights are 0."""

    model: Model
    runs: Runs
    strata: tuple[Stratum, ...]

    @cached_property
    def owners(self) -> Array:
        """The position of each stratum's hypothesis."""
        position = {id(h): index for index, h in enumerate(self.model.hypotheses)}
        return np.array([position[id(stratum.hypothesis)] for stratum in self.strata])

    @cached_property
    def members(self) -> list[Array]:
        """The positions of each hypothesis's strata, which lie together."""
        return np.split(np.arange(len(self.strata)), np.flatnonzero(np.diff(self.owners)) + 1)

    @cached_property
    def _log_evidences(self) -> Array:
        return np.array([stratum.log_evidence for stratum in self.strata])

    @cached_property
    def log_evidences(self) -> Array:
        totals = np.array([log_sum(self._log_evidences[own]) for own in self.members])
        return totals if len(self.runs) else np.zeros(len(totals))

    @cached_property
    def shares(self) -> Array:
        """The probability of each stratum, given its hypothesis."""
        return np.concatenate([normalised(self._log_evidences[own]) for own in self.members])

    @cached_property
    def probabilities(self) -> Array:
        priors = log(np.array([hypothesis.weight for hypothesis in self.model.hypotheses]))
        return normalised(priors + self.log_evidences)

    @cached_property
    def weights(self) -> Array:
        """The probability of each stratum."""
        return self.probabilities[self.owners] * self.shares

    @cached_property
    def errors(self) -> Array:
        """The numerical error of each log evidence."""
        errors = [max(s.sample.error, LEAST_ERROR) if s.proposal else 0.0 for s in self.strata]
        return np.bincount(self.owners, self.shares * errors) * bool(len(self.runs))

    @cached_property
    def reliable(self) -> Array:
        """Whether each hypothesis's figures rest on enough effective draws."""
        thin = [bool(s.proposal) and s.sample.efficiency < RELIABLE for s in self.strata]
        return np.bincount(self.owners, self.shares * thin) * bool(len(self.runs)) < 0.01

    @property
    def is_refuted(self) -> bool:
        return not self.probabilities.any()
