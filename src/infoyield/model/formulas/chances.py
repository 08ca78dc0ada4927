"""Evaluate a formula as a probability, keeping both of its tails.

`1 - expit(200)` rounds to 0, and one surprising row would then refute a hypothesis outright.
So the usual links are followed through the tree in logarithms, however they are spelt.
"""

import ast

import numpy as np
from scipy import special

from infoyield.arrays import Array
from infoyield.model.distributions import Chance
from infoyield.model.distributions.base import ROUNDING
from infoyield.model.formulas.evaluation import Scope, choose

DEEPEST = 8
"""Links lie near the top of a formula; below this depth it is plain arithmetic."""


def chance(node: ast.expr, scope: Scope, depth: int = 0) -> Chance:
    linked = _linked(node, scope, depth) if depth < DEEPEST else None
    if linked is None:
        return Chance.of(scope.evaluate(node))
    if (valid := linked.valid()).all():
        return linked
    return _choose(valid.astype(float), linked, Chance.of(scope.evaluate(node)))


def _linked(node: ast.expr, scope: Scope, depth: int) -> Chance | None:
    """The chance by a rule for the node's form. A rule holds where its parts are chances too."""
    match node:
        case ast.Name(name) if name in scope.lets:
            return chance(scope.lets[name].tree, scope, depth + 1)
        case ast.IfExp(test, yes, no):
            branches = chance(yes, scope, depth + 1), chance(no, scope, depth + 1)
            return _choose(scope.evaluate(test), *branches)
        case ast.BinOp(ast.Constant(1), ast.Sub(), rest):
            inner = chance(rest, scope, depth + 1)
            return Chance(inner.log_no, inner.log_yes)
        case ast.BinOp(part, ast.Div(), ast.BinOp(first, ast.Add(), second)):
            for own, other in ((first, second), (second, first)):
                if ast.dump(own) == ast.dump(part):  # a / (a + b)
                    return _logistic(_log(own, scope) - _log(other, scope))
        case ast.BinOp(first, ast.Add(), second):
            for floor, rise in ((first, second), (second, first)):
                if factors := _factors(rise):
                    return _above_floor(node, floor, factors, scope, depth)
        case ast.Call(ast.Name(name), [argument]) if name not in scope.functions:
            if name == "expit":
                return _logistic(scope.evaluate(argument))
            if name == "normal_cdf":
                x = scope.evaluate(argument)
                return Chance(special.log_ndtr(x), special.log_ndtr(-x))
            if name == "exp":
                x = scope.evaluate(argument)
                return Chance(x, np.log(-np.expm1(x)))
    return None


def _factors(node: ast.expr) -> tuple[ast.expr, ast.expr] | None:
    match node:
        case ast.BinOp(left, ast.Mult(), right):
            return left, right
        case ast.BinOp(left, ast.Div(), right):
            return left, ast.BinOp(ast.Constant(1.0), ast.Div(), right)
    return None


def _above_floor(
    node: ast.expr, floor: ast.expr, factors: tuple[ast.expr, ast.expr], scope: Scope, depth: int
) -> Chance:
    """floor + height*curve, as with a guessing rate. Only near 1 is plain arithmetic too coarse.

    There the complement is (1 - height - floor) + height*(1 - curve), whose first term is often 0.
    """
    plain = Chance.of(scope.evaluate(node))
    if not (near := plain.log_no < np.log(ROUNDING)).any():
        return plain
    one, other = (chance(factor, scope, depth + 1) for factor in factors)
    lower = (one.log_no > other.log_no).astype(float)
    height, curve = _choose(lower, one, other), _choose(lower, other, one)
    base = scope.evaluate(floor)
    gap = np.where(np.abs(height.no - base) <= 1e-15 * (base > 0), 0, height.no - base)
    log_no = np.logaddexp(np.log(gap), height.log_yes + curve.log_no)
    return Chance(plain.log_yes, np.where(near, log_no, plain.log_no))


def _log(node: ast.expr, scope: Scope) -> Array:
    match node:
        case ast.Call(ast.Name("exp"), [argument]) if "exp" not in scope.functions:
            return scope.evaluate(argument)
    return np.log(scope.evaluate(node))


def _logistic(x: Array) -> Chance:
    soft = np.log1p(np.exp(-np.abs(x)))
    return Chance(np.minimum(x, 0) - soft, np.minimum(-x, 0) - soft)


def _choose(test: Array, yes: Chance, no: Chance) -> Chance:
    return Chance(choose(test, yes.log_yes, no.log_yes), choose(test, yes.log_no, no.log_no))
