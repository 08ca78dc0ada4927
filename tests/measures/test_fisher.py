import math

import numpy as np
import pytest
from scipy import special, stats

from infoyield.measures import (
    fisher_information,
    fisher_length,
    jeffreys_prior,
    zellner_gain,
)
from infoyield.measures.fisher import (
    fisher_matrix,
    gaussian_scores,
    score_moments,
    stratified_noise,
)

GRID = np.sin((np.arange(600) + 0.5) * np.pi / 1200) ** 2
"""Proportions, closer together towards 0 and 1."""


def coin(p):
    return [1 - p, p]


@pytest.mark.parametrize(
    ("family", "parameters", "n", "expected"),
    [
        (lambda t: [*t, 1 - t.sum()], [0.2, 0.3], 10, [[70, 20], [20, 160 / 3]]),
        (
            lambda t: stats.multinomial(10, [*t, 1 - t.sum()]),
            [0.2, 0.3],
            1,
            [[70, 20], [20, 160 / 3]],
        ),
        (lambda t: stats.norm(*t), [1e-12, 1e3], 1e6, [[1, 0], [0, 2]]),
        (lambda t: stats.norm(*t), [1e6, 1], 1, [[1, 0], [0, 2]]),
        (lambda t: stats.multivariate_normal(t, [[2, 1], [1, 1]]), [0, 0], 1, [[1, -1], [-1, 2]]),
        (stats.cauchy, 0, 1, [[0.5]]),
        (stats.gamma, 0.5, 1, [[special.polygamma(1, 0.5)]]),
        (stats.poisson, 4, 1, [[0.25]]),
        (stats.bernoulli, 1 - 1e-6, 1e-6, [[1]]),
    ],
)
def test_fisher_information(family, parameters, n, expected):
    found = fisher_information(family, parameters, n=n)
    assert found == pytest.approx(np.array(expected), rel=1e-5, abs=1e-5)


@pytest.mark.parametrize(("family", "at"), [(lambda t: stats.uniform(0, t), 1), (coin, 0)])
def test_no_information_at_an_edge(family, at):
    with pytest.raises(ValueError, match="no Fisher information"):
        fisher_information(family, at)


def test_length_does_not_depend_on_how_the_parameter_is_written():
    assert fisher_length(coin, [0, 1]) == pytest.approx(math.pi, rel=1e-5)
    expected = 2 * (math.asin(0.9**0.5) - math.asin(0.2**0.5))
    logits = special.logit([0.2, 0.5, 0.9])
    assert fisher_length(lambda t: coin(special.expit(t)), logits) == pytest.approx(expected)


def test_zellners_gain_of_three_priors():
    cells = np.gradient(GRID, edge_order=2)
    best = cells * GRID**GRID * (1 - GRID) ** (1 - GRID)
    assert 1 / best.sum() == pytest.approx(1.618576, abs=1e-4)
    for weights, *expected in (
        (cells, -0.5, 3.30259),
        (jeffreys_prior(coin, GRID), -0.62786, 3.44731),
        (best, -0.48155, 3.36398),
    ):
        shares = weights / weights.sum()
        found = [zellner_gain(coin, GRID, shares, n=n, base=math.e) for n in (None, 100)]
        assert found == pytest.approx(expected, abs=3e-3)


@pytest.mark.parametrize(
    ("power", "mean", "interval", "below_half"),
    [
        (0, 0.333333, [0.109263, 0.609743], 0.886719),
        (1, 0.318182, [0.092695, 0.605818], 0.897985),
        (2, 0.3, [0.074855, 0.600094], 0.910156),
    ],
    ids=["flat", "Jeffreys", "Haldane"],
)
def test_three_priors_after_three_heads_in_ten(power, mean, interval, below_half):
    cells = np.gradient(GRID, edge_order=2)
    posterior = cells * (jeffreys_prior(coin, GRID) / cells) ** power * GRID**3 * (1 - GRID) ** 7
    posterior /= posterior.sum()
    assert posterior @ GRID == pytest.approx(mean, abs=1e-5)
    assert posterior[GRID < 0.5].sum() == pytest.approx(below_half, abs=1e-5)
    ends = np.interp([0.025, 0.975], posterior.cumsum() - posterior / 2, GRID)
    assert ends == pytest.approx(interval, abs=1e-4)


def test_an_outcome_with_no_weight_may_have_no_score():
    chance = 0.2
    scores = np.array([[1 / chance, -1 / (1 - chance), np.nan]])
    found = fisher_matrix(scores, np.array([chance, 1 - chance, 0]))
    assert found == pytest.approx(np.array([[1 / (chance * (1 - chance))]]))


def test_the_closed_form_for_normals_agrees_with_quadrature():
    a, b, xs = 0.7, 1.3, np.array([0.5, 2.0, 3.0])
    sds = b + a * xs
    scores = gaussian_scores(np.array([b * xs, a * xs]), np.array([xs, np.ones(3)]), sds)
    expected = sum(
        fisher_information(lambda p, x=x: stats.norm(p[0] * p[1] * x, p[1] + p[0] * x), [a, b])
        for x in xs
    )
    assert fisher_matrix(scores) == pytest.approx(expected, rel=1e-5)


def test_simulated_outcomes_give_the_information_of_a_line():
    """Even from a one-sided difference, for readings so precise that the step is 10 sds."""
    sd, step, slopes = 1e-5, 1e-4, np.array([[1.0], [3.0]])
    noise = stratified_noise(np.random.default_rng(0), 1, 5, 4).reshape(5, 1, 4)
    after, before = (stats.norm.logpdf(sd * noise, mean, sd) for mean in (step * slopes, 0))
    means, matrices = score_moments((after - before) / step)
    assert matrices == pytest.approx(np.tile(slopes @ slopes.T / sd**2, (5, 1, 1)))
    assert means == pytest.approx(np.tile(-step * slopes.T**2 / sd**2 / 2, (5, 1)))


def test_simulated_scores_are_cut_off():
    means, matrix = score_moments(np.array([[0, 0, 100.0, -100.0]]), limit=2)
    assert (means.tolist(), matrix.tolist()) == ([0], [[2]])
