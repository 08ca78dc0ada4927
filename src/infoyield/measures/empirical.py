"""Harper and Lee's empirical measures, in bits for each observation unless `base` says otherwise.

A sample has one entry or one row for each observation, and the model must not have been fitted to
it. Unless `discrete` is given, a SciPy model says whether the sample is discrete; failing that,
labels and whole numbers are.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from infoyield.arrays import Array
from infoyield.measures.entropies import entropy_terms
from infoyield.measures.nonparametric import log_frequencies, log_histogram
from infoyield.measures.samples import Density, is_discrete, log_densities, observations
from infoyield.measures.terms import SampleEstimate, Terms, estimates


def empirical_log_likelihood(
    sample: ArrayLike, model: Density, *, base: float = 2
) -> SampleEstimate:
    """Le, the mean log density: the model's power to predict."""
    return _mean(log_densities(observations(sample), model)[0], base)


def empirical_entropy(
    sample: ArrayLike, *, discrete: bool | None = None, base: float = 2
) -> SampleEstimate:
    """He, from counts or from nearest neighbours. No model's Le can be expected to exceed -He."""
    return _with_entropy(observations(sample), discrete, lambda entropy, _: entropy, base)


def empirical_information(
    sample: ArrayLike, model: Density, baseline: Density, *, base: float = 2
) -> SampleEstimate:
    """Ie = Le(model) - Le(baseline): what the model gained. It is -inf if the model forbids an
    observation, and otherwise inf if the baseline does."""
    seen = observations(sample)
    new, new_kind = log_densities(seen, model)
    old, old_kind = log_densities(seen, baseline, "baseline")
    if {new_kind, old_kind} == {True, False}:
        raise ValueError(
            "one of model and baseline is discrete and the other continuous, and a probability "
            "cannot be compared with a density"
        )
    return _mean(new - np.where(new > -np.inf, old, 0), base)


def potential_information(
    sample: ArrayLike, model: Density, *, discrete: bool | None = None, base: float = 2
) -> SampleEstimate:
    """Ip = -Le - He: what is left to explain, an estimate of KL(truth ‖ model)."""
    seen = observations(sample)
    logs, kind = log_densities(seen, model)

    def potential(entropy: Terms, rows: Array) -> Terms:
        found = entropy.potential(logs[rows])
        found.values[logs[rows] == -np.inf] = np.inf  # whatever the entropy may be
        return found

    return _with_entropy(seen, kind if discrete is None else discrete, potential, base)


def model_information(
    sample: ArrayLike,
    model: Density,
    training: ArrayLike,
    *,
    discrete: bool | None = None,
    base: float = 2,
) -> SampleEstimate:
    """Im: the model's Le less that of a histogram of its `training` data. This is what the model
    knows beyond those data."""
    seen, known = observations(sample), observations(training, "training")
    logs, kind = log_densities(seen, model)
    seen, known = seen.reshape(len(seen), -1), known.reshape(len(known), -1)
    if len({(table.shape[1], table.dtype.kind in "biuf") for table in (seen, known)}) > 1:
        raise ValueError("sample and training must have the same columns, both numbers or labels")
    counted = is_discrete(np.concatenate([seen, known]), kind if discrete is None else discrete)
    return _mean(logs - (log_frequencies if counted else log_histogram)(seen, known), base)


def _mean(terms: Array, base: float) -> SampleEstimate:
    rows = np.arange(len(terms))
    return estimates(lambda own, _: Terms(terms[own]), rows, 0 * rows, "mean", base)[0]


def _with_entropy(
    sample: Array, stated: bool | None, finish: Callable[[Terms, Array], Terms], base: float
) -> SampleEstimate:
    discrete, rows = is_discrete(sample, stated), np.arange(len(sample))

    def measure(own: Array, groups: Array) -> Terms:
        return finish(entropy_terms(sample[own], groups, discrete), own)

    found = estimates(measure, rows, 0 * rows, "discrete" if discrete else "continuous", base)[0]
    if math.isnan(found.value):
        raise ValueError(
            "the sample allows no estimate of entropy: it needs more observations than columns, "
            "by two if there are several; and if continuous, no column that is constant or that "
            "the others determine"
        )
    return found
