import itertools
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from infoyield.randomness import allocate, randomisation_test

COVARIATES = np.array(
    [[23, 35, 41, 29, 52, 47, 38, 60], [1.2, 0.7, 2.5, 1.9, 3.1, 0.9, 2.2, 1.5]]
).T
OUTCOMES = [7.1, 6.4, 8.0, 5.9, 5.2, 6.1, 4.8, 5.5]
FIRST_FOUR = (0, 0, 0, 0, 1, 1, 1, 1)
EVERY = [tuple(int(i in c) for i in range(8)) for c in itertools.combinations(range(8), 4)]

AGES = np.linspace(20, 60, 23) ** 2
SITES = [*"aaaaabbbbbbbccccddddddd"]
RULES = [
    {"method": "complete"},
    {"method": "stratified", "strata": SITES},
    {"method": "blocked"},
    {"method": "blocked", "strata": SITES},
    {"method": "rerandomised", "covariates": AGES},
    {"method": "rerandomised", "covariates": AGES, "strata": SITES},
]
each_rule = pytest.mark.parametrize("rule", RULES, ids=lambda rule: f"{rule['method']}{len(rule)}")


def rerandomised(covariates, arms=2, **options):
    units = len(next(iter(covariates.values())) if isinstance(covariates, dict) else covariates)
    return allocate(units, arms, method="rerandomised", covariates=covariates, rng=1, **options)


def test_imbalance_of_every_allocation_of_eight():
    allocation = rerandomised(COVARIATES, threshold=np.inf)
    figures = [replace(allocation, assignment=each).imbalance for each in EVERY]
    assert np.mean(figures) == pytest.approx(2)
    assert min(figures) == pytest.approx(0.13128, abs=1e-5)
    assert replace(allocation, assignment=FIRST_FOUR).imbalance == pytest.approx(4.052125)


@pytest.mark.parametrize(("threshold", "ways"), [(np.inf, 70), (0.5, 10)])
def test_the_acceptable_allocations_are_equally_likely(threshold, ways):
    draws = rerandomised(COVARIATES, threshold=threshold).redraw(400 * ways, rng=0)
    counts = np.unique(draws, axis=0, return_counts=True)[1]
    assert len(counts) == ways
    assert np.abs(counts - 400).max() < 4 * 20


@pytest.mark.parametrize(
    ("count", "share", "threshold", "ratio"),
    [(2, 0.1, 0.210721, 0.051755), (5, 0.01, 0.554298, 0.077762), (10, 0.001, 1.478743, 0.120921)],
)
def test_rerandomisation_shrinks_variance_as_theory_says(count, share, threshold, ratio):
    covariates = np.random.default_rng(0).normal(size=(200, count))
    allocation = rerandomised(covariates, threshold=threshold)
    differences = (2 * allocation.redraw(100, rng=2) - 1) @ covariates / 100
    variances = (differences**2).mean(axis=0) / (covariates.var(axis=0, ddof=1) * 4 / 200)
    assert variances.mean() == pytest.approx(ratio, rel=0.2)
    assert allocation.scheme.acceptance == pytest.approx(share, abs=4 * (share / 20_000) ** 0.5)


def guessed(draws):
    """The share of arms that someone gets right who always names the arm that is behind."""
    signs = 2 * draws - 1
    lead = np.cumsum(signs, axis=1) - signs
    return np.mean((1 - np.sign(lead) * signs) / 2)


GUESSED = {2: "3/4", 4: "17/24", 6: "41/60", 8: "373/560"}


@pytest.mark.parametrize("size", GUESSED)
def test_how_often_fixed_blocks_are_guessed(size):
    allocation = allocate(10 * size, 2, method="stratified", strata=np.arange(10 * size) // size)
    assert guessed(allocation.redraw(3000, rng=0)) == pytest.approx(
        float(Fraction(GUESSED[size])), abs=0.004
    )


def test_blocks_have_random_sizes_and_keep_the_arms_level():
    draws = allocate(1200, 2, method="blocked").redraw(200, rng=0)
    lead = np.cumsum(2 * draws - 1, axis=1)
    assert np.abs(lead).max() == 3
    assert (lead[:, :-1] != 0).any(axis=0).all()
    expected = sum(size * Fraction(GUESSED[size]) for size in (2, 4, 6)) / 12
    assert guessed(draws) == pytest.approx(float(expected), abs=0.003)


@each_rule
def test_each_unit_has_the_same_chance_of_each_arm(rule):
    draws = allocate(23, 3, rng=0, **rule).redraw(3000, rng=1)
    shares = (draws[..., None] == np.arange(3)).mean(axis=0)
    assert np.abs(shares - 1 / 3).max() < 4 * (2 / 9 / 3000) ** 0.5


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.integers(0, 9), min_size=5, max_size=60),
    st.integers(2, 5),
    st.sampled_from(["stratified", "blocked"]),
)
def test_sizes_differ_by_at_most_one_in_each_stratum_and_overall(strata, arms, method):
    draws = allocate(len(strata), arms, method=method, strata=strata).redraw(20, rng=0)
    members = draws[..., None] == np.arange(arms)
    for group in [slice(None), *(np.equal(strata, stratum) for stratum in set(strata))]:
        assert np.ptp(members[:, group].sum(axis=1), axis=1).max() <= 1


