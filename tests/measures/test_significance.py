"""Expected e-values come from quadrature, to four decimals."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from infoyield.arrays import compositions
from infoyield.measures import combine_fbst, fbst, standardised_e_value


def evenly(dimensions, power=15):
    return stats.qmc.Sobol(dimensions, rng=1).random_base2(power)


def cells(free):
    return np.vstack([free, 1 - free.sum(axis=0)])


def log_powers(powers):
    def log_density(free):
        shares = cells(free)
        logs = special.xlogy(np.array(powers)[:, None], shares).sum(axis=0)
        return np.where((shares >= 0).all(axis=0), logs, -np.inf)

    return log_density


def multinomial(counts, claim, prior=1.0, reference=1.0, power=15):
    counts = np.array(counts) + prior
    gammas = special.gammaincinv(counts, evenly(len(counts), power))
    return fbst(
        log_powers(counts - 1),
        (gammas / gammas.sum(axis=1, keepdims=True))[:, :-1],
        lambda free: claim(cells(free)),
        log_reference=log_powers(np.full(len(counts), reference - 1)),
        vectorised=True,
    )


@cache
def locus(*counts, **options):
    return multinomial(counts, lambda p: p[1] ** 2 - 4 * p[0] * p[2], **options)


def near(value, within=0.003):
    return pytest.approx(value, abs=within)


@pytest.mark.parametrize(
    ("counts", "allele", "e_value", "standardised", "jeffreys", "both_jeffreys"),
    [
        ((1, 17, 2), 0.475, 0.0035, 0.0008, 0.0069, 0.0025),
        ((1, 12, 7), 0.35, 0.3137, 0.1278, 0.4413, 0.3049),
        ((1, 1, 18), 0.075, 0.1301, 0.0434, 0.0598, 0.1003),
        ((5, 15, 0), 0.625, 0.0149, 0.0037, 0.024, 0.0068),
        ((5, 10, 5), 0.5, 1, 1, 0.994, 1),
    ],
)
def test_hardy_weinberg(counts, allele, e_value, standardised, jeffreys, both_jeffreys):
    found = locus(*counts)
    assert (found.e_value, found.standardised) == near((e_value, standardised))
    assert (found.t, found.h) == (2, 1)
    assert found.maximiser[0] == near(allele**2, 1e-4)
    assert locus(*counts, reference=0.5).e_value == near(jeffreys)
    assert locus(*counts, reference=0.5, prior=0.5).e_value == near(both_jeffreys)


def test_how_often_a_true_equilibrium_is_rejected():
    """Over the samples of 20 at an allele frequency of 0.1, but for the very rarest."""
    samples = compositions(20, 3)
    chances = stats.multinomial(20, [0.01, 0.18, 0.81]).pmf(samples)
    likely = chances > 1e-4
    results = [locus(*counts, power=12) for counts in samples[likely]]
    assert chances[likely] @ [r.e_value < 0.05 for r in results] == near(0.0064, 0.001)
    assert chances[likely] @ [r.standardised < 0.05 for r in results] == near(0.0291, 0.001)


@pytest.mark.parametrize(
    ("successes", "e_value"), [(0, 0), (3, 0.0008), (6, 0.0608), (9, 0.6426), (10, 1)]
)
def test_binomial(successes, e_value):
    found = multinomial([successes, 20 - successes], lambda p: p[0] - 0.5)
    assert found.e_value == near(e_value)
    assert found.standardised == pytest.approx(found.e_value)


@pytest.mark.parametrize(
    ("table", "homogeneity", "independence"),
    [
        ([[5, 15], [10, 10]], (0.2354, 0.089), (0.4058, 0.0881)),
        ([[3, 1], [1, 3]], (0.2554, 0.0985), (0.42, 0.093)),
        ([[5, 15], [0, 20]], (0.0447, 0.0127), (0.0871, 0.0104)),
    ],
)
def test_two_by_two_tables(table, homogeneity, independence):
    rows = stats.beta(*(np.array(table).T + 1))
    draws = rows.ppf(evenly(2))
    found = fbst(lambda p: rows.logpdf(p.T).sum(axis=1), draws, np.subtract.reduce, vectorised=True)
    assert (found.e_value, found.standardised) == near(homogeneity)
    found = multinomial(np.ravel(table), lambda p: p[0] * p[3] - p[1] * p[2])
    assert (found.e_value, found.standardised) == near(independence)


@pytest.mark.parametrize(
    ("e_value", "standardised"), [(0.1692163, 0.05943234), (0.318, 0.13009188), (0, 0), (1, 1)]
)
def test_standardised(e_value, standardised):
    assert standardised_e_value(e_value, 2, 1) == near(standardised, 1e-8)


def test_the_reference_matters():
    posterior = stats.beta(4, 8)
    draws = posterior.ppf(evenly(1))

    def slope(x):
        return special.log_expit(x) + special.log_expit(-x)

    def in_logits(**options):
        def density(x):
            return posterior.logpdf(special.expit(x)) + slope(x)

        return fbst(density, special.logit(draws), lambda x: x, vectorised=True, **options).e_value

    assert multinomial([3, 7], lambda p: p[0] - 0.5).e_value == near(0.171478, 5e-4)
    assert in_logits(log_reference=slope) == near(0.171478, 5e-4)
    assert in_logits() == near(0.255026, 5e-4)
    assert multinomial([3, 7], lambda p: p[0] - 0.5, reference=0.5).e_value == near(0.210857, 5e-4)


@pytest.mark.parametrize(
    ("first", "second", "both", "either"),
    [
        ((1, 13, 6), (5, 7, 8), 0.2598, 0.7808),
        ((1, 15, 4), (5, 10, 5), 0.151, 1),
        ((1, 14, 5), (5, 14, 1), 0.0478, 0.3089),
    ],
)
def test_independent_studies(first, second, both, either):
    results = [locus(*first), locus(*second)]
    joined, any_one = combine_fbst(results), combine_fbst(results, operator="or")
    assert (joined.e_value, any_one.e_value) == near((both, either))
    assert (joined.t, joined.h, any_one.h) == (4, 2, 3)


def log_normal(x):
    return -(x**2).sum(axis=0) / 2


@settings(derandomize=True, max_examples=8, deadline=None)
@given(st.floats(0.2, 1), st.floats(-2, 2), st.floats(-8, 8), st.floats(-2.5, 2.5))
def test_unchanged_by_reparameterisation_that_carries_the_reference(rate, shear, power, offset):
    x = special.ndtri(evenly(2, 11))
    y = np.column_stack([10**power * np.exp(rate * x[:, 0]), x[:, 1] + shear * x[:, 0]])

    def back(y):
        first = np.log(y[0] / 10**power) / rate
        return np.stack([first, y[1] - shear * first])

    def claim(x):
        return x[1] - 0.2 * x[0] ** 2 - offset

    plain = fbst(log_normal, x, claim, vectorised=True)
    changed = fbst(
        lambda y: log_normal(back(y)) - np.log(y[0]),
        y,
        lambda y: claim(back(y)),
        log_reference=lambda y: -np.log(y[0]),
        vectorised=True,
    )
    assert changed.e_value == near(plain.e_value, 0.001)


def test_functions_of_one_point_weights_and_a_repeated_constraint():
    draws = 1.5 * special.ndtri(evenly(3, 13))
    weights = np.exp(log_normal(draws.T) - log_normal(draws.T / 1.5))
    claims = [lambda x: x[0] - 1, lambda x: x[1] - 1, lambda x: x[0] - x[1]]
    found = fbst(log_normal, draws, claims, weights=weights)
    assert (found.t, found.h) == (3, 1)
    assert found.maximiser == near([1, 1, 0])
    assert found.e_value == near(stats.chi2.sf(2, 3), 2 * found.error)
    assert found.error < 0.01


def test_among_many_parameters_the_standardised_value_admits_its_error():
    found = fbst(log_normal, special.ndtri(evenly(40, 12)), lambda x: x[0] - 2, vectorised=True)
    assert found.e_value == 1
    assert found.standardised - found.standardised_error < stats.chi2.sf(4, 1)


def test_a_supremum_against_a_wall():
    """Three exponential variables: on x + 2y = 2 the density is highest where x and z are 0."""
    found = fbst(
        lambda x: np.where((x >= 0).all(axis=0), -x.sum(axis=0), -np.inf),
        -np.log(evenly(3)),
        lambda x: x[0] + 2 * x[1] - 2,
        vectorised=True,
    )
    assert found.e_value == near(stats.gamma(3).sf(1))


@pytest.mark.parametrize(
    ("claim", "options", "message"),
    [
        (lambda x: x[0] ** 2 + 1, {}, "no parameter value"),
        (lambda x: x[0] - x[0], {}, "every parameter value"),
        (lambda x: np.maximum(x[0], 0), {}, "region"),
        (lambda x: x[0], {"weights": [1, 2]}, "one for each draw"),
        ([], {}, "at least one"),
    ],
)
def test_refusals(claim, options, message):
    with pytest.raises(ValueError, match=message):
        fbst(log_normal, special.ndtri(evenly(2, 8)), claim, vectorised=True, **options)
