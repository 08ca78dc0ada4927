"""The whole report: the answers of `status` and `plan`, and the numbers behind each plot."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from infoyield.model.runs import Setting
from infoyield.results.base import Result, for_stdout
from infoyield.results.beliefs import Status
from infoyield.results.plans import Plan

if TYPE_CHECKING:
    import matplotlib.figure

Numbers = tuple[float, ...]
"""NaN, or null in JSON, stands where there is no value."""


@dataclass(frozen=True)
class Axis:
    """On an axis of `labels`, a value is a label's position. A "log" axis that has to show 0 is
    linear up to `least`. A `whole` one counts. `heading` is what the tables call it."""

    name: str
    scale: Literal["linear", "log", "labels"] = "linear"
    labels: tuple[str, ...] = ()
    least: float | None = None
    whole: bool = False
    heading: str = ""


@dataclass(frozen=True)
class Band:
    """What one hypothesis expects at each place of a series: the median and the central 95%,
    and for a count the `mean` as well, unless rare huge counts make it unsure."""

    median: Numbers
    low: Numbers
    high: Numbers
    mean: Numbers = ()


@dataclass(frozen=True)
class Series:
    """Experiments that lie along one axis: `bands`, by hypothesis, at the places `x`, and the
    readings `seen_y` at `seen_x`. Each reading stands for so many `seen_runs`, and is censored
    from above (-1), from below (1) or not at all (0) by its entry in `seen_sides`.
    Those that are drawn together have the same `panel`."""

    settings: Mapping[str, Setting]
    x: Numbers
    bands: Mapping[str, Band]
    seen_x: Numbers
    seen_y: Numbers
    seen_runs: Numbers
    seen_sides: Numbers
    panel: int


@dataclass(frozen=True)
class Comparison:
    """One outcome's readings beside the predictions. If `joined`, the places are a fine grid.

    With `is_share`, values are the share of runs that show a label, and bands are of its chance.
    `held` has the settings that all the series share. Predictions are for new levels of the
    `groups`. `left_out` counts the runs that are not included, and `others` the outcomes.
    The series in a panel differ in the column `coloured`, if any. Where the places only number
    the experiments from 1, `numbered` has the settings of each.
    """

    x: Axis
    y: Axis
    is_share: bool
    joined: bool
    held: Mapping[str, Setting]
    groups: tuple[str, ...]
    series: tuple[Series, ...]
    left_out: int
    others: int
    coloured: str | None
    numbered: tuple[Mapping[str, Setting], ...]


@dataclass(frozen=True)
class Spread:
    """A distribution as `heights` at `values`: probabilities if it is `listed`, and otherwise a
    histogram whose peak is 1. `low` to `high` holds the central 95%."""

    values: Numbers
    heights: Numbers
    listed: bool
    median: float
    low: float
    high: float


@dataclass(frozen=True)
class Unknown:
    """A parameter, by hypothesis, or a named quantity, under "" for all of them together.
    `priors` has the text of each. A hypothesis that is ruled out has no `after`."""

    axis: Axis
    priors: Mapping[str, str]
    before: Mapping[str, Spread]
    after: Mapping[str, Spread]


@dataclass(frozen=True)
class Landscape:
    """Experiments scored with the replicates and controls of the recommended one.

    `axes` are the factors that vary. Each experiment has a value on each, in `places` (by axis).
    With up to two axes the experiments form a grid, where they are allowed. With more, they
    differ from the recommendation in one factor, or are spread over the whole space.
    """

    axes: tuple[Axis, ...]
    places: tuple[Numbers, ...]
    bits: Numbers
    errors: Numbers
    costs: Numbers


@dataclass(frozen=True)
class YieldCurve:
    """What so many `replicates` of the recommended experiment add, with these `controls`.

    `capacity` is their limit: None if there is none, or if runs are pending.
    """

    controls: tuple[str, ...]
    replicates: tuple[int, ...]
    bits: Numbers
    errors: Numbers
    capacity: float | None
    capacity_error: float


@dataclass(frozen=True)
class Residuals:
    """One outcome's readings as normal `scores` of their predictions, at `x` on the `axis` and at
    their `order` among the rows. `ranks` count from 1 along the fit's surprises; others have 0.

    One label alone says little, so labels are pooled by experiment, and then have no `order`.
    """

    outcome: str
    axis: Axis | None
    x: Numbers
    order: Numbers
    scores: Numbers
    ranks: Numbers
    left_out: int


@dataclass(frozen=True)
class Well:
    name: str
    settings: Mapping[str, Setting]
    done: bool


@dataclass(frozen=True)
class Plate:
    """The runs of a `sheet` on a plate of `size` wells. If `planned`, it is not written yet."""

    sheet: str
    groups: Mapping[str, str]
    size: int
    planned: bool
    wells: tuple[Well, ...]


@dataclass(frozen=True)
class Definition:
    """A line of the study file. `hypothesis` is "" if it applies to all."""

    hypothesis: str
    name: str
    text: str


@dataclass(frozen=True)
class Report(Result):
    """A notebook shows it as the page. `methods` is a paragraph for a paper, and `page` the file
    that was written, if any. `levels` has those of each factor with few, in the order of their
    colours."""

    title: str
    version: str
    seed: int
    status: Status
    plan: Plan
    levels: Mapping[str, tuple[Setting, ...]]
    comparisons: tuple[Comparison, ...]
    unknowns: tuple[Unknown, ...]
    landscape: Landscape | None
    curves: tuple[YieldCurve, ...]
    residuals: tuple[Residuals, ...]
    plates: tuple[Plate, ...]
    definitions: tuple[Definition, ...]
    methods: str
    notes: tuple[str, ...]
    page: str | None = None

    def save(self, path: str | PathLike[str] = "report.html") -> Path:
        """Write the page. It replaces an earlier report, but never any other file."""
        from infoyield.report.document import save

        return save(self, Path(path))

    def figure(self, name: str) -> "matplotlib.figure.Figure":
        """One of the page's plots, by its name in `figures`."""
        from infoyield.report.document import figure

        return figure(self, name)

    def figures(self) -> "dict[str, matplotlib.figure.Figure]":
        """Every plot that has something to show, by name."""
        from infoyield.report.document import figures

        return figures(self)

    def __str__(self) -> str:
        from infoyield.report.document import for_terminal

        return for_stdout(for_terminal(self))

    def _repr_html_(self) -> str:
        from infoyield.report.document import for_notebook

        return for_notebook(self)
