"""Priors as maps from normal scores, and likelihoods of rows, against closed forms."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from infoyield.model.priors.prior import pick
from infoyield.model.runs import Runs
from infoyield.spec import build_study

COUNT = 20_000


def hypothesis(mean, **parameters):
    keys = {"parameters": parameters, "predict": {"y": f"normal({mean}, 1)"}}
    return build_study(keys, {}).model.hypotheses[0]


def enumerate_all(prior):
    positions = prior.combinations()
    draws, log_mass = prior.draws(np.empty((0, positions.shape[1])), positions)
    return draws, np.exp(log_mass)


def scores(prior):
    return np.random.default_rng(0).standard_normal((len(prior.coordinates), COUNT))


def test_a_hierarchy_is_drawn_in_order():
    prior = hypothesis("b", b="normal(a, 4)", a="normal(1, 3)").prior
    z = scores(prior)
    draws, log_mass = prior.draws(z, np.empty(0, int))
    assert prior.coordinates == ("a", "b")
    assert_allclose(draws["b"], 1 + 3 * z[0] + 4 * z[1])
    assert not log_mass.any()
    assert_array_equal(pick(draws, slice(2))["a"], draws["a"][:2])


def test_discrete_parameters_are_listed_with_their_joint_mass():
    prior = hypothesis("k + fixed", p=[0.2, 0.7], k="binomial(3, p)", fixed=5).prior
    draws, mass = enumerate_all(prior)
    assert prior.listed == {"p": 2, "k": 4, "fixed": 1}
    assert_allclose(mass, 0.5 * stats.binom(3, draws["p"]).pmf(draws["k"]))
    assert_allclose(mass.sum(), 1)


def test_a_label_parameter_has_text_values():
    draws, mass = enumerate_all(hypothesis("c == 'b'", c="categorical(a=0.1, b=0.9)").prior)
    assert draws["c"].tolist() == ["a", "b"]
    assert_allclose(mass, [0.1, 0.9])


def test_no_parameters_make_one_certain_combination():
    assert_allclose(enumerate_all(hypothesis("0").prior)[1], [1])


def test_a_long_list_beside_a_continuous_parameter_is_sampled_evenly():
    prior = hypothesis("a + g", a="normal(0, 1)", g=list(range(50))).prior
    draws, _ = prior.draws(scores(prior), np.empty(0, int))
    assert prior.listed == {}
    assert stats.chisquare(np.bincount(draws["g"].astype(int), minlength=50)).pvalue > 0.001


def test_a_dirichlet_takes_one_coordinate_fewer_than_its_shares():
    prior = hypothesis("p[0] + a", p="dirichlet(1, 2, 3)", a="uniform(0, 1)").prior
    z = scores(prior)
    draws, _ = prior.draws(z, np.empty(0, int))
    assert prior.coordinates == ("p", "p", "a")
    assert_allclose(draws["a"], special.ndtr(z[2]))
    assert stats.kstest(draws["p"][1], stats.beta(2, 4).cdf).pvalue > 0.001
    assert stats.kstest(draws["p"][1], stats.beta(2, 3).cdf).pvalue < 0.001


def test_the_likelihood_counts_replicates_and_skips_missing_values():
    keys = {
        "factors": {"x": [1, 2]},
        "parameters": {"a": "uniform(0, 9)"},
        "predict": {"y": "normal(a*x, 2)", "n": "poisson(a)"},
    }
    predictive = build_study(keys, {}).model.hypotheses[0].predictive
    outcomes = {"y": np.array([1.5, np.nan]), "n": np.array([2.0, 0.0])}
    runs, a = Runs(np.array([3, 2]), {"x": np.array([2.0, 1.0])}, outcomes), np.array([0.5, 4])
    expected = 3 * (stats.norm(2 * a, 2).logpdf(1.5) + stats.poisson(a).logpmf(2)) - 2 * a
    assert_allclose(predictive.log_likelihood({"a": a}, runs, (2,)), expected)
    assert np.isnan(predictive.log_likelihood({"a": -a}, runs, (2,))).all()
