"""The yield of plans. This is the one place that chooses an estimator, and its sample sizes.

`care` scales the work: 1 gives a figure to report, and less one good enough to screen by.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from infoyield.arrays import Array, power_of_two
from infoyield.measures.estimate import Estimate
from infoyield.model.pairwise_likelihood import by_product
from infoyield.model.runs import Runs
from infoyield.planning.estimators import enumeration, laplace, nearest_neighbours, reweighting
from infoyield.planning.estimators.binning import can_average, one_reading
from infoyield.planning.estimators.convolution import by_convolution
from infoyield.planning.estimators.marginal_likelihood import SampleSizes
from infoyield.planning.estimators.nested import nested
from infoyield.planning.estimators.particles import ParticleSet, Yields
from infoyield.planning.estimators.simulation import MonteCarloEstimate, sufficient_rows
from infoyield.planning.question import Question
from infoyield.progress import steps

WORK = 1e6
"""Probabilities worked out for one plan, at a care of 1."""
PAIRS = 1e8
"""The same for simulation, in rows times data sets times draws."""
MOST_PRICE = 5e8
MOST_POOL = 1 << 16
MOST_TRUTHS = 1024
RIDGE = 0.05
"""Bits of bias that suggest posteriors too thin and curved for the draws."""
FEW_VALUES = 256
"""A table of one run that is no longer than this is quick."""
MISSED = 1e-4
"""A table that misses more probability than this is widened, or given up."""
FEW_RESULTS = 64
"""The most results of one run that each reweigh a pool; more are simulated."""
KERNELS = 0.012
"""Bits of error that a density estimate of named quantities seldom gets under."""


def tolerance(bits: Array | float) -> Array:
    """The error that is aimed for."""
    return np.clip(0.02 * np.asarray(bits), 0.0005, 0.015)


def eig_per_row(question: Question, runs: Runs, care: float = 1) -> list[Estimate]:
    """The yield of each row as a plan of its own."""
    found: dict[int, Estimate] = {}
    if _needs_no_simulation(question):
        averaged = _kinds(question) == ["real"] and runs.total > len(runs)
        rows = np.flatnonzero((runs.counts == 1) | (averaged and can_average(question, runs)))
        if len(rows):
            places = rows.tolist()
            found = {places[i]: e for i, e in _single_runs(question, runs[rows], care).items()}
    rough = _reweighed_runs(question, runs, care) if _has_densities(question) else {}
    found |= {row: own for row, own in rough.items() if _beats_kernels(own, care)}
    for row in steps("Scoring experiments", [r for r in range(len(runs)) if r not in found]):
        found[row] = _summed_up(question, runs[[row]], care) or _simulated(
            question, runs[[row]], 0, care, rough.get(row)
        )
    return [found[row] for row in range(len(runs))]


def joint_eig(question: Question, plan: Runs, care: float = 1, known: int = 0) -> Estimate:
    """What the rows after the first `known` add to those, all together.

    A row does not measure an outcome for which it holds NaN.
    """
    if len(plan) == 1:
        return eig_per_row(question, plan, care)[0]
    after = _summed_up(question, plan, care)
    before = _summed_up(question, plan[:known], care) if after and known else Estimate(0, 0, "")
    if after and before:
        error = float(np.hypot(after.error, before.error))
        return Estimate(max(after.value - before.value, 0.0), error, after.method)
    return _simulated(question, plan, known, care)


def is_quick(question: Question, runs: Runs) -> bool:
    """Whether thousands of single runs like these can be scored in a moment."""
    if len(question.pending) or not _needs_no_simulation(question):
        return False
    if "real" in _kinds(question):
        return True
    return bool(enumeration.value_ranges(question, runs)[1].prod(axis=0).max() <= FEW_VALUES)


def _needs_no_simulation(question: Question) -> bool:
    return ("real" not in _kinds(question) or _is_one_reading(question)) and ParticleSet.suits(
        question
    )


def _is_one_reading(question: Question) -> bool:
    plain = all(predictive.is_plain for predictive in question.predictives)
    return plain and _kinds(question) == ["real"]


def _has_densities(question: Question) -> bool:
    """Whether the goal names a continuous quantity."""
    return bool(question.quantities and not question.quantities.cells)


def _kinds(question: Question) -> list[str]:
    return [question.belief.model.outcomes[name].kind for name in question.outcomes]


def _single_runs(question: Question, runs: Runs, care: float) -> dict[int, Estimate]:
    """Those of the rows that a table or bins can score."""
    if _kinds(question) == ["real"]:
        return _readings(question, runs, care)
    found: dict[int, Estimate] = {}
    lows, spans = enumeration.value_ranges(question, runs)
    waiting = np.arange(len(runs))
    for _ in range(3):
        waiting = waiting[spans[:, waiting].prod(axis=0) <= enumeration.MOST_VALUES]
        for rows in (waiting[group] for group in enumeration.similar(spans[:, waiting])):
            cloud = _cloud(question, spans[:, rows].max(axis=1).prod(), care)
            yields, missed = enumeration.each_run(cloud, runs[rows], lows[:, rows], spans[:, rows])
            found |= _estimates(rows, yields, missed < MISSED, _summed(cloud))
        waiting = np.array([row for row in waiting if row not in found], dtype=int)
        lows, spans = _widened(question, lows, spans)
    return found


def _widened(question: Question, lows: Array, spans: Array) -> tuple[Array, Array]:
    counts = (np.array(_kinds(question)) == "count")[:, None]
    return np.maximum(lows - counts * spans, 0), np.where(counts, 3 * spans, spans)


def _cloud(question: Question, width: float, care: float) -> ParticleSet:
    """Draws for a table that takes `width` probabilities from each."""
    size = care * WORK / width
    return ParticleSet.of(question, min(size, care * 32768), size * (64 if care >= 1 else 1))


def _summed(cloud: ParticleSet) -> str:
    return "exact" if cloud.versions == 1 else "table over draws"


def _estimates(rows: Array, yields: Yields, good: Array, method: str) -> dict[int, Estimate]:
    columns = (values[good].tolist() for values in (rows, yields.bits, yields.errors))
    return {row: Estimate(bits, error, method) for row, bits, error in zip(*columns, strict=True)}


def _readings(question: Question, runs: Runs, care: float) -> dict[int, Estimate]:
    found: dict[int, Estimate] = {}
    rows = np.arange(len(runs))
    rough, bins = care < 1, 24 if care >= 1 else 10
    for more in (1, 8) if care >= 1 else (1,):
        size = more * care * 2048 * len(question.strata) ** 0.5
        cloud = ParticleSet.of(question, max(size, 128), 4 * size)
        some = runs[rows]
        yields = by_convolution(cloud, some, rough) or one_reading(cloud, some, bins)
        # Bins see a grid of precise predictions as a smooth density, and would overrate it.
        gridded = any(len(s.sample) > 1 and not s.is_sampled for s in question.strata)
        good = np.isfinite(yields.bits + yields.errors)
        good &= (yields.bits < 4) | (not (gridded and question.within))
        if cloud.versions == 1 and care >= 1:  # simulation sums over the same draws exactly
            good &= yields.errors <= tolerance(yields.bits)
        found |= _estimates(rows, yields, good, "binned reading")
        if not len(rows := rows[good & (yields.errors > tolerance(yields.bits))]):
            break
    return found


def _reweighed_runs(question: Question, runs: Runs, care: float) -> dict[int, Estimate]:
    """Those of the rows whose results can be listed or binned."""
    slow = any(predictive.is_slow for predictive in question.predictives)
    size, rows = (4096 if slow else 16384) * min(care, 1) ** 0.5, np.flatnonzero(runs.counts == 1)
    if is_reading := _is_one_reading(question):
        if runs.total > len(runs) and can_average(question, runs):
            rows = np.arange(len(runs))
    elif "real" in _kinds(question):
        return {}
    else:
        lows, spans = enumeration.value_ranges(question, runs)
        rows = rows[spans[:, rows].prod(axis=0) <= FEW_RESULTS]

    def scored(rows: Array, size: float) -> dict[int, MonteCarloEstimate]:
        found: Iterable[MonteCarloEstimate | None] = (
            reweighting.by_bins(question, runs[rows], size, 32 if care >= 0.25 else 12)
            if is_reading
            else (
                reweighting.by_values(question, runs[[row]], lows[:, row], spans[:, row], size)
                for row in rows
            )
        )
        pairs = zip(steps("Scoring experiments", rows.tolist()), found, strict=True)
        return {row: own for row, own in pairs if own}

    found = scored(rows, size)
    again = [row for row, own in found.items() if care >= 1 and _wants_draws(own)]
    found |= scored(np.array(again), 4 * size) if again else {}
    method = "binned reading" if is_reading else "table over draws"
    return {row: Estimate(own.bits, own.error, method) for row, own in found.items()}


def _wants_draws(found: MonteCarloEstimate) -> bool:
    return bool(tolerance(found.bits) < found.error < 4 * KERNELS and found.bias > found.noise / 2)


def _beats_kernels(found: Estimate, care: float) -> bool:
    return found.error <= max(KERNELS, float(tolerance(found.value))) / min(care, 1) ** 0.5


def _summed_up(question: Question, plan: Runs, care: float) -> Estimate | None:
    """By a table of all the plan's results, if they are few enough."""
    if "real" in _kinds(question) or not ParticleSet.suits(question):
        return None
    lows, spans = enumeration.value_ranges(question, plan := plan.merged())
    results = enumeration.results_of(plan, spans)
    width = results * spans.prod(axis=0).sum()
    if results > enumeration.MOST_RESULTS or width > 1 << 22:
        return None
    cloud = _cloud(question, width / 16, care)
    draws = sum(map(len, cloud.parts))
    affordable = draws * width <= 64 * max(care, 1 / 8) * WORK
    if cloud.versions > 1 and not (affordable and draws >= 2048 * min(care, 1)):
        return None
    yields, missed = enumeration.whole_plan(cloud, plan, lows, spans)
    found = Estimate(float(yields.bits[0]), float(yields.errors[0]), _summed(cloud))
    return found if missed[0] < MISSED else None


