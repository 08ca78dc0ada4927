"""Plates, with each well numbered by its experiment, and the table that says which is which."""

from collections.abc import Sequence
from functools import partial
from string import ascii_uppercase
from typing import TYPE_CHECKING

import numpy as np

from infoyield.display.blocks import Table
from infoyield.model.runs import Setting
from infoyield.report.answers.yields import setting_columns
from infoyield.report.charts import COLOURS, Panel, Plot
from infoyield.report.plots.drawing import INK, PALE, Source, title
from infoyield.results.report import Plate, Well
from infoyield.tables.plates import SHAPES, well_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PLATES = 4
Numbering = dict[tuple[tuple[str, Setting], ...], int]


def plates(source: Source) -> Plot | str:
    if not (shown := source.plates[:MOST_PLATES]):
        return "No run has a well. For a plate, ask for a report with runs or a budget, and wells."
    numbering, panels = _numbering(shown), []
    for plate in shown:
        wide = plate.size > 96
        draw = partial(_draw, plate, numbering)
        panels.append(Panel(f"Plate layout: {_name(plate)}", draw, 5 if wide else 2.9, wide))
    caption = "Each well has the number of its experiment in the table."
    if len({well.done for plate in shown for well in plate.wells}) > 1:
        caption += " Round wells await their results, and square ones have them."
    if len(shown) < len(source.plates):
        caption += (
            f" Of {len(source.plates):,} plates, {len(shown)} are shown: the pending and latest."
        )
    return Plot(caption, panels)


def well_table(every: Sequence[Plate]) -> Table:
    shown = every[:MOST_PLATES]
    numbering = _numbering(shown)
    header, cells = setting_columns([dict(key) for key in numbering])
    wells = [[list[str]() for _ in shown] for _ in numbering]
    for column, plate in enumerate(shown):
        for well in plate.wells:
            wells[numbering[_key(well)]][column].append(well.name)
    rows = [[str(at + 1), *cells[at], *map(", ".join, own)] for at, own in enumerate(wells)]
    header = ["number", *header, *(map(_name, shown) if shown[1:] else ["wells"])]
    return Table(header, rows, labels=len(header))


def _key(well: Well) -> tuple[tuple[str, Setting], ...]:
    return tuple(well.settings.items())


def _numbering(shown: Sequence[Plate]) -> Numbering:
    keys = sorted({_key(well) for plate in shown for well in plate.wells})
    return {key: at for at, key in enumerate(keys)}


def _name(plate: Plate) -> str:
    if plate.planned:
        return "the proposed round"
    levels = [f"{group} {level}" for group, level in plate.groups.items()]
    return ", ".join([plate.sheet or "the data", *levels])


def _draw(plate: Plate, numbering: Numbering, axes: "Axes") -> None:
    from matplotlib.colors import to_rgb

    height, width = SHAPES[plate.size]
    place = {name: divmod(at, width) for at, name in enumerate(well_names((height, width)))}
    empty = [place[name] for name in place.keys() - {well.name for well in plate.wells}]
    y, x = np.reshape(sorted(empty), (-1, 2)).T
    axes.plot(x, y, "o", markersize=14, color="white", markeredgecolor=PALE, gid="guide")
    groups: dict[tuple[int, bool], list[tuple[int, int]]] = {}
    for well in plate.wells:
        number, (row, column) = numbering[_key(well)], place[well.name]
        groups.setdefault((number % len(COLOURS), well.done), []).append((column, row))
        small = 6.5 if number > 98 else 8.5
        axes.text(
            column,
            row,
            str(number + 1),
            ha="center",
            va="center_baseline",
            size=small,
            in_layout=False,
        )
    for (colour, done), spots in groups.items():
        tint = 1 - 0.45 * (1 - np.array(to_rgb(COLOURS[colour])))
        style = {"color": tint, "markeredgecolor": INK, "markeredgewidth": 0.6}
        axes.plot(
            *np.transpose(spots), "s" if done else "o", markersize=15 if done else 17, **style
        )
    axes.set_xticks(range(width), [str(column + 1) for column in range(width)])
    axes.set_yticks(range(height), list(ascii_uppercase[:height]))
    axes.set(xlim=(-0.6, width - 0.4), ylim=(height - 0.4, -0.6))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(True)
    waiting = not plate.planned and not all(well.done for well in plate.wells)
    title(axes, _name(plate) + " (pending)" * waiting)
