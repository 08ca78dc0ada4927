"""A parameter from its entry, and the check that a distribution's arguments are possible."""

import ast
from collections.abc import Sequence

import numpy as np

from infoyield.arrays import Array
from infoyield.errors import refuse
from infoyield.files.study_file.levels import listed, spaced
from infoyield.files.study_file.schema import MOST_LEVELS, Grid
from infoyield.files.study_file.wording import show
from infoyield.model.formulas import Formula, Law, Scope, reach
from infoyield.model.prior import Parameter, Prior
from infoyield.model.runs import Setting, describe

PROBES = 256
"""A prior that uses other parameters is tried at this many of their values."""


def from_values(name: str, value: float | Sequence[Setting] | Grid) -> Parameter:
    """A fixed number, or values of equal weight."""
    if isinstance(value, Grid):
        spacing = ", on a log scale" if value.scale == "log" else ""
        text = f"{value.steps:,} values from {value.start:g} to {value.to:g}{spacing}"
        return Parameter(name, text, levels=spaced(value))
    if not isinstance(value, Sequence):
        if not np.isfinite(value):
            raise refuse(f"its value is {value}", "Fix it at a finite number.")
        return Parameter(name, f"{value:.15g}", levels=np.array([value], dtype=float))
    levels = listed(value)
    distinct, counts = np.unique(levels, return_counts=True)
    if counts.max() > 1:
        raise refuse(
            f"{show(distinct[counts.argmax()].item())} is listed twice",
            "List each value once: they are equally likely.",
        )
    return Parameter(name, show(levels.tolist()), levels=levels)


def from_law(name: str, formula: Formula, law: Law, earlier: Prior) -> Parameter:
    """`earlier` holds the parameters and lets that the law uses."""
    scope = check_arguments(formula, law, earlier)
    return Parameter(name, " ".join(formula.text.split()), law, _levels(law, earlier, scope))


def probe(prior: Prior) -> tuple[Scope, Array]:
    """Values spread over a prior, and which of them it allows."""
    if not prior.parameters:
        return Scope({}, prior.lets, prior.functions), np.ones(1, dtype=bool)
    rng = np.random.default_rng(0)
    points = rng.standard_normal((len(prior.coordinates), PROBES))
    positions = np.array([rng.integers(size, size=PROBES) for size in prior.listed.values()])
    draws, log_mass = prior.draws(points, positions)
    return Scope(draws, prior.lets, prior.functions), log_mass > -np.inf


def check_arguments(formula: Formula, law: Law, earlier: Prior) -> Scope:
    """Refuse a law whose arguments are impossible. Returns the values that it was tried at."""
    scope, allowed = probe(earlier)
    with np.errstate(all="ignore"):
        is_vector = law.family == "dirichlet"
        distribution = law.shares(scope) if is_vector else law.distribution(scope, law.labels)
        wrong = np.flatnonzero(allowed & ~distribution.valid())
    if len(wrong):
        values = {
            p.name: scope[p.name][wrong[0]].item() for p in earlier.parameters if not p.shares
        }
        where = f" at {describe(values)}" if values else ""
        raise refuse(
            f"{show(formula.text)} has impossible arguments{where}",
            f"{law.family} needs {distribution.requires}.",
        )
    return scope


def _levels(law: Law, earlier: Prior, scope: Scope) -> Array | None:
    """Every value of a finite law, in the order of its positions."""
    if law.labels:
        return np.array(law.labels)
    greatest = 0.0
    for part in law.walk():
        if part.family == "bernoulli":
            greatest = max(greatest, 1)
        elif part.family in ("binomial", "beta_binomial") and _is_fixed(part.arguments[0], earlier):
            with np.errstate(all="ignore"):
                greatest = max(greatest, scope.evaluate(part.arguments[0]).max())
        elif part.family != "mixture":
            return None
    return np.arange(greatest + 1, dtype=float) if greatest < MOST_LEVELS else None


def _is_fixed(node: ast.expr, earlier: Prior) -> bool:
    used = reach(Formula("", node).names, earlier.lets)
    return all(p.is_fixed for p in earlier.parameters if p.name in used)
