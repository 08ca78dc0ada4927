"""The most that endless replicates could tell.

They reveal the distribution of the results and nothing more. So each draw gets a *fingerprint* of
that distribution, its likelihoods of some probe results, and the capacity is the information that
the fingerprint holds about the goal. With few distinct fingerprints that is an exact sum.
Otherwise the draws with the nearest fingerprints stand for the posterior.
"""

from dataclasses import dataclass

import numpy as np

from infoyield.arrays import Array, blocks, invert, log, log_floor, normalised, row_codes
from infoyield.inference.posterior import Sample, ruled_out
from infoyield.measures.estimate import Estimate
from infoyield.model.prior import Draws
from infoyield.model.runs import Runs
from infoyield.planning.densities import heights
from infoyield.planning.question import Question
from infoyield.planning.simulated import simulate
from infoyield.randomness.streams import stream

DRAWS = 32768
PROBES = 48
QUERIES = 2048
NEIGHBOURS = (256, 64)
GROWTH = 0.4
"""Bits gained by looking four times closer, above which a continuous goal has no limit."""

UNBOUNDED = Estimate(np.inf, 0.0, "exact")


@dataclass(frozen=True)
class _Prints:
    """Entries are draws, each at one state of the shared nuisances. `prints` is [entry, probe];
    `named` holds the named quantities' cell or scores, and `points` the parameters' scores."""

    strata: Array
    draws: Array
    weights: Array
    prints: Array
    named: Array
    points: list[Array]
    listed: bool


def capacity(question: Question, plan: Runs, one_level: bool) -> Estimate:
    """With `one_level`, the plan is one experiment whose shared nuisances never change."""
    found = _fingerprints(question, plan, one_level)
    codes = row_codes(list(np.round(found.prints, 9).T), len(found.weights))[1]
    sampled = np.array([bool(s.proposal) or not found.listed for s in question.strata])
    smooth = any(
        len(np.unique(codes[found.strata == index]))
        > len(np.unique(found.draws[found.strata == index])) / 8
        for index in np.flatnonzero(sampled)
    )
    if question.within and smooth and found.listed:
        return UNBOUNDED
    if (
        smooth
        or (question.quantities and not question.quantities.cells)
        or (question.within and not found.listed)
    ):
        return _by_neighbours(question, found)
    owners = question.owners[found.strata]
    cells = found.named[:, 0] if question.quantities else owners
    fine = _given(codes, found.draws if question.within else cells, found.weights)
    coarse = _given(codes, 0 * owners if question.between else owners, found.weights)
    bits = max(float((found.weights * question.relevance[found.strata]) @ (fine - coarse)), 0.0)
    return Estimate(
        bits / np.log(2), 2e-3 * sampled.any(), "table over draws" if sampled.any() else "exact"
    )


def _given(codes: Array, cells: Array, weights: Array) -> Array:
    """log P(code | cell), for each entry."""
    cells, both = row_codes([cells], len(cells))[1], row_codes([cells, codes], len(cells))[1]
    return (
        log_floor(np.bincount(both, weights))[both] - log_floor(np.bincount(cells, weights))[cells]
    )


def _fingerprints(question: Question, plan: Runs, one_level: bool) -> _Prints:
    simulated = simulate(question, plan.one_by_one(), PROBES)
    probes = simulated.only(
        np.linspace(0, len(simulated) - 1, min(len(simulated), PROBES)).astype(int)
    )
    columns: list[tuple[Array, ...]] = []
    points, listed, start = [], True, 0
    for index, size in enumerate(question.sizes(DRAWS, 256, DRAWS)):
        stratum, predictive = question.strata[index], question.predictives[index]
        sample = stratum.draw(size, question.key) if stratum.proposal else stratum.sample.likely()
        states = predictive.states(sample.draws, plan) if one_level else [({}, np.zeros(()))]
        if states is None:
            listed, sample = False, stratum.draw(size, question.key)
            scores = sample.further_scores(len(predictive.shared(True)))
            states = [(predictive.pin(sample.draws, plan, scores, True), np.zeros(()))]
        predictive = predictive.pinned(True) if one_level else predictive
        for values, log_chance in states:
            draws: Draws = {
                **sample.draws,
                **{n: np.broadcast_to(v, len(sample)) for n, v in values.items()},
            }
            terms = np.empty((len(sample), len(probes.outcomes[question.outcomes[0]][0])))
            for part in blocks(len(sample), terms.shape[1]):
                across = {name: own[..., None, part] for name, own in draws.items()}
                terms[part] = predictive.log_likelihood(across, probes, terms[part].T.shape).T
            weights = question.weights[index] * sample.weights * np.exp(log_chance)
            weights = np.where(np.isnan(terms).any(axis=1), 0, weights)
            kept = np.flatnonzero(weights > 0)
            prints = np.arcsinh(np.maximum(ruled_out(terms[kept]), -1e30))
            named = _named(question, index, sample)[kept]
            columns.append((np.full(len(kept), index), start + kept, weights[kept], prints, named))
            points.append(sample.points.T[kept])
        start += len(sample)
    strata, ids, weights, prints, named = (
        np.concatenate(own) for own in zip(*columns, strict=True)
    )
    by_stratum = [
        np.concatenate(
            [p for p, c in zip(points, columns, strict=True) if len(c[0]) and c[0][0] == i]
            or [np.zeros((0, 0))]
        )
        for i in range(len(question.strata))
    ]
    return _Prints(strata, ids, weights / weights.sum(), prints, named, by_stratum, listed)


