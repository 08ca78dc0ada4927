"""Posteriors of single parameters and of named quantities, as a few numbers each."""

import numpy as np

from infoyield.arrays import Array
from infoyield.inference.belief import Belief
from infoyield.model.formulas import Formula
from infoyield.model.model import Goal
from infoyield.results import LabelQuantity, Quantities, Quantity, Shares, Summary


def parameters(belief: Belief, index: int) -> dict[str, Summary | Shares]:
    """The unknowns of one hypothesis, given that it holds; none if it is refuted."""
    members = [member for member in belief.members[index] if belief.shares[member] > 0]
    if not members:
        return {}
    samples = [belief.strata[member].sample for member in members]
    weights = np.concatenate([belief.shares[m] * belief.strata[m].sample.weights for m in members])
    found: dict[str, Summary | Shares] = {}
    for parameter in belief.model.hypotheses[index].prior.parameters:
        values = np.concatenate([sample.draws[parameter.name] for sample in samples], axis=-1)
        if parameter.shares:
            for position, share in enumerate(values):
                found[f"{parameter.name}[{position}]"] = summarise(share, weights)
        elif values.dtype.kind == "U":
            labels = dict.fromkeys(parameter.law.labels if parameter.law else values.tolist())
            found[parameter.name] = Shares({x: float(weights[values == x].sum()) for x in labels})
        else:
            found[parameter.name] = summarise(values, weights)
    return found


def quantities(belief: Belief, goal: Goal) -> Quantities:
    """Those that the goal and the study name."""
    return {formula.text: quantity(belief, formula) for formula in belief.model.named(goal)}


def quantity(belief: Belief, formula: Formula) -> Quantity | LabelQuantity:
    """Averaged over the hypotheses that have it."""
    values, weights = weighted_values(belief, formula)
    share = float(weights.sum()) if weights.sum() < 1 - 1e-12 else 1.0
    if not len(values):
        return Quantity(np.nan, np.nan, np.nan, np.nan, np.nan, 0.0)
    if values.dtype.kind == "U":
        labels, which = np.unique(values, return_inverse=True)
        chances = np.bincount(which, weights) / weights.sum()
        return LabelQuantity(dict(zip(labels.tolist(), chances.tolist(), strict=True)), share)
    return Quantity(**vars(summarise(values, weights)), probability=share)


def weighted_values(belief: Belief, formula: Formula) -> tuple[Array, Array]:
    """A quantity at each draw where it has a value, and the probability of each."""
    parts = []
    for stratum, weight in zip(belief.strata, belief.weights, strict=True):
        sample, hypothesis = stratum.sample, stratum.hypothesis
        if weight > 0 and not hypothesis.lacks(formula):
            values = np.broadcast_to(hypothesis.evaluate(formula, sample.draws), len(sample))
            values = values if values.dtype.kind == "U" else values.clip(-1e300, 1e300)
            kept = (weight * sample.weights > 0) & (values == values)
            parts.append((values[kept], weight * sample.weights[kept]))
    if not parts:
        return np.zeros(0), np.zeros(0)
    return np.hstack([own for own, _ in parts]), np.hstack([own for _, own in parts])


def summarise(values: Array, weights: Array) -> Summary:
    """The mean, sd, median and 95% range of weighted values."""
    values, weights = values[weights > 0], weights[weights > 0] / weights.sum()
    median, low, high = median_and_range(values, weights)
    scale = np.abs(values - median).max() or 1.0  # squares of a very wide prior would overflow
    offsets = (values - median) / scale
    shift = weights @ offsets
    sd = scale * np.sqrt(weights @ (offsets - shift) ** 2)
    return Summary(float(median + scale * shift), float(sd), median, low, high)


def median_and_range(values: Array, weights: Array) -> tuple[float, float, float]:
    """The median of weighted values, then the two ends of their central 95%."""
    found = np.quantile(values, [0.5, 0.025, 0.975], weights=weights, method="inverted_cdf")
    median, low, high = map(float, found)
    return median, low, high