def _simulated(
    question: Question, plan: Runs, known: int, care: float, other: Estimate | None = None
) -> Estimate:
    """`other` is a figure by another method, which stands unless simulation does better."""
    if not known and laplace.suits(question, plan) and (quick := _by_laplace(question, plan, care)):
        return Estimate(quick.bits, quick.error, "simulated")
    runs, rows = sufficient_rows(question, plan)
    known = int((rows < known).sum())
    work = _work(question, runs)
    effort = _first_effort(question, work, known, care)
    if _has_densities(question) and (pooled := _reweighed(question, runs, known, effort, care)):
        if not other or pooled.error < other.error:
            other = Estimate(pooled.bits, pooled.error, "simulated")
        if _beats_kernels(other, care):
            return other
    best = nested(question, runs, known, effort)
    if best.bias + best.doubt > RIDGE and nearest_neighbours.suits(question, runs):
        other = nearest_neighbours.by_spacings(question, runs, known, care)
    if other and (
        other.error < min(best.error, other.value) / 3 or _is_below(best, other, question)
    ):
        return other
    for _ in range(3 if care >= 1 else 0):
        more = _more_effort(question, effort, best)
        if not more or _price(question, work, len(runs), more) > MOST_PRICE * care:
            break
        best, effort = nested(question, runs, known, more), more
    if other and other.error < best.error:
        return other
    return Estimate(best.bits, best.error, "simulated")


