"""Jeffreys' prior for one parameter: p(theta) proportional to sqrt(I(theta)), as a table.

I is the Fisher information of one run at each allowed experiment, or at a stratified sample of
them. This is the conditional prior, averaged over the other parameters' priors, and not the joint
one from the determinant. The table is refined adaptively on the log odds of the way from one end to
the other, where a power of the distance from an end, as at a proportion's, is a straight line.

Jeffreys (1946), An invariant form for the prior probability in estimation problems,
Proc. R. Soc. A 186.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from infoyield.arrays import Array, log
from infoyield.errors import refuse
from infoyield.measures.differences import Stencil, Tangents
from infoyield.model.distributions.tabulated import Piecewise, Squeezed, squeeze
from infoyield.model.expressions import Law, reach
from infoyield.model.fisher import fisher
from infoyield.model.predictive import Predictive
from infoyield.model.priors.prior import Draws, Parameter, Prior
from infoyield.model.runs import Runs
from infoyield.streams import normal_scores, stream

QUICK, SLOW = (256, 32), (32, 8)
"""The most experiments, and values of the other parameters, that are averaged over."""
QUICK_FAMILIES = ("normal", "lognormal", "bernoulli", "binomial", "poisson")
"""Their information takes only a few terms."""
REACHES = (14.0, 28.0, 56.0, 112.0)
"""The log odds to which the table goes: further, while much probability lies beyond it."""
LEAST_FALL = 0.02
"""A tail that falls more slowly is taken to have no end."""
MISFIT = 2e-6
"""The probability that one piece of the table may have wrong."""
MOST_KNOTS = 1500
STENCIL = Stencil(1e-3)
"""In log odds."""

Roots = Callable[[Array], Array]
"""From log odds to the root of the information about them: [odds, value of the others]."""

_OTHER_PRIOR = "Use another prior, such as between(low, high)."


def with_jeffreys(prior: Prior, predictive: Predictive, experiments: Runs) -> Prior:
    """Work out each prior `jeffreys`, which until now has stood as flat between its ends."""
    solved = prior
    for parameter in prior.parameters:
        if parameter.law and parameter.law.family == "jeffreys":
            assert parameter.law.solved
            low, high = map(np.asarray, parameter.law.solved.support())
            _check_unused(parameter.name, prior)
            roots = _roots(parameter, low, high, prior, predictive, experiments)
            table = _tabulate(roots, parameter.name, float(low), float(high))
            law = Law("jeffreys", (), solved=Squeezed(table, low, high))
            solved = solved.replacing(replace(parameter, law=law))
    return solved


def _check_unused(name: str, prior: Prior) -> None:
    for other in prior.parameters:
        if other.law and name in reach(other.law.names, prior.lets):
            raise refuse(
                f"jeffreys is not built for {name}, which the prior of {other.name} uses",
                _OTHER_PRIOR,
            )


def _some(experiments: Runs, most: int) -> Runs:
    """One from each of `most` equal stretches of the list."""
    edges = np.unique(np.arange(most + 1) * len(experiments) // most)
    return experiments[stream("jeffreys").integers(edges[:-1], edges[1:])]


def _is_quick(predictive: Predictive) -> bool:
    laws = predictive.formulas.laws.values() if predictive.formulas else ()
    return predictive.is_plain and all(law.family in QUICK_FAMILIES for law in laws)


def _roots(
    parameter: Parameter, low: Array, high: Array, prior: Prior, predictive: Predictive, runs: Runs
) -> Roots:
    most_experiments, most_others = QUICK if _is_quick(predictive) else SLOW
    runs, others = _some(runs, most_experiments), _others(parameter, prior, most_others)
    count = next((values.shape[-1] for values in others.values()), 1)

    def roots(odds: Array) -> Array:
        held = {name: np.tile(values, len(odds)) for name, values in others.items()}

        def draws_at(points: Array) -> Draws:
            return {**held, parameter.name: squeeze(points[0], low, high)}

        draws = Tangents.of(draws_at, np.repeat(odds, count)[None], STENCIL)
        return np.sqrt(fisher(predictive, draws, len(odds) * count, runs)).reshape(-1, count)

    return roots


def _others(parameter: Parameter, prior: Prior, most: int) -> Draws:
    """Values spread evenly over the other priors. Listed ones go by their quantiles too."""
    others = [p for p in prior.parameters if p is not parameter]
    count = 1 if all(p.is_fixed for p in others) else most
    rest = replace(prior, parameters=tuple(others))
    scores = normal_scores(("jeffreys",), max(1, sum(max(1, p.shares) for p in others)), QUICK[1])
    return rest.sampled(scores[:, :count])


def _tabulate(roots: Roots, name: str, low: float, high: float) -> Piecewise:
    # Close to an end that is not 0, floats are too coarse to take differences.
    limits = [math.log((high - low) / abs(end)) + 20 if end else math.inf for end in (low, high)]
    for far in REACHES:
        start, stop = np.arcsinh(np.clip(limits, 3, far))
        knots = np.sinh(np.linspace(-start, stop, 65))
        found = roots(knots)
        table = _table(knots, found, name)
        is_open = (table.falls < LEAST_FALL) | (table.masses[[0, -1]] > 1e-4)
        if not (is_open & (np.array(limits) > far)).any():
            break
    for end, fall in zip((low, high), table.falls, strict=True):
        if fall < LEAST_FALL:
            raise refuse(
                f"jeffreys is improper for {name}: it has infinite weight near {end:g}",
                "Move that end inwards, to the most extreme value that is plausible.",
            )
    rough = np.ones(len(knots) - 1, dtype=bool)
    while rough.any() and len(knots) < MOST_KNOTS:
        middles = ((knots[:-1] + knots[1:]) / 2)[rough]
        order = np.argsort(np.r_[knots, middles])
        knots, found = np.r_[knots, middles][order], np.r_[found, roots(middles)][order]
        coarse, table = table, _table(knots, found, name)
        rough = _misfits(coarse, table) > MISFIT
    return table


def _misfits(coarse: Piecewise, fine: Piecewise) -> Array:
    """How much the probability of each piece changed, apart from a common factor."""
    changes = fine.log_density(fine.knots) - coarse.log_density(fine.knots)
    is_old = np.isin(fine.knots, coarse.knots)
    bends = np.where(
        is_old, 0, np.abs(changes - np.interp(fine.knots, fine.knots[is_old], changes[is_old]))
    )
    return np.asarray(np.maximum(bends[:-1], bends[1:]) * fine.masses[1:-1])


def _table(knots: Array, roots: Array, name: str) -> Piecewise:
    """The mean of the priors that the values of the other parameters give."""
    if not np.isfinite(roots).any(axis=1).all():
        raise refuse(
            f"jeffreys needs the predictions to be defined for every {name} between its ends",
            "Narrow the range to the values that the predictions allow.",
        )
    roots = np.where(np.isfinite(roots), roots, 0)
    areas = np.gradient(knots) @ roots
    if not areas.any():
        raise refuse(
            f"{name} has no Fisher information, and so no prior jeffreys: "
            "no allowed experiment responds smoothly to it",
            _OTHER_PRIOR,
        )
    density = (roots[:, areas > 0] / areas[areas > 0]).mean(axis=1)
    heights = log(np.maximum(density, 1e-100 * density.max()))
    inner = np.interp(knots[[0, -1]] + [1, -1], knots, heights)
    falls = inner - heights[[0, -1]]
    is_spent = density[[0, -1]] < 1e-9 * density.max()  # where rounding may hide the slope
    return Piecewise(knots, heights, np.where(is_spent, np.maximum(falls, 1), falls.clip(1e-9)))
