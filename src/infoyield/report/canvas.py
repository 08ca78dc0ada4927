"""Matplotlib in the project's one style. Importing this takes most of a second, so do it late."""

import io
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine

from infoyield.report.charts import COLOURS

STYLE: Any = {
    "axes.edgecolor": "#666666",
    "axes.formatter.limits": (-7, 8),
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 10,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "infoyield",
    "text.parse_math": False,
    "text.usetex": False,
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
}
_FOR_PAGES = {"figure.dpi": 72, "font.sans-serif": ["DejaVu Sans"], "savefig.format": "svg"}
_TURN = threading.RLock()
"""Matplotlib's settings and the filters of warnings belong to the process, not to a thread."""


class StyledFigure(Figure):
    """A figure that keeps the style whenever it is drawn, and shows in a notebook unaided."""

    def draw(self, renderer: Any) -> None:
        with _settings(STYLE):
            super().draw(renderer)

    def savefig(self, fname: Any, **options: Any) -> None:
        with _settings(STYLE):
            super().savefig(fname, **options)

    def _repr_svg_(self) -> str:
        """The same drawing gives the same bytes. Text is left to the viewer's own fonts."""
        text = io.StringIO()
        with _any_glyph():
            unsigned = dict.fromkeys(("Date", "Creator", "Format", "Type"))
            self.savefig(text, format="svg", metadata=unsigned)
        return text.getvalue()[text.getvalue().index("<svg") :]


def drawn(
    draw: Callable[[Figure], object], width: float, height: float, layout: Any = "constrained"
) -> StyledFigure:
    """`draw` is given an empty figure of this size, in inches."""
    with _settings(STYLE):
        figure = StyledFigure(figsize=(width, height), layout=layout)
        draw(figure)
    return figure


def svg(draw: Callable[[Figure], object], width: float, height: float, simple: bool = False) -> str:
    """The same as SVG, whatever the caller's own settings of Matplotlib.

    A `simple` figure has one pair of axes at most, and is laid out in half the time.
    """
    with _settings(None), _any_glyph():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE | _FOR_PAGES)
        figure = drawn(draw, width, height, None if simple else "constrained")
        if simple and figure.axes:
            TightLayoutEngine(pad=0.4).execute(figure)
        return figure._repr_svg_()


@contextmanager
def _settings(style: Any) -> Iterator[None]:
    with _TURN, matplotlib.rc_context(style):
        yield


@contextmanager
def _any_glyph() -> Iterator[None]:
    with _TURN, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield
