"""Matplotlib figures as inline SVG, in one style. The same drawing gives the same bytes."""

import io
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from infoyield.report.blocks import Chart

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
"""Okabe and Ito's colours, which the colour-blind can tell apart."""


def chart(caption: str, draw: Callable[["Figure"], object], height: float = 3.2) -> Chart:
    """`draw` is given an empty figure, 7 inches wide and `height` high."""
    import matplotlib
    from cycler import cycler
    from matplotlib.figure import Figure

    style: Any = {
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "font.size": 10,
        "legend.frameon": False,
        "svg.fonttype": "none",
        "svg.hashsalt": caption,
        "text.parse_math": False,
    }
    text = io.StringIO()
    with matplotlib.rc_context(style):
        figure = Figure(figsize=(7, height), layout="constrained")
        draw(figure)
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    return Chart(text.getvalue()[text.getvalue().index("<svg") :], caption)
