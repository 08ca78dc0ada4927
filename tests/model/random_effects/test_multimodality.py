from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from predictives import predictive, table
from scipy import special, stats

from infoyield.errors import InputError
from infoyield.model.random_effects import multimodality

N = stats.norm
SHAPES = {
    "exp(-S**2)": lambda s: np.exp(-(s**2)),
    "2**(-S*S)": lambda s: 2 ** -(s**2),
    "exp(-(S - 1)*(S + 1) - 1)": lambda s: np.exp(-(s**2)),
    "1/(1 + S**2)**3": lambda s: 1 / (1 + s**2) ** 3,
    "expit(S + 3) - expit(S - 3)": lambda s: special.expit(s + 3) - special.expit(s - 3),
    "max(0, 1 - abs(S))": lambda s: np.maximum(0, 1 - np.abs(s)),
    "max(0, min(S + 1, 1 - S))": lambda s: np.maximum(0, 1 - np.abs(s)),
    "(1 if -1 < S < 1 else 0)": lambda s: 1.0 * (np.abs(s) < 1),
    "(S > -1)*(S < 1)": lambda s: 1.0 * (np.abs(s) < 1),
    "(S**2 < 1)": lambda s: 1.0 * (np.abs(s) < 1),
}
OUTCOMES = {
    "normal(B, 0.05)": ([0.8, 0.85], lambda y, b: N.logpdf(y, b, 0.05)),
    "mixture(0.9, normal(B, 0.01), 0.1, normal(0, 20))": (
        [0.9, 0.91],
        lambda y, b: np.log(0.9 * N.pdf(y, b, 0.01) + 0.1 * N.pdf(y, 0, 20)),
    ),
    "bernoulli(0.01 + 0.9*B)": ([1, 1, 1], lambda y, b: np.log(0.01 + 0.9 * b)),
    "poisson(1 + 30*B)": ([22], lambda y, b: stats.poisson.logpmf(y, 1 + 30 * b)),
    "normal(0, 0.1 + B)": ([0.7], lambda y, b: N.logpdf(y, 0, 0.1 + b)),
}
STEP = 5e-4
NEAR = np.arange(-30, 30, STEP) + STEP / 2


def near_and_far(log_likelihood, at, width):
    """The log integral, by a fine grid over the peak and the prior's mass elsewhere."""
    near = log_likelihood(NEAR) + N.logpdf(at + width * NEAR) + np.log(STEP * width)
    rest = N.cdf(at - 30 * width) + N.sf(at + 30 * width)
    return special.logsumexp([*near, log_likelihood(np.array(1e3)) + np.log(rest)])


def check(shape, outcome, at, width, per):
    ys, log_density = OUTCOMES[outcome]
    law = outcome.replace("B", f"({shape})").replace("S", "((u - a)/w)")
    model = predictive(law, u=("normal(0, 1)", per))
    found = model.log_likelihood({"a": at, "w": width}, table(ys, plate="a" * len(ys)), at.shape)
    groups = [[y] for y in ys] if per == "run" else [ys]

    def together(own):
        return lambda s: sum(log_density(y, SHAPES[shape](s)) for y in own)

    truth = [
        sum(near_and_far(together(own), *draw) for own in groups)
        for draw in zip(at, width, strict=True)
    ]
    assert found == pytest.approx(truth, abs=1e-3)


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_narrow_peak_of_any_shape_under_any_outcome(shape, outcome):
    check(shape, outcome, np.array([0.7, -2.31]), np.array([1e-2, 1e-5]), "plate")


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.sampled_from(list(SHAPES)),
    st.sampled_from(list(OUTCOMES)),
    st.floats(-6, 6),
    st.floats(-7, -1),
    st.sampled_from(["run", "experiment", "plate"]),
)
def test_a_peak_anywhere_and_of_any_width(shape, outcome, at, power, per):
    check(shape, outcome, np.array([at]), np.array([10**power]), per)


@pytest.mark.parametrize("chance", ["(u > x)", "expit(1e6*(u - x))", "min(1, max(0, 1e7*(u - x)))"])
def test_a_window_that_two_rows_make_between_them(chance):
    model = predictive(f"bernoulli(0.1 + 0.8*{chance})", u=("normal(0, 1)", "plate"))
    runs = table([1, 0], [0.70, 0.71], [6, 6], plate="aa")
    inside = N.cdf(0.71) - N.cdf(0.70)
    truth = np.log(inside * 0.9**12 + (1 - inside) * 0.09**6)
    assert model.log_likelihood({}, runs, ()) == pytest.approx(truth, abs=1e-3)


