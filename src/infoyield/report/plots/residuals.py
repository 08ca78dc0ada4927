"""How far each reading lies from its prediction."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from infoyield.arrays import Array
from infoyield.report.charts import COLOURS, Panel, Plot
from infoyield.report.plots.drawing import GUIDE, Source, scale, title
from infoyield.results.report import Axis, Numbers, Residuals
from infoyield.streams import stream
from infoyield.words import count

if TYPE_CHECKING:
    from matplotlib.axes import Axes

USUAL = 1.96
ORDER = Axis("run, in the order of the tables", whole=True)


def residuals(source: Source) -> Plot | str:
    if not source.residuals:
        if source.status.fit.verdict == "no_data":
            return "Residuals will be drawn here once there are results to check."
        return "With every hypothesis ruled out, there is no prediction to take residuals from."
    panels = [
        Panel(f"Residuals of {one.outcome} by {axis.name}", partial(_draw, one, axis, x), 2.3)
        for one in source.residuals
        for axis, x in ((one.axis, one.x), (ORDER, one.order))
        if axis and x
    ]
    caption = (
        "Each reading's distance from its prediction, as a normal score: for a normal reading, in"
        " standard deviations. If a hypothesis fits, about 19 in 20 lie in the shaded zone, with"
        " no trend or curve."
    )
    if not all(one.order for one in source.residuals):
        caption += " For labels and yes-or-no results, a point pools the runs of an experiment."
    if any(one.order for one in source.residuals):
        caption += (
            " A trend along the tables matters only if their rows are in the order of the work."
        )
    if any(any(one.ranks) for one in source.residuals):
        caption += " Numbered diamonds are the readings in the table."
    if left_out := max(one.left_out for one in source.residuals):
        caption += f" For clarity, {count(left_out, 'point')} are not drawn; the furthest all are."
    return Plot(caption, panels)


def _draw(one: Residuals, axis: Axis, places: Numbers, axes: "Axes") -> None:
    x, y, ranks = map(np.array, (places, one.scores, one.ranks))
    if axis.scale == "labels" and one.order:
        x = x + stream(0, "jitter").uniform(-0.2, 0.2, len(x))
    axes.axhspan(-USUAL, USUAL, color="#EEEEEE", linewidth=0, gid="guide", zorder=0)
    axes.axhline(0, **GUIDE)
    plain = ranks == 0
    axes.plot(x[plain], y[plain], "o", color=COLOURS[0], markersize=2 if len(x) > 100 else 4)
    axes.plot(x[~plain], y[~plain], "D", color=COLOURS[1], markersize=5)
    reach = max(3.0, 1.25 * np.abs(y).max())
    _number(axes, x, y, ranks, reach)
    axes.margins(x=0.08)
    scale(axes, "x", axis)
    axes.set_ylim(-reach, reach)
    scale(axes, "y", Axis("residual"))
    if axis is not ORDER and axis.scale == "linear" and len(levels := np.unique(x)) <= 3:
        axes.set_xticks(levels)
    title(axes, one.outcome)


def _number(axes: "Axes", x: Array, y: Array, ranks: Array, reach: float) -> None:
    """Readings that lie close together share a label."""
    place, marked = np.searchsorted(np.sort(x), x) / len(x), dict[int, list[str]]()
    for row in sorted(np.flatnonzero(ranks).tolist(), key=lambda row: ranks[row]):
        near = (np.abs(y - y[row]) < reach / 6) & (np.abs(place - place[row]) < 0.1)
        marked.setdefault(next((at for at in marked if near[at]), row), []).append(
            f"{ranks[row]:g}"
        )
    for row, own in marked.items():
        right = place[row] < 0.5
        axes.annotate(
            ",".join(own),
            (x[row], y[row]),
            (6 if right else -6, 1),
            textcoords="offset points",
            ha="left" if right else "right",
            fontsize=9,
        )
