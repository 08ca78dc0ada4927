"""The yield of plans. This is the one place that chooses an estimator, and its sample sizes.

`care` scales the work: 1 gives a figure to report, and less one good enough to screen by.
"""

from dataclasses import replace

import numpy as np

from infoyield.arrays import Array
from infoyield.errors import refuse
from infoyield.measures.estimate import Estimate
from infoyield.model.runs import Runs
from infoyield.planning import tables
from infoyield.planning.cloud import Cloud, Yields
from infoyield.planning.evidences import Effort
from infoyield.planning.nested import nested
from infoyield.planning.question import Question
from infoyield.planning.reading import one_reading
from infoyield.progress import steps

WORK = 1e6
"""Probabilities worked out for one plan, at a care of 1."""
MOST_RUNS = 5000
MISSED = 1e-4
"""A table that misses more probability than this is widened, or given up."""


def tolerance(bits: Array | float) -> Array:
    """The error that is aimed for."""
    return np.clip(0.02 * np.asarray(bits), 0.0005, 0.015)


def each(question: Question, runs: Runs, care: float = 1) -> list[Estimate]:
    """The yield of each row as a plan of its own."""
    found: dict[int, Estimate] = {}
    if len(single := np.flatnonzero(runs.counts == 1)):
        found = {int(single[i]): e for i, e in _single_runs(question, runs[single], care).items()}
    for row in steps("Scoring experiments", [r for r in range(len(runs)) if r not in found]):
        found[row] = _several_runs(question, runs[[row]], care)
    return [found[row] for row in range(len(runs))]


def jointly(question: Question, plan: Runs, care: float = 1) -> Estimate:
    """The yield of all the rows together."""
    plan = plan.merged()
    return each(question, plan, care)[0] if len(plan) == 1 else _several_runs(question, plan, care)


def _kinds(question: Question) -> list[str]:
    return [question.belief.model.outcomes[name].kind for name in question.outcomes]


def _single_runs(question: Question, runs: Runs, care: float) -> dict[int, Estimate]:
    """Those of the rows that a table or bins can score."""
    if _kinds(question) == ["real"]:
        return _readings(question, runs, care)
    found: dict[int, Estimate] = {}
    if "real" not in _kinds(question):
        lows, spans = tables.value_ranges(question, runs)
        waiting = np.arange(len(runs))
        for _ in range(3):
            waiting = waiting[spans[:, waiting].prod(axis=0) <= tables.MOST_VALUES]
            for rows in (waiting[group] for group in tables.similar(spans[:, waiting])):
                cloud = _cloud(question, spans[:, rows].max(axis=1).prod(), care)
                yields, missed = tables.each_run(cloud, runs[rows], lows[:, rows], spans[:, rows])
                found |= _estimates(rows, yields, missed < MISSED, _summed(cloud))
            waiting = np.array([row for row in waiting if row not in found], dtype=int)
            lows, spans = _widened(question, lows, spans)
    return found


def _widened(question: Question, lows: Array, spans: Array) -> tuple[Array, Array]:
    counts = (np.array(_kinds(question)) == "count")[:, None]
    return np.maximum(lows - counts * spans, 0), np.where(counts, 3 * spans, spans)


def _cloud(question: Question, width: float, care: float) -> Cloud:
    """Draws for a table that takes `width` probabilities from each."""
    size = care * WORK / width
    return Cloud.of(question, min(size, care * 32768), size * (64 if care >= 1 else 1))


def _summed(cloud: Cloud) -> str:
    return "exact" if cloud.versions == 1 else "table over draws"


def _estimates(rows: Array, yields: Yields, good: Array, method: str) -> dict[int, Estimate]:
    triples = zip(rows[good], yields.bits[good], yields.errors[good], strict=True)
    return {int(row): Estimate(float(bits), float(error), method) for row, bits, error in triples}


def _readings(question: Question, runs: Runs, care: float) -> dict[int, Estimate]:
    found: dict[int, Estimate] = {}
    rows = np.arange(len(runs))
    for more in (1, 8) if care >= 1 else (1,):
        size = more * care * 2048 * len(question.strata) ** 0.5
        cloud = Cloud.of(question, max(size, 128), 4 * size)
        yields = one_reading(cloud, runs[rows], 24 if care >= 1 else 10)
        # Bins see a grid of precise predictions as a smooth density, and would overrate it.
        gridded = any(len(s.sample) > 1 and not s.proposal for s in question.strata)
        good = np.isfinite(yields.bits + yields.errors)
        good &= (yields.bits < 4) | (not (gridded and question.within))
        found |= _estimates(rows, yields, good, "binned reading")
        if not len(rows := rows[good & (yields.errors > tolerance(yields.bits))]):
            break
    return found


def _several_runs(question: Question, plan: Runs, care: float) -> Estimate:
    if "real" not in _kinds(question):
        lows, spans = tables.value_ranges(question, plan)
        results = tables.results_of(plan, spans)
        width = results * spans.prod(axis=0).sum()
        if results <= tables.MOST_RESULTS and width <= 1 << 22:
            cloud = _cloud(question, width / 16, care)
            if cloud.versions == 1 or sum(map(len, cloud.parts)) >= 2048 * min(care, 1):
                yields, missed = tables.whole_plan(cloud, plan, lows, spans)
                if missed[0] < MISSED:
                    return Estimate(float(yields.bits[0]), float(yields.errors[0]), _summed(cloud))
    return _simulated(question, plan, care)


def _simulated(question: Question, plan: Runs, care: float) -> Estimate:
    if plan.total > MOST_RUNS:
        raise refuse(
            f"the plan has {plan.total:,} runs, and the limit is {MOST_RUNS:,}",
            "Score a part of it, or let one run stand for many with binomial(n, p).",
        )
    root = np.sqrt(care)
    effort = Effort(max(1024 * root, 64), max(4096 * root, 512), 32 if care >= 1 else 16, 1, 6)
    best = nested(question, plan, effort)
    for _ in range(3 if care >= 1 else 0):
        if best.error <= tolerance(best.bits):
            break
        if best.noise > best.bias and effort.data_sets < 16384 * root:
            effort = replace(effort, data_sets=4 * effort.data_sets)
        elif best.noise <= best.bias and effort.pool < 1e5 * root:
            effort = replace(effort, pool=8 * effort.pool, local=4 * effort.local, climbs=4)
        else:
            break
        best = nested(question, plan, effort)
    return Estimate(best.bits, best.error, "simulated")
