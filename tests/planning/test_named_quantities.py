"""Yields about continuous named quantities, against closed forms and quadrature."""

import numpy as np
import pytest
from scipy import special, stats
from studies import assert_close, bits_between, line, line_covariance, rows, score

from infoyield import Study

SCORES = np.linspace(-6, 6, 1201)
NORMAL = stats.norm.pdf(SCORES) / stats.norm.pdf(SCORES).sum()


def mutual_information(weights, table):
    """In bits. Each row of the table is proportional to the chances of the results."""
    table = table / table.sum(axis=1, keepdims=True)
    return weights @ special.rel_entr(table, weights @ table + 1e-300).sum(axis=1) / np.log(2)


def of_a_reading(weights, means, sd):
    readings = np.linspace(means.min() - 7 * sd, means.max() + 7 * sd, 1000)
    return mutual_information(weights, stats.norm.pdf(readings, means[:, None], sd))


def once_and_twice(mean, sd, goal, **keys):
    """The scores of one reading, and of two whose mean has the same noise."""
    for xs in ([1], [1, 3]):
        study = line(predict={"y": f"normal({mean}, {sd * len(xs) ** 0.5})"}, **keys)
        yield score(study, goal, x=xs)


@pytest.mark.parametrize("xs", [[3], [1, 3]])
@pytest.mark.parametrize("pending", [[], [0, 3, 3]])
def test_one_more_run_after_many_is_known_to_a_few_percent(xs, pending):
    seen = [-2, -1, 0, 1, 3] * 12
    results = [*np.random.default_rng(0).normal(size=len(seen)), *[None] * len(pending)]
    data = rows(run=[f"r{n}" for n in range(len(results))], x=seen + pending, y=results)
    before, after = (
        [1, -1] @ line_covariance(seen + pending + new, 1) @ [1, -1] for new in ([], xs)
    )
    truth = bits_between(before, after)
    assert truth < 0.01
    assert_close(score(line(1, data), "exp(8*(a - b))", x=xs), truth, 0.0004)


def test_a_precise_reading_that_says_little_of_the_goal():
    truth = bits_between(1, line_covariance([0.08], 0.01)[1, 1])
    assert_close(score(line(0.01), "b", x=[0.08]), truth, 0.0005)


@pytest.mark.parametrize(("sd", "most_error"), [(4, 0.0005), (1, 0.005)])
def test_a_ratio_with_no_mean(sd, most_error):
    """The ratio fixes the angle of (a, b), and leaves a signed radius of density |r| phi(r)."""
    angles, radii = (np.arange(120) + 0.5) * np.pi / 120, SCORES[::6]
    means = np.outer(np.cos(angles) + np.sin(angles), radii)
    readings = np.linspace(-7, 7, 201) * np.hypot(sd, 1.5)
    table = stats.norm.pdf(readings[:, None], means[:, None], sd) @ (abs(radii) * NORMAL[::6])
    for found in once_and_twice("a + b", sd, "a / b"):
        assert_close(found, mutual_information(np.full(120, 1 / 120), table), most_error)


@pytest.mark.parametrize(
    ("mean", "means"), [("a^2", SCORES**2), ("sin(20*a)", np.sin(20 * SCORES))]
)
def test_a_result_that_leaves_several_peaks(mean, means):
    for found in once_and_twice(f"{mean} + b", 2, "a"):
        assert_close(found, of_a_reading(NORMAL, means, np.hypot(2, 1)), 0.008)


def test_a_quantity_that_one_hypothesis_fixes():
    truth = of_a_reading(np.append(NORMAL, 1) / 2, np.append(SCORES, 0), np.hypot(5, 1))
    for found in once_and_twice("a + b", 5, "b", hypotheses={"none": {"let": {"b": 0}}, "any": {}}):
        assert_close(found, truth, 0.0005)


def test_two_quantities_that_lie_along_a_curve():
    parameters = dict.fromkeys("abc", "normal(0, 1)")
    for found in once_and_twice("a + b + 5*c", 10, "a, b + a^2", parameters=parameters):
        assert_close(found, bits_between(1 + 2 / 125, 1), 0.001)


@pytest.mark.parametrize(("runs", "most_error"), [(1, 0.0005), (12, 0.015)])
def test_the_dose_that_kills_nine_in_ten(runs, most_error):
    study = Study(
        factors={"x": [1]},
        parameters={"middle": "normal(0, 1)", "width": "lognormal(0, 0.4)"},
        predict={"dies": "bernoulli(expit((x - middle)/width))"},
    )
    widths = np.exp(0.4 * SCORES[::15])
    middles = np.linspace(-6, 18, 300)[:, None] - 2.2 * widths
    weights = stats.norm.pdf(middles) * NORMAL[::15]
    chances = special.expit((1 - middles) / widths)[..., None]
    table = np.einsum("qw,qwk->qk", weights, stats.binom.pmf(np.arange(runs + 1), runs, chances))
    truth = mutual_information(weights.sum(axis=1) / weights.sum(), table)
    found = score(study, "exp(middle + 2.2*width)", x=[1], replicates=[runs])
    assert_close(found, truth, most_error)


def test_a_hypothesis_of_no_relevance_adds_nothing():
    """Both predict alike, so half the yield is left."""
    hypotheses = {"one": {"relevance": 0}, "other": {}}
    for found in once_and_twice("a + b", 3, "b", hypotheses=hypotheses):
        assert_close(found, bits_between(11, 10) / 2, 0.001)


def test_sums_on_a_grid_that_only_rounding_sets_apart_are_one_value():
    tenths = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]
    study = line(parameters={"a": tenths, "b": tenths}, predict={"y": "bernoulli(a + 0*b)"})
    sums = np.arange(2, 15)  # given the sum, a averages half of it
    truth = mutual_information((7 - abs(sums - 8)) / 49, np.column_stack([sums, 20 - sums]))
    assert score(study, "a + b", x=[1]).bits == pytest.approx(truth, abs=1e-9)


def test_a_ratio_on_a_fine_grid_does_not_stand_for_both_its_parts():
    """A reading of the product says little of the ratio, though much of the two parameters."""
    grids = {"a": {"from": 1, "to": 2, "steps": 61}, "b": {"from": 1, "to": 2, "steps": 67}}
    listed, continuous = (
        line(parameters=parameters, predict={"y": "normal(a*b, 0.3)"})
        for parameters in (grids, dict.fromkeys("ab", "uniform(1, 2)"))
    )
    ratio = score(listed, "a / b", x=[1]).bits
    assert ratio < score(listed, "everything", x=[1]).bits / 4
    assert ratio == pytest.approx(score(continuous, "a / b", x=[1]).bits, abs=0.01)


def test_many_listed_values_beside_a_continuous_parameter():
    """The product hides the sign of b, so the readings tell only of its size."""
    signs = [-1 - n * 1e-9 for n in range(10)] + [1 + n * 1e-9 for n in range(10)]
    parameters = {"b": "normal(0, 1)", "m": signs}
    readings = np.linspace(-16, 16, 500)
    table = sum(stats.norm.pdf(readings, sign * SCORES[:, None], 2) for sign in (-1, 1))
    for found in once_and_twice("b + 0*m", 2, "m*b", parameters=parameters):
        assert_close(found, mutual_information(NORMAL, table), 0.002)
