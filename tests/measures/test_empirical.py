import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from infoyield.measures import (
    empirical_entropy,
    empirical_information,
    empirical_log_likelihood,
    model_information,
    potential_information,
)

PURPLE, WHITE = stats.norm(10, 1), stats.norm(0, 1)
NORMAL_BITS = math.log2(2 * math.pi * math.e) / 2


def mixture(x):
    return np.logaddexp(math.log(0.9) + PURPLE.logpdf(x), math.log(0.1) + WHITE.logpdf(x))


def draw(law, size, seed=0):
    return law.rvs(size, random_state=np.random.default_rng(seed))


def assert_near(found, truth, most_error):
    assert found.error <= most_error
    assert abs(found.value - truth) <= 3 * found.error


def test_a_white_plant_has_the_population_values():
    white = draw(WHITE, 100_000)
    assert_near(potential_information(white, PURPLE), 72.135, 0.05)
    assert_near(empirical_information(white, mixture, PURPLE), 68.813, 0.05)
    assert_near(potential_information(white, mixture), 3.322, 0.004)


def test_a_field_hides_what_its_plants_show():
    plants = np.repeat(np.arange(10), 10_000)
    field = draw(WHITE, len(plants)) + 10 * (plants > 0)
    gain = empirical_information(field, mixture, PURPLE)
    assert gain.value == pytest.approx(6.7445, abs=0.05)
    pooled = potential_information(field, mixture)
    assert_near(pooled, 0, 0.004)
    by_plant = pooled.by(plants)
    assert np.mean([one.value for one in by_plant.values()]) == pytest.approx(0.469, abs=0.01)
    assert by_plant[3].terms.mean() == pytest.approx(by_plant[3].value)


def test_a_group_is_measured_as_a_sample_of_its_own():
    sample = draw(WHITE, 300)
    found = potential_information(sample, PURPLE).by(np.arange(300) % 3)[1]
    alone = potential_information(sample[1::3], PURPLE)
    assert (found.value, found.error) == pytest.approx((alone.value, alone.error))


def test_the_measures_add_up_term_by_term_in_any_base():
    sample = draw(WHITE, 50)
    likelihood = empirical_log_likelihood(sample, PURPLE, base=math.e)
    assert likelihood.terms == pytest.approx(PURPLE.logpdf(sample))
    assert likelihood.error == pytest.approx(stats.sem(likelihood.terms))
    low = stats.ttest_1samp(likelihood.terms, 0, alternative="greater").confidence_interval(0.9).low
    assert likelihood.lower_bound(0.9) == pytest.approx(low)
    expected = -likelihood.terms / math.log(2) - empirical_entropy(sample).terms
    assert potential_information(sample, PURPLE).terms == pytest.approx(expected)


@pytest.mark.parametrize("size", [6, 40, 300])
@pytest.mark.parametrize(
    ("law", "digits"),
    [
        (WHITE, 15),
        (WHITE, 1),
        (stats.norm(0, 2), 0),
        (stats.expon(), 15),
        (stats.t(3), 15),
        (stats.bernoulli(0.1), 0),
        (stats.poisson(3), 0),
        (stats.poisson(500), 0),
        (stats.multivariate_normal(np.zeros(3), np.eye(3) + 2), 15),
    ],
)
def test_the_bounds_cover_the_truth(law, digits, size):
    truth, discrete = law.entropy() / math.log(2), hasattr(law, "logpmf")
    misses = np.zeros(2)
    for sample in np.split(draw(law, 100 * size).round(digits), 100):
        entropy = empirical_entropy(sample, discrete=discrete)
        potential = potential_information(sample, law)
        misses[0] += not entropy.lower_bound() <= truth <= entropy.upper_bound()
        misses[1] += not potential.lower_bound() <= 0 <= potential.upper_bound()
    assert misses.max() <= 15  # 10 are allowed for; the rest is this simulation's own noise


@pytest.mark.parametrize(
    "rounding",
    [
        lambda x: x.round(1),
        lambda x: (x + (blank := draw(PURPLE, len(x), 1).round(1))).round(1) - blank,
        lambda x: np.array([float(f"{value:.2g}") for value in x]),
    ],
    ids=["decimals", "less a blank", "significant digits"],
)
def test_rounding_leaves_the_entropy_alone(rounding):
    assert_near(empirical_entropy(rounding(draw(WHITE, 20_000))), NORMAL_BITS, 0.02)


def test_neighbours_on_a_line_agree_with_brute_force():
    sample = draw(WHITE, 400)
    fifth = np.sort(np.abs(sample[:, None] - sample), axis=1)[:, 5]
    expected = np.log(2 * fifth) + sum(1 / j for j in range(5, 400))
    assert empirical_entropy(sample, base=math.e).terms == pytest.approx(expected)


def test_the_units_of_columns_do_not_matter():
    law = stats.multivariate_normal([0, 0], [[1, 0.95], [0.95, 1]])
    sample = draw(law, 5000)
    found = empirical_entropy(sample)
    assert_near(found, law.entropy() / math.log(2), 0.08)
    rescaled = empirical_entropy(sample * [1e6, 1e-3] + [5, 7])
    assert rescaled.value == pytest.approx(found.value + math.log2(1e3))
    assert_near(empirical_entropy(sample.round(1)), law.entropy() / math.log(2), 0.12)