def test_a_narrow_part_of_a_mixture_that_only_just_reaches_a_reading():
    law = "mixture(0.9, normal(u*exp(-u), 1e-5), 0.1, normal(0, 20))"
    model, y = predictive(law, u=("normal(0.2, 1)", "run")), np.exp(-1) - 2e-5
    u = np.linspace(0.9, 1.1, 20_001)
    narrow = (N.pdf(y, u * np.exp(-u), 1e-5) * N.pdf(u, 0.2)).sum() * 1e-5
    truth = np.log(0.9 * narrow + 0.1 * N.pdf(y, 0, 20))
    assert model.log_likelihood({}, table([y]), ()) == pytest.approx(truth, abs=1e-3)


@pytest.mark.parametrize("middle", [2, 2.8])
def test_a_peak_in_a_formula_that_is_partly_undefined(middle):
    model = predictive("bernoulli(exp(-(log(u/2)*1e3)**2))", u=(f"normal({middle}, 1)", "run"))
    truth = np.log(2e-3 * np.sqrt(np.pi) * N.pdf(2, middle))
    assert model.log_likelihood({}, table([1]), ()) == pytest.approx(truth, abs=1e-4)
    assert model.quadrature_error({}, np.ones(1), table([1])) < 1e-3


TWO = {"u": ("normal(0, 1)", "plate"), "v": ("normal(0, 1)", "run")}


def test_a_peak_in_two_nuisances_at_once():
    model = predictive("poisson(1e-9 + exp(-((u - 0.7)**2 + (v + 1.3)**2)/1e-6))", **TWO)
    peak = np.pi * 1e-6 * (1 - np.exp(-1)) * N.pdf(0.7) * N.pdf(1.3)
    assert model.log_likelihood({}, table([1], plate="a"), ()) == pytest.approx(
        np.log(peak + 1e-9), abs=1e-3
    )


@pytest.mark.parametrize(
    "mean", ["exp(-((u + v)**2 + (u - v - 1)**2)/1e-6)", "(0 < u + v < 0.1) and (1 < v < 1.1)"]
)
def test_a_slanted_peak_in_two_nuisances_is_refused(mean):
    with pytest.raises(InputError, match="narrow peak in u and v together"):
        predictive(f"normal({mean}, 1)", **TWO)


@pytest.mark.parametrize(
    "mean",
    [
        "exp(-(u + v)**2)",
        "(u + v)**2 + abs(v)",
        "x**2/(exp(u + v)**2 + x**2)",
        "u*v > 0",
        "(exp(u)*exp(v))**2/(exp(v)**2 + (exp(u)*exp(v))**2)",
    ],
)
def test_a_ridge_in_two_nuisances_is_not_refused(mean):
    assert len(predictive(f"normal({mean}, 1)", **TWO).effects) == 2


def test_planning_does_not_take_a_line_with_a_peak_for_a_line():
    model = predictive("normal(u + 9*exp(-((u - 0.7)/0.01)**2), 0.5)", u=("normal(0, 1)", "run"))
    new = replace(table(x=[0]), outcomes={"y": np.array([[8.0]])})
    truth = model.log_likelihood({}, table([8.0]), ())
    assert truth > -8
    assert model.pairwise_log_likelihood({}, np.zeros(1), new)(slice(None))[0, 0] == pytest.approx(
        truth
    )


def test_too_many_peaks_are_refused():
    model = predictive("normal(sin(30000*u)**1000, 0.1)", u=("normal(0, 1)", "run"))
    with pytest.raises(InputError, match="too many narrow peaks in u"):
        model.quadrature_error({}, np.ones(1), table([0.5]))


@pytest.mark.parametrize(
    "law",
    [
        "bernoulli(0.02 + 0.96*expit(x + 2*u))",
        "normal(x/(exp(u) + x), 0.1)",
        "normal(2/(2 - exp(u/4))*(exp(-x*exp(u/4)/3) - exp(-2*x)), 0.1)",
        "mixture(0.9, normal(u, 0.1), 0.1, normal(0, 5))",
        "poisson(max(2 + u, 0))",
        "normal(u**2, 1)",
        "normal(1/(1 + exp(u)/(exp(u) - 0.3)*(exp(-0.3*x) - exp(-exp(u)*x))), 0.1)",
    ],
)
def test_ordinary_formulas_are_not_searched(law, monkeypatch):
    monkeypatch.delattr(multimodality, "subdivide")
    model = predictive(law, u=("normal(0, 1)", "plate"))
    assert np.isfinite(model.log_likelihood({}, table([1, 0], [1, 4], plate="aa"), ()))


@pytest.mark.parametrize("count", [1, 2000])
def test_the_stated_error_covers_that_of_the_integrals(count):
    model = predictive("student_t(u, 0.05, 3)", u=("normal(0, 1)", "run"))
    u = np.linspace(-9, 9, 180_001)
    truth = count * np.log((stats.t.pdf(0.3, 3, u, 0.05) * N.pdf(u)).sum() * 1e-4)
    runs = table([0.3], counts=[count])
    error = model.quadrature_error({}, np.ones(1), runs)
    assert abs(model.log_likelihood({}, runs, ()) - truth) < 2 * error < 2e-4 * count
