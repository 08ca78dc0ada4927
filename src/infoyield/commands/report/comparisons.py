"""The readings of each outcome, beside what the likeliest hypotheses predict."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from infoyield.arrays import Array, row_codes
from infoyield.commands.report.axes import axis_for, numbers, thinned
from infoyield.commands.report.bands import Target, bands, targets
from infoyield.commands.report.residuals import ranks
from infoyield.commands.report.views import View, view
from infoyield.commands.state import State
from infoyield.inference import Belief
from infoyield.model.design_space.factors import Design
from infoyield.model.runs import Runs
from infoyield.progress import steps
from infoyield.results.report import Axis, Band, Comparison, Series

MOST_HYPOTHESES = 6
MOST_OUTCOMES = 6
MOST_PANELS = 18
"""Fewer hypotheses are shown if they would need more panels than this."""
MOST_POINTS = 300
WIDE_RATIO = 100
"""Readings get a logarithmic axis only if they span this ratio, and always from its square."""


def likeliest(belief: Belief, most: int) -> list[int]:
    """The positions of so many hypotheses, the most probable first."""
    return np.argsort(-belief.probabilities, kind="stable")[:most].tolist()


def comparisons(
    state: State, prior: Belief, design: Design, times: Sequence[str]
) -> tuple[Comparison, ...]:
    """A hypothesis that is ruled out has no posterior, and so predicts from its `prior`."""
    belief, model = state.belief, state.belief.model
    outcomes = sorted(model.outcomes.values(), key=lambda one: (one.control, len(one.labels)))
    titles = {t: title for outcome in outcomes for t, title in targets(outcome).items()}
    shown = list(titles)[:MOST_OUTCOMES]
    surprising = np.flatnonzero(ranks(belief.runs, state.fit.surprises))
    laid = view(design, belief.runs, surprising, times)
    predicted = {}
    most = MOST_HYPOTHESES if len(shown) <= 2 else MOST_HYPOTHESES // 2
    most = min(most, max(MOST_PANELS // (len(shown) * len(set(laid.panels))), 1))
    for index in steps("Drawing predictions", likeliest(belief, most)):
        source = belief if belief.log_evidences[index] > -np.inf else prior
        predicted[model.hypotheses[index].name] = bands(source, index, laid.runs, shown)
    laid = laid.ranked_by(next(iter(predicted.values()))[shown[0]][0])
    return tuple(
        _comparison(
            target,
            titles[target],
            laid,
            {name: own[target] for name, own in predicted.items() if target in own},
            belief,
            surprising,
            len(titles) - len(shown),
        )
        for target in shown
    )


def _comparison(
    target: Target,
    title: str,
    laid: View,
    own: Mapping[str, Array],
    belief: Belief,
    wanted: Array,
    others: int,
) -> Comparison:
    points, left_out = _points(target, laid, belief.runs, wanted)
    alike = min(map(len, own.values()))  # all hypotheses show a mean, or none does
    series = []
    for index, (settings, panel) in enumerate(zip(laid.settings, laid.panels, strict=True)):
        rows, seen = laid.series == index, points[1:, points[0] == index]
        drawn = {name: Band(*map(numbers, band[:alike, rows])) for name, band in own.items()}
        x, y_seen, runs, sides = map(numbers, seen)
        series.append(Series(settings, numbers(laid.x[rows]), drawn, x, y_seen, runs, sides, panel))
    is_share = target[1] is not None
    y = Axis(title)
    spanned = np.hstack([points[2], *(band[::2].ravel() for band in own.values())])
    if not is_share and not any((low <= 0).any() for low in (spanned, *own.values())):
        is_vast = np.fmax.reduce(spanned) > WIDE_RATIO**2 * np.fmin.reduce(spanned)
        y = Axis(title, "log") if is_vast else axis_for(title, spanned, WIDE_RATIO)
    groups = tuple(name for name in belief.model.groups if name not in belief.runs.settings)
    return Comparison(
        x=laid.axis,
        y=replace(y, whole=belief.model.outcomes[target[0]].kind == "count"),
        is_share=is_share,
        joined=laid.joined,
        held=laid.held,
        groups=groups,
        series=tuple(series),
        left_out=left_out,
        others=others,
        coloured=laid.coloured,
        numbered=laid.numbered,
    )


def _points(target: Target, laid: View, data: Runs, wanted: Array) -> tuple[Array, int]:
    """[series, x, y, runs, side; point], and the number of runs that are left out.

    A point is a share of the runs of an experiment or, for a number, all the runs that read it.
    """
    name, label = target
    values = data.outcomes.get(name, np.full(len(data), np.nan))
    rows = np.flatnonzero(~np.isnan(values) & (laid.seen_series >= 0))
    if not len(rows):
        return np.zeros((5, 0)), 0
    series, x, y, counts = (
        laid.seen_series[rows],
        laid.seen_x[rows],
        values[rows],
        data.counts[rows],
    )
    sides = data.sides.get(name, np.zeros(len(data)))[rows]
    first, codes = row_codes([series, x, *([y, sides] if label is None else [])], len(rows))
    runs = np.bincount(codes, counts)
    y = y[first] if label is None else np.bincount(codes, counts * (y == label)) / runs
    kept = thinned(len(first), MOST_POINTS, codes[np.isin(rows, wanted)])
    points = np.array([series[first], x[first], y, runs, sides[first]])[:, kept]
    return points, int(data.counts[~np.isnan(values)].sum() - points[3].sum())
