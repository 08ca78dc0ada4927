"""Yields of discrete outcomes, by summing over every result that a plan could give."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import special

from infoyield.arrays import Array, blocks, compositions, grid_positions, row_codes
from infoyield.model.priors.prior import Draws, pick
from infoyield.model.runs import Runs
from infoyield.planning.estimators.particles import ParticleGroup, ParticleSet, Yields
from infoyield.planning.question import Question

MOST_VALUES = 2048
"""Results of one run; beyond this they are simulated."""
MOST_RESULTS = 1 << 14
"""Results of a whole plan."""
FAR = 5.5
"""Counts are listed out to this normal score. What lies beyond goes into the error."""

LogTable = Callable[[ParticleGroup, Draws, int, slice], Array]
"""For some draws of a part, their number, and some plans: log P as [plan, result, draw]."""


def value_ranges(question: Question, runs: Runs) -> tuple[Array, Array]:
    """The least value of each outcome worth listing, and how many are: [outcome, row]."""
    outcomes = [question.belief.model.outcomes[name] for name in question.outcomes]
    lows = np.zeros((len(outcomes), len(runs)))
    spans = lows + [[len(outcome.labels) or 2] for outcome in outcomes]
    if counts := [index for index, outcome in enumerate(outcomes) if outcome.kind == "count"]:
        lows[counts], highs = np.inf, np.zeros_like(lows)
        for stratum, predictive in zip(question.strata, question.predictives, strict=True):
            grid = stratum.sample
            sample = grid if len(grid) <= 32 else stratum.draw(32, question.key)
            for rows in blocks(len(runs), len(sample)):
                for score in (-FAR, FAR):
                    scores = np.full((predictive.noise(runs[rows]), len(sample)), score)
                    simulated = predictive.simulate(sample.draws, runs[rows], scores)
                    for index in counts:
                        values = simulated[outcomes[index].name]
                        lows[index, rows] = np.fmin(lows[index, rows], np.fmin.reduce(values, 1))
                        highs[index, rows] = np.fmax(highs[index, rows], np.fmax.reduce(values, 1))
        lows = np.minimum(lows, highs)
        spans[counts] = (highs - lows + 1)[counts]
    for index, name in enumerate(question.outcomes):
        if name in runs.outcomes:
            unmeasured = np.isnan(runs.outcomes[name])
            lows[index, unmeasured], spans[index, unmeasured] = np.nan, 1
    return lows, spans


def each_run(cloud: ParticleSet, runs: Runs, lows: Array, spans: Array) -> tuple[Yields, Array]:
    """One run of each row, and the probability that the listed values miss."""
    steps = grid_positions(spans.max(axis=1).tolist())
    same = (lows == lows[:, :1]).all()  # then terms of the value alone are worked out once

    def log_table(part: ParticleGroup, draws: Draws, size: int, rows: slice) -> Array:
        values = lows[:, rows, None][:, : 1 if same else None] + steps[:, None]
        listed = replace(
            runs[rows], outcomes=dict(zip(cloud.question.outcomes, values, strict=True))
        )
        return part.predictive.row_terms(draws, listed, (steps.shape[1], size))

    return _summed(cloud, log_table, runs, len(runs), steps.shape[1])


def results_of(plan: Runs, spans: Array) -> float:
    """How many results a plan has, when the order of replicates is ignored."""
    values = spans.prod(axis=0)
    ways = special.gammaln(plan.counts + values) - special.gammaln(values)
    return math.exp(min(700, (ways - special.gammaln(plan.counts + 1)).sum()))


def whole_plan(cloud: ParticleSet, plan: Runs, lows: Array, spans: Array) -> tuple[Yields, Array]:
    """All the rows together. A result says how often each row gave each of its values."""
    rows, values, tallies = [], [], []
    for row, count in enumerate(plan.counts):
        steps = grid_positions(spans[:, row].tolist())
        rows += [row] * steps.shape[1]
        values.append(lows[:, row, None] + steps)
        tallies.append(compositions(int(count), steps.shape[1]))
    chosen = grid_positions([len(tally) for tally in tallies])
    counts = np.hstack([tally[which] for tally, which in zip(tallies, chosen, strict=True)]).T
    ways = special.gammaln(plan.counts + 1).sum() - special.gammaln(counts + 1).sum(axis=0)
    outcomes = dict(zip(cloud.question.outcomes, np.hstack(values), strict=True))
    listed = replace(plan[rows], counts=counts, outcomes=outcomes)

    def log_table(part: ParticleGroup, draws: Draws, size: int, _: slice) -> Array:
        terms = part.predictive.log_likelihood(draws, listed, (len(ways), size))
        return (terms + ways[:, None])[None]

    return _summed(cloud, log_table, plan, 1, len(ways))


def _summed(
    cloud: ParticleSet, log_table: LogTable, runs: Runs, plans: int, results: int
) -> tuple[Yields, Array]:
    bits, errors, missed = np.empty((3, plans))
    for group in blocks(plans, len(cloud.parts) * results * cloud.versions, 1 << 21):
        count = group.stop - group.start
        masses = np.zeros((len(cloud.parts), count, results, cloud.versions))
        entropies, defined = np.zeros((2, len(cloud.parts), count, cloud.versions))
        for index, part in enumerate(cloud.parts):
            for some in blocks(len(part), results * min(count, 16)):
                draws, weights = pick(part.draws, some), part.weights[some]
                across = {name: values[..., None, :] for name, values in draws.items()}
                for rows in blocks(count, results * len(weights)):
                    shifted = slice(group.start + rows.start, group.start + rows.stop)
                    logs = log_table(part, across, len(weights), shifted)
                    defined[index, rows] += ~np.isnan(logs).any(axis=1) @ weights
                    logs = np.fmax(logs, -700)
                    table = np.exp(logs)
                    masses[index, rows] += table @ weights
                    if cloud.question.within:
                        entropies[index, rows] -= np.einsum("evn,evn->en", table, logs) @ weights
        cloud.refuse_if_undefined(defined, runs[group] if plans > 1 else runs, plans == 1)
        totals = masses.sum(axis=2)
        found = cloud.yields(cloud.terms(masses, totals).sum(axis=1), entropies, totals)
        missed[group] = np.abs(1 - totals[..., 0].sum(axis=0) / defined[..., 0].sum(axis=0))
        bits[group], errors[group] = found.bits, found.errors
    return Yields(bits, errors + np.where(missed > 1e-12, 20 * missed, 0)), missed


def similar(spans: Array) -> list[Array]:
    """Rows grouped by the rough size of their tables, so that few are padded much."""
    first, codes = row_codes(list(np.ceil(np.log2(spans))), spans.shape[1])
    return [np.flatnonzero(codes == code) for code in range(len(first))]
