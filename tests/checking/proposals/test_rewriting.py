import ast

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from infoyield.checking.proposals.rewriting import fill, law_text, resized, text
from infoyield.model.expressions import Scope, parse, read_law

ATOMS = st.sampled_from(["a", "µ", "lambda", "2", "0.5", "1e-30", "'a ** b'", '"it\'s"', "p[0]"])
SIGNS = ["+", "-", "*", "/", "%", "^", "<", "==", ">=", "and", "or"]


def grown(parts):
    return st.one_of(
        st.builds("({} {} {})".format, parts, st.sampled_from(SIGNS), parts),
        st.builds("({} {})".format, st.sampled_from(["-", "+", "not"]), parts),
        st.builds("({} if {} else {})".format, parts, parts, parts),
        st.builds("({} < {} <= {})".format, parts, parts, parts),
        st.builds("f({}, 'a key'={})".format, parts, parts),
    )


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.recursive(ATOMS, grown, max_leaves=10))
def test_a_printed_formula_reads_back_as_the_same_tree(source):
    tree = parse(source).tree
    assert ast.dump(parse(text(tree)).tree) == ast.dump(tree)


@pytest.mark.parametrize(
    "source",
    [
        "normal(Vm*S/(Km + S), sigma)",
        "mixture(0.9, normal(10, 1), 0.1, student_t(0, 1, 3))",
        "(poisson(1) if a else poisson(2)) if x > 1 else poisson(3) if b else poisson(4)",
        "categorical(red=1/2, 'pale pink'=1/4, '1'=1/8, 'if'=1/8)",
    ],
)
def test_a_law_is_printed_as_it_was_written(source):
    assert law_text(read_law(parse(source).tree)) == source


def test_filling_keeps_parts_whole_and_leaves_functions_alone():
    filled = fill("exp(exp)*b^c", exp="x", b=-2, c=parse("u + v").tree)
    assert text(filled) == "exp(x)*(-2)^(u + v)"


@pytest.mark.parametrize("source", ["gamma(4, 4/3)", "exponential(1/3)", "normal(3, 1)"])
def test_a_background_adds_to_the_mean_whatever_the_shape(source):
    law = resized(read_law(parse(source).tree), lambda mean: fill("m + 2", m=mean))
    distribution = law.distribution(Scope({}, {}, {}), ())
    scores = special.ndtri((np.arange(20_000) + 0.5) / 20_000)
    assert distribution.quantile(scores).mean() == pytest.approx(5, abs=0.001)
