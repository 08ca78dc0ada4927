import numpy as np
import pytest

from infoyield.model.expressions import Scope, parse
from infoyield.model.expressions.derivatives import jacobian
from infoyield.model.expressions.evaluation import UNARY
from infoyield.model.expressions.graph import Evaluator, ExpressionGraph, needed
from infoyield.model.expressions.tracing import Tracer

LETS = {"u": parse("x*y"), "effect": parse("x if drug == 'a' else y^2")}
FUNCTIONS = {"own": lambda a, by: np.sinh(a) * by}
FORMULAS = [
    *(f"{name}(u)" for name in UNARY),
    *("x^y + x^2 + 2^y + x^3", "-x/(y + u) - +y", "(7*x) % y", "min(x, y, 0.4)*max(x, u, 0.3)"),
    *("x if 0.2 < x <= y else u", "y*(x > y or not u >= 0.2 and x != y)", "own(u, by=y)"),
    "effect['a']*effect['b'] + pi",
]


def traced(text):
    graph = ExpressionGraph()
    inputs = {name: graph.input(name) for name in "xy"}
    return Tracer(graph, inputs, LETS, FUNCTIONS).trace(parse(text).tree), [*inputs.values()]


def walked(text, x, y):
    return Scope({"x": x, "y": y}, LETS, FUNCTIONS).evaluate(parse(text).tree)


@pytest.mark.parametrize("text", FORMULAS)
def test_the_graph_means_what_the_formula_does_even_where_that_is_undefined(text):
    values = np.array([-1.5, 0, 0.3, 0.7, 2, np.inf, np.nan])
    x, y = values[:, None], values
    with np.errstate(all="ignore"):
        (found,) = Evaluator([traced(text)[0]])({"x": x, "y": y})
        np.testing.assert_allclose(found, walked(text, x, y), 1e-14)


@pytest.mark.parametrize("text", FORMULAS)
def test_derivatives_agree_with_differences(text):
    (x, y), h = np.random.default_rng(0).uniform(0.1, 0.9, (2, 50)), 1e-6
    node, inputs = traced(text)
    (row,) = jacobian([node], inputs)
    by_x, by_y = Evaluator([row.get(at, node.graph.constant(0)) for at in (0, 1)])({"x": x, "y": y})
    for found, (dx, dy) in ((by_x, (h, 0)), (by_y, (0, h))):
        truth = (walked(text, x + dx, y + dy) - walked(text, x - dx, y - dy)) / (2 * h)
        np.testing.assert_allclose(found, truth, 1e-6, 1e-8)


@pytest.mark.parametrize("text", ["sqrt(x*y)", "(x/y)^0.5", "x^y", "1/(1 + exp(1e4*y - x))"])
def test_a_flat_formula_has_no_slope_though_a_part_of_it_is_infinitely_steep(text):
    node, inputs = traced(text)
    with np.errstate(all="ignore"):
        slope = Evaluator([jacobian([node], inputs)[0][1]])({"x": np.zeros(1), "y": np.ones(1)})
    assert slope == [0]


def test_shared_parts_are_worked_out_once_and_absent_slopes_are_left_out():
    node, inputs = traced("exp(x*2) + exp(2*x)*(1 + 2) + (y > 0)")
    assert [n.operation for n in needed([node])].count("exp") == 1
    assert list(jacobian([node], inputs)[0]) == [0]