def _named(question: Question, index: int, sample: Sample) -> Array:
    quantities, hypothesis = question.quantities, question.strata[index].hypothesis
    if not quantities:
        return np.full((len(sample), 1), question.owners[index])
    if quantities.cells:
        return quantities.cell(hypothesis, sample.draws, (len(sample),))[:, None]
    return quantities.scores(hypothesis, sample.draws, (len(sample),)).T


def _by_neighbours(question: Question, found: _Prints) -> Estimate:
    relevance = question.relevance[found.strata]
    continuous = bool(question.quantities and not question.quantities.cells)
    nats = np.zeros(len(NEIGHBOURS))
    if question.within:
        cells = found.strata if question.between else None
        for index, points in enumerate(found.points):
            own = found.strata == index
            ids = found.draws[own, None]
            values, smooth = (points, True) if points.size else (ids, False)
            if own.any():
                share = found.weights[own].sum() * question.relevance[index]
                nats += share * _gain(found.prints[own], found.weights[own], values, smooth, 1.0)
        nats += _gain(found.prints, found.weights, found.strata[:, None], False, relevance)
        if cells is None:
            nats -= _gain(found.prints, found.weights, found.named, False, relevance)
    else:
        nats += _gain(found.prints, found.weights, found.named, continuous, relevance)
    rough, close = nats / np.log(2)
    if (continuous or question.within) and close - rough > GROWTH:
        return UNBOUNDED
    error = abs(close - rough) + 0.03 * np.sqrt(max(close, 0.01))
    bits = min(max(close + (close - rough) / 2, 0), question.open_bits or np.inf)
    return Estimate(float(bits), float(error), "nearest draws")


def _gain(
    prints: Array, weights: Array, values: Array, continuous: bool, relevance: Array | float
) -> Array:
    """The information in a fingerprint about `values`, in nats, for each size of neighbourhood."""
    from scipy.spatial import KDTree

    weights, rng = weights / weights.sum(), stream("neighbours")
    axes, widths, _ = np.linalg.svd(prints - prints.mean(axis=0), full_matrices=False)
    places = axes[:, :4][:, widths[:4] > 1e-7 * widths[0]] * np.sqrt(len(prints))
    places = np.column_stack([np.arcsinh(places), 1e-9 * rng.random(len(prints))])  # breaks ties
    queries = invert(weights, (np.arange(QUERIES) + 0.5) / QUERIES)
    most = min(NEIGHBOURS[0], len(prints) - 1)
    near = KDTree(places).query(places[queries], np.arange(2, most + 2))[1]
    counted = np.broadcast_to(relevance, len(prints))
    gains = []
    for count in NEIGHBOURS:
        # Noise adds to the gain in inverse proportion to the neighbours, so halves remove it.
        whole, even, odd = (
            _term(values, weights, queries, near[:, :count][:, part], continuous, counted)
            for part in (slice(None), slice(0, None, 2), slice(1, None, 2))
        )
        gains.append(2 * whole - (even + odd) / 2)
    return np.array(gains)


def _term(
    values: Array, weights: Array, queries: Array, near: Array, continuous: bool, counted: Array
) -> float:
    shares = normalised(log(weights)[near])
    if continuous:
        after = heights(values[queries], values[near].transpose(0, 2, 1), shares, 0)
        before = heights(values[queries], values.T[None], weights[None], 0)
        return float((counted[queries] * (after.log_scale - before.log_scale)).mean())
    cells = row_codes([values[:, 0]], len(values))[1]
    rows = np.repeat(np.arange(len(near)), near.shape[1])
    both = row_codes([rows, cells[near].ravel()], near.size)[1]
    chances = np.bincount(both, shares.ravel())[both].reshape(near.shape)
    ratios = log_floor(chances) - log_floor(np.bincount(cells, weights))[cells[near]]
    return float((shares * counted[near] * ratios).sum(axis=1).mean())
