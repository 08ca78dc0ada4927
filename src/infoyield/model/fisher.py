"""The expected Fisher information of a hypothesis about its parameters, by quadrature.

    I(theta) = sum over runs and outcomes of E[s s'],  s = d log p(y | theta) / d theta

This module supplies the outcomes y and their weights, and `measures.fisher` does the sum. Scores
are central differences. The mean is in closed form for one-parameter exponential families, a sum
for other counts, Gauss-Hermite for normals, and Gauss-Legendre for other real readings, with a
point mass at each limit of detection.
"""

import ast
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import special

from infoyield.arrays import BLOCK, Array, blocks
from infoyield.errors import refuse
from infoyield.measures.fisher import fisher_matrix
from infoyield.model.distributions import Categorical, Distribution, LogNormal, Mixture, Normal
from infoyield.model.distributions.base import Censored
from infoyield.model.distributions.discrete import Bernoulli, Binomial, NegativeBinomial, Poisson
from infoyield.model.expressions import Formula
from infoyield.model.formula_model import FormulaModel
from infoyield.model.predictive import Predictive
from infoyield.model.priors.prior import Draws, pick
from infoyield.model.runs import Runs

STEP = 1e-5
"""Of the central differences. Coordinates should be of about the size of normal scores."""
REACH = 7.0
"""The normal score beyond which outcomes are left out."""
MOST_COUNTS = 400
"""A wider range of counts is summed over some of them, to about one part in 10,000."""


def fisher(
    predictive: Predictive, draws_at: Callable[[Array], Draws], points: Array, runs: Runs
) -> Array:
    """The information of all the rows about `points`, [coordinate, draw].

    The result is [draw, coordinate, coordinate], and NaN where a draw is undefined. Replicates
    count, and missing readings do not. `draws_at` is always given an array shaped as `points`.
    """
    plain = _regular(predictive, runs)
    first, codes = runs.experiments()
    size, count = points.shape
    moves = STEP * np.eye(size)[:, :, None]
    everywhere = [draws_at(points + move) for move in (0, *moves, *-moves)]
    everywhere = [
        {name: v * np.ones(count) if np.ndim(v) == 0 else v for name, v in draws.items()}
        for draws in everywhere
    ]
    counts = {
        name: np.bincount(codes, runs.counts * _is_read(runs, name)) for name in plain.outcomes
    }
    total = np.zeros((count, size, size))
    width = 4 * (size + 1) * (1 if plain.is_normal else 16)
    with np.errstate(all="ignore"):
        for rows in blocks(len(first), width, BLOCK):
            some = runs[first[rows]]
            for part in blocks(count, width * len(some), 4 * BLOCK):
                laws = [plain.distributions(pick(draws, part), some) for draws in everywhere]
                for name, replicates in counts.items():
                    shape = (len(some), part.stop - part.start)
                    each = _of_one_run([law[name] for law in laws], shape)
                    read = replicates[rows] > 0
                    total[part] += np.tensordot(replicates[rows][read], each[read], 1)
    return total


def _is_read(runs: Runs, name: str) -> Array | bool:
    return ~np.isnan(runs.outcomes[name]) if name in runs.outcomes else not runs.outcomes


def _regular(predictive: Predictive, runs: Runs) -> FormulaModel:
    remedy = "Do without Jeffreys' prior here."
    if predictive.effects or not (formulas := predictive.formulas):
        kind = "with nuisances" if predictive.effects else "that is not written as formulas"
        raise refuse(f"Fisher information is not built for a hypothesis {kind}", remedy)
    for name, outcome in predictive.outcomes.items():
        for law in formulas.laws[name].walk():
            if law.family in ("uniform", "loguniform") and _can_move(law.arguments):
                raise refuse(
                    f"{name} has no Fisher information, since the ends of its {law.family} move",
                    remedy,
                )
        if name in runs.sides and runs.sides[name].any() and not outcome.is_limited:
            raise refuse(
                f"{name} has censored readings, and its Fisher information needs their limits",
                f"State them as limits under [outcomes.{name}].",
            )
    return formulas


def _can_move(arguments: Sequence[ast.expr]) -> bool:
    return any(Formula("", argument).names for argument in arguments)


def _of_one_run(laws: Sequence[Distribution], shape: tuple[int, int]) -> Array:
    """[row, draw, coordinate, coordinate], from the law, then those a step up, then a step down."""
    centre, size = laws[0], len(laws) // 2
    weights, height = _terms(laws, shape)
    pairs = zip(laws[1 : size + 1], laws[size + 1 :], strict=True)
    scores = np.zeros((*shape, size, len(weights)))
    for index, (up, down) in enumerate(pairs):
        slopes = (height(up) - height(down)) / (2 * STEP)
        np.moveaxis(scores[..., index, :], -1, 0)[:] = slopes
    valid = np.broadcast_to(centre.valid(), shape)[..., None, None]
    return np.where(valid, fisher_matrix(scores, np.moveaxis(weights, 0, -1)), np.nan)


