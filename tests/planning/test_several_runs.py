"""Joint yields against closed forms."""

from itertools import permutations

import numpy as np
import pytest
from scipy import special, stats
from studies import assert_close, bits_between, design, line, line_covariance, rows, score

from infoyield import InputError, Study
from infoyield.planning.quantities import Quantities

XS = [-2, 0, 1, 3]


@pytest.mark.parametrize("noise", [25, 1, 0.005])
def test_a_line_from_a_hundredth_of_a_bit_to_seventeen(noise):
    assert_close(
        score(line(noise), x=XS), bits_between(np.eye(2), line_covariance(XS, noise)), 0.03
    )


def test_replicates_count_in_full():
    truth = bits_between(np.eye(2), line_covariance([0] * 500 + [1] * 3, 2))
    assert_close(score(line(2), x=[0, 1], replicates=[500, 3]), truth, 0.02)


def test_replicates_tell_of_an_unknown_noise():
    study = Study(
        parameters={"t": "gamma(3, 3)", "m": "normal(0, 2/sqrt(t))"},
        predict={"y": "normal(m, 1/sqrt(t))"},
    )
    mixed = stats.multivariate_t(shape=np.eye(12) + 4, df=6).entropy()
    own = 6 * (np.log(2 * np.pi * np.e) - special.digamma(3) + np.log(3))
    assert_close(score(study, replicates=[12]), (mixed - own) / np.log(2), 0.02)


def test_a_posterior_with_two_peaks_is_not_overrated():
    """Only the size of a is seen, so its sign costs one bit."""
    study = line(predict={"y": "normal(abs(a) + b*x, 0.002)"})
    assert_close(score(study, x=XS), bits_between(np.eye(2), line_covariance(XS, 0.002)) - 1, 0.1)


@pytest.mark.parametrize("noise", [10, 0.5, 0.01])
@pytest.mark.parametrize(("goal", "mix"), [("b", [0, 1]), ("exp(a - 2*b)", [1, -2])])
def test_a_named_quantity_with_the_rest_averaged_out(noise, goal, mix):
    before, after = np.dot(mix, mix), mix @ line_covariance([1, 2], noise) @ mix
    assert_close(score(line(noise), goal, x=[1, 2]), bits_between(before, after), 0.03)


def test_the_error_of_a_named_quantity_matches_its_spread_between_seeds():
    before = line_covariance([0.5], 0.6)
    truth = bits_between(before[1, 1], line_covariance([-1, -2], 0.6, before)[1, 1])
    misses = []
    for seed in range(24):
        study = line(0.6, data=[{"x": 0.5, "y": 0.3}], seed=seed)
        found = score(study, "b", x=[-1, -2])
        misses.append((found.bits - truth) / found.error)
    assert 0.5 < np.sqrt(np.mean(np.square(misses))) < 1.5


def test_naming_every_parameter_is_the_goal_parameters():
    truth = bits_between(np.eye(2), line_covariance(XS, 1))
    assert_close(score(line(1), "a, b", x=XS), truth, 0.03)


def test_a_proposition_about_a_continuous_parameter():
    slopes = stats.norm.ppf((np.arange(20_000) + 0.5) / 20_000)
    sd = np.sqrt(line_covariance([-1, 1], 1)[1, 1])
    left = stats.bernoulli(special.ndtr(slopes * np.sqrt(1 - sd**2) / sd)).entropy().mean()
    assert_close(score(line(1), "b > 0", x=[-1, 1]), 1 - left / np.log(2), 0.01)


def test_a_yes_or_no_parameter_is_scored_exactly():
    study = Study(
        parameters={"first": "bernoulli(0.5)", "second": "bernoulli(0.5)"},
        predict={"y": "bernoulli(first*second)"},
    )
    entropy = stats.entropy([1, 3], base=2)
    assert score(study, "first", replicates=[3]).bits == pytest.approx(entropy - 0.5, abs=1e-9)


def test_plates_that_confound_the_treatment_are_worth_less():
    study = line(
        predict={"y": "normal(a + b*x + offset, 0.5)"},
        nuisance={"offset": {"prior": "normal(0, 1)", "per": "plate"}},
    )
    for plates in ([0, 0, 1, 1], [0, 1, 0, 1]):
        xs = [0, 0, 1, 1]
        scatter = 0.25 * np.eye(4) + np.equal.outer(plates, plates)
        after = np.linalg.inv(np.eye(2) + design(xs).T @ np.linalg.solve(scatter, design(xs)))
        assert_close(score(study, "b", x=xs, plate=plates), bits_between(1, after[1, 1]), 0.02)


