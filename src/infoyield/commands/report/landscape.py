"""The yield of experiments all over the factors, for a curve or a map.

The figures share their random numbers, so that the picture is smooth. Those that the plan ranks
are the plan's own; the others may take less care. Each carries its error.
"""

from collections.abc import Sequence

import numpy as np

from infoyield.arrays import Array
from infoyield.commands.report.axes import across, axis_for, evenly, numbers, places
from infoyield.model.design_space.factors import EXPERIMENT, Design
from infoyield.planning.question import Question
from infoyield.planning.search import SuccessiveHalving, distinct
from infoyield.planning.utility import utility_per_row
from infoyield.results import Experiment
from infoyield.results.report import Axis, Landscape
from infoyield.streams import stream

QUICK = (400, 100)
SLOW = (36, 1)
"""About how many experiments are scored, and the care that they share among them."""
MOST_LABELS = 12


def landscape(question: Question, design: Design, ranked: Sequence[Experiment]) -> Landscape | None:
    """None if no factor has a range of numbers to run along: a list of the best then says all."""
    best, factors = ranked[0], list(design.factors.values())
    varying = [axis for axis, size in enumerate(design.shape) if size > 1]
    if not any(len(factor.levels) > 2 and not factor.is_text for factor in factors):
        return None
    names = design.named.settings[EXPERIMENT] if design.named else np.array([""])
    levels = [names, *(factor.values for factor in factors)]
    titles = [EXPERIMENT, *design.factors]
    axes = {axis: axis_for(titles[axis], levels[axis]) for axis in varying}
    pairs = list(zip(titles, levels, strict=True))
    known = {
        tuple(np.argmax(own == one.settings.get(name, "")) for name, own in pairs): one
        for one in ranked
        if (one.replicates, one.controls) == (best.replicates, best.controls)
    }
    centre = np.array(next(iter(known)))
    search = SuccessiveHalving(question, design, best.replicates, best.controls)
    most, work = QUICK if search.is_quick else SLOW
    if len(varying) <= 2:
        positions = _grid(axes, levels, centre, most)
    else:
        each = max(most // (2 * len(varying)), 3)
        lines = [_grid({axis: axes[axis]}, levels, centre, each) for axis in varying]
        rng = stream(*question.key, "landscape")
        positions = np.hstack([*lines, design.spread(min(most // 3, 60), rng)])
    positions = distinct(positions[:, design.allowed(positions)])
    runs = search.runs(positions)
    planned = [known.get(tuple(position)) for position in positions.T]
    bits, errors = np.array([(one.bits, one.error) if one else (0, 0) for one in planned], float).T
    if rest := [row for row, one in enumerate(planned) if not one]:
        found = utility_per_row(question, runs[rest], best.controls, min(work / len(rest), 0.5))
        bits[rest], errors[rest] = np.array([(one.value, one.error) for one in found]).T
    setup, run = question.belief.model.run_costs(runs, best.controls)
    return Landscape(
        axes=tuple(axes.values()),
        places=tuple(numbers(places(axes[a], levels[a][positions[a]])) for a in varying),
        bits=numbers(bits),
        errors=numbers(errors),
        costs=numbers(setup + best.replicates * run),
    )


def _grid(axes: dict[int, Axis], levels: list[Array], centre: Array, most: int) -> Array:
    """About `most` positions that differ from the `centre` only on these axes, and include it."""
    chosen = [np.array([position]) for position in centre]
    for done, axis in enumerate(sorted(axes, key=lambda axis: len(levels[axis]))):
        room = most / np.prod([len(own) for own in chosen])
        count = int(min(room ** (1 / (len(axes) - done)), most / 5 + 12))
        chosen[axis] = _levels(axes[axis], levels[axis], centre[axis], count)
    return np.array(np.meshgrid(*chosen, indexing="ij")).reshape(len(chosen), -1)


def _levels(axis: Axis, levels: Array, centre: int, count: int) -> Array:
    """The positions of about so many levels that look evenly spread, with the `centre`."""
    if axis.scale == "labels":
        return np.union1d(evenly(len(levels), min(count, MOST_LABELS)), [centre])
    if len(levels) <= 1.25 * count:
        return np.arange(len(levels))
    marks = across(axis, levels, count)
    nearest = np.abs(levels - marks[:, None]).argmin(axis=1)
    beside = np.abs(marks - levels[centre]).argmin()
    if 0 < beside < len(marks) - 1:
        nearest[beside] = centre
    return np.union1d(nearest, [centre])
