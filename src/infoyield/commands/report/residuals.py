"""The fit check's scores of single readings, along a factor and along the rows."""

from collections.abc import Sequence

import numpy as np

from infoyield.arrays import Array, row_codes
from infoyield.commands.report.axes import axis_for, main_factor, numbers, places, thinned
from infoyield.commands.state import State
from infoyield.model.runs import Runs
from infoyield.results import Fit, Surprise
from infoyield.results.report import Axis, Residuals

MOST_OUTCOMES = 4
MOST_POINTS = 300
MOST_LABELS = 100
NOTABLE = 2.0
"""Bits: a smaller surprise is not worth a mention."""
EXTREMES = 10
"""So many of the largest scores are kept when others must be left out."""


def ranks(runs: Runs, surprises: Sequence[Surprise]) -> Array:
    """For each row, the place from 1 of the first surprise that was read there, or else 0."""
    found = np.zeros(len(runs))
    for rank, surprise in reversed(list(enumerate(surprises, start=1))):
        found[(runs.files == surprise.file) & (runs.lines == surprise.line)] = rank
    return found


def notable(fit: Fit) -> list[Surprise]:
    return [one for one in fit.surprises if one.bits is None or one.bits >= NOTABLE]


def residuals(state: State) -> tuple[Residuals, ...]:
    """Outcomes with a misfit come first."""
    fit, checked = state.checked
    if checked is None:
        return ()
    runs, found = checked.runs, []
    as_read = np.argsort(checked.rows.positions, kind="stable")
    blamed = [finding.outcome for finding in fit.findings]
    for name in sorted(runs.outcomes, key=lambda name: name not in blamed):
        scores = checked.scores[name].mean(axis=1)
        if len(read := as_read[~np.isnan(scores[as_read])]):
            is_label = state.belief.model.outcomes[name].kind in ("binary", "label")
            found.append((_pooled if is_label else _single)(state, name, runs[read], scores[read]))
    return tuple(found[:MOST_OUTCOMES])


def _single(state: State, name: str, runs: Runs, scores: Array) -> Residuals:
    marks = np.zeros(len(runs))
    for rank, surprise in enumerate(notable(state.fit), start=1):
        there = np.flatnonzero(ranks(runs, [surprise]))
        if surprise.outcome == name and len(there):
            marks[there[np.abs(scores[there]).argmax()]] = rank
    axis, x = _along(state, runs, name)
    rows = _shown(scores, marks)
    at, order, own, ranked = map(numbers, (x[rows], rows + 1, scores[rows], marks[rows]))
    return Residuals(name, axis, at, order, own, ranked, len(runs) - len(rows))


def _pooled(state: State, name: str, runs: Runs, scores: Array) -> Residuals:
    """The sum of n normal scores, over the root of n, is a normal score too."""
    axis, x = _along(state, runs, name)
    first, codes = row_codes([x, *runs.settings.values()], len(runs))
    pooled = np.bincount(codes, scores * runs.counts) / np.sqrt(np.bincount(codes, runs.counts))
    if axis is None:
        axis, x = Axis("", "labels", ("all runs",)), np.zeros(len(runs))
    rows = _shown(pooled, np.zeros(0))
    at, own, unranked = map(numbers, (x[first[rows]], pooled[rows], 0 * rows))
    return Residuals(name, axis, at, (), own, unranked, len(first) - len(rows))


def _shown(scores: Array, marks: Array) -> Array:
    extremes = np.argsort(-np.abs(scores))[:EXTREMES]
    return thinned(len(scores), MOST_POINTS, np.union1d(extremes, np.flatnonzero(marks)))


def _along(state: State, runs: Runs, outcome: str) -> tuple[Axis | None, Array]:
    """The column that a misfit follows; or else the main factor, or any column that varies."""
    columns = {**runs.settings, **runs.groups}
    blamed = [finding.column for finding in state.fit.findings if finding.outcome == outcome]
    for name in (*blamed, main_factor(state.belief.model.design, runs), *columns):
        if name in columns and len(np.unique(columns[name])) > 1:
            axis = axis_for(name, columns[name])
            if len(axis.labels) <= MOST_LABELS:
                return axis, places(axis, columns[name])
    return None, np.zeros(len(runs))
