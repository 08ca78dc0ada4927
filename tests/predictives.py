"""Predictives and tables built directly, for the tests of nuisances and censoring."""

import ast

import numpy as np

from infoyield.model.expressions.laws import read_law
from infoyield.model.formula_model import FormulaModel
from infoyield.model.outcomes import Outcome
from infoyield.model.predictive import Predictive
from infoyield.model.priors.prior import Parameter
from infoyield.model.random_effects import RandomEffect, with_random_effects
from infoyield.model.runs import Runs


def law(text):
    return read_law(ast.parse(text, mode="eval").body)


def nuisance(name, text, per):
    levels = np.array([0.0, 1.0]) if text.startswith("bernoulli") else None
    return RandomEffect(Parameter(name, text, law(text), levels), per)


def predictive(predict, limits=None, **nuisances):
    """`predict` is the law of y, or a law for each outcome. A nuisance is (prior, per)."""
    laws = {n: law(t) for n, t in ({"y": predict} if isinstance(predict, str) else predict).items()}
    outcomes = {name: Outcome(name, laws[name].kind, **(limits or {})) for name in laws}
    base = FormulaModel(laws, {}, {}, outcomes)
    effects = [nuisance(name, *entry) for name, entry in nuisances.items()]
    return Predictive(with_random_effects(base, effects), outcomes)


def table(y=None, x=None, counts=None, sides=None, **groups):
    size = len(next(column for column in (y, x, *groups.values()) if column is not None))
    return Runs(
        np.ones(size, dtype=int) if counts is None else np.asarray(counts),
        {"x": np.zeros(size) if x is None else np.asarray(x, dtype=float)},
        {} if y is None else {"y": np.asarray(y, dtype=float)},
        groups={name: np.array([str(v) for v in column]) for name, column in groups.items()},
        sides={} if sides is None else {"y": np.asarray(sides)},
    )
