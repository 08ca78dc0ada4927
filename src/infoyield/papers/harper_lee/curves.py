"""Figures 2 to 4: what replicates and a control add to an experiment."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from infoyield.display.blocks import Paragraph
from infoyield.mendel import story
from infoyield.papers.parts import Drawing, Section, Value

FAILURES = tuple(step / 30 for step in range(31))


def yield_curves() -> Iterator[Section]:
    yield _replicates(
        "Figure 2",
        "Wh x Pu in bad weather",
        "Bad weather ruins 30% of sowings, and a ruined sowing looks like a cross of two species."
        " A control of Pu x Pu tells the two apart. It speeds the answer, but replicates alone"
        " reach the same limit.",
        story.figure2(),
    )
    yield _broken_design()
    yield _replicates(
        "Figure 4",
        "Wh x Wh when the soil may whiten flowers",
        "If white is not heritable, the soil whitens 30% of sowings. With a control of Pu x Pu"
        " beside it, one sowing settles the matter. Only the heritable case counts towards the"
        " robot's goal, so the limit is half a bit.",
        story.figure4(),
    )


def _replicates(label: str, subject: str, text: str, curves: story.ControlCurves) -> Section:
    def draw(figure: Any) -> None:
        axes = _both(figure, curves, "o-")
        axes.set(xlabel="replicates", xticks=curves.x)
        axes.legend(loc="lower right")

    values = (
        Value(f"bits at n = {curves.x[place]}, {kind} the control", None, bits[place])
        for place in (0, -1)
        for kind, bits in (("without", curves.without_control), ("with", curves.with_control))
    )
    drawing = Drawing("The yield of n replicates, from even odds.", draw)
    return Section(label, subject, (Paragraph(text), drawing, *values))


def _broken_design() -> Section:
    curves = story.figure3(FAILURES)
    peak = int(np.argmax(curves.control_information))

    def draw(figure: Any) -> None:
        axes = _both(figure, curves, "-")
        axes.plot(curves.x, curves.control_information, "--", label="what the control adds, Ic")
        axes.set_xlabel("chance that the design is broken")
        axes.legend()

    parts = (
        Paragraph(
            "A broken design says “no” every time, so replicates cannot mend it. A positive"
            " control shows when a “no” means nothing, and so saves part of the yield."
        ),
        Drawing("The most that the design can yield, from even odds.", draw),
        Value("most bits that the control adds", None, curves.control_information[peak]),
        Value("chance of failure at which it does", None, curves.x[peak]),
    )
    return Section("Figure 3", "technical failure", parts)


def _both(figure: Any, curves: story.ControlCurves, style: str) -> Any:
    axes = figure.subplots()
    axes.plot(curves.x, curves.without_control, style, label="without the control")
    axes.plot(curves.x, curves.with_control, style, label="with the control")
    axes.set(ylabel="expected yield, bits", ylim=(0, 1.05 * max(curves.with_control)))
    return axes
