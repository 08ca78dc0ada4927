"""What the plots share: axes, names that fit, and looks that differ by more than colour."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from infoyield.display.wording import printable
from infoyield.model.runs import Setting
from infoyield.report.charts import COLOURS
from infoyield.report.plots.axes import Axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes


INK, GREY, PALE = "#1c1c1c", "#767676", "#C8C8C8"
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1, 1, 1)), (0, (2, 2)), (0, (7, 1.5)), "-")
STAR: dict[str, Any] = {
    "marker": "*",
    "markersize": 15,
    "color": "#F0E442",
    "markeredgecolor": INK,
    "linestyle": "",
    "gid": "guide",
}
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "gid": "guide", "zorder": 0}
"""A line that helps the eye, and shows no result."""
TOO_LITTLE = 1e-6
"""Bits: a plot of less would show only the noise of the calculation."""
MOST_TICKS = 16
ROW = 0.3
"""The height in inches of a labelled row."""
NO_PLAN = "Every hypothesis is ruled out, so no experiment can be scored."

Levels = Mapping[str, Sequence[Setting]]
"""Those of each factor with few, in the study's order."""


def look(index: int, **changes: Any) -> dict[str, Any]:
    """Once the colours run out, they come again with other markers and dashes."""
    turn, at = divmod(index, len(COLOURS))
    shape = (at + turn) % len(MARKERS)
    own = {"color": COLOURS[at], "marker": MARKERS[shape], "linestyle": DASHES[shape]}
    return own | {"markersize": 4.5} | changes


def looks(levels: Levels, name: str, shown: Sequence[Setting]) -> dict[Setting, int]:
    """The index of the `look` of some levels of a factor. It follows their order in the study,
    whichever of them a plot shows, so that a level looks the same in all."""
    every = dict.fromkeys([*levels.get(name, ()), *sorted(shown)])
    return {level: index for index, level in enumerate(every) if level in shown}


def fitted(text: str, width: int = 36, lines: int = 2) -> str:
    """A user's text in so many lines. Of one too long, the two ends are kept."""
    text = printable(text)
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    width = max(int(width * len(text) / (len(text) + wide)), 4) if wide else width
    room = width * lines
    while len(wrapped := _wrapped(_elided(text, room), width)) > lines:
        room -= 1
    return "\n".join(wrapped)


def _wrapped(text: str, width: int) -> list[str]:
    """A name breaks after an underscore or a slash, as a sentence does at a space. A setting
    stays in one piece if it can."""
    lines = [""]
    whole = rf"[^ ]{{1,{width // 2}}} = [^ ]{{1,{max(width - width // 2 - 3, 1)}}}(?: |$)"
    for word in re.findall(rf"{whole}|[^ _/]{{1,{width - 1}}}[ _/]?|.", text):
        if len(lines[-1] + word.rstrip()) > width:
            lines.append("")
        lines[-1] += word
    return [line.rstrip() for line in lines]


def _elided(text: str, room: int) -> str:
    half = (room - 1) // 2
    return text if len(text) <= room else f"{text[: room - 1 - half]}…{text[len(text) - half :]}"


def title(axes: "Axes", *texts: str) -> None:
    axes.set_title("\n".join(fitted(text, 32) for text in texts if text), fontweight="bold", y=1)


def rows(axes: "Axes", labels: Sequence[str], width: int = 18) -> None:
    """Name the rows 0, 1, ... from the top down."""
    axes.set_yticks(range(len(labels)), [fitted(label, width) for label in labels])
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def height_of(labels: Sequence[str], width: int = 18, least: float = ROW) -> float:
    """That of a panel with these rows."""
    wrapped = any("\n" in fitted(label, width) for label in labels)
    return 0.95 + len(labels) * max(least, 0.36 * wrapped)


def scale(axes: "Axes", which: str, axis: Axis, named: bool = True) -> None:
    """Give the "x" or "y" axis its scale, ticks and name. Call it once all is drawn."""
    from matplotlib import ticker

    own = getattr(axes, f"{which}axis")
    if named:
        own.set_label_text(fitted(axis.heading or axis.name, 40 if which == "x" else 26))
    if axis.scale == "labels":
        label_ticks(axes, which, axis.labels, range(len(axis.labels)))
        getattr(axes, f"set_{which}lim")(-0.6, len(axis.labels) - 0.4)
    elif axis.scale == "log":
        linear = {"linthresh": axis.least, "linscale": 0.4} if axis.least else {}
        getattr(axes, f"set_{which}scale")("symlog" if linear else "log", **linear)
        axes.autoscale_view()
        low, high = own.get_view_interval()
        own.set_major_locator(ticker.FixedLocator(round_numbers(axis, low, high)))
        own.set_minor_locator(ticker.NullLocator())
        own.set_major_formatter(lambda value, _: tick(value))
    else:
        axes.autoscale_view()
        low, high = own.get_view_interval()
        long = which == "x" and max(abs(low), abs(high)) / min(high - low, 1) > 2000
        steps = [1, 2, 5, 10] if axis.whole else [1, 2, 2.5, 5, 10]
        most = 3 if long else 5 + axis.whole
        whole = {"integer": True, "min_n_ticks": 1} if axis.whole else {}
        own.set_major_locator(ticker.MaxNLocator(most, steps=steps, **whole))
    if axis.steady:
        is_log = axis.scale == "log"
        shown = (mark for mark in own.get_majorticklocs() if low <= mark <= high)
        marks = [mark for mark in shown if mark < (0.5 if is_log else 0.85) * axis.steady]
        own.set_ticks([*marks, axis.steady], [*map(tick, marks), "inf"])


def label_ticks(axes: "Axes", which: str, labels: Sequence[str], places: Sequence[float]) -> None:
    step = max(math.ceil(len(labels) / MOST_TICKS), 1)
    labels, places = labels[::step], places[::step]
    crowded = which == "x" and len(labels) * (1 + max(map(len, labels), default=0)) > 30
    slanted = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    texts = [fitted(label, 14 if crowded or which == "y" else 36, 1) for label in labels]
    getattr(axes, f"set_{which}ticks")(places, texts, **slanted)


def tick(value: float) -> str:
    return f"{value:.6g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")


def round_numbers(axis: Axis, low: float, high: float) -> list[float]:
    """A few, for the ticks of this part of an axis."""
    from matplotlib.ticker import MaxNLocator

    if axis.scale == "log":
        return [0.0] * bool(axis.least) + _round_powers(max(low, 0.8 * (axis.least or 0)), high)
    return [mark for mark in MaxNLocator(4).tick_values(low, high) if low <= mark <= high]


def _round_powers(low: float, high: float) -> list[float]:
    powers = 10.0 ** np.arange(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in ((1, 2, 5), (1, 3), (1,)):
        marks = [float(mark) for mark in np.outer(powers, steps).ravel() if low <= mark <= high]
        if len(marks) <= 6 and sum(len(tick(mark)) for mark in marks) < 22:
            return marks
    return marks[:: math.ceil(len(marks) / 5) + (len(marks) < 6)]
