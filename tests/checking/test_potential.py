import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from infoyield.checking.potential import measures
from infoyield.measures import potential_information
from infoyield.model.outcomes import Outcome
from infoyield.model.runs import Runs


def measured(y, logs, x=None, kind="real", sides=None, plates=None, nuisance=False):
    grouped = ("plate",) * (plates is not None)
    model = SimpleNamespace(
        outcomes={"y": Outcome("y", kind)}, groups=grouped * nuisance, examined=grouped
    )
    runs = Runs(
        np.ones(len(y), dtype=int),
        settings={} if x is None else {"x": np.asarray(x, dtype=float)},
        outcomes={"y": np.asarray(y, dtype=float)},
        groups={name: np.asarray(plates).astype(str) for name in grouped},
        sides={} if sides is None else {"y": sides},
    )
    return measures(model, runs, {"y": np.asarray(logs)})


def noise(size):
    return np.random.default_rng(0).normal(size=size)


def test_one_experiment_gives_what_the_library_does():
    y, law = noise(200), stats.norm(1, 1)
    (found,), expected = measured(y, law.logpdf(y)), potential_information(y, law)
    assert (found.potential.value, found.potential.error) == (expected.value, expected.error)
    assert found.potential_low == expected.lower_bound()
    assert (found.runs, found.group, found.why) == (200, None, None)


@pytest.mark.parametrize("shift", [0, 1])
def test_many_small_experiments_are_pooled_without_bias(shift):
    x, errors = np.repeat(np.arange(1000), 5), noise(5000)
    (found,) = measured((10 * x + errors).round(1), stats.norm(shift).logpdf(errors), x)
    truth = shift**2 / 2 / math.log(2)
    assert found.potential.value == pytest.approx(truth, abs=0.12)
    assert found.potential_low <= truth <= found.potential_high


@pytest.mark.parametrize(
    ("kind", "law"),
    [("binary", stats.bernoulli(0.1)), ("count", stats.poisson(2)), ("count", stats.poisson(900))],
)
def test_a_true_discrete_model_leaves_nothing(kind, law):
    y = law.rvs(3000, random_state=0)
    (found,) = measured(y, law.logpmf(y), np.arange(3000) // 6, kind)
    assert found.potential_low == 0
    assert abs(found.potential.value) < 0.15


def test_duplicates_give_a_score_and_a_reason_but_no_entropy():
    (found,) = measured(noise(24), np.full(24, -math.log(2)), np.arange(24) // 2)
    assert found.log_likelihood.value == pytest.approx(-1)
    assert found.entropy is found.potential is found.potential_high is None
    assert "fewer than 5 repeats" in found.why


def test_the_figures_are_over_the_same_runs_and_say_which():
    x = np.array([0] * 21 + [1] * 10 + [2] * 3 + [3] * 5)
    y = np.where(x == 3, 7.0, noise(39))
    logs = np.where(x == 0, -1.0, -50.0)
    y[0] = logs[0] = np.nan
    (found,) = measured(y, logs, x, sides=-1 * (np.arange(39) == 25))
    assert found.runs == 20
    assert found.log_likelihood.value == pytest.approx(-1 / math.log(2))
    assert found.potential.value == pytest.approx(-found.log_likelihood.value - found.entropy.value)
    assert all(part in found.why for part in ("18 of 38", "fewer", "censored", "the same."))


def test_the_worst_levels_come_first_and_the_rest_are_counted():
    plates = np.repeat(np.arange(30), 50)
    y = noise(1500) + 4 * (plates == 17)
    overall, *levels = measured(y, stats.norm.logpdf(y), plates=plates)
    assert (overall.runs, len(levels), levels[0].level) == (1500, 10, "17")
    assert levels[0].potential_low < 8 / math.log(2) < levels[0].potential_high
    assert "10 worst explained of 30" in levels[0].why


def test_a_plate_effect_that_the_model_knows_is_not_scatter():
    plates, errors = np.repeat(np.arange(6), 200), noise(1200)
    found = measured(errors + 5 * plates, stats.norm.logpdf(errors), plates=plates, nuisance=True)
    assert abs(found[0].potential.value) < 0.1
    assert len(found) == 7


def test_a_forbidden_reading_is_infinite_and_no_reading_is_nothing():
    (found,) = measured(noise(9), [-np.inf] + [-1.0] * 8)
    assert found.potential.value == found.potential_low == math.inf
    assert measured([np.nan], [np.nan]) == ()
