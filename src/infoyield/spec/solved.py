"""The priors `maxent` and `jeffreys`, which are worked out from their arguments."""

import ast

import numpy as np

from infoyield.errors import refuse, suggest
from infoyield.model.distributions.continuous import Uniform
from infoyield.model.expressions import Formula, Law
from infoyield.model.expressions.laws import SOLVED, bind
from infoyield.model.priors.maxent import over_range, over_values
from infoyield.model.priors.prior import Parameter, Prior
from infoyield.spec.parameters import from_values, probe
from infoyield.spec.wording import first_keys

_MAXENT = ("low", "high", "mean", "sd", "values")


def unsolved(tree: ast.expr) -> Law | None:
    """The law with every number that it is given, if it is one of these priors."""
    match tree:
        case ast.Call(ast.Name(name)) if name in SOLVED:
            given = _given(name, tree).values()
            return Law(name, tuple(item for node in given for item in _items(node)))
    return None


def solve(name: str, formula: Formula, earlier: Prior, is_nuisance: bool) -> Parameter:
    """`jeffreys` stands as flat until its hypothesis is complete."""
    call, text = formula.tree, " ".join(formula.text.split())
    assert isinstance(call, ast.Call)
    family = ast.unparse(call.func)
    given = {key: _numbers(node, earlier) for key, node in _given(family, call).items()}
    numbers = {key: values[0] for key, values in given.items() if key != "values"}
    if family == "jeffreys":
        return Parameter(name, text, _flat(numbers["low"], numbers["high"], is_nuisance))
    if not numbers.get("sd", 1) > 0:
        raise refuse(f"the sd is {numbers['sd']:g}", "Give an sd above 0, or fix the value.")
    if "values" not in given:
        return Parameter(name, text, over_range(**numbers))
    if numbers.keys() & {"low", "high"}:
        raise refuse("maxent has both values and a bound", "List only the possible values.")
    levels = from_values(name, given["values"]).levels
    assert levels is not None
    listed = over_values(np.sort(levels), **numbers)
    return Parameter(name, text, Law("maxent", (), solved=listed), listed.values)


def check_fixed(law: Law, varying: list[str]) -> None:
    if varying:
        raise refuse(
            f"the arguments of {law.family} must be fixed numbers, but they use "
            f"{first_keys(varying)}",
            "Write numbers, or use a prior such as normal(mean, sd) or between(low, high).",
        )


def _given(family: str, call: ast.Call) -> dict[str, ast.expr]:
    if family == "jeffreys":
        return dict(zip(("low", "high"), bind(family, call, ["low", "high"]), strict=True))
    given = {str(keyword.arg): keyword.value for keyword in call.keywords}
    if call.args or len(given) < len(call.keywords):
        raise refuse(
            "maxent takes each argument once, by name",
            "Write it as maxent(low=0, high=10, mean=3, sd=1), with those that you know.",
        )
    for key in given:
        if key not in _MAXENT:
            raise refuse(f"maxent has no argument {key!r}", suggest(key, _MAXENT))
    if "values" in given and not (isinstance(given["values"], ast.List) and given["values"].elts):
        raise refuse("values must be a list of numbers", "Write it as values=[1, 2, 3].")
    return given


def _items(node: ast.expr) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.List) else [node]


def _numbers(node: ast.expr, earlier: Prior) -> list[float]:
    scope, _ = probe(earlier, {})
    with np.errstate(all="ignore"):
        found = [float(scope.evaluate(item).flat[0]) for item in _items(node)]
    for number in found:
        if not abs(number) < 1e100:
            raise refuse(f"an argument is {number:g}", "Give finite numbers, below 1e100 in size.")
    return found


def _flat(low: float, high: float, is_nuisance: bool) -> Law:
    if is_nuisance:
        raise refuse(
            "jeffreys cannot be the prior of a nuisance",
            "Say how the nuisance really varies, as in normal(0, spread).",
        )
    if not low < high:
        raise refuse(f"low, {low:g}, is not below high, {high:g}", "Write jeffreys(low, high).")
    return Law("jeffreys", (), solved=Uniform(np.asarray(low), np.asarray(high)))