def _is_below(found: MonteCarloEstimate, bound: Estimate, question: Question) -> bool:
    """Reweighting gives a lower bound, so kernels that give less have missed some fine detail."""
    return _has_densities(question) and found.bits + 2 * found.error < bound.value - 3 * bound.error


def _reweighed(
    question: Question, runs: Runs, known: int, effort: SampleSizes, care: float
) -> MonteCarloEstimate | None:
    """None if the results tell too much for one pool of draws. Where the error is small but the
    yield is too, the samples grow: once, or twice if it is still far too large."""
    data_sets, size = max(effort.data_sets / 2, 64), 2 * effort.pool
    most_bias = 4 * KERNELS / min(care, 1) ** 0.5
    found = reweighting.by_simulation(question, runs, known, data_sets, size, most_bias)
    for slack in (1, 4) if care >= 1 else ():
        if not found or not slack * tolerance(found.bits) < found.error < 2 * KERNELS:
            break
        more = (4, 1) if found.noise > found.bias + found.doubt else (1, 4)
        data_sets, size = more[0] * data_sets, more[1] * size
        found = reweighting.by_simulation(question, runs, known, data_sets, size, np.inf)
    return found


def _by_laplace(question: Question, plan: Runs, care: float) -> MonteCarloEstimate | None:
    """None unless it reaches the error that is aimed for, at a small cost."""
    truths, pairs = power_of_two(128 * care**0.5, 64, MOST_TRUTHS), 3
    while (found := laplace.by_laplace(question, plan, truths, pairs)) and found.bias < RIDGE:
        if care < 1:
            return found if found.error <= min(0.02 * found.bits / care**0.5, 0.1) else None
        if found.error <= (aim := float(tolerance(found.bits))):
            return found
        if found.bias > aim / 2:
            pairs *= 4
        needed = truths * (found.noise / aim) ** 2
        if pairs > 48 or max(needed, 2 * truths) > MOST_TRUTHS:
            break
        truths = power_of_two(2 * needed, 2 * truths, MOST_TRUTHS)
    return None


