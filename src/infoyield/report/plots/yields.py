"""Yield against replicates, with and without controls."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from infoyield.display.wording import named, subject
from infoyield.report.charts import Panel, Plot
from infoyield.report.plots.drawing import NO_PLAN, STAR, TOO_LITTLE, Source, fitted, look, scale
from infoyield.results import Experiment
from infoyield.results.report import Axis, YieldCurve
from infoyield.words import listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NEAR = 2.5
"""A capacity that is more than so many times the highest yield would flatten the curves."""


def yields(source: Source) -> Plot | str:
    plan, curves = source.plan, source.curves
    if not curves:
        return NO_PLAN
    highest = max(max(curve.bits) for curve in curves)
    if max((np.array(one.bits) - one.errors).max() for one in curves) < TOO_LITTLE:
        return (
            f"What replicates of one experiment would teach you about {subject(plan.goal)} is too"
            " little to measure."
        )
    best = plan.experiments[0]
    caption = (
        f"What replicates of {named(best.settings)} should teach you about {subject(plan.goal)}"
    )
    caption += ", over and above the pending runs." if plan.pending else "."
    key = [(fitted(_controls(c)), look(at)) for at, c in enumerate(curves) if curves[1:]]
    key.append(("best for its cost", STAR))
    if any(_shows_capacity(curve, highest) for curve in curves):
        caption += " A thin level line is the capacity, which no number of replicates can pass."
    if any(error > 0.02 * highest for curve in curves for error in curve.errors):
        caption += " Shading is the error of the calculation."
    if not curves[0].controls:
        caption += " The study has no optional controls, so there is one curve."
    return Plot(caption, [Panel(caption, partial(_draw, curves, best, highest), 2.6)], key)


def _controls(curve: YieldCurve) -> str:
    return f"with {listed(curve.controls)}" if curve.controls else "without controls"


def _shows_capacity(curve: YieldCurve, highest: float) -> bool:
    return curve.capacity is not None and curve.capacity <= NEAR * highest


def _draw(curves: tuple[YieldCurve, ...], best: Experiment, highest: float, axes: "Axes") -> None:
    for index, curve in enumerate(curves):
        x, y, error = (np.append(0, own) for own in (curve.replicates, curve.bits, curve.errors))
        style = look(index)
        axes.fill_between(x, y - error, y + error, color=style["color"], alpha=0.2, linewidth=0)
        axes.plot(x, y, **style, markevery=slice(1, None))
        if curve.capacity is not None and _shows_capacity(curve, highest):
            axes.axhline(curve.capacity, **look(index, marker="", linewidth=0.7), gid="guide")
    axes.plot(best.replicates, best.bits, **STAR, clip_on=False, zorder=5)
    limits = [curve.capacity or 0 for curve in curves if _shows_capacity(curve, highest)]
    axes.set_ylim(0, 1.15 * max(highest, *limits, 0))
    scale(axes, "x", Axis("replicates"))
    scale(axes, "y", Axis("bits"))
    axes.locator_params("x", integer=True)
    axes.set_xlim(0, None)
