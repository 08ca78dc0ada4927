import numpy as np
import pytest

from infoyield import Study
from infoyield.model.priors.perturbations import reshaped, stretched


def values(prior, factor):
    study = Study(parameters={"a": prior}, predict={"y": "normal(a, 1)"})
    wider = stretched(study.model.hypotheses[0].prior, ["a"], factor)
    return wider.draws(np.random.default_rng(0).normal(size=(1, 40_000)), np.zeros(0))[0]["a"]


@pytest.mark.parametrize(
    "prior",
    [
        "normal(3, 2)",
        "student_t(0, 1, 9)",
        "halfnormal(2)",
        "exponential(3)",
        "gamma(40, 2)",
        "uniform(-4, 2)",
    ],
)
@pytest.mark.parametrize("factor", [0.5, 3])
def test_the_sd_grows_by_the_factor(prior, factor):
    assert values(prior, factor).std() == pytest.approx(factor * values(prior, 1).std(), rel=0.03)


def test_ranges_keep_their_sign_and_their_scale():
    assert np.quantile(values("uniform(1, 3)", 3), [0, 1]) == pytest.approx([0, 5], abs=0.01)
    assert np.quantile(values("loguniform(1, 4)", 3), [0, 1]) == pytest.approx([0.25, 16], rel=0.01)
    grid = {"from": 1, "to": 4, "steps": 9, "scale": "log"}
    assert np.quantile(values(grid, 3), [0, 1]) == pytest.approx([0.25, 16], rel=0.01)


@pytest.mark.parametrize(
    ("prior", "reshapes"),
    [("maxent(low=-5, high=5)", 0), ("uniform(-5, 5)", 0), ("uniform(1, 5)", 1)],
)
def test_only_a_range_that_is_not_negative_is_tried_on_a_log_scale(prior, reshapes):
    study = Study(parameters={"a": prior}, predict={"y": "normal(a, 1)"})
    assert len(reshaped(study.model.hypotheses[0].prior.parameters[0])) == reshapes
