import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from infoyield import expected_information


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(1, 6))
def test_it_is_the_weighted_divergence_from_the_mixture(seed, hypotheses, outcomes):
    rng = np.random.default_rng(seed)
    weights, relevance = rng.dirichlet(np.ones(hypotheses)), rng.random(hypotheses)
    tables = rng.dirichlet(np.full(outcomes, 0.3), size=(3, hypotheses))
    divergences = np.array([[stats.entropy(p, weights @ t, base=2) for p in t] for t in tables])
    found = expected_information(weights, tables, relevance=relevance)
    assert found == pytest.approx(divergences @ (weights * relevance), abs=1e-9)
    assert (expected_information(weights, tables) <= stats.entropy(weights, base=2) + 1e-9).all()


def test_mouse_times_lion():
    assert expected_information([0.999, 0.001], np.eye(2)) == pytest.approx(0.011408, abs=1e-6)


@pytest.mark.parametrize(
    ("weights", "table", "words"),
    [
        ([1, 1], np.eye(2), "sums to 2"),
        ([1.5, -0.5], np.eye(2), "-0.5"),
        ([0.5, 0.5], [[0.5, 0.4], [0, 1]], "sums to 0.9"),
        ([0.5, 0.5], [[np.nan, 1], [0, 1]], "nan"),
        ([0.5, 0.5], np.eye(3), "shape"),
    ],
)
def test_what_is_not_a_distribution_is_refused(weights, table, words):
    with pytest.raises(ValueError, match=words):
        expected_information(weights, table)
