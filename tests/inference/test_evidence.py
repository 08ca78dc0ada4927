"""Evidence and posteriors against closed forms and direct sums."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats
from studies import design, line, line_covariance, rows

from infoyield import Study


def only(study):
    return study.status().hypotheses["model"]


def assert_evidence(found, truth):
    assert found.reliable
    assert found.error <= 0.02
    assert found.log_evidence == pytest.approx(truth, abs=3 * found.error + 1e-9)


@pytest.mark.parametrize(("count", "noise"), [(3, 0.5), (40, 1e-4), (3000, 0.5)])
def test_a_line(count, noise):
    rng = np.random.default_rng(count)
    xs = rng.uniform(0, 3, count)
    ys = 0.4 - 1.1 * xs + noise * rng.normal(size=count)
    found = only(line(noise, rows(x=xs, y=ys)))
    covariance = line_covariance(xs, noise)
    mean = covariance @ design(xs).T @ ys / noise**2
    fit = stats.norm(design(xs) @ mean, noise).logpdf(ys).sum() + stats.norm.logpdf(mean).sum()
    assert_evidence(found, fit + np.linalg.slogdet(2 * np.pi * covariance)[1] / 2)
    slope, sd = found.parameters["b"], np.sqrt(covariance[1, 1])
    assert slope.mean == pytest.approx(mean[1], abs=0.08 * sd)
    assert slope.sd == pytest.approx(sd, rel=0.06)
    assert slope.high == pytest.approx(mean[1] + 1.96 * sd, abs=0.25 * sd)


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.floats(0.3, 30), st.floats(0.3, 30), st.integers(0, 500), st.integers(1, 500))
def test_a_coin(a, b, heads, tails):
    data = [{"y": 0, "replicates": tails}] + [{"y": 1, "replicates": heads}] * bool(heads)
    study = Study(parameters={"p": f"beta({a}, {b})"}, predict={"y": "bernoulli(p)"}, data=data)
    assert_evidence(only(study), special.betaln(a + heads, b + tails) - special.betaln(a, b))


def test_a_narrow_peak_in_a_very_wide_prior():
    study = Study(
        parameters={"m": "uniform(-1e6, 1e6)"}, predict={"y": "normal(m, 1e-3)"}, data=rows(y=[7.0])
    )
    assert_evidence(only(study), -np.log(2e6))


def test_four_peaks_all_count():
    study = Study(
        parameters={"a": "uniform(-10, 10)", "b": "uniform(-10, 10)"},
        predict={"u": "normal(abs(a), 0.01)", "v": "normal(abs(b), 0.01)"},
        data=rows(u=[3.0], v=[8.0]),
    )
    assert_evidence(only(study), np.log(4 / 400))


def test_a_frequency_with_many_false_peaks():
    rng = np.random.default_rng(1)
    ts = rng.uniform(0, 20, 12)
    ys = np.sin(6.3 * ts) + 0.3 * rng.normal(size=12)
    study = Study(
        factors={"t": [1]},
        parameters={"w": "uniform(0, 30)"},
        predict={"y": "normal(sin(w*t), 0.3)"},
        data=rows(t=ts, y=ys),
    )
    grid = np.linspace(0, 30, 100_001)
    terms = stats.norm(np.sin(grid[:, None] * ts), 0.3).logpdf(ys).sum(axis=1)
    assert_evidence(only(study), special.logsumexp(terms) - np.log(len(grid)))


def test_bounded_noise_leaves_a_tiny_region():
    ys = np.random.default_rng(2).uniform(99.5, 100.5, 400)
    study = Study(
        parameters={"m": "uniform(0, 1000)"},
        predict={"y": "uniform(m - 0.5, m + 0.5)"},
        data=rows(y=ys),
    )
    assert_evidence(only(study), np.log((1 - np.ptp(ys)) / 1000))


def test_a_grid_is_exact():
    study = Study(
        parameters={"p": [0.2, 0.5, 0.9]}, predict={"k": "binomial(10, p)"}, data=rows(k=[7, 9])
    )
    likelihoods = stats.binom(10, [[0.2], [0.5], [0.9]]).pmf([7, 9]).prod(axis=1)
    assert only(study).error == 0
    assert_evidence(only(study), np.log(likelihoods.mean()))


def test_a_yes_or_no_parameter_beside_a_continuous_one():
    study = Study(
        parameters={"acts": "bernoulli(0.3)", "size": "normal(0, 2)"},
        predict={"y": "normal(acts*size, 1)"},
        data=rows(y=[2.5]),
    )
    yes, no = 0.3 * stats.norm(0, np.sqrt(5)).pdf(2.5), 0.7 * stats.norm.pdf(2.5)
    assert_evidence(only(study), np.log(yes + no))
    assert only(study).parameters["acts"].mean == pytest.approx(yes / (yes + no), abs=0.005)


def test_a_prior_that_depends_on_another():
    study = Study(
        parameters={"spread": "uniform(0.5, 3)", "m": "normal(0, spread)"},
        predict={"y": "normal(m, 1)"},
        data=rows(y=[4.0]),
    )
    mass = integrate.quad(lambda s: stats.norm(0, np.hypot(s, 1)).pdf(4), 0.5, 3)[0]
    assert_evidence(only(study), np.log(mass / 2.5))


def test_weights_and_evidence_make_the_probabilities():
    study = Study(
        hypotheses={
            "fair": {"predict": {"y": "bernoulli(0.5)"}, "weight": 3},
            "bent": {"predict": {"y": "bernoulli(0.9)"}},
        },
        data=rows(y=[1, 1]),
    )
    assert study.status().hypotheses["bent"].probability == pytest.approx(0.81 / (0.81 + 0.75))


def test_the_order_of_rows_changes_nothing():
    forward, backward = rows(x=[0, 1, 2], y=[1, 2, 2.5]), rows(x=[2, 1, 0], y=[2.5, 2, 1])
    assert only(line(data=forward)) == only(line(data=backward))
