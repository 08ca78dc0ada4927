"""Settings given as NAME=VALUE, or from Python, read by the same rules as a table's cells."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from infoyield.errors import Mistakes
from infoyield.model.design_space.factors import EXPERIMENT, Design
from infoyield.model.runs import NEW_LEVEL, Runs, Setting
from infoyield.streams import stream
from infoyield.tables import Data, Layout, read_plans, read_setting
from infoyield.tables.names import Names


def read_settings(given: Mapping[str, Setting], design: Design) -> dict[str, Setting]:
    """The values under the study's own names. Any factor may be left out."""
    mistakes = Mistakes()
    settings: dict[str, Setting] = {}
    for word, text in given.items():
        with mistakes.at(f"{word}={text}"):
            name, value = read_setting(str(word), str(text), design)
            if name in settings:
                mistakes.add(f"{name} is given twice", "Give it one value.", f"{word}={text}")
            settings[name] = value
    mistakes.raise_any()
    return settings


def read_fixed(given: Mapping[str, Setting], layout: Layout, data: Data) -> Design:
    """The experiments that have these settings, on these levels of any groupings."""
    design, levels = layout.design, _levels(given, layout)
    settings = read_settings({n: v for n, v in given.items() if n not in levels}, design)
    design = design.fixed(settings) if settings else design
    if not levels:
        return design
    example = design.at(design.spread(1, stream(0, "example"))).setting(0)
    every = replace(layout, groups=tuple(layout.all_groups), examined=())
    groups = read_run(example | levels, every, data).groups
    named = {name: str(own[0]) for name, own in groups.items()}
    return replace(design, levels={n: level for n, level in named.items() if level != NEW_LEVEL})


def _levels(given: Mapping[str, Setting], layout: Layout) -> dict[str, Setting]:
    groups, factors = Names(layout.all_groups), layout.design.columns
    return {n: v for n, v in given.items() if n not in factors and groups.matches(str(n))}


def read_run(given: Mapping[str, Setting], layout: Layout, data: Data) -> Runs:
    """One run. What has only one possible value may be left out, and so may any grouping."""
    design, levels = layout.design, _levels(given, layout)
    only = {name: f.levels[0] for name, f in design.factors.items() if len(f.levels) == 1}
    settings = only | read_settings({n: v for n, v in given.items() if n not in levels}, design)
    _refuse_missing(settings, design)
    if not settings and not levels:
        return design.at(np.zeros((1, 1), dtype=int))
    plans, _ = read_plans([settings | levels], replace(layout, columns={}), data)
    (run,) = plans.values()
    return Runs(run.counts, run.settings, groups=run.groups)  # it has no file and line to cite


def _refuse_missing(settings: Mapping[str, Setting], design: Design) -> None:
    needed = list(design.factors)
    if design.named and len(design.named) > 1:
        own = set(design.named.settings) - {EXPERIMENT}
        if not own or not own <= set(settings):
            needed.append(EXPERIMENT)
    mistakes = Mistakes()
    for name in needed:
        if name not in settings:
            level = design.columns[name].levels[0]
            example = f'"{level}"' if isinstance(level, str) else f"{level:g}"
            mistakes.add(f"{name} has no value", f"Give it one, as in {name}={example}.")
    mistakes.raise_any()
