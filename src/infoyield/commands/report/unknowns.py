"""Each parameter, and each named quantity, before and after the results."""

from collections.abc import Mapping

import numpy as np

from infoyield.arrays import Array
from infoyield.commands.report.axes import axis_for, numbers, places
from infoyield.commands.report.comparisons import likeliest
from infoyield.inference import Belief
from infoyield.inference.summaries import summarise, weighted_values
from infoyield.model.model import Goal
from infoyield.results.report import Axis, Spread, Unknown

MOST_HYPOTHESES = 6
MOST_LISTED = 24
BINS = 28
TAIL = 0.002
"""The share of a distribution, at each end, that its histogram leaves out."""

Weighted = tuple[Array, Array]
"""Values and their weights."""


def unknowns(prior: Belief, belief: Belief, goal: Goal) -> tuple[Unknown, ...]:
    """Those of the likeliest hypotheses. Named quantities come first."""
    before: dict[str, dict[str, Weighted]] = {}
    after: dict[str, dict[str, Weighted]] = {}
    texts: dict[str, dict[str, str]] = {}
    for index in likeliest(belief, MOST_HYPOTHESES):
        hypothesis = belief.model.hypotheses[index]
        written = {parameter.name: parameter.text for parameter in hypothesis.prior.parameters}
        for table, source in ((before, prior), (after, belief)):
            for name, weighted in _parameters(source, index).items():
                table.setdefault(name, {})[hypothesis.name] = weighted
                texts.setdefault(name, {})[hypothesis.name] = written[name.partition("[")[0]]
    every = belief.model.named(goal)
    named = {one.text: one for place, one in enumerate(every) if not one.is_among(every[:place])}
    for name in named.keys() - before.keys():
        for table, source in ((before, prior), (after, belief)):
            if len((weighted := weighted_values(source, named[name]))[0]):
                table[name] = {"": _joined([weighted])}
    return tuple(
        _unknown(name, texts.get(name, {}), before[name], after.get(name, {}))
        for name in dict.fromkeys([*named, *before])
        if name in before
    )


def _parameters(belief: Belief, index: int) -> dict[str, Weighted]:
    """Those of one hypothesis that are not fixed; none if it is refuted."""
    parts: dict[str, list[Weighted]] = {}
    for member in (member for member in belief.members[index] if belief.shares[member] > 0):
        sample = belief.strata[member].sample
        weights = belief.shares[member] * sample.weights
        for parameter in belief.model.hypotheses[index].prior.parameters:
            values = sample.draws[parameter.name]
            for position in range(parameter.shares):
                name = f"{parameter.name}[{position}]"
                parts.setdefault(name, []).append((values[position], weights))
            if not (parameter.shares or parameter.is_fixed):
                parts.setdefault(parameter.name, []).append((values, weights))
    return {name: _joined(own) for name, own in parts.items()}


def _joined(parts: list[Weighted]) -> Weighted:
    values, weights = (np.concatenate(column) for column in zip(*parts, strict=True))
    kept = (weights > 0) & (values.dtype.kind == "U" or np.isfinite(values))
    return values[kept], weights[kept] / weights[kept].sum()


def _unknown(
    name: str,
    priors: Mapping[str, str],
    before: Mapping[str, Weighted],
    after: Mapping[str, Weighted],
) -> Unknown:
    every = [values for values, _ in (*before.values(), *after.values())]
    if any(values.dtype.kind == "U" for values in every):
        axis = axis_for(name, np.concatenate([np.unique(values).astype(str) for values in every]))
    else:
        shares = np.linspace(0.01, 0.99, 50)
        axis = axis_for(name, np.hstack([_quantiles(own, shares) for own in before.values()]))
        axis = Axis(name) if any((values <= 0).any() for values in every) else axis
    spreads = [{key: _spread(axis, own) for key, own in t.items()} for t in (before, after)]
    return Unknown(axis, priors, *spreads)


def _quantiles(weighted: Weighted, shares: Array | list[float]) -> Array:
    return np.quantile(weighted[0], shares, weights=weighted[1], method="inverted_cdf")


def _spread(axis: Axis, weighted: Weighted) -> Spread:
    distinct, which = np.unique(weighted[0], return_inverse=True)
    distinct, masses = places(axis, distinct), np.bincount(which, weighted[1])
    summary = summarise(distinct[which], weighted[1])
    low, high = _quantiles((distinct, masses), [TAIL, 1 - TAIL])
    inside = (low <= distinct) & (distinct <= high)
    listed = axis.scale == "labels" or min(len(distinct), 2 * inside.sum()) <= MOST_LISTED
    if listed:
        values, heights = distinct[inside | (masses > 1e-6)], masses[inside | (masses > 1e-6)]
    elif inside.sum() <= 10 * BINS and len(distinct) < len(which) / 2 + 10 * BINS:
        values, heights = distinct[inside], masses[inside]  # bins would beat against a grid
    else:
        edges = (np.geomspace if axis.scale == "log" else np.linspace)(low, high, BINS + 1)
        values = (edges[1:] + edges[:-1]) / 2
        heights = np.histogram(distinct, edges, weights=masses)[0]
    heights = heights if listed else heights / heights.max()
    return Spread(
        numbers(values), numbers(heights), bool(listed), summary.median, summary.low, summary.high
    )
