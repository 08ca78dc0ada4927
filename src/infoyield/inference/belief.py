"""MERGED

`Belief`: a probability for each hypothesis, and weighted parameter draws within it.

A belief after further runs, by reweighting its draws. They are refreshed when they run thin.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import special

from infoyield.arrays import Array, invert, log, log_sum, normalised
from infoyield.inference.densities import SPARE, ImportanceDensity, PriorDensity
from infoyield.inference.fitting import is_reliable, refreshed
from infoyield.inference.importance_sampling import DRAWS, GOOD, affordable
from infoyield.inference.late_entry import Split
from infoyield.inference.posterior import Posterior, Sample, ruled_out
from infoyield.model.model import Hypothesis, Model
from infoyield.model.runs import Runs
from infoyield.streams import SETS, Key, normal_scores

LEAST_ERROR = 0.01
"""A sampled evidence is now and then further off than the spread of its sets suggests."""


@dataclass(frozen=True, eq=False)
class Stratum:
    """A hypothesis, at one combination of its listed (discrete) parameters.

    Its continuous parameters are drawn from `proposal`. If it has none, the whole hypothesis is one
    stratum, with no proposal and an exact sample of every combination.
    """

    posterior: Posterior
    proposal: ImportanceDensity | None
    sample: Sample
    _drawn: dict[tuple[int, Key], Sample] = field(default_factory=dict, repr=False)

    @property
    def hypothesis(self) -> Hypothesis:
        return self.posterior.hypothesis

    @cached_property
    def log_evidence(self) -> float:
        return self.sample.log_evidence

    @cached_property
    def quadrature_error(self) -> float:
        """What the integrals over nuisances add to the error of the log evidence."""
        predictive, sample = self.hypothesis.predictive, self.sample
        return predictive.quadrature_error(sample.draws, sample.weights, self.posterior.runs)

    @cached_property
    def sampling_error(self) -> float:
        """Of the log evidence. The fewer of the draws count, the likelier is a tail that all the
        sets have missed."""
        if not self.proposal:
            return 0.0
        wanted = GOOD * min(len(self.sample), DRAWS) / len(self.sample)
        shortfall = np.clip(wanted / max(self.sample.efficiency, 1e-9), 1, 50)
        return max(self.sample.error, LEAST_ERROR * float(shortfall))

    @cached_property
    def reaching(self) -> "Stratum":
        """The same stratum, but drawing further into the tails of its prior. One whose proposal was
        fitted to data reaches far enough already."""
        if not isinstance(self.proposal, PriorDensity):
            return self
        return Stratum(
            self.posterior, PriorDensity(1 + 1 / (1 + self.posterior.dimensions)), self.sample
        )

    def at_most(self, size: int) -> Sample:
        """The first draws of its sample. An exact sample stays whole, as no part stands for it."""
        return self.sample[:size] if self.proposal else self.sample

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
class Entry:
    """A point at which hypotheses enter. `trained` has those present, fitted to the first runs."""

    split: Split
    trained: "Belief"

    @property
    def new(self) -> Array:
        """A mask over the hypotheses that are present: which of them enter here."""
        return np.isin(self.split.present, self.split.newcomers)

    @cached_property
    def chances(self) -> Array:
        """The probability that each newcomer takes on entering, unless the first runs refute some
        hypothesis."""
        weights = np.array([hypothesis.weight for hypothesis in self.trained.model.hypotheses])
        return normalised(log(weights))[self.new]


@dataclass(frozen=True, eq=False)
class Belief:
    """Arrays by hypothesis follow `model.hypotheses`. If all are refuted, all weights are 0.

    The strata are fitted to all the runs, those of hypotheses that entered late too. `entries` are
    the points at which any did, earliest first.
    """

    model: Model
    runs: Runs
    strata: tuple[Stratum, ...]
    entries: tuple[Entry, ...] = ()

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
    def _totals(self) -> Array:
        """Each hypothesis's log evidence of all the runs."""
        totals = np.array([log_sum(self._log_evidences[own]) for own in self.members])
        return totals if len(self.runs) else np.zeros(len(totals))

    @cached_property
    def log_evidences(self) -> Array:
        """Of all the runs or, for a hypothesis that entered late, of the later given the first."""
        first = np.zeros(len(self._totals))
        for entry in self.entries:
            first[entry.split.newcomers] = entry.trained._totals[entry.new]
        return _given(self._totals, first)

    @cached_property
    def shares(self) -> Array:
        """The probability of each stratum, given its hypothesis."""
        return np.concatenate([normalised(self._log_evidences[own]) for own in self.members])

    @cached_property
    def probabilities(self) -> Array:
        """The probability of each hypothesis. Where some entered late, the runs between two points
        of entry weigh only those that were present by then."""
        hypotheses = self.model.hypotheses
        standing = log(np.array([h.weight * (h.after is None) for h in hypotheses]))
        counted = np.zeros(len(hypotheses))
        for entry in self.entries:
            present, totals = entry.split.present, entry.trained._totals
            standing[present] += _given(totals, counted[present])
            counted[present] = totals
            rest = np.maximum(1 - entry.chances.sum(), 0)
            standing = _given(standing, log_sum(standing)) + log(rest)
            standing[entry.split.newcomers] = log(entry.chances * (totals[entry.new] > -np.inf))
            standing = _given(standing, log_sum(standing))
        return normalised(standing + _given(self._totals, counted))

    @cached_property
    def weights(self) -> Array:
        """The probability of each stratum."""
        return self.probabilities[self.owners] * self.shares

    @cached_property
    def stakes(self) -> Array:
        """How far each stratum's accuracy could sway an answer: its probability or, where a
        hypothesis enters late and ratios of evidences count, 1."""
        late = any(hypothesis.after is not None for hypothesis in self.model.hypotheses)
        return np.maximum(self.weights, late)

    @cached_property
    def errors(self) -> Array:
        """The numerical error of each log evidence."""
        errors = [np.hypot(s.sampling_error, s.quadrature_error) for s in self.strata]
        totals = np.bincount(self.owners, self.shares * errors) * bool(len(self.runs))
        for entry in self.entries:
            late = entry.split.newcomers
            both = np.hypot(totals[late], entry.trained.errors[entry.new])
            totals[late] = both if len(entry.split.later) else 0
        return totals

    @cached_property
    def reliable(self) -> Array:
        """Whether each hypothesis's figures rest on enough effective draws."""
        pairs = zip(self.strata, self.stakes, strict=True)
        thin = [bool(s.proposal) and not is_reliable(s.sample, stake) for s, stake in pairs]
        reliable = np.bincount(self.owners, self.shares * thin) * bool(len(self.runs)) < 0.01
        for entry in self.entries:
            reliable[entry.split.present] &= entry.trained.reliable
        return reliable

    @cached_property
    def judging(self) -> Runs:
        """The runs that every hypothesis is judged by: those after the last one entered."""
        return self.entries[-1].split.later if self.entries else self.runs

    @property
    def is_refuted(self) -> bool:
        return not self.probabilities.any()

    @property
    def leader(self) -> int:
        """The position of the most probable hypothesis."""
        return int(self.probabilities.argmax())

    def likeliest_stratum(self, index: int) -> Stratum:
        """Of the hypothesis at this position."""
        members = self.members[index]
        return self.strata[members[self.shares[members].argmax()]]


