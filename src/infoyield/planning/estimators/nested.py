"""The yield of any plan: simulate its results, and see how far each would move the belief."""

from dataclasses import dataclass

import numpy as np

from infoyield.arrays import Array, log, log_sum, normalised
from infoyield.model.runs import Runs
from infoyield.planning.estimators.barber_agakov import targeted_terms
from infoyield.planning.estimators.marginal_likelihood import (
    ALL,
    EVEN,
    ODD,
    WITH_OWN,
    Evidences,
    SampleSizes,
    evidences,
)
from infoyield.planning.estimators.simulation import DataSets, MonteCarloEstimate, simulate
from infoyield.planning.question import Question


def nested(question: Question, runs: Runs, known: int, effort: SampleSizes) -> MonteCarloEstimate:
    """What the rows after the first `known` add to those. `runs` are stand-ins."""
    simulated = simulate(question, runs, effort.data_sets)
    if known:  # on the same data sets and draws, so that most of the noise cancels
        before = _remembered(question, simulated.first(question, known), effort)
        after = _weighed(question, simulated, effort, before.found)
        terms, doubt = after.terms - before.terms, abs(after.doubt - before.doubt)
    else:
        after = _weighed(question, simulated, effort, None)
        terms, doubt = after.terms, after.doubt
    value, noise = simulated.mean(terms[ALL])
    means = terms @ simulated.weights
    # A bias that halves as the draws double is the gap between the halves and the whole. Where
    # that fails, the truth still lies between the figures with and without the generating draw.
    halving = (means[EVEN] + means[ODD]) / 2 - value
    bounding = (value - means[WITH_OWN]) / 2
    shift = bounding if abs(bounding) > abs(halving) else halving
    bias = max(abs(bounding), np.hypot(halving, means[EVEN] - means[ODD]) / 2)
    return MonteCarloEstimate(
        *(float(nats / np.log(2)) for nats in (max(value - shift, 0), noise, bias, doubt))
    )


@dataclass(frozen=True)
class _Weighed:
    simulated: DataSets
    found: list[Evidences]
    terms: Array
    doubt: float


def _remembered(question: Question, simulated: DataSets, effort: SampleSizes) -> _Weighed:
    """The pending runs are weighed once for all the plans that simulate them alike."""
    key = (question.goal.estimand, question.key, effort, question.relevance.tobytes())
    known: _Weighed | None = question.memory.get(key)
    if known is None or not np.array_equal(known.simulated.fits, simulated.fits):
        question.memory[key] = known = _weighed(question, simulated, effort, None)
    return known


def _weighed(
    question: Question, simulated: DataSets, effort: SampleSizes, earlier: list[Evidences] | None
) -> _Weighed:
    found, best = [], np.max([each.logs[ALL] for each in earlier], axis=0) if earlier else 0
    for index, size in enumerate(question.sizes(effort.pool, 128, 1 << 18)):
        before = (earlier[index], earlier[index].logs[ALL] < best - 12) if earlier else (None, None)
        found.append(evidences(question, index, simulated, size, effort, *before))
    if question.quantities:
        terms, doubt = targeted_terms(question, question.quantities, simulated, found)
        return _Weighed(simulated, found, terms, doubt)
    terms, left = _terms(question, simulated, found)
    return _Weighed(simulated, found, terms, _doubt(question, simulated, found, left))


def _terms(question: Question, simulated: DataSets, found: list[Evidences]) -> tuple[Array, float]:
    """Each data set's term of the yield, [version, data set], and the entropy left over the
    hypotheses. Wherever it can, a term averages over the posterior, which steadies it."""
    starts = np.flatnonzero(np.diff(question.owners, prepend=-1))
    joint = np.stack([each.logs for each in found]) + np.log(question.weights)[:, None, None]
    joint = np.stack([log_sum(own, axis=0) for own in np.split(joint, starts[1:])])
    strata, sets = simulated.strata, np.arange(len(simulated))
    before = np.log(np.bincount(question.owners[strata], simulated.weights))
    after = normalised(joint, axis=0)
    log_after = np.maximum(log(after), -700)
    terms = np.zeros(joint.shape[1:])
    if question.between:
        gains = after * (log_after - before[:, None, None])
        terms += np.einsum("h,hvj->vj", question.relevance[starts], gains)
    if question.within:
        fits = np.hstack([e.fits[:, span] for e, span in zip(found, simulated.spans, strict=True)])
        owners = question.owners[strata]
        weights = np.log(np.bincount(question.owners, question.weights))
        given = joint[owners, :, sets].T - weights[owners]
        given = np.where(given > -1e29, given, given[WITH_OWN])
        terms += question.relevance[strata] * (fits - given)
    return terms, float(-(after * log_after)[:, ALL].sum(axis=0) @ simulated.weights)


def _doubt(question: Question, simulated: DataSets, found: list[Evidences], left: float) -> float:
    """Bias that local samples cannot see in themselves: peaks that no climb reached, and the
    error of the evidence that they are divided by.

    The generating draw shows how often the other climbs miss a peak.
    """
    doubt = 0.0
    for stratum, each, span in zip(question.strata, found, simulated.spans, strict=True):
        if each.local:
            mine = (each.refined >= span.start) & (each.refined < span.stop)
            weights, alone = simulated.weights[each.refined[mine]], each.local.alone[mine]
            doubt += question.within * (weights @ (alone * (1 - alone)) * 2)
            doubt += question.within * weights.sum() * stratum.sample.error
            doubt += question.between * left * (weights @ alone)
    return float(doubt)