def test_counting_is_corrected_for_bias():
    samples = np.random.default_rng(0).choice(list("abcdefgh"), (400, 24))
    mean = np.mean([empirical_entropy(sample).value for sample in samples])
    assert mean == pytest.approx(3, abs=0.03)  # plain frequencies give 2.77
    pairs = np.random.default_rng(0).choice(["heads", "tails"], (2000, 2))
    assert_near(empirical_entropy(pairs), 2, 0.01)


@pytest.mark.parametrize("model", [stats.norm(0, 100), stats.Normal(mu=0, sigma=100)])
def test_the_model_says_that_whole_numbers_are_rounded_amounts(model):
    sample = draw(stats.norm(0, 100), 5000).round(-1)
    assert_near(potential_information(sample, model), 0, 0.02)
    assert_near(potential_information(sample, model, discrete=True), math.log2(10), 0.02)


def test_a_lone_outlier_widens_the_bound_and_its_repeats_raise_it():
    purple = draw(PURPLE, 200)
    lone = potential_information([*purple, 0.0], PURPLE)
    assert lone.terms.argmax() == 200
    assert lone.lower_bound() < 0 < 0.25 < lone.value
    assert potential_information([*purple, *draw(WHITE, 20)], PURPLE).lower_bound() > 3


def test_an_impossible_observation_is_infinite():
    sample, narrow = [0.1, 0.5, 0.7, 1.5], stats.uniform()
    found = potential_information(sample, narrow)
    assert found.value == found.lower_bound() == found.upper_bound() == math.inf
    groups = found.by(list("aaab"))
    assert math.isfinite(groups["a"].value)
    assert groups["b"].value == math.inf
    assert empirical_log_likelihood(sample, narrow).value == -math.inf
    assert empirical_information(sample, WHITE, narrow).value == math.inf
    assert empirical_information(sample, narrow, narrow).value == -math.inf


def test_a_group_of_one_has_no_entropy():
    alone = empirical_entropy([0.1, 0.5, 0.7, 1.5]).by([1, 1, 1, "other"])["other"]
    assert math.isnan(alone.value)
    assert (alone.lower_bound(), alone.upper_bound()) == (-math.inf, math.inf)


@pytest.mark.parametrize(
    "law", [stats.expon(), stats.poisson(4), stats.multivariate_normal([0, 0], [1, 100])]
)
def test_a_true_model_knows_less_beyond_more_data(law):
    sample = draw(law, 5000)
    few, many = (model_information(sample, law, draw(law, size, 1)) for size in (15, 20_000))
    assert few.lower_bound() > many.upper_bound() > 0
    assert many.value < 0.06


def test_the_histogram_is_a_density_and_beats_a_wrong_model():
    training = draw(WHITE, 400) + 10 * (np.arange(400) % 2)
    wide = stats.cauchy(5, 5)
    grid = wide.ppf((np.arange(100_000) + 0.5) / 100_000)
    ratios = 2 ** -model_information(grid, wide, training).terms
    assert ratios.mean() == pytest.approx(1, abs=0.002)
    sample = draw(WHITE, 400, 1) + 10 * (np.arange(400) % 2)
    assert model_information(sample, stats.norm(5, 5.1), training).upper_bound() < -0.8


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(-20, 20), min_size=2, unique=False).filter(lambda x: len(set(x)) > 1))
def test_order_does_not_matter_and_doubling_adds_a_bit(values):
    sample = np.array(values) / 8
    found = empirical_entropy(sample, discrete=False)
    assert found.error > 0
    assert empirical_entropy(2 * sample[::-1], discrete=False).value == pytest.approx(
        found.value + 1
    )


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda: empirical_entropy([]), "shape"),
        (lambda: empirical_entropy([1.5, math.nan]), "nan at position 1"),
        (lambda: empirical_entropy(["a", None]), "None at position 1"),
        (lambda: empirical_entropy([1.5] * 9), "constant"),
        (lambda: empirical_entropy(np.outer(draw(WHITE, 9), [1, 2])), "others determine"),
        (lambda: empirical_entropy(["a", "b"], discrete=False), "labels"),
        (lambda: empirical_entropy([1, 2], base=1), "base"),
        (lambda: empirical_entropy([1, 2]).by([1]), "one label for each"),
        (lambda: empirical_entropy([1, 2]).lower_bound(95), "between 0 and 1"),
        (lambda: empirical_log_likelihood([1, 2], "normal"), "frozen SciPy"),
        (lambda: empirical_log_likelihood([1, 2], lambda x: 0.0), "one for each"),
        (lambda: empirical_log_likelihood([1, 2], stats.norm(0, -1)), "nan at position 0"),
        (lambda: empirical_information([1, 2], WHITE, stats.poisson(1)), "cannot be compared"),
        (lambda: model_information([1.5], WHITE, [2.5, 2.5]), "too few distinct"),
        (lambda: model_information([1.5], WHITE, [[1, 2]]), "same columns"),
    ],
)
def test_bad_input_is_named(call, text):
    with pytest.raises(ValueError, match=text):
        call()
