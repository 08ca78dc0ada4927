import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from infoyield.measures import entropy, jeffrey_update, maxent, maxent_distribution

DIE = np.arange(1.0, 7)
quick = settings(derandomize=True, deadline=None, max_examples=25)
each_method = pytest.mark.parametrize("method", ["newton", "bregman"])


def shares(size, least=1):
    counts = arrays(int, size, elements=st.integers(least, 9))
    return counts.filter(np.any).map(lambda c: c / c.sum())


@each_method
@pytest.mark.parametrize(
    ("rows", "means", "prior", "multipliers", "six", "nats"),
    [
        ([DIE], [4.5], None, [0.371049], 0.347494, 1.613581),
        ([DIE], [4], None, [0.174629], 0.246782, 1.748506),
        ([DIE, DIE**2], [4.5, 22], None, [1.355906, -0.123782], 0.277965, 1.581167),
        ([DIE], [3.5], DIE[::-1] / 21, [0.339557], 0.128637, 1.780765),
    ],
)
def test_dice(method, rows, means, prior, multipliers, six, nats):
    found = maxent(rows, means, prior=prior, method=method)
    assert found.multipliers == pytest.approx(multipliers, abs=1e-6)
    assert (found.p[5], entropy(found.p, base=math.e)) == pytest.approx((six, nats), abs=1e-6)


@each_method
def test_targets_on_and_beyond_the_edge(method):
    assert maxent(DIE, 6, method=method).p.tolist() == [0, 0, 0, 0, 0, 1]
    least_spread = maxent([DIE, DIE**2], [4.5, 20.5], method=method)
    assert least_spread.p == pytest.approx([0, 0, 0, 0.5, 0.5, 0])
    assert maxent(DIE, 6 - 1e-9, method=method).p[4] == pytest.approx(1e-9, rel=1e-4)
    for rows, means in ((DIE, 6.5), ([DIE, DIE**2], [4.5, 20.4])):
        with pytest.raises(ValueError, match="infeasible"):
            maxent(rows, means, method=method)


def test_units_and_repeated_rows_do_not_matter():
    found = maxent([1e-9 * DIE, 1e12 * DIE, np.ones(6)], [4.5e-9, 4.5e12, 1])
    assert found.p == pytest.approx(maxent(DIE, 4.5).p)


@quick
@given(arrays(int, (2, 6), elements=st.integers(-3, 3)), shares(6, 0), shares(6))
def test_bregman_equals_newton(rows, some, prior):
    found = maxent(rows, rows @ some, prior=prior).p
    assert rows @ found == pytest.approx(rows @ some, abs=1e-9)
    other = maxent(rows, rows @ some, prior=prior, method="bregman").p
    assert other == pytest.approx(found, abs=1e-8)


@quick
@given(shares(6), shares(3, 0))
def test_jeffreys_rule_equals_maxent(p, wanted):
    cells = [[0, 4], [2], [1, 3, 5]]
    rows = [np.isin(range(6), cell) for cell in cells]
    assert jeffrey_update(p, cells, wanted) == pytest.approx(maxent(rows, wanted, prior=p).p)


def test_jeffreys_rule():
    found = jeffrey_update([0.1, 0.2, 0.3, 0.4], [[0, 1], [2, 3]], [0.6, 0.4])
    assert found == pytest.approx([0.2, 0.4, 0.171429, 0.228571], abs=1e-6)
    with pytest.raises(ValueError, match="each position once"):
        jeffrey_update([0.5, 0.5], [[0], [0]], [0.6, 0.4])
    with pytest.raises(ValueError, match="rules out"):
        jeffrey_update([1, 0], [[0], [1]], [0.6, 0.4])


def test_families():
    normal = maxent_distribution("normal", mean=[0, 0], cov=[[2, 0.5], [0.5, 1]])
    assert normal.entropy() == pytest.approx(3.117685)
    assert maxent_distribution("normal", mean=1, sd=2).std() == 2
    dirichlet = maxent_distribution("dirichlet", mean_log=[-1.828968, -1.328968, -0.745635])
    assert dirichlet.alpha == pytest.approx([2, 3, 5], rel=1e-4)
    mean = [[1.428571, -0.714286], [-0.714286, 2.857143]]
    wishart = maxent_distribution("wishart", mean=mean, mean_log_det=0.566325)
    assert (wishart.df, wishart.entropy()) == pytest.approx((5, 3.891683), rel=1e-5)


@pytest.mark.parametrize(
    ("family", "moments", "words"),
    [
        ("normal", {"mean": 0}, "takes"),
        ("normal", {"mean": [0, 0], "cov": [[1, 2], [2, 1]]}, "positive definite"),
        ("dirichlet", {"mean_log": [-0.1, -0.1]}, "infeasible"),
        ("wishart", {"mean": np.eye(2), "mean_log_det": 0}, "infeasible"),
    ],
)
def test_impossible_moments(family, moments, words):
    with pytest.raises(ValueError, match=words):
        maxent_distribution(family, **moments)
