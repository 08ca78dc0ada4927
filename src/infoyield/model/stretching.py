"""The same priors, made wider or narrower, to see what hangs on them."""

import ast
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from infoyield.model.formulas import Law, parse, read_law
from infoyield.model.prior import Parameter, Prior

_STRETCHED = {
    "normal": "normal(a, b*k)",
    "student_t": "student_t(a, b*k, c)",
    "halfnormal": "halfnormal(a*k)",
    "exponential": "exponential(a/k)",
    "gamma": "gamma(max(a/k^2, min(a, 0.2)), max(a/k^2, min(a, 0.2))*b/a)",
    "beta": "beta(a*max(1/k^2, min(1, 0.5/min(a, b))), b*max(1/k^2, min(1, 0.5/min(a, b))))",
    "uniform": "uniform(max(a - (k - 1)*(b - a)/2, 0 if a >= 0 else -1e300), "
    "b + (k - 1)*(b - a)/2)",
    "lognormal": "lognormal(a, min(b*k, b + 2*abs(log(k))))",
    "loguniform": "loguniform(a/min((b/a)^((k - 1)/2), max(k^4, 1)), "
    "b*min((b/a)^((k - 1)/2), max(k^4, 1)))",
}
"""Each family with arguments a, b and c, about k times as wide. A range that was not negative
stays so, and one on a log scale grows by a few decades at most."""


def can_stretch(parameter: Parameter) -> bool:
    law = parameter.law or _range_of(parameter)
    return law is not None and law.family in _STRETCHED


def stretched(prior: Prior, names: Collection[str], factor: float) -> Prior:
    """A grid of many values becomes the continuous range that it stands for."""
    parameters = tuple(
        _stretched(p, factor) if p.name in names and can_stretch(p) else p for p in prior.parameters
    )
    return replace(prior, parameters=parameters)


def _stretched(parameter: Parameter, factor: float) -> Parameter:
    law = parameter.law or _range_of(parameter)
    assert law
    nodes = dict(zip("abc", law.arguments, strict=False)) | {"k": ast.Constant(float(factor))}

    class Filled(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return nodes.get(node.id, node)

    tree = Filled().visit(parse(_STRETCHED[law.family]).tree)
    return replace(parameter, law=read_law(tree), levels=None)


def _range_of(parameter: Parameter) -> Law | None:
    levels = parameter.levels
    if levels is None or len(levels) <= 4 or levels.dtype.kind == "U" or (levels % 1 == 0).all():
        return None
    low, middle, high = np.quantile(levels, [0, 0.5, 1])
    logarithmic = low > 0 and middle < (np.sqrt(low * high) + (low + high) / 2) / 2
    ends = (ast.Constant(float(low)), ast.Constant(float(high)))
    return Law("loguniform" if logarithmic else "uniform", ends)
