"""The rows that the fit check looks at: all of them, in an order that no sorting of a table alters.

Each replicate gets a row of its own, unless there are very many. Then the n scores of a row's
replicates are a stratified sample (Cochran 1977) of 2 sqrt(n) strata, whose edges are the ranks
n sin²(angle) at evenly spaced angles. A stratum is then narrower than its ranks would stray by
chance, and those at the ends hold single runs. So sums over the scores vary less than those of n
independent ones, and raise no more false alarms.
"""

from dataclasses import dataclass, replace

import numpy as np

from infoyield.arrays import Array, row_codes
from infoyield.inference import Belief
from infoyield.model.nuisances import RUN
from infoyield.model.nuisances.marginal import Marginal
from infoyield.model.runs import Runs
from infoyield.words import natural_order

FEW_RUNS = 20_000
"""Up to so many runs, every replicate has a row."""
MOST_RUNS = 200_000
"""Where replicates must be taken one by one, more than so many are thinned."""


@dataclass(frozen=True)
class Rows:
    """`positions` are those of the rows of `runs` in the study's tables, and `order` is that in
    which they were run, as far as it is known. A row's score comes from the part of its reading's
    range of probability that begins at the share `starts`, and has the share `widths`."""

    runs: Runs
    positions: Array
    order: Array
    starts: Array
    widths: Array


def arranged(belief: Belief) -> Rows:
    """Of the runs that judge every hypothesis."""
    runs, order = belief.judging, _run_order(belief.judging)
    known = [*runs.settings.values(), *runs.groups.values()]
    read = [*runs.outcomes.values(), *runs.sides.values()]
    positions = np.lexsort([order, runs.counts, *read[::-1], *known[::-1]])
    counts = runs.counts[positions]
    if runs.total > FEW_RUNS and not _varies_by_run(belief):
        rows, before, sizes = _strata(counts)
        starts, widths = before / counts[rows], sizes / counts[rows]
    else:
        cells = row_codes(known, len(runs))[1][positions]
        rows = np.repeat(np.arange(len(runs)), thinned(counts, cells))
        sizes = np.ones(len(rows), dtype=np.int64)
        starts, widths = np.zeros(len(rows)), np.ones(len(rows))
    positions = positions[rows]
    return Rows(replace(runs[positions], counts=sizes), positions, order[positions], starts, widths)


def thinned(counts: Array, cells: Array) -> Array:
    """The counts, with those of the largest cells cut down in proportion if there are too many.
    A cell keeps at least as many runs as it has rows, so a table with no replicates stays whole."""
    if counts.sum() <= MOST_RUNS:
        return counts
    totals, ranked = np.bincount(cells, counts), np.argsort(cells, kind="stable")
    smaller = np.cumsum(np.sort(totals)) - np.sort(totals)
    most = ((MOST_RUNS - smaller) / np.arange(len(totals), 0, -1)).max()
    shares = np.minimum(np.maximum(np.ceil(most), np.bincount(cells)) / np.maximum(totals, 1), 1)
    kept = np.empty_like(counts)
    kept[ranked] = np.diff(np.rint(np.cumsum((counts * shares[cells])[ranked])), prepend=0)
    return kept


def _varies_by_run(belief: Belief) -> bool:
    """Whether each replicate has a value of some nuisance to itself, which no stratum can show."""
    predictives = (hypothesis.predictive for hypothesis in belief.model.hypotheses)
    return any(n.per == RUN for p in predictives if isinstance(p, Marginal) for n in p.nuisances)


def _strata(counts: Array) -> tuple[Array, Array, Array]:
    """For each stratum: its row, the runs of that row before it, and its own."""
    parts = np.ceil(2 * np.sqrt(counts)).astype(np.int64)
    rows = np.repeat(np.arange(len(counts)), parts)
    steps = np.arange(len(rows)) - (parts.cumsum() - parts)[rows]
    angles = np.pi / 2 * np.array([steps, steps + 1]) / parts[rows]
    before, after = np.rint(counts[rows] * np.sin(angles) ** 2).astype(np.int64)
    filled = after > before
    return rows[filled], before[filled], (after - before)[filled]


def _run_order(runs: Runs) -> Array:
    """Known between files, and from run ids. The order of lines says nothing, as tables get
    sorted; so runs without an id share the middle place of their file."""
    order = np.zeros(len(runs))
    if len(runs.files):
        starts = np.flatnonzero(np.append(True, runs.files[1:] != runs.files[:-1]))
        for start, stop in zip(starts, [*starts[1:], len(runs)], strict=True):
            order[start:stop] = (start + stop - 1) / 2
            ids = runs.ids[start:stop].tolist()
            if ids and all(ids):
                ranks = {own: rank for rank, own in enumerate(sorted(set(ids), key=natural_order))}
                order[start:stop] = [start + ranks[own] for own in ids]
    return order