def _given(log_both: Array, log_first: Array) -> Array:
    """A conditional log probability. What was impossible already stays so."""
    return log_both - np.where(log_first > -np.inf, log_first, np.inf)


THIN = 0.3
"""The share of the draws that must still count."""
UPDATING_DRAWS = 4096


def updated(belief: Belief, new: Runs, thin: float = THIN) -> Belief:
    """The belief after the `new` runs too. It agrees with weighing all the runs afresh, within the
    numerical error. A sample whose efficiency falls below `thin` is drawn again."""
    runs = Runs.join([belief.runs, new])
    merged, new = belief.model.merged(runs), belief.model.merged(new)
    strata = tuple(
        _updated(stratum, merged, new, belief.model.seed, thin) for stratum in belief.strata
    )
    return replace(belief, runs=runs, strata=strata)


def _updated(stratum: Stratum, runs: Runs, new: Runs, seed: int, thin: float) -> Stratum:
    sample = stratum.at_most(UPDATING_DRAWS)
    predictive = stratum.hypothesis.predictive.given(stratum.posterior.runs)
    terms = predictive.log_likelihood(sample.draws, new, (len(sample),))
    with np.errstate(invalid="ignore"):
        after = replace(sample, log_weights=ruled_out(sample.log_weights + terms))
    posterior = stratum.posterior.given(runs)
    if not stratum.proposal or after.efficiency >= thin or stratum.log_evidence == -np.inf:
        return Stratum(posterior, stratum.proposal, after)
    key = (seed, "refresh", runs.total)
    return Stratum(posterior, *refreshed(posterior, stratum.proposal, after, UPDATING_DRAWS, key))
