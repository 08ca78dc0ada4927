"""The maximum-entropy prior, given bounds or listed values, and perhaps a mean and an sd.

    p(x) proportional to exp(l1 x + l2 x^2)

Where that is no named family, the Lagrange multipliers are found by Newton's method, with
Gauss-Legendre quadrature over a range.

Jaynes (1957), Information theory and statistical mechanics, Phys. Rev. 106.
"""

import ast
import math

import numpy as np
from scipy import special

from infoyield.arrays import Array
from infoyield.errors import InputError, refuse
from infoyield.measures.maximum_entropy import maxent, newton
from infoyield.model.distributions.tabulated import Listed, Piecewise
from infoyield.model.expressions import Law

BULK = 40.0
"""The sds from the mean that hold all the probability, unless the sd pushes some to a far bound."""
FARTHEST = 1e6
"""The sds from the mean to a bound that is given probability in this way."""


def over_values(values: Array, mean: float | None = None, sd: float | None = None) -> Listed:
    """`values` rise. Those that the constraints rule out are dropped."""
    if mean is None:
        if sd is not None:
            raise refuse("with values, an sd needs a mean to be measured from", "Add mean=.")
        return Listed(values, np.full(len(values), 1 / len(values)))
    if not values[0] <= mean <= values[-1]:
        raise _unmet(
            f"values from {values[0]:g} to {values[-1]:g} cannot have a mean of {mean:g}",
            "Give a mean in that range.",
        )
    rows, targets = [values], [mean]
    if sd is not None:
        rows, targets = [*rows, (values - mean) ** 2], [*targets, sd**2]
    try:
        masses = maxent(rows, targets).p
    except ValueError:
        least = math.sqrt((mean - values[values <= mean][-1]) * (values[values >= mean][0] - mean))
        most = math.sqrt((mean - values[0]) * (values[-1] - mean))
        raise _unmet(
            f"these values, with a mean of {mean:g}, cannot have an sd of {sd}",
            f"Give an sd between {least:.6g} and {most:.6g}.",
        ) from None
    return Listed(values[masses > 0], masses[masses > 0])


def over_range(
    low: float = -math.inf,
    high: float = math.inf,
    mean: float | None = None,
    sd: float | None = None,
) -> Law:
    """A named family where the answer is one, and otherwise a table."""
    if not low < high:
        raise _unmet(f"low, {low:g}, is not below high, {high:g}", "Give the smaller as low.")
    bounds = math.isfinite(low) + math.isfinite(high)
    if bounds < 2 and (mean is None or (not bounds and sd is None)):
        raise refuse(
            "this maxent is improper: nothing stops it from spreading without end",
            "Give it low and high, or mean and sd, or one bound and a mean.",
        )
    if mean is None:
        if sd is None:
            return _named("uniform", low, high)
        mean = (low + high) / 2
    if not low < mean < high:
        raise _unmet(f"the mean, {mean:g}, is not between the bounds", "Move it inside them.")
    nearest = min(mean - low, high - mean)
    if sd is not None and not bounds:
        return _named("normal", mean, sd)
    if sd is None and math.isclose(mean - low, high - mean):
        return _named("uniform", low, high)
    if bounds == 1 and (sd is None or math.isclose(sd, nearest)):
        if low == 0:
            return _named("exponential", 1 / mean)
        sd = None
    if sd is not None:
        _check_sd(low, high, mean, sd)
    return Law("maxent", (), solved=_tilted(low, high, mean, sd))


def _check_sd(low: float, high: float, mean: float, sd: float) -> None:
    nearest, farthest = sorted((mean - low, high - mean))
    if sd > nearest and farthest > FARTHEST * sd:
        raise refuse(
            f"no prior has the most entropy when the sd, {sd:g}, is more than the distance from "
            f"the mean to the only bound near it, {nearest:g}",
            "Leave out the sd, or give both bounds, or use between(low, high) for a value whose "
            "order of magnitude is in doubt.",
        )
    if sd >= 0.9999 * (most := math.sqrt(nearest * farthest)):
        raise _unmet(
            f"between {low:g} and {high:g}, with a mean of {mean:g}, the sd cannot be {sd:g}",
            f"Give an sd below {most:.4g}.",
        )


def _tilted(low: float, high: float, mean: float, sd: float | None) -> Piecewise:
    """The log density is a line or a parabola, whose terms are found by quadrature."""
    nearest = min(mean - low, high - mean)
    scale = nearest if sd is None else sd
    reach = BULK * scale if scale <= nearest else math.inf
    start, stop = max(low, mean - reach), min(high, mean + reach)
    span = math.asinh((stop - start) / scale)
    around = mean + scale * np.sinh(np.linspace(-span, span, 4001))
    inward = (stop - start) * np.geomspace(1e-12, 0.5, 1000)
    knots = np.concatenate([around, start + inward, stop - inward])
    knots = np.unique(knots.clip(start, stop))

    def rows(x: Array) -> Array:
        scores = (x - mean) / scale
        return np.array([scores] if sd is None else [scores, scores**2 - 1])

    nodes, weights = special.roots_legendre(2)
    half = np.diff(knots)[:, None] / 2
    points = (knots[:-1, None] + half * (nodes + 1)).ravel()
    try:
        multipliers, _ = newton(rows(points), np.log(half * weights).ravel())
    except ValueError:
        raise _unmet("the sd is too extreme for these bounds", "Give one nearer to them.") from None
    heights = multipliers @ rows(knots)
    # Past the bulk, the log density carries on along its last slope, to a bound if there is one.
    falls = (multipliers @ (rows(knots[[0, -1]]) - rows(knots[[0, -1]] + [-scale, scale]))) / scale
    if -math.inf < low < start:
        knots, heights = np.r_[low, knots], np.r_[heights[0] - falls[0] * (start - low), heights]
    if stop < high < math.inf:
        knots, heights = np.r_[knots, high], np.r_[heights, heights[-1] - falls[1] * (high - stop)]
    return Piecewise(knots, heights, np.where(np.isinf([low, high]), falls, np.inf))


def _named(family: str, *arguments: float) -> Law:
    return Law(family, tuple(map(ast.Constant, arguments)))


def _unmet(problem: str, remedy: str) -> InputError:
    return refuse(f"the constraints cannot be met: {problem}", remedy)