def test_a_plan_adds_to_the_pending_runs():
    study = line(1, [{"run": "r1", "x": 3, "y": None}, {"run": "r2", "x": 0, "y": None}])
    before = line_covariance([3, 0], 1)
    assert_close(score(study, x=[3]), bits_between(before, line_covariance([3], 1, before)), 0.02)


def test_a_limit_of_detection_hides_information():
    study = Study(
        hypotheses={n: {"predict": {"y": f"normal({m}, 1)"}} for n, m in (("a", -9), ("b", -1))},
        outcomes={"y": {"limits": {"low": 0}}},
    )
    seen = special.ndtr(-1)
    truth = (
        stats.entropy([seen / 2, 1 - seen / 2], base=2)
        - stats.entropy([seen, 1 - seen], base=2) / 2
    )
    assert_close(score(study, replicates=[1]), truth, 0.004)


def test_outcomes_count_by_their_relevance():
    study = line(
        predict={"y": "normal(a + b*x, 1)", "z": "normal(a, 1)"},
        outcomes={"y": {"relevance": "0.9 if x > 0 else 0"}, "z": {"relevance": 0.4}},
    )
    first, both = (bits_between(np.eye(2), line_covariance(xs, 1)) for xs in ([3], [3, 0]))
    assert_close(score(study, x=[3]), 0.5 * first + 0.4 * both, 0.02)
    all_three = bits_between(np.eye(2), line_covariance([3, 0, 0], 1))
    assert_close(score(study, x=[3, -1]), 0.5 * first + 0.4 * all_three, 0.02)


def test_relevance_follows_a_belief():
    study = Study(
        parameters={"heritable": "bernoulli(0.5)", "same": "bernoulli(0.5)"},
        predict={"white": "bernoulli(0.9 if heritable else 0.3)", "grows": "bernoulli(same)"},
        outcomes={"grows": {"relevance": "heritable"}, "white": {"relevance": 0}},
        data=rows(white=[1]),
    )
    assert score(study, "same", replicates=[1]).bits == pytest.approx(0.75, abs=1e-9)


def test_too_many_runs_to_simulate_are_refused():
    study = line(predict={"y": "student_t(a + b*x, 1, 4)"})
    with pytest.raises(InputError, match="limit"):
        score(study, x=[1], replicates=[100_000])


def test_replicates_tell_a_skewed_scatter_from_a_normal_one():
    laws = {
        "normal(1.046, 0.321)": stats.norm(1.046, 0.321),
        "lognormal(0, 0.3)": stats.lognorm(0.3),
    }
    study = Study(hypotheses={f"h{i}": {"predict": {"y": text}} for i, text in enumerate(laws)})
    left = []
    for true, other in permutations(laws.values()):
        results = true.rvs((50_000, 30), random_state=1)
        left.append(np.logaddexp(0, (other.logpdf(results) - true.logpdf(results)).sum(axis=1)))
    assert_close(score(study, replicates=[30]), 1 - np.mean(left) / np.log(2), 0.015)


def test_precise_readings_that_leave_a_curved_ridge():
    """Both sums are exactly normal, however the parameters bend between them."""
    study = Study(
        factors={"x": [0, 1]},
        parameters={
            "c": "normal(0, 1)",
            "d": "normal(0, 1)",
            "a": "normal(0, 1)",
            "b": "normal(0, 1)",
        },
        let={"turn": "3*c*d"},
        predict={"y": "normal(a*cos(turn) + b*sin(turn) + x*(b*cos(turn) - a*sin(turn)), 0.001)"},
    )
    truth = bits_between(np.eye(2), line_covariance([0, 1], 0.001))
    assert_close(score(study, x=[0, 1]), truth, 0.04)


@pytest.mark.parametrize(
    ("goal", "kept"),
    [("a, 2*a", 1), ("a, b, a*b", 2), ("a, b", 2), ("a^2, a", 2), ("a, a + b/100", 2)],
)
def test_a_quantity_that_the_others_fix_is_not_counted_again(goal, kept):
    study = line(goal=goal.split(", "))
    assert len(Quantities(study.model.goal.estimand.quantities, study.belief).functions) == kept