def test_labels_and_redundant_covariates_against_a_pseudo_inverse():
    covariates = {"age": AGES, "months": 12 * AGES + 1e6, "same": [0.1] * 23, "site": SITES}
    allocation = rerandomised(covariates, arms=3)
    matrix = np.column_stack([AGES / 1000, *(np.equal(SITES, site) for site in "abcd")])
    gaps = [matrix[allocation.codes == arm].mean(axis=0) - matrix.mean(axis=0) for arm in range(3)]
    inverse = np.linalg.pinv(np.cov(matrix.T), 1e-10)
    expected = sum(
        n * d @ inverse @ d for n, d in zip(allocation.sizes.values(), gaps, strict=True)
    )
    assert allocation.imbalance == pytest.approx(expected)
    assert allocation.imbalance <= allocation.scheme.threshold
    assert allocation.scheme.acceptance == pytest.approx(0.05, abs=0.01)


def test_a_small_study_keeps_enough_allocations_to_test():
    draws = rerandomised(AGES[:12]).redraw(2000, rng=0)
    assert 80 <= len(np.unique(draws, axis=0)) <= 90


def test_p_value_against_enumeration():
    allocation = replace(allocate(8, 2), assignment=FIRST_FOUR)
    both = randomisation_test(allocation, OUTCOMES, rng=0)
    assert both.p_value == pytest.approx(4 / 70, abs=3 * both.error)
    assert both.error == pytest.approx((4 / 70 * 66 / 70 / 9999) ** 0.5, rel=0.1)
    one = randomisation_test(allocation, OUTCOMES, statistic=lambda y, a: y[a == 0].sum(), rng=0)
    assert one.p_value == pytest.approx(2 / 70, abs=3 * one.error)


def test_the_test_redraws_under_the_same_rule():
    allocation = rerandomised(COVARIATES, threshold=0.5)
    # Of the 10 acceptable allocations, only this one and its mirror image part the arms fully.
    result = randomisation_test(allocation, allocation.codes, rng=0)
    assert result.p_value == pytest.approx(2 / 10, abs=3 * result.error)


@each_rule
def test_level_and_power(rule):
    rng = np.random.default_rng(0)
    outcomes = AGES / 1000 + rng.normal(0, 0.2, 23)
    outcomes[4] = np.nan
    allocation = allocate(23, 2, rng=rng, **rule)
    p_values = [
        randomisation_test(
            replace(allocation, assignment=tuple(codes)), outcomes, n_resamples=19, rng=rng
        ).p_value
        for codes in allocation.redraw(600, rng=rng)
    ]
    for level in (0.05, 0.5):
        error = (level * (1 - level) / 600) ** 0.5
        assert np.mean(np.less_equal(p_values, level)) == pytest.approx(level, abs=3 * error)
    shifted = outcomes + 5 * allocation.codes
    assert randomisation_test(allocation, shifted, n_resamples=199, rng=rng).p_value <= 0.02


def test_equal_outcomes_show_nothing():
    assert randomisation_test(allocate(7, 2), [0.1] * 7, n_resamples=99).p_value == 1


@pytest.mark.parametrize(
    ("units", "arms", "options", "message"),
    [
        (["a", "b", "a"], 2, {}, "'a' is a duplicate"),
        (["a", " ", "b"], 2, {}, "blank"),
        (4, ["x", "x"], {}, "'x' is a duplicate"),
        (2, 3, {}, "fewer subjects"),
        (4, 1, {}, "two arms"),
        (10**9, 2, {}, "limit"),
        (4, 2, {"method": "blockd"}, "'blocked'"),
        (4, 2, {"strata": [1, 1, 2, 2]}, "takes no strata"),
        (4, 2, {"covariates": [1, 1, 2, 2]}, "balances nothing"),
        (4, 2, {"method": "stratified", "strata": [1, 2]}, "shape"),
        (4, 2, {"method": "stratified", "strata": [1, np.nan, 1, 2]}, "blank at position 1"),
        (4, 2, {"method": "rerandomised", "covariates": [1, 2, "x", 3]}, "mixes"),
        (4, 2, {"method": "rerandomised", "covariates": [*"abcd"]}, "apart"),
        (8, 2, {"method": "rerandomised", "covariates": COVARIATES, "threshold": 0.1}, "0.131"),
    ],
)
def test_mistakes(units, arms, options, message):
    with pytest.raises(ValueError, match=message):
        allocate(units, arms, **options)
