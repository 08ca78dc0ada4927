"""Symbolic derivatives, against differences and closed forms."""

from dataclasses import replace

import numpy as np
import pytest

from infoyield.measures.differences import Stencil, Tangents
from infoyield.model.linearisation import LinearisedLaw
from infoyield.model.runs import Runs
from infoyield.spec import build_study

STENCIL = Stencil(1e-5)
POINTS = np.random.default_rng(0).standard_normal((3, 20))
PRIORS = {"a": "lognormal(0, 0.5)", "b": "gamma(3, 2)", "c": "uniform(0.5, 2)"}
RUNS = Runs(np.ones(4), {"x": np.array([0, 0.5, 1, 3]), "kind": np.array(list("uvuv"))})
SYMBOLIC = [
    "normal(a*x / (b + x), c)",
    "normal(a / (1 + (b/x)^c), 0.1 + a*x)",
    "lognormal(log(a) - sqrt(b*x), 0.3)",
    "normal(a if kind == 'u' else max(b, c*x), 1)",
    "normal(x, 1)",
    "poisson(10*a*x*exp(-b*x))",
    "negative_binomial(a + b*x, c)",
    "student_t(a*sin(b*x), c, 2 + b)",
    "gamma(a + x, b*c)",
]
OPAQUE = [
    "binomial(5, expit(a - b*x))",
    "mixture(0.3, normal(a, b), 0.7, normal(x, c))",
    "normal(twice(a*x), b)",
]


def hypothesis(law, priors=PRIORS, **keys):
    factors = {"x": [0, 0.5, 1, 3], "kind": ["u", "v"]}
    study = {"factors": factors, "parameters": priors, "predict": {"y": law}, **keys}
    return build_study(study, {"twice": lambda x: 2 * x}).model.hypotheses[0]


def by_differences(prior):
    positions = np.zeros(len(prior.listed), dtype=int)
    return Tangents.of(lambda near: prior.draws(near, positions)[0], POINTS, STENCIL)


@pytest.mark.parametrize("law", SYMBOLIC)
def test_symbolic_slopes_agree_with_differences(law):
    own = hypothesis(law)
    draws, model = by_differences(own.prior), own.predictive.formulas
    found = model.linearised(draws, RUNS)["y"].arguments
    nearby = model.distributions(draws.nearby, RUNS, 2)["y"]
    expected = LinearisedLaw.by_differences(nearby, draws).arguments
    for key, value in expected.values.items():
        assert found.values[key] == pytest.approx(value, rel=1e-12)
        slopes = (one.full_slopes(key, (4, 20)) for one in (found, expected))
        assert next(slopes) == pytest.approx(next(slopes), rel=1e-7, abs=1e-8)


@pytest.mark.parametrize("law", SYMBOLIC + OPAQUE)
def test_scores_are_the_slopes_of_the_log_likelihood(law):
    own, noise = hypothesis(law), np.random.default_rng(1).standard_normal((4, 20))
    prior, predictive, none = own.prior, own.predictive, np.zeros(0, dtype=int)
    readings = predictive.simulate(prior.draws(POINTS, none)[0], RUNS, noise)["y"]
    readings[2] = np.nan
    runs, draws = replace(RUNS, outcomes={"y": readings[:, None]}), by_differences(prior)
    assert (predictive.formulas.linearised(draws, runs) is None) == (law in OPAQUE)
    terms, scores = predictive.scores(draws, runs, (20,))
    heights = predictive.row_terms(prior.draws(STENCIL.around(POINTS), none)[0], runs, (7, 20))
    assert terms == pytest.approx(heights[:, 0])
    assert scores == pytest.approx((heights[:, 1:4] - heights[:, 4:]) / 2e-5, rel=1e-5, abs=1e-6)


def test_equations_take_differences_and_agree_with_their_closed_form():
    ode = {"along": "x", "start": {"S": "a"}, "rates": {"S": "-b*S^2"}}
    solved, closed = hypothesis("normal(S, c)", ode=ode), hypothesis("normal(a/(1 + a*b*x), c)")
    draws = by_differences(closed.prior)
    assert solved.predictive.formulas.linearised(draws, RUNS) is None
    found, expected = (h.predictive.linearised(draws, RUNS)["y"] for h in (solved, closed))
    assert found.arguments.slopes["0"] == pytest.approx(expected.arguments.slopes["0"], abs=1e-3)


@pytest.mark.parametrize(
    "priors",
    [
        PRIORS,
        {"a": "normal(1, 3)", "b": "weibull(2, 3)", "c": "truncated(normal(0, 2), 1, 4)"},
        {"a": "beta(2, 0.7)", "b": "between(1, 5)", "c": "loguniform(1e-5, 1e5)"},
        {"a": "halfnormal(2)", "b": "student_t(0, 1, 3)", "c": "normal(a, 1)"},
    ],
)
def test_the_slopes_of_a_prior_agree_with_differences(priors):
    prior = hypothesis("normal(a + b + c, 1)", priors).prior
    found, expected = prior.tangents(POINTS, np.zeros(0, int), STENCIL), by_differences(prior)
    for name in priors:
        assert found.slopes[name] == pytest.approx(expected.slopes[name], rel=1e-6)


def test_a_difference_beside_a_wall_takes_the_other_side():
    values = np.array([[1, 3, -1], [1, np.nan, -2], [1, 5, -np.inf], [1, np.nan, np.nan]], float)
    assert Stencil(0.5).slopes(values, 1).ravel().tolist() == [4, 6, 8, 0]