def _terms(
    laws: Sequence[Distribution], shape: tuple[int, int]
) -> tuple[Array, Callable[[Any], Array]]:
    """Weights, and the heights whose squared slopes they weigh: [term, row, draw].

    A family with one natural parameter has one term, whose weight is the variance.
    """
    law, each = laws[0], np.ones((1, *shape))
    if isinstance(law, Binomial | Bernoulli):
        trials = law.n if isinstance(law, Binomial) else 1
        return each * trials * law.p.yes * law.p.no, lambda near: near.p.log_yes - near.p.log_no
    if isinstance(law, Poisson):
        return each * law.mean, lambda near: np.log(near.mean)
    if isinstance(law, NegativeBinomial) and all(
        np.array_equal(vars(near)["size"], law.size) for near in laws
    ):
        return each * law.moments()[1], lambda near: -np.log1p(near.size / near.mean)
    values, weights = _nodes(law, shape)
    return weights, lambda near: near.log_density(values)


def _nodes(law: Distribution, shape: tuple[int, int]) -> tuple[Array, Array]:
    """Outcomes and their weights, [node, row, draw], which give a mean over the distribution."""
    if law.kind != "real":
        return _discrete_nodes(law, shape)
    if isinstance(law, Normal | LogNormal):  # the scores are quadratic, so three nodes are exact
        scores, weights = (column[:, None, None] for column in special.roots_hermitenorm(3))
        return law.quantile(scores), weights / weights.sum()
    if not isinstance(law, Censored):
        end = np.full(shape if isinstance(law, Mixture) else (1, 1), np.inf)
        return _real_nodes(law, -end, end)
    ends = [np.broadcast_to(end, shape) for end in (law.least, law.most)]
    values, weights = _real_nodes(law.whole, *ends)
    lumps = np.broadcast_arrays(law.whole.cdf(ends[0]), law.whole.tail(ends[1]))
    lumped = np.where(np.isfinite(ends), lumps, 0)
    return np.concatenate([values, ends]), np.concatenate([weights, lumped])


def _real_nodes(law: Distribution, low: Array, high: Array) -> tuple[Array, Array]:
    """Gauss-Legendre from `low` to `high`: over normal scores, or between a mixture's knots."""
    if isinstance(law, Mixture):
        knots = np.sort(np.clip(np.nan_to_num(_knots(law, low.shape)), low, high), axis=0)
        nodes, weights = (column[:, None, None, None] for column in special.roots_legendre(4))
        half = np.diff(knots, axis=0) / 2
        values = (knots[:-1] + half * (nodes + 1)).reshape(-1, *low.shape)
        return values, (half * weights).reshape(values.shape) * np.exp(law.log_density(values))
    start = -REACH if np.isinf(low).all() else special.ndtri(law.cdf(low)).clip(-REACH, REACH)
    stop = REACH if np.isinf(high).all() else -special.ndtri(law.tail(high)).clip(-REACH, REACH)
    nodes, weights = (column[:, None, None] for column in special.roots_legendre(48))
    scores = start + (stop - start) * (nodes + 1) / 2
    values = law.quantile(scores)
    weights = weights * (stop - start) * np.exp(-(scores**2) / 2) / np.sqrt(8 * np.pi)
    least, most = law.support()
    return values, np.where((values > least) & (values < most), weights, 0)


def _knots(law: Distribution, shape: tuple[int, ...]) -> Array:
    if isinstance(law, Mixture):
        return np.concatenate([_knots(part, shape) for part in law.parts])
    scores = np.linspace(-6, 6, 25)[:, None, None]
    return np.broadcast_to(law.quantile(scores), (len(scores), *shape))


def _discrete_nodes(law: Distribution, shape: tuple[int, int]) -> tuple[Array, Array]:
    """The range goes a little beyond the likely counts, since rare ones tell the most."""
    least, most = (np.broadcast_to(end, shape) for end in law.support())
    if not most.max() <= 30 and not isinstance(law, Categorical):
        least = np.maximum(least, law.quantile(np.full(shape, -REACH)) - 2)
        most = np.minimum(most, law.quantile(np.full(shape, REACH)) + 2)
    span = np.nan_to_num(np.where(law.valid(), most - least, 0))
    last = int(np.clip(span.max(), 1, MOST_COUNTS))
    steps = np.arange(last + 1.0)[:, None, None]
    values = least + steps + np.floor(np.maximum(span - last, 0) * (steps / last) ** 3)
    gaps = np.diff(values, axis=0, prepend=values[:1] - 1, append=values[-1:] + 1)
    masses = np.exp(law.log_density(np.minimum(values, most)))
    return values, np.where(values <= most, masses * (gaps[1:] + gaps[:-1]) / 2, 0)
