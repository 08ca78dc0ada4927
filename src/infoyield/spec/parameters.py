"""A parameter from its entry, and the check that a distribution's arguments are possible."""

from collections.abc import Mapping, Sequence

import numpy as np

from infoyield.arrays import Array
from infoyield.errors import refuse
from infoyield.model.expressions import Formula, Law, Scope, Type, reach
from infoyield.model.priors.prior import Parameter, Prior
from infoyield.model.runs import Setting, describe
from infoyield.spec.levels import as_levels, spaced
from infoyield.spec.schema import MOST_LEVELS, Grid
from infoyield.spec.wording import show

PROBES = 256
"""A prior that uses other parameters is tried at this many of their values."""


def from_values(name: str, value: float | Sequence[Setting] | Grid) -> Parameter:
    """A fixed number, or values of equal weight."""
    if isinstance(value, Grid):
        spacing = ", on a log scale" if value.scale == "log" else ""
        text = f"{value.steps:,} values from {value.start:g} to {value.to:g}{spacing}"
        return Parameter(name, text, levels=spaced(value, value.steps))
    if not isinstance(value, Sequence):
        if not np.isfinite(value):
            raise refuse(f"its value is {value}", "Fix it at a finite number.")
        return Parameter(name, f"{value:.15g}", levels=np.array([value], dtype=float))
    levels = as_levels(value)
    distinct, counts = np.unique(levels, return_counts=True)
    if counts.max() > 1:
        raise refuse(
            f"{show(distinct[counts.argmax()].item())} is listed twice",
            "List each value once: they are equally likely.",
        )
    return Parameter(name, show(levels.tolist()), levels=levels)


def from_law(
    name: str, formula: Formula, law: Law, earlier: Prior, settings: Mapping[str, Array]
) -> Parameter:
    """`earlier` holds the parameters and lets that the law uses, and `settings` the factors."""
    scope = check_arguments(formula, law, earlier, settings)
    varying = {*settings, *(p.name for p in earlier.parameters if not p.is_fixed)}
    return Parameter(name, " ".join(formula.text.split()), law, _levels(law, varying, scope))


def type_of(parameter: Parameter) -> Type:
    levels = parameter.levels
    labels = tuple(levels.tolist()) if levels is not None and levels.dtype.kind == "U" else ()
    return Type(labels, parameter.shares)


def probe(prior: Prior, settings: Mapping[str, Array]) -> tuple[Scope, Array]:
    """Values spread over a prior and some experiments, and which of them the prior allows."""
    if not prior.parameters and not settings:
        return Scope({}, prior.lets, prior.functions), np.ones(1, dtype=bool)
    rng = np.random.default_rng(0)
    count = max([PROBES, *map(len, settings.values())])
    points = rng.standard_normal((len(prior.coordinates), count))
    positions = np.array([rng.integers(size, size=count) for size in prior.listed.values()])
    draws, log_mass = prior.draws(points, positions)
    draws |= {name: np.resize(column, count) for name, column in settings.items()}
    return Scope(draws, prior.lets, prior.functions), log_mass > -np.inf


def tried_at(scope: Scope, prior: Prior, settings: Mapping[str, Array], which: int) -> str:
    """The values of one probe, to end a message."""
    names = [*settings, *(p.name for p in prior.parameters if not p.shares)]
    return f" at {describe({name: scope[name][which].item() for name in names})}" if names else ""


def check_arguments(
    formula: Formula, law: Law, earlier: Prior, settings: Mapping[str, Array]
) -> Scope:
    """Refuse a law whose arguments are impossible. Returns the values that it was tried at."""
    scope, allowed = probe(earlier, settings)
    with np.errstate(all="ignore"):
        is_vector = law.family == "dirichlet"
        distribution = law.shares(scope) if is_vector else law.distribution(scope, law.labels)
        wrong = np.flatnonzero(allowed & ~distribution.valid())
    if len(wrong):
        where = tried_at(scope, earlier, settings, wrong[0])
        raise refuse(
            f"{show(formula.text)} has impossible arguments{where}",
            f"{law.family} needs {distribution.requires}.",
        )
    return scope


def _levels(law: Law, varying: set[str], scope: Scope) -> Array | None:
    """Every value of a finite law, in the order of its positions."""
    if law.labels:
        return np.array(law.labels)
    greatest = 0.0
    for part in law.walk():
        if part.family == "bernoulli":
            greatest = max(greatest, 1)
        elif part.family in ("binomial", "beta_binomial"):
            if varying.intersection(reach(Formula("", part.arguments[0]).names, scope.lets)):
                return None
            with np.errstate(all="ignore"):
                greatest = max(greatest, scope.evaluate(part.arguments[0]).max())
        elif part.family != "mixture":
            return None
    return np.arange(greatest + 1, dtype=float) if greatest < MOST_LEVELS else None