def _first_effort(question: Question, work: float, known: int, care: float) -> SampleSizes:
    root = np.sqrt(care * min(1, PAIRS / (1024 * 4096 * work)))
    local, crowd = (32, 16) if care >= 1 else (16, 3 if care > 0.1 else 2)
    if question.quantities:  # a posterior's shape takes more draws than its height
        local, crowd = 4 * local, 16
    local *= 2 if known else 1  # so that they last when they are weighed again
    return SampleSizes(
        max(1024 * root, 64), max(4096 * root, 256), local, 1, crowd, 0 if care >= 1 else 0.1
    )


def _more_effort(
    question: Question, effort: SampleSizes, found: MonteCarloEstimate
) -> SampleSizes | None:
    """Spent where the error comes from. None if it is small enough, or would stay."""
    if found.error <= tolerance(found.bits):
        return None
    if found.noise > found.bias + found.doubt:
        return replace(effort, data_sets=4 * effort.data_sets)
    if question.quantities:
        if found.doubt > found.bias and found.error < RIDGE:
            return None
        return replace(effort, pool=2 * effort.pool, local=4 * effort.local)
    if found.doubt > found.bias:
        return replace(effort, climbs=max(4, 2 * effort.climbs))
    return replace(effort, pool=min(8 * effort.pool, MOST_POOL), local=4 * effort.local)


def _work(question: Question, runs: Runs) -> float:
    """What the rows add to the cost of a pair. In a matrix product they cost next to nothing."""
    probe = replace(runs[:1], outcomes=dict.fromkeys(question.outcomes, np.ones((1, 1))))
    costs = []
    for stratum, predictive in zip(question.strata, question.predictives, strict=True):
        factor = 1.0
        if predictive.is_plain:
            some = stratum.sample[:2]
            laws = predictive.distributions(some.draws, probe)
            product = predictive.is_normal or by_product(laws, np.zeros(len(some)), probe)
            factor = 1 / 64 if product else 6
        costs.append(factor * predictive.work(runs))
    return max(costs)


def _price(question: Question, work: float, rows: int, effort: SampleSizes) -> float:
    """A rough cost, in pairs of a data set and a draw."""
    grids = sum(len(stratum.sample) for stratum in question.strata if not stratum.is_sampled)
    pooled = (effort.pool + grids) * (1 + work) * (24 if question.quantities else 1)
    known = max(
        p.work(s.posterior.runs) for p, s in zip(question.predictives, question.strata, strict=True)
    )
    climbing = (effort.local + 60 * effort.climbs) * (30 + 2 * (rows + known))
    return effort.data_sets * (pooled + climbing * sum(s.is_sampled for s in question.strata))
