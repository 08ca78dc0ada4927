"""Data sets that a plan might give, drawn from a belief."""

from dataclasses import dataclass, replace

import numpy as np

from infoyield.arrays import Array
from infoyield.inference.posterior import Sample, ruled_out
from infoyield.model.runs import Runs
from infoyield.planning.question import Question
from infoyield.randomness.streams import SETS


@dataclass(frozen=True)
class Simulated:
    """`runs` has a row for each run, and outcomes [row, data set]. Other arrays are by data set.

    The data sets of each stratum lie together, at `spans`, and came from its `sources`.
    `fits` is the log likelihood of each under the draw that gave it.
    """

    runs: Runs
    weights: Array
    sets: Array
    fits: Array
    sources: list[Sample]
    spans: list[slice]

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def strata(self) -> Array:
        return np.repeat(np.arange(len(self.sources)), [len(source) for source in self.sources])

    def only(self, which: Array) -> Runs:
        return replace(self.runs, outcomes={n: c[:, which] for n, c in self.runs.outcomes.items()})

    def mean(self, terms: Array) -> tuple[float, float]:
        """The expectation of a term of each data set, and its standard error."""
        offsets = terms.copy()
        for span in self.spans:  # the weights of the strata are known, so they add no error
            offsets[span] -= self.weights[span] @ terms[span] / (self.weights[span].sum() or 1)
        by_set = np.bincount(self.sets, self.weights * offsets, SETS)
        return float(self.weights @ terms), float(by_set.std(ddof=1) * np.sqrt(SETS))


def simulate(question: Question, plan: Runs, size: float) -> Simulated:
    """About `size` data sets. Draws that are undefined for the plan are ruled out."""
    runs = plan.one_by_one()
    outcomes, weights, sets, fits, sources = [], [], [], [], []
    for index, count in enumerate(question.sizes(size, 2 * SETS, 1 << 16)):
        stratum, predictive = question.strata[index], question.predictives[index]
        sample = stratum.draw(count, (*question.key, "truth"))
        scores = sample.further_scores(predictive.noise(runs))
        values = predictive.simulate(sample.draws, runs, scores)
        values = {name: values[name] for name in question.outcomes}
        data = replace(runs, outcomes=values)
        fit = ruled_out(predictive.log_likelihood(sample.draws, data, (len(sample),)))
        defined = ~np.isnan(list(values.values())).any(axis=(0, 1))
        kept = np.flatnonzero(defined & (fit > -np.inf) & (sample.weights > 0))
        outcomes.append({name: column[:, kept] for name, column in values.items()})
        weights.append(question.weights[index] * sample.weights[kept])
        sets.append(kept % SETS)
        fits.append(fit[kept])
        sources.append(sample[kept])
    ends = np.cumsum([len(source) for source in sources])
    for owner in np.flatnonzero(np.bincount(question.owners, np.diff(ends, prepend=0)) == 0):
        raise question.undefined(question.strata[int(np.argmax(question.owners == owner))], plan)
    joined = {name: np.hstack([part[name] for part in outcomes]) for name in question.outcomes}
    return Simulated(
        replace(runs, outcomes=joined),
        np.hstack(weights) / np.hstack(weights).sum(),
        np.hstack(sets),
        np.hstack(fits),
        sources,
        [slice(end - len(source), end) for end, source in zip(ends, sources, strict=True)],
    )
