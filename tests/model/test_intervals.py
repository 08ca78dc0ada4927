import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from infoyield.model.expressions import Scope, parse
from infoyield.model.expressions.evaluation import UNARY
from infoyield.model.expressions.intervals import Graph
from infoyield.model.expressions.monotonicity import may_peak

SIGNS = ("+", "-", "*", "/", "<", ">=", "==", "and", "or")
FORMULAS = st.recursive(
    st.sampled_from(["x", "x", "a", "2", "0.5"]),
    lambda part: st.one_of(
        st.builds("({} {} {})".format, part, st.sampled_from(SIGNS), part),
        st.builds("{}({})".format, st.sampled_from([*UNARY, "-"]), part),
        st.builds("({})^{}".format, part, st.sampled_from(["2", "3", "-1", "-2", "0.5"])),
        st.builds("({} % {})".format, part, st.sampled_from(["a", "2"])),
        st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), part, part),
        st.builds("({} if {} else {})".format, part, part, part),
        st.builds("(not {})".format, part),
        st.builds("(2^{})".format, part),
    ),
    max_leaves=5,
)


def prepared(text, **values):
    graph = Graph([parse(text).tree], {}, {}, ["x"])
    return graph, graph.evaluate_constants(Scope(values, {}, {}))


@settings(derandomize=True, deadline=None, max_examples=400)
@given(FORMULAS)
def test_bounds_hold_every_value_between_the_ends(text):
    rng = np.random.default_rng(0)
    lows, spans = rng.normal(0, 2, 40), 10 ** rng.uniform(-2, 1, 40)
    points = lows + spans * np.linspace(0, 1, 101)[:, None]
    with np.errstate(all="ignore"):
        graph, constants = prepared(text, a=rng.normal(size=40))
        bounds = graph.enclose({**constants, "x": points[[0, -1]]}).bounds
        values = graph.evaluate({**constants, "x": points})
        for name in graph.operations:
            if not np.isfinite(values[name]).all():
                return
            slack = 1e-9 * (1 + np.abs(values[name]))
            assert (bounds[name][0] <= values[name] + slack).all()
            assert (bounds[name][1] >= values[name] - slack).all()


@pytest.mark.parametrize(
    ("text", "low", "high"),
    [("exp(-(x - 1)^2)", np.exp(-4), 1), ("1/(1 + x*x)", 0.1, 1), ("cos(x + 1)", -1, np.cos(1))],
)
def test_bounds_are_exact_where_a_name_occurs_once(text, low, high):
    graph, constants = prepared(text)
    bounds = graph.enclose({**constants, "x": np.array([[0.0], [3]])}).bounds
    assert np.ravel(bounds[graph.results[0]]) == pytest.approx([low, high])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((text, False) for text in ("x^2", "abs(x)", "x > 1", "expit(x) - x", "exp(x) + tanh(x)")),
        *((text, True) for text in ("abs(x) < 1", "1/(1 + x^2)", "x*exp(-x)")),
        *((text, True) for text in ("tanh(x) - tanh(x - 1)", "sin(x)^50")),
    ],
)
def test_which_formulas_may_have_a_narrow_peak(text, expected):
    graph, constants = prepared(text)
    assert may_peak(graph, {**constants, "x": np.array([[-5.0], [5]])}, "t").any() == expected
