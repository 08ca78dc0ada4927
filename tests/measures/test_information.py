import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from infoyield.measures import conditional_entropy, divergence, entropy, mutual_information

P, Q = [0.5, 0.3, 0.2], [0.2, 0.2, 0.6]
KINDS = ["kl", "chi2", "absolute", lambda t: (np.sqrt(t) - 1) ** 2]
quick = settings(derandomize=True, deadline=None, max_examples=40)
tables = arrays(int, (3, 4), elements=st.integers(0, 9)).filter(np.any).map(lambda t: t / t.sum())


def test_known_entropies():
    joint = [[0.3, 0.1], [0.2, 0.4]]
    assert entropy(P, base=math.e) == pytest.approx(1.029653)
    assert entropy(joint, base=math.e) == pytest.approx(1.279854)
    assert conditional_entropy(joint, base=math.e) == pytest.approx(0.606843, abs=1e-6)
    assert entropy([[0.5, 0.5], [1, 0]], axis=1) == pytest.approx([1, 0])


@pytest.mark.parametrize(
    ("kind", "expected", "where_q_is_zero"),
    [
        ("kl", 0.360062, math.inf),
        (lambda t: t * np.log(t), 0.360062, math.inf),
        (lambda t: -np.log(t), 0.394816, math.log(2)),
        ("chi2", 0.766667, math.inf),
        ("absolute", 0.8, 1),
        (lambda t: abs(t - 1), 0.8, 1),
    ],
)
def test_known_divergences(kind, expected, where_q_is_zero):
    assert divergence(P, Q, kind=kind, base=math.e) == pytest.approx(expected, abs=1e-6)
    assert divergence([0.5, 0.5], [1, 0], kind=kind) == pytest.approx(where_q_is_zero)


def test_zero_log_zero_is_zero():
    assert divergence([1, 0], [0.5, 0.5], kind=lambda t: t * np.log2(t)) == pytest.approx(1)


@quick
@given(tables)
def test_the_chain_rule(joint):
    rows, columns = entropy(joint.sum(axis=1)), entropy(joint.sum(axis=0))
    assert entropy(joint) == pytest.approx(rows + conditional_entropy(joint))
    assert entropy(joint) == pytest.approx(columns + conditional_entropy(joint, given=1))
    assert mutual_information(joint) == pytest.approx(rows + columns - entropy(joint))


@quick
@given(tables, tables, st.sampled_from(KINDS))
def test_divergences_are_not_negative_and_fall_under_coarsening(p, q, kind):
    coarse = divergence(p.sum(axis=0), q.sum(axis=0), kind=kind)
    assert 0 <= coarse <= divergence(p, q, kind=kind) + 1e-12


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: entropy([1, 2]), "sum to 1"),
        (lambda: entropy(P, base=1), "base"),
        (lambda: mutual_information(P), "rows and columns"),
        (lambda: divergence(P, [0.5, 0.5]), "shape"),
        (lambda: divergence(P, Q, kind="js"), "'js'"),
        (lambda: divergence(P, Q, kind=np.square), "0 at 1"),
        (lambda: divergence(P, Q, kind=np.log), "convex"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises(ValueError, match=words):
        call()


@pytest.mark.parametrize(("n", "nearest"), [(10, 0.686653), (50, 0.985595), (100, 0.999786)])
def test_a_posterior_settles_on_the_wrong_model_that_is_nearest(n, nearest):
    gaps = np.array([divergence([0.6, 0.4], [p, 1 - p], base=math.e) for p in (0.2, 0.5, 0.8)])
    assert gaps == pytest.approx([0.381909, 0.020136, 0.10465], abs=1e-6)
    assert np.exp(-n * gaps[1]) / np.exp(-n * gaps).sum() == pytest.approx(nearest, abs=1e-6)
