"""A kind of model that the package does not know is one small class, to weigh and to plan with."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import linalg, stats
from studies import assert_close, bits_between, rows, score

from infoyield import InputError, Study
from infoyield.commands.snapshot import Snapshot
from infoyield.model.predictive import Predictive
from infoyield.model.runs import with_axes
from infoyield.spec import build_study

RHO = 0.8


class Simulator:
    """In every run two detectors read a + b x and a, and their errors are correlated."""

    def simulate(self, draws, runs, scores):
        first, second = scores.reshape(2, len(runs), -1)
        return {
            "u": draws["a"] + draws["b"] * with_axes(runs.settings["x"], 1) + first,
            "v": draws["a"] + RHO * first + np.sqrt(1 - RHO**2) * second,
        }


class Detectors(Simulator):
    def log_likelihood(self, draws, runs, axes):
        x, u, v = (with_axes(c, axes) for c in (runs.settings["x"], *map(runs.outcomes.get, "uv")))
        u, v = u - draws["a"] - draws["b"] * x, v - draws["a"]
        squares = (u * u - 2 * RHO * u * v + v * v) / (1 - RHO**2)
        return -squares / 2 - np.log(2 * np.pi * np.sqrt(1 - RHO**2))


class Coin:
    """Heads has the chance p^x."""

    def simulate(self, draws, runs, scores):
        chances = draws["p"] ** with_axes(runs.settings["x"], 1)
        return {"y": 1.0 * (stats.norm.sf(scores) < chances)}

    def log_likelihood(self, draws, runs, axes):
        x, y = with_axes(runs.settings["x"], axes), with_axes(runs.outcomes["y"], axes)
        return stats.bernoulli.logpmf(y, draws["p"] ** x)


DATA = rows(x=[-1, 1, 1, 3, 0], u=[-0.4, 1.9, 1.9, 3.2, -0.6], v=[0.7, 1.1, 1.1, 0.2, -0.9])
LINES = {
    "factors": {"x": [-2, -1, 0, 1, 3]},
    "parameters": {"a": "normal(0, 1)", "b": "normal(0, 1)"},
    "predict": {"u": "normal(a + b*x, 1)", "v": "normal(a, 1)"},
}


def study_of(model, data=(), **keys):
    """A study whose first hypothesis has this model in the place of its formulas."""
    file = build_study(LINES | keys, {})
    first, *others = file.model.hypotheses
    first = replace(first, predictive=Predictive(model, file.model.outcomes))
    file = replace(file, model=replace(file.model, hypotheses=(first, *others)))
    study = Study.__new__(Study)
    study._snapshot = Snapshot.open(file, data or [])
    return study


def linear_model(xs, rho=RHO):
    """The design matrix and the errors' covariance, for the readings u, v, u, v, ..."""
    matrix = np.vstack([[[1, x], [1, 0]] for x in xs])
    return matrix, linalg.block_diag(*[[[1, rho], [rho, 1]]] * len(xs))


def covariance_after(xs):
    matrix, errors = linear_model(xs)
    return np.linalg.inv(np.eye(2) + matrix.T @ np.linalg.solve(errors, matrix))


def bits_of(xs):
    return bits_between(covariance_after(DATA["x"]), covariance_after([*DATA["x"], *xs]))


READINGS = np.column_stack([DATA["u"], DATA["v"]]).ravel()


@pytest.fixture(scope="module")
def fitted():
    return study_of(Detectors(), DATA)


def test_its_posterior_is_the_conjugate_one(fitted):
    (matrix, errors), covariance = linear_model(DATA["x"]), covariance_after(DATA["x"])
    means = covariance @ matrix.T @ np.linalg.solve(errors, READINGS)
    (found,) = fitted.status().hypotheses.values()
    for name, mean, variance in zip("ab", means, covariance.diagonal(), strict=True):
        assert found.parameters[name].mean == pytest.approx(mean, abs=0.01)
        assert found.parameters[name].sd == pytest.approx(np.sqrt(variance), rel=0.02)


def test_it_is_weighed_against_a_rival_in_formulas():
    def evidence(rho):
        matrix, errors = linear_model(DATA["x"], rho)
        return stats.multivariate_normal(cov=matrix @ matrix.T + errors).pdf(READINGS)

    study = study_of(Detectors(), DATA, hypotheses={"linked": {}, "apart": {}})
    linked, apart = study.belief.probabilities
    assert linked / apart == pytest.approx(evidence(RHO) / evidence(0), rel=0.02)


def test_it_plans_the_next_run(fitted):
    experiments = fitted.plan().experiments
    assert experiments[0].settings["x"] == max(LINES["factors"]["x"], key=lambda x: bits_of([x]))
    for experiment in experiments:
        assert_close(experiment, bits_of([experiment.settings["x"]]), 0.02)


def test_it_scores_a_plan_with_replicates(fitted):
    assert_close(score(fitted, x=[-2, 3, 3, 3]), bits_of([-2, 3, 3, 3]), 0.03)


def test_a_model_of_yes_and_no_is_weighed_and_scored():
    keys = {"factors": {"x": [1, 2]}, "parameters": {"p": "beta(1, 1)"}}
    study = study_of(Coin(), rows(x=[1, 1, 2], y=[1, 0, 1]), predict={"y": "bernoulli(p)"}, **keys)
    posterior = stats.beta(4, 2)
    within = posterior.expect(lambda p: stats.bernoulli.entropy(p))
    bits = (stats.bernoulli.entropy(posterior.mean()) - within) / np.log(2)
    assert_close(score(study, x=[1]), bits, 0.005)


def test_with_no_distributions_the_fit_is_reported_as_unchecked():
    study = study_of(Detectors(), DATA, hypotheses={"linked": {}, "apart": {}})
    for answer in (study.status(), study.plan(top=1)):
        assert answer.fit.verdict == "unchecked"
        assert "no distributions of outcomes come from linked." in " ".join(str(answer).split())


def test_what_needs_formulas_or_distributions_is_refused_by_name(fitted):
    with pytest.raises(InputError, match="not written as formulas"):
        fitted.test("b == 1", reference="jeffreys")
    with pytest.raises(InputError, match="not written as formulas"):
        study_of(Detectors(), {name: 3 * column for name, column in DATA.items()}).propose()
    with pytest.raises(InputError, match="Detectors gives no distributions, which a limit"):
        study_of(Detectors(), outcomes={"u": {"limits": {"low": 0}}})
    with pytest.raises(InputError, match="Detectors gives no distributions, which a censored"):
        study_of(Detectors(), rows(x=[0, 1], u=["<0", "1"], v=[0, 1])).status()


def test_with_no_likelihood_it_predicts_and_the_rest_is_refused_by_name():
    study = study_of(Simulator())
    assert study.predict(x=3).mixture["u"].high == pytest.approx(1.96 * np.sqrt(11), rel=0.03)
    for command in (study.plan, study_of(Simulator(), DATA).status):
        with pytest.raises(InputError, match="Simulator gives no likelihood"):
            command()


def test_where_it_simulates_nothing_is_named():
    class Partial(Detectors):
        def simulate(self, draws, runs, scores):
            found = super().simulate(draws, runs, scores)
            return found | {"v": np.where(draws["a"] > 0, found["v"], np.nan)}

    (note,) = study_of(Partial()).predict(x=0).notes
    assert "undefined for 50%" in note
    assert "where no v can be simulated" in note
